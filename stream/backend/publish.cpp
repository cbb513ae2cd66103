// Hashes a batch's collections on the device, and copies them to the host where that is wanted.
#include "stream/kernel.h"

namespace sluice {

struct Publish {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};
  // A collection with fewer rows is not worth sharing between blocks.
  static constexpr int few_rows = 8192;

  Publication what;

  // Each word is scrambled with a key that depends on its place, and the squares are summed. So threads may
  // split the work in any way, and a changed, moved or missing word shows.
  template <bool is_float>
  SLUICE_DEVICE static uint64_t hash(const Block& block, const int* words, Range part, uint32_t salt) {
    constexpr uint32_t golden = 0x9E3779B1U;
    const auto scrambled = [](auto word, auto key) {
      if constexpr (is_float) {
        const auto value = as_float(word) + 0.F;                          // -0 becomes 0
        word = as_int(max(value, decltype(value)(as_float(-0x800000))));  // and any NaN minus infinity
      }
      return word ^ key;
    };
    int i = part.begin + block.thread();
    uint64_t total = 0;
#ifdef SLUICE_VECTORS
    // The compiler's own vector code for this takes twice as long.
    const hn::Repartition<uint64_t, Tag<int>> wide;
    const auto squares = [](auto pairs) {
      return hn::MulEven(hn::BitCast(Tag<uint32_t>(), pairs), hn::BitCast(Tag<uint32_t>(), pairs));
    };
    auto totals = hn::Zero(wide);
    for (Int key = Lanes::full(i).index() * static_cast<int>(golden) + static_cast<int>(salt);
         i + Lanes::width <= part.end;
         i += Lanes::width, key = key + static_cast<int>(golden * Lanes::width)) {
      const auto pairs = hn::BitCast(wide, scrambled(Lanes::full(i).load(words), key).raw);
      totals = hn::Add(totals, hn::Add(squares(pairs), squares(hn::ShiftRight<32>(pairs))));
    }
    total = hn::GetLane(hn::SumOfLanes(wide, totals));
#endif
    for (uint32_t key = salt + golden * i; i < part.end;
         i += block.threads(), key += golden * block.threads()) {
      const auto word = static_cast<uint32_t>(scrambled(words[i], static_cast<int>(key)));
      total += uint64_t{word} * word;
    }
    return total;
  }

  SLUICE_DEVICE uint64_t publish(const Block& block, const Publication::Collection& one, Range rows,
                                 Range mine) const {
    const std::byte* memory = block.memory({.size = {}, .offset = one.offset});
    std::byte* host = what.destinations[one.slot];
    uint64_t total = 0;
    size_t column = 0;
    for (int c = 0; c < one.columns; ++c) {
      const int words_per_row = 1 + static_cast<int>(one.ranges >> c & 1);
      const size_t start = column + sizeof(uint32_t) * static_cast<uint32_t>(rows.begin * words_per_row);
      const auto* words = reinterpret_cast<const int*>(memory + start);
      const Range part{mine.begin * words_per_row, mine.end * words_per_row};
      const uint32_t salt = static_cast<uint32_t>(one.rank * max_columns + c + 1) * 0x85EBCA6BU;
      total += (one.reals >> c & 1) != 0 ? hash<true>(block, words, part, salt)
                                         : hash<false>(block, words, part, salt);
      if (host != nullptr) {
        auto* copy = reinterpret_cast<int*>(host + start);
        block.for_each(part.size(), [&](int i) { copy[part.begin + i] = words[part.begin + i]; });
      }
      column += one.capacity * sizeof(uint32_t) << (words_per_row - 1);
    }
    return total;
  }

  // Not a Kernel, which would skip a rejected event. That keeps what came before the cut.
  SLUICE_DEVICE void operator()(const Team& team, const Launch& launch, int event, int part) const {
    const Block block(team, launch, event, part);
    const int finished = block.finished_stages();
    uint64_t total = 0;
    for (int c = 0, turn = 0; c < what.size && what.collections[c].stage < finished; ++c) {
      const Publication::Collection& one = what.collections[c];
      const Range rows = block.rows({.size = {}, .slot = one.slot});
      if (rows.size() >= few_rows) {
        total += publish(block, one, rows, block.share(rows.size()));
      } else if (rows.size() > 0 && turn == part) {
        total += publish(block, one, rows, {0, rows.size()});
      }
      turn = turn + 1 < launch.parts ? turn + 1 : 0;
    }
    block.add_to_hash(total);
  }
};

namespace {

void publish(Queue& queue, Launch& launch, const Publication& publication) {
  static_assert(sizeof(Publish) <= max_kernel_bytes);
  constexpr int bytes_per_block = 64 << 10;
  launch.parts = static_cast<int>(std::clamp<int64_t>(publication.typical_bytes / bytes_per_block, 1, 1024));
  launch_blocks(queue, launch, Publish{publication});
}

[[maybe_unused]] const bool registered = (this_module().publish = publish) != nullptr;

}  // namespace
}  // namespace sluice
