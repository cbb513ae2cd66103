// Hashes a finished collection on the device, and copies it to the host when that is wanted.
#include "stream/kernel.h"

namespace sluice {

struct Publish {
  Publication what;

  // Each word is scrambled with a key that depends on its place, and the results are summed. So threads may
  // split the work in any way, and a changed, moved or missing word shows.
  template <bool is_float>
  SLUICE_DEVICE static uint32_t hash(const Block& block, const uint32_t* words, Range part, uint32_t salt) {
    constexpr uint32_t golden = 0x9E3779B1U;
    uint32_t total = 0;
    uint32_t key = salt + golden * (part.begin + block.thread());
    for (int i = part.begin + block.thread(); i < part.end;
         i += block.threads(), key += golden * block.threads()) {
      uint32_t word = words[i];
      if constexpr (is_float) {
        const float value = as_float(static_cast<int>(word)) + 0.F;  // -0 becomes 0
        word = as_int(max(value, as_float(-0x800000)));              // and any NaN minus infinity
      }
      const uint32_t mixed = (word ^ word >> 16 ^ key) * 0xC2B2AE35U;
      total += mixed ^ mixed >> 15;
    }
    return total;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Range rows = block.rows(what.buffer);
    std::byte* host = what.host_at != nullptr ? *what.host_at : what.host;
    uint32_t total = 0;
    size_t column = 0;
    for (int c = 0; c < what.column_count; ++c) {
      const size_t bytes = width(what.columns[c]);
      const size_t start = column + rows.begin * bytes;
      const auto* words = reinterpret_cast<const uint32_t*>(block.memory(what.buffer) + start);
      const Range part = block.share(rows.size() * static_cast<int>(bytes / sizeof(uint32_t)));
      const uint32_t salt = static_cast<uint32_t>(what.rank * max_columns + c + 1) * 0x85EBCA6BU;
      total += what.columns[c] == ColumnType::real ? hash<true>(block, words, part, salt)
                                                   : hash<false>(block, words, part, salt);
      if (host != nullptr) {
        auto* copy = reinterpret_cast<uint32_t*>(host + start);
        block.for_each(part.size(), [&](int i) { copy[part.begin + i] = words[part.begin + i]; });
      }
      column += what.buffer.capacity * bytes;
    }
    block.add_to_hash(uint64_t{total} << 32);  // where carries fall off, as they do within a thread
  }
};

namespace {

void publish(Queue& queue, Launch& launch, const Publication& publication) {
  constexpr int rows_per_block = 8192;
  Launcher(queue, launch).launch(Publish{publication}, publication.buffer.size.typical / rows_per_block);
}

[[maybe_unused]] const bool registered = (this_module().publish = publish) != nullptr;

}  // namespace
}  // namespace sluice
