#include "stream/packet.h"

#include <unistd.h>

#include <algorithm>

namespace sluice {
namespace {

// Four at a time: eight more carries such a size into its 17th bit.
bool has_oversized_fragment(const Packet::Block& block, int events) {
  static_assert(max_bank_payload + 8 == 0xFFFF);
  constexpr uint64_t halves = 0x0000'FFFF'0000'FFFF, eights = 0x0000'0008'0000'0008;
  uint64_t carried = 0;
  const std::byte* const sizes = block.sizes;
#pragma omp simd reduction(| : carried)
  for (int i = 0; i < events / 4; ++i) {
    uint64_t four = 0;
    std::memcpy(&four, sizes + sizeof four * i, sizeof four);
    carried |= ((four & halves) + eights) | ((four >> 16 & halves) + eights);
  }
  for (int event = events / 4 * 4; event < events; ++event) carried |= block.size(event) + 8;
  return (carried & ~halves) != 0;
}

}  // namespace

uint32_t Packet::Block::bytes_of(int begin, int end) const {
  // Four at a time, into the two halves of a word. A packet has too few events to overflow either.
  constexpr uint64_t halves = 0x0000'FFFF'0000'FFFF;
  uint64_t both = 0;
  const std::byte* const first = sizes + sizeof(uint16_t) * begin;
  const int words = (end - begin) / 4;
#pragma omp simd reduction(+ : both)
  for (int i = 0; i < words; ++i) {
    uint64_t four = 0;
    std::memcpy(&four, first + sizeof four * i, sizeof four);
    both += (four & halves) + (four >> 16 & halves);
  }
  auto sum = static_cast<uint32_t>(both + (both >> 32));
  for (int event = begin + 4 * words; event < end; ++event) sum += size(event);
  return sum;
}

void Packet::add_sizes(const Block& block, std::vector<uint32_t>& totals) const {
  uint32_t* const total = totals.data();
  const Block own = block;
  const int count = events;
#pragma omp simd
  for (int event = 0; event < count; ++event)
    total[event] += (own.size(event) + uint32_t{sizeof(BankHeader) + 3}) & ~3U;
}

void Packet::survey() {
  bytes.assign(events, 0);
  types = mixed = 0;
  has_oversized = false;
  all.blocks.clear();
  for (Block& block : blocks) {
    all.blocks.push_back(static_cast<int>(all.blocks.size()));
    if (events == 0) continue;
    add_sizes(block, bytes);
    block.is_uniform = block.type(0) != absent && std::memcmp(block.types, block.types + 1, events - 1) == 0;
    types.set(block.type(0));
    for (int event = 0; !block.is_uniform && event < events; ++event) {
      mixed.set(block.type(event));
      if (block.type(event) == absent && block.size(event) == 0) bytes[event] -= sizeof(BankHeader);
    }
    has_oversized =
        has_oversized || (block.total > max_bank_payload && has_oversized_fragment(block, events));
  }
  types |= mixed;
  has_oversized = has_oversized || (events > 0 && std::ranges::max(bytes) > max_event_bytes);
  all.rewind();
}

void Packet::move(Cursor& cursor, int event) const {
  for (size_t i = 0; cursor.event < event && i < cursor.blocks.size(); ++i)
    cursor.starts[i] += blocks[cursor.blocks[i]].bytes_of(cursor.event, event);
  cursor.event = event;
}

size_t Packet::assemble(int event, Cursor& cursor, std::vector<std::byte>& banks) const {
  move(cursor, event);
  size_t too_large = 0;
  for (size_t i = 0; i < cursor.blocks.size(); ++i) {
    const Block& block = blocks[cursor.blocks[i]];
    const size_t size = block.size(event);
    if (size > max_bank_payload || banks.size() + sizeof(BankHeader) + size > max_event_bytes) {
      ++too_large;
    } else if (size > 0 || block.type(event) != absent) {
      append_bank(banks, {block.type(event), block.version, block.source,
                          Bytes(block.fragments + cursor.starts[i], size)});
    }
    cursor.starts[i] += size;
  }
  ++cursor.event;
  return too_large;
}

size_t Packet::slice_overhead() const {
  return sizeof(SliceHeader) + wanted_types.size() * sizeof(TypeEntry) +
         wanted.blocks.size() * sizeof(SliceBlock) + 16;
}

void Packet::write_slice(int first, int count, std::byte* to) {
  move(wanted, first);
  const auto put = [&](size_t at, const auto& value) { std::memcpy(to + at, &value, sizeof value); };
  const SliceHeader header{count, static_cast<int32_t>(wanted.blocks.size()),
                           static_cast<int32_t>(wanted_types.size())};
  put(0, header);
  for (size_t t = 0; t < wanted_types.size(); ++t)
    put(sizeof header + t * sizeof(TypeEntry), wanted_types[t]);
  size_t at = header.fragments_at();
  for (int i = 0; i < header.blocks; ++i) {
    const Block& block = blocks[wanted.blocks[i]];
    put(header.blocks_at() + i * sizeof(SliceBlock),
        SliceBlock{block.type(0), block.version, block.source, static_cast<uint32_t>(at)});
    std::memcpy(to + header.sizes_at() + sizeof(uint16_t) * i * count, block.sizes + sizeof(uint16_t) * first,
                sizeof(uint16_t) * count);
    const uint32_t size = count == events ? block.total : block.bytes_of(first, first + count);
    if (block.fragments != nullptr) {
      std::memcpy(to + at, block.fragments + wanted.starts[i], size);
    } else if (pread(descriptor, to + at, size, static_cast<off_t>(block.offset + wanted.starts[i])) !=
               size) {
      throw std::runtime_error(*origin + ": it shrank, or could not be read, in the middle of a packet");
    }
    wanted.starts[i] += size;
    std::memset(to + at + size, 0, round_up(size, 4) - size);
    at += round_up(size, 4);
  }
  wanted.event = first + count;
}

}  // namespace sluice
