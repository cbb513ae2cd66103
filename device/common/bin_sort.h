// A block's counting sorts, which also give the index that searches need.
#pragma once

#include "device/common/math.h"
#include "stream/backend/block.h"

namespace sluice {

// Rows of no bin at both ends of a list, where the search for an item's neighbours stops.
inline constexpr int sort_margin = 16;

// Where an item of a list in bins belongs: past those of its bin that are on the wrong side of it. Both
// tests are about the item d rows on. Counting takes no branches, unlike moving items one by one.
template <class IsMate, class IsMisplaced>
SLUICE_DEVICE Int sorted_place(Lanes at, IsMate is_mate, IsMisplaced is_misplaced) {
  // A vector looks this far without asking whether it must, since the answer is hard to predict.
  constexpr int usual_mates = Lanes::width > 1 ? 4 : 1;
  Int place = at.index();
  const auto look = [&](int d, bool is_after) {
    const Mask mate = at.valid() && is_mate(d);
    const Int steps = ones(mate && is_misplaced(d, is_after));
    place = is_after ? place + steps : place - steps;
    return any(mate);
  };
  for (int d = 1; d < usual_mates; ++d) {
    look(d, true);
    look(-d, false);
  }
  for (int d = usual_mates; look(d, true);) ++d;
  for (int d = usual_mates; look(-d, false);) ++d;
  return place;
}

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

  // For keys that rise with the items wherever one thread has filled them, so that a CPU needs none. If more
  // than `max_pairs` pairs of items share a bin, it flags the event and does not sort.
  SLUICE_DEVICE void group_unless_crowded(Block& block, float max_pairs) const {
    distribute(block, Block::is_serial ? order : placed_item_ + margin);
    if (to_float(items_) * to_float(items_) > max_pairs) {
      uint64_t mine = 0;
      block.for_each(bins_,
                     [&](int b) { mine += square(static_cast<uint64_t>(offsets[b + 1]) - offsets[b]); });
      const uint64_t pairs = block.sum(mine);
      if (block.thread() == 0 && pairs > static_cast<uint64_t>(max_pairs))
        block.flag(Cause::too_many_combinations);
      if (block.failed()) return;
    }
    if constexpr (!Block::is_serial) settle<true>(block);
  }

  int* offsets;  // result: where each bin starts, and the last one ends
  int* bin;
  int* key;
  int* order;  // result: the item at each sorted place

 private:
  static constexpr int margin = sort_margin;

  // On a GPU the order within a bin is left to chance.
  SLUICE_DEVICE void distribute(const Block& block, int* items) const {
    block.fill(offsets, bins_, 0);
    block.for_each(items_, [&](int i) { place_[i] = Block::atomic_add(offsets[bin[i]], 1); });
    block.exclusive_scan(offsets, bins_);
    block.for_lanes(items_,
                    [&](Lanes at) { at.store(place_, at.load(place_) + at.gather(offsets, at.load(bin))); });
    block.for_each(items_, [&](int i) { items[place_[i]] = i; });
  }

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
      const auto is_misplaced = [&](int d, bool is_after) {
        const Int other = at.load(keys + d);
        const Mask by_keys = is_after ? other < my_key : other > my_key;
        if constexpr (Block::is_serial) return by_keys;
        const Mask by_items =
            is_after ? at.load(items + d) < at.load(items) : at.load(items + d) > at.load(items);
        return by_keys || (other == my_key && by_items);
      };
      at.store(place_, sorted_place(at, [&](int d) { return at.load(bins + d) == my_bin; }, is_misplaced));
    });
    block.for_each(items_, [&](int i) { order[place_[i]] = items[i]; });
  }

  int* placed_item_;
  int* placed_bin_;
  int* placed_key_;
  int* place_;
  int items_;
  int bins_;
};

// The same for items that are nothing but a key, not negative, whose bits from `shift` up are its bin.
// Fill `keys`, then sort() them in place.
template <int shift>
class KeySort {
 public:
  SLUICE_DEVICE KeySort(Block& block, int items, int bins)
      : offsets(block.scratch<int>(bins + 1)),
        keys(block.scratch<int>(items + 1)),
        placed_(block.scratch<int>(items + 2 * sort_margin)),
        place_(block.scratch<int>(items)),
        items_(items),
        bins_(bins) {}

  static constexpr Size scratch(Size items, int bins) {
    return (items * 3 + bins + 2 * int64_t{sort_margin}) * sizeof(int) + 5 * int64_t{scratch_padding};
  }

  SLUICE_DEVICE void sort(const Block& block) const {
    int* placed = placed_ + sort_margin;
    block.fill(offsets, bins_, 0);
    block.for_each(items_, [&](int i) { place_[i] = Block::atomic_add(offsets[keys[i] >> shift], 1); });
    block.exclusive_scan(offsets, bins_);
    block.for_each(items_, [&](int i) { placed[offsets[keys[i] >> shift] + place_[i]] = keys[i]; });
    block.for_each(sort_margin, [&](int i) { placed[i - sort_margin] = placed[items_ + i] = -1; });
    block.for_lanes(items_, [&](Lanes at) {
      const Int mine = at.load(placed);
      const auto is_mate = [&](int d) { return (at.load(placed + d) >> shift) == (mine >> shift); };
      const auto is_misplaced = [&](int d, bool is_after) {
        return is_after ? at.load(placed + d) < mine : at.load(placed + d) > mine;
      };
      at.store(place_, sorted_place(at, is_mate, is_misplaced));
    });
    block.for_each(items_, [&](int i) { keys[place_[i]] = placed[i]; });
  }

  int* offsets;
  int* keys;  // with room for one more

 private:
  int* placed_;
  int* place_;
  int items_;
  int bins_;
};

}  // namespace sluice
