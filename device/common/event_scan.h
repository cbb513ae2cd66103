// An exclusive scan by all the blocks of one event, for arrays too long for a single block.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// For the sums of a scan, and whatever else an algorithm keeps between its launches.
SLUICE_COLLECTION(Integers, "integers", (int32_t, value));

// For a short array such as one value per block. All threads call it.
SLUICE_DEVICE int sum_of_first(const Block& block, int n, const int* values) {
  const SubGroup group = block.sub_group();
  int sum = 0;
  SLUICE_SHORT_LOOP
  for (int i = group.lane(); i < n; i += group.width()) sum += values[i];
  return group.reduce(sum, [](int a, int b) { return a + b; });
}

// It takes two launches with the same number of blocks per event: add_up, then finish.
struct EventScan {
  int* values;
  int n;
  int* sums;  // one for each block

  SLUICE_DEVICE void clear(const Block& block) const {
    block.for_share(n, [&](int i) { values[i] = 0; });
  }

  SLUICE_DEVICE void add_up(const Block& block) const {
    int mine = 0;
    block.for_share(n, [&](int i) { mine += values[i]; });
    const auto total = static_cast<int>(block.sum(mine));
    if (block.thread() == 0) sums[block.part()] = total;
  }

  SLUICE_DEVICE void finish(const Block& block) const {
    const Range mine = block.share(n);
    block.scan_from(sum_of_first(block, block.part(), sums), values + mine.begin, mine.size());
  }
};

}  // namespace sluice
