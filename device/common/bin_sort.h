// A block's counting sort, which also gives the index that searches need.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Fill `bin` and `key`, then sort(). Within a bin, items are in the order of their keys, and items with equal
// keys in their first order. Time is quadratic in the size of a bin, so bins should be fine.
class BinSort {
 public:
  SLUICE_DEVICE BinSort(Block& block, int items, int bins)
      : offsets(block.scratch<int>(bins + 1)),
        bin(block.scratch<int>(items)),
        key(block.scratch<int>(items)),
        order(block.scratch<int>(items)),
        placed_key_(block.scratch<int>(items)),
        placed_item_(block.scratch<int>(items)),
        items_(items),
        bins_(bins) {}

  static constexpr Size scratch(Size items, int bins) {
    return (items * 5 + bins) * sizeof(int) + 6 * int64_t{scratch_padding};
  }

  SLUICE_DEVICE void sort(const Block& block) const {
    block.fill(offsets, bins_, 0);
    // Until the last step `order` holds each item's place in its bin, which on a GPU is left to chance.
    block.for_each(items_, [&](int i) { order[i] = Block::atomic_add(offsets[bin[i]], 1); });
    block.exclusive_scan(offsets, bins_);
    block.for_each(items_, [&](int i) {
      const int place = offsets[bin[i]] + order[i];
      placed_key_[place] = key[i];
      placed_item_[place] = i;
    });
    // Counting the items that come before needs no branch and no second pass.
    block.for_each(items_, [&](int i) {
      const int begin = offsets[bin[i]];
      int place = begin;
      for_window(begin, offsets[bin[i] + 1], [&](Lanes at) {
        const Int other = at.load(placed_key_);
        place += count(at.valid() && (other < key[i] || (other == key[i] && at.load(placed_item_) < i)));
      });
      order[place] = i;
    });
  }

  int* offsets;  // result: where each bin starts, and the last one ends
  int* bin;
  int* key;
  int* order;  // result: the item at each sorted place

 private:
  int* placed_key_;
  int* placed_item_;
  int items_;
  int bins_;
};

}  // namespace sluice
