// Joins fired pixels into clusters of any size and shape, by union-find over the pieces of super-pixels.
#pragma once

#include "device/common/bin_sort.h"
#include "device/common/union_find.h"
#include "device/velo/readout.h"

namespace sluice::velo {

// A piece is the connected pixels of one super-pixel, in one word that sorts by sensor, column and row:
// bits 0-7 pixels (two columns of four rows), 8-13 the block's row, 14-22 its column, 23-30 the sensor.

// The pixels below the first empty row that has a fired row under it. What remains is connected too.
SLUICE_DEVICE Int lower_piece(Int word) {
  const Int rows = (word | word >> 4) & 15;
  const Int lowest_run = rows - (rows & (rows + (rows & -rows)));
  return word & (lowest_run | lowest_run << 4);
}

// Whether a later piece is in the same column of blocks or the next. Column 383 is far from the next sensor's
// 0.
template <class I>
SLUICE_DEVICE auto is_near(I piece, I later) {
  return (later >> 14) - (piece >> 14) <= 1;
}

// Whether a piece touches a later one that is near, by an edge or a corner.
SLUICE_DEVICE Mask touches(Int piece, Int later) {
  const Mask same_column = (later >> 14) == (piece >> 14);
  const Int rows = (later >> 8 & 0x3F) - (piece >> 8 & 0x3F);
  const Int mine = choose(same_column, piece | piece >> 4, piece >> 4) & 15;
  const Int theirs = choose(same_column, later | later >> 4, later) & 15;
  const Mask beside = rows == 0 && ((mine | mine << 1 | mine >> 1) & theirs) != 0;
  return beside || (rows == 1 && (mine >> 3 & theirs) != 0) || (rows == -1 && (theirs >> 3 & mine) != 0);
}

// The clusters are those of one event, in the order of their first pieces, and so by sensor.
class PixelClusters {
 public:
  using Sort = KeySort<19>;  // into strips of 64 pixel columns
  static constexpr int bins = sensors << (23 - 19);

  static constexpr Size scratch(Size super_pixels) {
    const Size pieces{super_pixels.typical, 2 * super_pixels.limit};
    return Sort::scratch(pieces, bins) + (pieces * 7 + sensors) * sizeof(int) + 10 * int64_t{scratch_padding};
  }

  // Bank b has words [offsets[b], offsets[b + 1]). Ask block.failed() afterwards.
  SLUICE_DEVICE PixelClusters(Block& block, const BankList& banks, const int* offsets) {
    const int n = offsets[banks.size];
    int* words = block.scratch<int>(n);
    int* split = block.scratch<int>(n);
    if (block.failed()) return;
    read_words(block, banks, offsets, words);
    const int extra = block.select(n, split, [&](Lanes at) {
      const Int word = at.load(words);
      return lower_piece(word) != (word & 0xFF);
    });

    const int pieces = n + extra;
    const Sort sorted(block, pieces, bins);
    piece_ = sorted.keys;
    parent_ = block.scratch<int>(pieces);
    pixels = block.scratch<int>(pieces);
    column_sum = block.scratch<int>(pieces);
    row_sum = block.scratch<int>(pieces);
    root = block.scratch<int>(pieces);
    sensor_offsets = block.scratch<int>(sensors + 1);
    if (block.failed()) return;
    sort_pieces(block, sorted, words, n, split, extra);
    link(block, pieces);
    if (block.failed()) return;
    add_up(block, pieces);
  }

  int size = 0;
  int* sensor_offsets = nullptr;  // into `root`
  int* root = nullptr;            // by cluster: where its sums are
  int* pixels = nullptr;
  int* column_sum = nullptr;
  int* row_sum = nullptr;

 private:
  // The hint in bit 31 is dropped: trusting a wrong one would split a cluster.
  SLUICE_DEVICE static void read_words(Block& block, const BankList& banks, const int* offsets, int* words) {
    block.for_runs(banks.size, offsets, [&](int b) {
      return [&, bank = banks[b], out = words + offsets[b]](Lanes at) {
        const Int word = at.load(bank.words + 1) & 0x7FFFFF;
        if (any((word >> 14) >= sensor_columns / 2)) block.flag(Cause::channel, bank);
        at.store(out, word | bank.source << 23);
      };
    });
  }

