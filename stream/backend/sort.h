// A block's stable sort into bins, which also gives the index that searches need.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

SLUICE_ROW(SortEntry, (int32_t, key), (int32_t, item));

// A list of scratch. Each way to sort asks bin_of(item) and perhaps key_of(item), neither of them negative,
// and calls place(item, row) once for each item. All threads call it.
struct Sort : Scratch {
  // An item of a smaller bin finds its row by comparing itself with all the others there.
  static constexpr int crowded = 128;
  static constexpr int vector_margin = crowded + widest_vector, margin = Lanes::width > 1 ? vector_margin : 0;

  int items, bins;
  int* offsets = take(bins + 1);  // result: where each bin starts, and the last one ends
  // In the order of the bins. A vector looks for an entry's mates beside it, up to a margin of no bin.
  Table<SortEntry> entries = Table<SortEntry>(take(items + 2 * margin, items + 2 * vector_margin)) +
                             (cursor.is_measuring ? 0 : margin);
  int* padded_bins = take(margin > 0 ? items + 2 * margin : 0, items + 2 * vector_margin);

  // Items of one bin stay in their order. The time does not depend on how they fall into the bins.
  template <class BinOf, class Place>
  SLUICE_DEVICE void by_bin(const Block& block, BinOf bin_of, Place place) const {
    count(block, bin_of);
    deal_in_order(block, bin_of, place);
  }

  // Within a bin by key, and items with equal keys in their order. It is quickest with few items in each bin.
  template <class BinOf, class KeyOf, class Place>
  SLUICE_DEVICE void by_key(const Block& block, BinOf bin_of, KeyOf key_of, Place place) const {
    count(block, bin_of);
    deal_by_key(block, bin_of, key_of, place);
  }

  // The same for items that atomics have put in their order, and whose keys tell in which order one thread
  // would have.
  template <class BinOf, class KeyOf, class Place>
  SLUICE_DEVICE void restoring_order(const Block& block, BinOf bin_of, KeyOf key_of, Place place) const {
    count(block, bin_of);
    if constexpr (Block::is_serial) {
      deal_in_order(block, bin_of, place);
    } else {
      deal_by_key(block, bin_of, key_of, place);
    }
  }

 private:
  // By bin: its size, and after a scan its next free row. That ends where the next bin starts.
  [[nodiscard]] SLUICE_DEVICE int* next() const { return offsets + 1; }

  template <class I>
  SLUICE_DEVICE static auto precedes(const SortEntry<I>& a, const SortEntry<float>& b) {
    return a.key - ones(a.item < b.item) < b.key;
  }

  template <class BinOf>
  SLUICE_DEVICE void count(const Block& block, BinOf bin_of) const {
    block.fill(offsets, bins + 1, 0);
    block.for_each(items, [&](int i) { Block::atomic_add(next()[bin_of(i)], 1); });
  }

  // One sub-group takes the items in turn, and its lanes tell each other which share a bin.
  template <class BinOf, class Place>
  SLUICE_DEVICE void deal_in_order(const Block& block, BinOf bin_of, Place place) const {
    block.scan_from(0, next(), bins);
    const SubGroup group = block.sub_group();
    block.for_each_by_sub_group(1, [&](int /*only*/) {
      SLUICE_SHORT_LOOP
      for (int first = 0; first < items; first += group.width()) {
        const int i = first + group.lane();
        const int bin = i < items ? bin_of(i) : -1;
        const auto mates = group.match(bin);
        const int before = group.count_before(mates), row = i < items ? next()[bin] + before : 0;
        group.sync();
        if (i < items) place(i, row);
        if (i < items && before == 0) next()[bin] = row + count_bits(mates);
        group.sync();
      }
    });
  }

  template <class BinOf, class KeyOf, class Place>
  SLUICE_DEVICE void deal_by_key(const Block& block, BinOf bin_of, KeyOf key_of, Place place) const {
    if constexpr (margin > 0) {
      Int largest = 0;
      block.for_lanes(bins, [&](Lanes at) { largest = max(largest, at.load(next())); });
      if (-least(-largest) < crowded) return deal_by_key_in_vectors(block, bin_of, key_of, place);
    }
    block.scan_from(0, next(), bins);
    block.for_each(items,
                   [&](int i) { put(entries, Block::atomic_add(next()[bin_of(i)], 1), {key_of(i), i}); });
    bool has_crowd = false;
    block.for_each(items, [&](int i) {
      const Range mates{offsets[bin_of(i)], offsets[bin_of(i) + 1]};
      if (mates.size() >= crowded) {
        has_crowd = true;
        return;
      }
      const SortEntry<float> own{key_of(i), i};
      int row = mates.begin;
      for_window(mates.begin, mates.end,
                 [&](Lanes at) { row += sluice::count(at.valid() && precedes(at.load(entries), own)); });
      place(i, row);
    });
    if (!block.vote(has_crowd)) return;
    const SubGroup group = block.sub_group();
    block.for_each_by_sub_group(bins, [&](int b) {
      const Range mates{offsets[b], offsets[b + 1]};
      if (mates.size() < crowded) return;
      sort_crowd(group, entries + mates.begin, mates.size());
      group.for_each(mates.size(), [&](int k) { place(entries[mates.begin + k].item, mates.begin + k); });
    });
  }

