// Where candidates want the same hit, the best one keeps it.
#pragma once

#include <limits>

#include "stream/backend/block.h"

namespace sluice {

// One loop has every candidate claim its hits, and the next asks which claims hold. Word is int or uint64_t.
template <class Word>
struct Claims {
  static constexpr Word none = std::numeric_limits<Word>::max();

  Word* best;  // by hit

  // The lower rank wins, and then the lower `who`, which no two candidates share. So the order of the threads
  // has no effect. Neither is negative. In an int, the rank is below 2^15 and `who` is below 65,535.
  SLUICE_DEVICE static Word bid(int rank, int who) {
    return static_cast<Word>(rank) << half | static_cast<Word>(who);
  }
  SLUICE_DEVICE static int rank_of(Word bid) { return static_cast<int>(bid >> half); }
  template <class Bid>
  SLUICE_DEVICE static auto who_of(Bid bid) {
    return bid & ((Word{1} << half) - 1);
  }

  SLUICE_DEVICE void clear(const Block& block, int hits) const { block.fill(best, hits, Word{none}); }
  SLUICE_DEVICE void claim(int hit, Word bid) const { Block::atomic_min(best[hit], bid); }
  [[nodiscard]] SLUICE_DEVICE bool holds(int hit, Word bid) const { return best[hit] == bid; }
  // For the next round. Several threads may release one hit.
  SLUICE_DEVICE void release(int hit) const { Block::atomic_store(best[hit], Word{none}); }

 private:
  static constexpr int half = 4 * sizeof(Word);
};

}  // namespace sluice