  SLUICE_DEVICE void sort_pieces(const Block& block, const Sort& sorted, const int* words, int n,
                                 const int* split, int extra) const {
    block.for_lanes(n, [&](Lanes at) {
      const Int word = at.load(words);
      at.store(piece_, (word & ~0xFF) | lower_piece(word));
    });
    block.for_lanes(extra, [&](Lanes at) {
      const Int word = at.gather(words, at.load(split));
      at.store(piece_ + n, word - lower_piece(word));
    });
    sorted.sort(block);
    if (block.thread() == 0) piece_[n + extra] = INT32_MAX;  // near to none
    block.for_lanes(n + extra, [&](Lanes at) { at.store(parent_, at.index()); });
  }

  // Each round tries the pieces that still have a near one against the next in the sorted list.
  SLUICE_DEVICE void link(Block& block, int pieces) const {
    // Two columns of blocks with two pieces each. Only repeated words can make more.
    constexpr int max_neighbours = 2 * 2 * sensor_rows / 4;
    // These arrays are not needed yet.
    int* open = pixels;
    int* still_open = column_sum;
    int* touching = row_sum;
    int* word = root;
    int n = block.select(pieces - 1, open,
                         [&](Lanes at) { return is_near(at.load(piece_), at.load(piece_ + 1)); });
    for (int distance = 1; n > 0; ++distance) {
      if (distance == max_neighbours) return block.flag(Cause::too_many_combinations);
      const auto keep_in = [&](int* list) {
        return [&, list](Lanes at, const Keep& keep) { keep(list, at.load(open)); };
      };
      block.for_lanes(n, [&](Lanes at) { at.store(word, at.gather(piece_, at.load(open))); });
      const int links = block.compact(
          n, [&](Lanes at) { return touches(at.load(word), at.gather(piece_ + distance, at.load(open))); },
          keep_in(touching));
      block.for_each(links, [&](int k) { join_sets(parent_, touching[k], touching[k] + distance); });
      n = block.compact(
          n,
          [&](Lanes at) { return is_near(at.load(word), at.gather(piece_ + distance + 1, at.load(open))); },
          keep_in(still_open));
      int* done = open;
      open = still_open;
      still_open = done;
    }
  }

  SLUICE_DEVICE void add_up(const Block& block, int pieces) {
    block.for_lanes(pieces, [&](Lanes at) {
      const Int word = at.load(piece_);
      // Pixels per row of the block, two bits each, from spreading both columns' bits apart.
      const auto spread = [](Int four) {
        return (four & 1) | (four & 2) << 1 | (four & 4) << 2 | (four & 8) << 3;
      };
      const auto total = [](Int rows) {
        return (rows & 3) + (rows >> 2 & 3) + (rows >> 4 & 3) + (rows >> 6);
      };
      const Int right = spread(word >> 4);
      const Int both = spread(word) + right;
      const Int n = total(both);
      at.store(pixels, n);
      at.store(column_sum, n * (word >> 13 & 0x3FE) + total(right));
      at.store(row_sum, n * (word >> 6 & 0xFC) + (both >> 2 & 3) + (both >> 3 & 6) + (both >> 6) * 3);
    });
    const int joined = block.select(pieces, root, [&](Lanes at) { return at.load(parent_) != at.index(); });
    block.for_each(joined, [&](int k) {
      const int i = root[k];
      const int top = find_root(parent_, i);
      Block::atomic_add(pixels[top], pixels[i]);
      Block::atomic_add(column_sum[top], column_sum[i]);
      Block::atomic_add(row_sum[top], row_sum[i]);
    });
    size = block.select(pieces, root,
                        [&](Lanes at) { return at.load(parent_) == at.index() && at.load(pixels) > 0; });
    block.fill(sensor_offsets, sensors, 0);
    block.for_each(size, [&](int c) { Block::atomic_add(sensor_offsets[piece_[root[c]] >> 23], 1); });
    block.exclusive_scan(sensor_offsets, sensors);
  }

  int* piece_ = nullptr;
  int* parent_ = nullptr;
};

}  // namespace sluice::velo