  // One thread deals the items in their order. Each then moves past those of its mates that are on the wrong
  // side of it, which are counted without branches.
  template <class BinOf, class KeyOf, class Place>
  SLUICE_DEVICE void deal_by_key_in_vectors(const Block& block, BinOf bin_of, KeyOf key_of,
                                            Place place) const {
    // A vector looks this far without asking whether it must, since the answer is hard to predict.
    constexpr int usual_mates = 4;
    int* entry_bins = padded_bins + margin;
    deal_in_order(block, bin_of, [&](int i, int row) {
      entry_bins[row] = bin_of(i);
      put(entries, row, {key_of(i), i});
    });
    block.fill(padded_bins, margin, -1);
    block.fill(entry_bins + items, margin, -1);
    // A readout often sends its channels in order.
    Mask is_misplaced = false;
    block.for_lanes(items, [&](Lanes at) {
      is_misplaced = is_misplaced || (at.load(entry_bins + 1) == at.load(entry_bins) &&
                                      at.load(entries + 1).key < at.load(entries).key);
    });
    if (!any(is_misplaced)) return block.for_each(items, [&](int row) { place(entries[row].item, row); });
    block.for_lanes(items, [&](Lanes at) {
      const Int bin = at.load(entry_bins);
      const SortEntry<Float> own = at.load(entries);
      Int row = at.index();
      const auto look = [&](int distance) {
        const Mask is_before = at.load(entry_bins - distance) == bin,
                   is_after = at.load(entry_bins + distance) == bin;
        row = row - ones(is_before && at.load(entries + -distance).key > own.key) +
              ones(is_after && at.load(entries + distance).key < own.key);
        return any(at.valid() && (is_before || is_after));
      };
      for (int distance = 1; distance < usual_mates; ++distance) look(distance);
      for (int distance = usual_mates; look(distance);) ++distance;
      for_valid_lanes(at, [&](int /*lane*/, int item, int to) { place(item, to); }, own.item, row);
    });
  }

  // A bitonic network in which every exchange moves the lower entry down, so that any size will do.
  SLUICE_DEVICE static void sort_crowd(const SubGroup& group, const Table<SortEntry>& crowd, int size) {
    for (int half = 1; half < size; half *= 2) {
      for (int step = half; step > 0; step /= 2) {
        group.for_each(size, [&](int low) {
          const int high = low ^ (step == half ? 2 * half - 1 : step);
          if (high < low || high >= size) return;
          const SortEntry<float> a = crowd[low], b = crowd[high];
          if (!precedes(b, a)) return;
          put(crowd, low, b);
          put(crowd, high, a);
        });
      }
    }
  }
};

// The next two are for sorts that the blocks of an event share, over several launches.

// Gives each item of this block's share a `slot` in its bin, and adds the items to the event's `counts`. The
// order is left to chance, unless one thread runs all blocks. `own` is scratch with an element for each bin.
SLUICE_DEVICE void take_slots(const Block& block, int items, const int* bin, int bins, int* counts, int* own,
                              int* slot) {
  // One thread has no rivals for the event's counters.
  int* tally = Block::is_serial ? counts : own;
  if constexpr (!Block::is_serial) block.fill(own, bins, 0);
  block.for_share_of_lanes(items, [&](Lanes at) {
    const int first = at.first(), n = count(at.valid());
    if (any(at.valid() && at.load(bin) != bin[first])) {
      for (int i = first; i < first + n; ++i) slot[i] = Block::atomic_add(tally[bin[i]], 1);
    } else {
      at.store(slot, at.index() + (Block::atomic_add(tally[bin[first]], n) - first));
    }
  });
  if constexpr (!Block::is_serial) {
    block.for_each(bins, [&](int b) { own[b] = Block::atomic_add(counts[b], own[b]); });
    block.for_share(items, [&](int i) { slot[i] += own[bin[i]]; });
  }
}

// Where one thread would have put the item that atomics put in `row`. `items` says which is in each row.
SLUICE_DEVICE int restored_row(int row, Range mates, const int* items) {
  if constexpr (Block::is_serial) return row;
  int restored = mates.begin;
  for (int other = mates.begin; other < mates.end; ++other) restored += ones(items[other] < items[row]);
  return restored;
}

}  // namespace sluice
