// A row of bits, of which each lane reads a few neighbours at once.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// A thread has a word for every 16 bits, so that one aligned load holds any 17. A vector needs no alignment,
// and does better with half the memory. Word is int or const int.
template <class Word>
class BitMap {
 public:
  // With room for what a vector reads past the end.
  static constexpr int words_for(int bits) { return bits / 16 + 3 * widest_vector; }

  SLUICE_DEVICE explicit BitMap(Word* words) : words_(words) {}
  // Without the first so many bits, a multiple of 32.
  SLUICE_DEVICE BitMap operator+(int bits) const { return BitMap(words_ + (bits >> step_bits)); }

  SLUICE_DEVICE void clear(const Loops& block, int bits) const {
    block.for_lanes((bits >> step_bits) + 1, [&](Lanes at) { at.store(words_, Int(0)); });
  }

  // Any thread may set any bit but the first 16.
  SLUICE_DEVICE void set(int bit) const {
    const int word = bit >> step_bits, place = bit & ((1 << step_bits) - 1);
    Team::atomic_or(words_[word], static_cast<int>(1U << place));
    if (step_bits == 4) Team::atomic_or(words_[word - 1], static_cast<int>(1U << (16 + place)));
  }

  // That bit as the lowest, and the 16 after it. Higher ones mean nothing.
  [[nodiscard]] SLUICE_DEVICE Int from([[maybe_unused]] Lanes at, Int bit) const {
#ifdef SLUICE_VECTORS
    return at.gather_at_bytes(words_, bit >> 3) >> (bit & 7);
#else
    return words_[bit >> 4] >> (bit & 15);
#endif
  }

  // The same, and quicker where the lanes' bits are among the 992 that start so far `below` the first lane's.
  [[nodiscard]] SLUICE_DEVICE Int from(Lanes at, Int bit, [[maybe_unused]] int below) const {
#if SLUICE_VECTORS == 16
    const int first = max(first_lane_of(bit) - below, 0) >> 5;
    const Int word = (bit >> 5) - first;
    const auto among_32 = [&](int from) {
      return pick(Lanes::full(from).load(words_), Lanes::full(from + 16).load(words_), word).raw.raw;
    };
    if (!any(at.valid() && (word & ~31) != 0)) [[likely]]
      return hn::Vec<Tag<int>>{_mm512_shrdv_epi32(among_32(first), among_32(first + 1), bit.raw.raw)};
#endif
    return from(at, bit);
  }

 private:
  static constexpr int step_bits = Lanes::width > 1 ? 5 : 4;

  Word* words_;
};

}  // namespace sluice
