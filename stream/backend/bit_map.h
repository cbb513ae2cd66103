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
  static constexpr int words_for(int bits) { return bits / 16 + 2 * widest_vector; }

  SLUICE_DEVICE explicit BitMap(Word* words) : words_(words) {}

  SLUICE_DEVICE void clear(const Loops& block, int bits) const {
    block.for_lanes(bits / (Lanes::width > 1 ? 32 : 16) + 1, [&](Lanes at) { at.store(words_, Int(0)); });
  }

#ifdef SLUICE_VECTORS
  void set(int bit) const { words_[bit >> 5] |= static_cast<int>(1U << (bit & 31)); }

  [[nodiscard]] Int from(Lanes at, Int bit) const {
    return at.gather_at_bytes(words_, bit >> 3) >> (bit & 7);
  }
  [[nodiscard]] Int from(Lanes at, int least, Int bit) const {
    const Int word = (bit >> 5) - (least >> 5);
    if (Lanes::width < 16 || any(at.valid() && ((word | (word + 1)) >> 5) != 0)) return from(at, bit);
    const Int low = Lanes::full(least >> 5).load(words_), high = Lanes::full((least >> 5) + 16).load(words_);
    const auto as_bits = [](Int value) { return hn::BitCast(Tag<unsigned>(), value.raw); };
    const auto shift = as_bits(bit & 31);
    return hn::BitCast(Tag<int>(),
                       hn::Or(hn::Shr(as_bits(pick(low, high, word)), shift),
                              hn::Shl(as_bits(pick(low, high, word + 1) << 1), as_bits(~bit & 31))));
  }

 private:
#else
  // Any thread may set any bit but the first 16.
  SLUICE_DEVICE void set(int bit) const {
    Team::atomic_or(words_[bit >> 4], 1 << (bit & 15));
    Team::atomic_or(words_[(bit >> 4) - 1], static_cast<int>(1U << (16 + (bit & 15))));
  }

  // That bit as the lowest, and the 16 after it. Higher bits mean nothing.
  [[nodiscard]] SLUICE_DEVICE Int from(Lanes /*at*/, Int bit) const { return words_[bit >> 4] >> (bit & 15); }
  // The same, and quicker where the lanes' bits are at most 960 above `least`, which is one of the map's.
  [[nodiscard]] SLUICE_DEVICE Int from(Lanes at, int /*least*/, Int bit) const { return from(at, bit); }

 private:
#endif
  Word* words_;
};

}  // namespace sluice
