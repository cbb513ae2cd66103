// Joins fired pixels into clusters of any size and shape, by union-find over the pieces of super-pixels.
#pragma once

#include "device/common/bin_sort.h"
#include "device/velo/readout.h"

namespace sluice::velo {

// A piece is the connected pixels of one super-pixel, in one word that sorts by sensor, column and row:
// bits 0-7 pixels (two columns of four rows), 8-13 the block's row, 14-22 its column, 23-30 the sensor.
struct Piece {
  int word;

  [[nodiscard]] SLUICE_DEVICE int sensor() const { return word >> 23; }
  [[nodiscard]] SLUICE_DEVICE int column() const { return word >> 14 & 0x1FF; }
  [[nodiscard]] SLUICE_DEVICE int row() const { return word >> 8 & 0x3F; }
  [[nodiscard]] SLUICE_DEVICE int left() const { return word & 15; }
  [[nodiscard]] SLUICE_DEVICE int right() const { return word >> 4 & 15; }
};

// The pixels below the first empty row that has a fired row under it. What remains is connected too.
SLUICE_DEVICE Int lower_piece(Int word) {
  const Int rows = (word | word >> 4) & 15;
  const Int lowest_run = rows - (rows & (rows + (rows & -rows)));
  return word & (lowest_run | lowest_run << 4);
}

// Whether each piece in `later` touches `piece`, by an edge or a corner.
SLUICE_DEVICE Mask touches(Piece piece, Int later) {
  const Int columns = (later >> 14) - (piece.word >> 14);
  const Int rows = (later >> 8 & 0x3F) - piece.row();
  const Int mine = choose(columns == 0, piece.left() | piece.right(), piece.right());
  const Int theirs = choose(columns == 0, later | later >> 4, later) & 15;
  // Both in a strip of three blocks, with `piece` in the middle one.
  const Int reach = mine << 3 | mine << 4 | mine << 5;
  const Int placed =
      choose(rows == 0, theirs << 4, choose(rows == 1, theirs << 8, choose(rows == -1, theirs, Int(0))));
  return columns <= 1 && (reach & placed) != 0;
}

// The clusters are those of one event, in the order of their first pieces, and so by sensor.
class PixelClusters {
 public:
  static constexpr int bins_per_sensor = 12;
  static constexpr int bins = sensors * bins_per_sensor;

  static constexpr Size scratch(Size super_pixels) {
    const Size pieces{super_pixels.typical, 2 * super_pixels.limit};
    return BinSort::scratch(pieces, bins) + (pieces * 8 + sensors) * sizeof(int) +
           10 * int64_t{scratch_padding};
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
    const BinSort sorted(block, pieces, bins);
    piece_ = block.scratch<int>(pieces + 1);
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
        if (any(word >> 14 >= sensor_columns / 2)) block.flag(Cause::channel, bank);
        at.store(out, word | bank.source << 23);
      };
    });
  }

  SLUICE_DEVICE void sort_pieces(const Block& block, const BinSort& sorted, const int* words, int n,
                                 const int* split, int extra) const {
    const auto add = [&](Lanes at, int first, Int piece) {
      at.store(sorted.key + first, piece);
      at.store(sorted.bin + first, (piece >> 23) * bins_per_sensor + (piece >> 19 & 15));
    };
    block.for_lanes(n, [&](Lanes at) {
      const Int word = at.load(words);
      add(at, 0, (word & ~0xFF) | lower_piece(word));
    });
    block.for_lanes(extra, [&](Lanes at) {
      const Int word = at.gather(words, at.load(split));
      add(at, n, word - lower_piece(word));
    });
    sorted.sort(block);
    block.for_each(n + extra, [&](int i) {
      piece_[i] = sorted.key[sorted.order[i]];
      parent_[i] = i;
    });
  }

  [[nodiscard]] SLUICE_DEVICE int find_root(int i) const {
    for (int up = Block::atomic_load(parent_[i]); up != i; up = Block::atomic_load(parent_[i])) i = up;
    return i;
  }

  // The lower root wins, so a cluster ends under its first piece in whatever order the links are made.
  SLUICE_DEVICE void join(int a, int b) const {
    while ((a = find_root(a)) != (b = find_root(b))) {
      const int high = max(a, b);
      b = min(a, b);
      a = Block::atomic_min(parent_[high], b);
      if (a == high) return;
    }
  }

  SLUICE_DEVICE void link(Block& block, int pieces) const {
    // Two columns of blocks with two pieces each. Only repeated words can make more.
    constexpr int max_neighbours = 2 * 2 * sensor_rows / 4;
    const auto is_near = [&](auto word, auto later) { return (later >> 14) - (word >> 14) <= 1; };
    const int linkable = block.select(
        pieces - 1, root, [&](Lanes at) { return is_near(at.load(piece_), at.load(piece_ + 1)); });
    block.for_each(linkable, [&](int k) {
      const int i = root[k];
      const Piece piece{piece_[i]};
      if (i + max_neighbours < pieces && is_near(piece.word, piece_[i + max_neighbours])) {
        return block.flag(Cause::too_many_combinations);
      }
      for (int first = i + 1; first < pieces && is_near(piece.word, piece_[first]); first += Lanes::width) {
        const Lanes at(first, pieces);
        int touching[Lanes::width];
        const int found = at.compress(touches(piece, at.load(piece_)), touching);
        for (int t = 0; t < found; ++t) join(i, touching[t]);
      }
    });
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
      const int top = find_root(i);
      Block::atomic_add(pixels[top], pixels[i]);
      Block::atomic_add(column_sum[top], column_sum[i]);
      Block::atomic_add(row_sum[top], row_sum[i]);
    });
    size = block.select(pieces, root,
                        [&](Lanes at) { return at.load(parent_) == at.index() && at.load(pixels) > 0; });
    block.fill(sensor_offsets, sensors, 0);
    block.for_each(size,
                   [&](int c) { Block::atomic_add(sensor_offsets[Piece{piece_[root[c]]}.sensor()], 1); });
    block.exclusive_scan(sensor_offsets, sensors);
  }

  int* piece_ = nullptr;
  int* parent_ = nullptr;
};

}  // namespace sluice::velo
