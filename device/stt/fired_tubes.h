// A bit for each straw tube. It sorts the fired ones, and finds a tube's place among them.
#pragma once

#include "device/stt/geometry.h"
#include "stream/backend/block.h"

namespace sluice::stt {

struct FiredTubes : Scratch {
  int ids;
  int size = ids / 32 + 1;
  int* words = take(size);
  int* before = take(size + 1);

  // Marks tube(i) for n records, where 0 is none. Returns how many different tubes those are.
  template <class Tube>
  SLUICE_DEVICE int mark(const Block& block, int n, Tube tube) const {
    block.fill(words, size, 0);
    block.for_each(
        n, [&](int i) { Block::atomic_or(words[tube(i) >> 5], ones(tube(i) != 0) << (tube(i) & 31)); });
    block.for_each(size, [&](int w) { before[w] = count_bits(words[w]); });
    return block.exclusive_scan(before, size);
  }

  [[nodiscard]] SLUICE_DEVICE bool has(int tube) const { return (words[tube >> 5] >> (tube & 31) & 1) != 0; }
  // How many lower ones fired.
  [[nodiscard]] SLUICE_DEVICE int rank(int tube) const {
    return before[tube >> 5] + count_bits(words[tube >> 5] & ~(-1 << (tube & 31)));
  }
};

}  // namespace sluice::stt
