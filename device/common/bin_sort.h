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
        placed_item_(block.scratch<int>(items + 2 * margin)),
        placed_bin_(block.scratch<int>(items + 2 * margin)),
        placed_key_(block.scratch<int>(items + 2 * margin)),
        place_(block.scratch<int>(items)),
        items_(items),
        bins_(bins) {}

  static constexpr Size scratch(Size items, int bins) {
    return (items * 7 + bins + 6 * int64_t{margin}) * sizeof(int) + 8 * int64_t{scratch_padding};
  }

  SLUICE_DEVICE void sort(const Block& block) const {
    distribute(block, placed_item_ + margin);
    settle<true>(block);
  }

  // The same without keys, which on a CPU takes linear time whatever the bins.
  SLUICE_DEVICE void group(const Block& block) const {
    distribute(block, Block::is_serial ? order : placed_item_ + margin);
    if constexpr (!Block::is_serial) settle<false>(block);
  }

  int* offsets;  // result: where each bin starts, and the last one ends
  int* bin;
  int* key;
  int* order;  // result: the item at each sorted place

 private:
  // Rows of no bin at both ends, where the search for an item's neighbours stops.
  static constexpr int margin = 16;

  // On a GPU the order within a bin is left to chance.
  SLUICE_DEVICE void distribute(const Block& block, int* items) const {
    block.fill(offsets, bins_, 0);
    block.for_each(items_, [&](int i) { place_[i] = Block::atomic_add(offsets[bin[i]], 1); });
    block.exclusive_scan(offsets, bins_);
    block.for_lanes(items_,
                    [&](Lanes at) { at.store(place_, at.load(place_) + at.gather(offsets, at.load(bin))); });
    block.for_each(items_, [&](int i) { items[place_[i]] = i; });
  }

  // Moves each item past those of its bin that are on the wrong side of it. Counting them takes no branches.
  template <bool by_key>
  SLUICE_DEVICE void settle(const Block& block) const {
    int* items = placed_item_ + margin;
    int* bins = placed_bin_ + margin;
    int* keys = placed_key_ + margin;
    block.for_each(margin, [&](int i) { bins[i - margin] = bins[items_ + i] = -1; });
    block.for_lanes(items_, [&](Lanes at) {
      at.store(bins, at.gather(bin, at.load(items)));
      at.store(keys, by_key ? at.gather(key, at.load(items)) : Int(0));
    });
    block.for_lanes(items_, [&](Lanes at) {
      const Int my_bin = at.load(bins);
      const Int my_key = at.load(keys);
      Int place = at.index();
      const auto walk = [&](int step) {
        for (int d = step;; d += step) {
          const Mask is_mate = at.valid() && at.load(bins + d) == my_bin;
          if (d * step > usual_mates && !any(is_mate)) return;
          const Int other = at.load(keys + d);
          Mask is_misplaced = step > 0 ? other < my_key : other > my_key;
          if constexpr (!Block::is_serial) {
            is_misplaced =
                is_misplaced || (other == my_key && (at.load(items + d) - at.load(items)) * step < 0);
          }
          place = step > 0 ? place + ones(is_mate && is_misplaced) : place - ones(is_mate && is_misplaced);
        }
      };
      walk(1);
      walk(-1);
      at.store(place_, place);
    });
    block.for_each(items_, [&](int i) { order[place_[i]] = items[i]; });
  }

  // A vector looks this far without asking whether it must, since the answer is hard to predict.
  static constexpr int usual_mates = Lanes::width > 1 ? 3 : 0;

  int* placed_item_;
  int* placed_bin_;
  int* placed_key_;
  int* place_;
  int items_;
  int bins_;
};

}  // namespace sluice
