// Finds each event's fragments in a slice of a packet, and lays them out as the decoders expect them.
#include "stream/kernel.h"

namespace sluice {

struct Slice {
  const std::byte* bytes;
  int* starts;  // for each block, where each event's fragment starts in it, and where the last ends

  [[nodiscard]] SLUICE_DEVICE SliceHeader header() const {
    return *reinterpret_cast<const SliceHeader*>(bytes);
  }
};

// A launch's "events" are the slice's blocks here.
struct FindFragments {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};
  Slice slice;

  SLUICE_DEVICE void operator()(const Team& team, const Launch& /*launch*/, int source, int /*part*/) const {
    const Loops block(team);
    const SliceHeader header = slice.header();
    const auto* sizes = reinterpret_cast<const uint16_t*>(slice.bytes + header.sizes_at()) +
                        ptrdiff_t{source} * header.events;
    int* starts = slice.starts + ptrdiff_t{source} * (header.events + 1);
    block.for_each(header.events, [&](int event) { starts[event] = sizes[event]; });
    block.exclusive_scan(starts, header.events);
  }
};

struct GatherFragments {
  static constexpr LaunchShape shape{.threads = 128, .shared_bytes = 0, .registers = 64};
  // Fragments are short, so each gets only a few threads.
  static constexpr int most_threads_each = 8;
  Slice slice;
  Unpacking what;

  // A fragment may start at any byte. Its last word is padded with zeros.
  SLUICE_DEVICE static void copy(uint32_t* to, const std::byte* from, int bytes, int first, int step) {
    const bool is_aligned = reinterpret_cast<uintptr_t>(from) % 4 == 0;
    const int whole = is_aligned ? bytes / 4 : 0;
    int word = first;
    SLUICE_SHORT_LOOP
    for (; word < whole; word += step) to[word] = reinterpret_cast<const uint32_t*>(from)[word];
    SLUICE_SHORT_LOOP
    for (; 4 * word < bytes; word += step) {
      uint32_t value = 0;
      for (int i = 0; i < 4; ++i)
        value |= 4 * word + i < bytes ? static_cast<uint32_t>(from[4 * word + i]) << 8 * i : 0;
      to[word] = value;
    }
  }

  SLUICE_DEVICE void operator()(const Team& team, const Launch& launch, int event, int /*part*/) const {
    const Loops block(team);
    const SliceHeader header = slice.header();
    const auto* sources = reinterpret_cast<const SliceBlock*>(slice.bytes + header.blocks_at());
    const auto starts_of = [&](int source) {
      return slice.starts + ptrdiff_t{source} * (header.events + 1) + what.first + event;
    };
    std::byte* packed = what.raw + (launch.raw_offsets[what.row + event] - launch.raw_offsets[0]);
    auto* types = reinterpret_cast<TypeEntry*>(packed + sizeof(PackedHeader));
    auto* entries = reinterpret_cast<BankEntry*>(types + header.types);
    auto* payloads = reinterpret_cast<uint32_t*>(entries + header.blocks);

    if (block.thread() == 0) *reinterpret_cast<PackedHeader*>(packed) = {header.blocks, header.types};
    block.for_each(header.types, [&](int t) {
      types[t] = reinterpret_cast<const TypeEntry*>(slice.bytes + sizeof(SliceHeader))[t];
    });
    for (int first = 0, before = 0; first < header.blocks; first += block.threads()) {
      const int source = first + block.thread();
      const int bytes = source < header.blocks ? starts_of(source)[1] - starts_of(source)[0] : 0;
      int all = 0;
      const int begin = before + block.scan((bytes + 3) & ~3, all);
      before += all;
      if (source >= header.blocks) continue;
      const SliceBlock own = sources[source];
      entries[source] = {own.type, own.version, own.source, static_cast<uint32_t>(begin + bytes)};
    }
    block.sync();
    const int each = min(block.threads(), most_threads_each), groups = block.threads() / each;
    SLUICE_SHORT_LOOP
    for (int source = block.thread() / each; source < header.blocks && block.thread() < groups * each;
         source += groups) {
      const int start = starts_of(source)[0], bytes = starts_of(source)[1] - start;
      copy(payloads + (entries[source].end - bytes) / 4, slice.bytes + sources[source].offset + start, bytes,
           block.thread() % each, each);
    }
  }
};

namespace {

void unpack(Queue& queue, Launch launch, const Unpacking& what) {
  const Slice slice{what.slice, what.starts};
  launch.events = what.blocks;
  if (what.blocks > 0) launch_blocks(queue, launch, FindFragments{slice});
  launch.events = what.events;
  launch_blocks(queue, launch, GatherFragments{slice, what});
}

[[maybe_unused]] const bool registered_unpack = (this_module().unpack = unpack) != nullptr;

}  // namespace
}  // namespace sluice
