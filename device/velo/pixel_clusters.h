// Joins fired pixels into clusters of any size and shape, by union-find over the pieces of super-pixels.
#pragma once

#include "device/common/union_find.h"
#include "device/velo/readout.h"
#include "stream/backend/sort.h"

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

// The clusters of one event, in the order of their first pieces, and so by sensor.
struct PixelClusters : Scratch {
  int pieces;
  int* piece = take(pieces + 1);  // rising
  int* parent = take(pieces);
  // By piece. Those of a cluster's first piece come to hold its sums.
  int* pixels = take(pieces);
  int* column_sum = take(pieces);
  int* row_sum = take(pieces);
  int* followers = take(pieces);            // the pieces that are not their cluster's first
  int* root = take(pieces);                 // by cluster: its first piece
  int* sensor_offsets = take(sensors + 1);  // into `root`

  static void declare(Declaration& d, Size words, Size most_pieces) {
    d.scratch<Words>(words);
    d.scratch<Sort>(most_pieces, bins);
    d.scratch<PixelClusters>(most_pieces);
    d.scratch<Neighbours>(most_pieces);
  }

  // Bank b has words [offsets[b], offsets[b + 1]). Ask block.failed() afterwards.
  SLUICE_DEVICE static PixelClusters of(Block& block, const BankList& banks, const int* offsets) {
    const auto in = block.global_scratch<Words>(offsets[banks.size]);
    const int n = block.failed() ? 0 : split_words(block, banks, offsets, in);
    const auto found = block.global_scratch<PixelClusters>(n);
    if (block.failed()) return found;
    block.with_shared<Sort>(n, bins)([&](const Sort& sort) {
      sort.by_key(
          block, [&](int i) { return strip_of(in.pieces[i]); }, [&](int i) { return in.pieces[i]; },
          [&](int i, int row) { found.piece[row] = in.pieces[i]; });
    });
    if (block.failed()) return found;
    block.fill(found.piece + n, 1, INT32_MAX);  // near to none
    block.for_lanes(n, [&](Lanes at) { at.store(found.parent, at.index()); });
    block.with_shared<Neighbours>(n)([&](const Neighbours& lists) { found.link(block, lists); });
    if (!block.failed()) found.add_up(block);
    return found;
  }

 private:
  // Pieces are sorted into strips of 32 pixel columns.
  static constexpr int strips = sensor_columns / 32, bins = sensors * strips;
  SLUICE_DEVICE static int strip_of(int word) { return (word >> 23) * strips + (word >> 18 & 31); }

  struct Words : Scratch {
    int size;
    int* words = take(size);
    int* pieces = take(2 * size);  // the lower one of each word, and then the upper ones
  };

  SLUICE_ROW(Open, (int32_t, piece), (int32_t, word));
  struct Neighbours : Scratch {
    int size;
    Table<Open> open = take(size);  // the pieces that may still touch a later one
  };

  // Returns how many pieces there are. The hint in bit 31 is dropped: trusting a wrong one would split a
  // cluster.
  SLUICE_DEVICE static int split_words(Block& block, const BankList& banks, const int* offsets,
                                       const Words& out) {
    block.for_runs(banks.size, offsets, [&](int b) {
      return [&, bank = banks[b], first = offsets[b]](Lanes at) {
        const Int word = (at.load(bank.words + 1) & 0x7FFFFF) | bank.source << 23;
        if (any((word >> 14 & 0x1FF) >= sensor_columns / 2)) block.flag(Cause::channel, bank);
        at.store(out.words + first, word);
        at.store(out.pieces + first, (word & ~0xFF) | lower_piece(word));
      };
    });
    return out.size + block.compact(
                          out.size, [&](Lanes at) { return at.load(out.words) != at.load(out.pieces); },
                          [&](Lanes at, const Keep& keep) {
                            keep(out.pieces + out.size, at.load(out.words) - (at.load(out.pieces) & 0xFF));
                          });
  }

  // Each round tries the pieces that still have a near one against the next in the sorted list.
  SLUICE_DEVICE void link(Block& block, const Neighbours& lists) const {
    // Two columns of blocks with two pieces each. Only repeated words can make more.
    constexpr int max_neighbours = 2 * 2 * sensor_rows / 4;
    int n = block.collect(max(pieces - 1, 0), lists.open, [&](Lanes at) {
      return Sifted<Open>{is_near(at.load(piece), at.load(piece + 1)), {at.index(), at.load(piece)}};
    });
    for (int distance = 1; n > 0; ++distance) {
      if (distance == max_neighbours) return block.flag(Cause::too_many_combinations);
      Backlog links([&](int a, int b) { join_sets(parent, a, b); });
      n = block.collect(n, lists.open, [&](Lanes at) {
        const Open<Float> own = at.load(lists.open);
        links.add(at, touches(own.word, at.gather(piece + distance, own.piece)), own.piece,
                  own.piece + distance);
        return Sifted<Open>{is_near(own.word, at.gather(piece + distance + 1, own.piece)), own};
      });
      links.flush();
    }
  }

  SLUICE_DEVICE void add_up(const Block& block) const {
    block.for_lanes(pieces, [&](Lanes at) {
      const Int word = at.load(piece);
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
    const int joined =
        block.select(pieces, followers, [&](Lanes at) { return at.load(parent) != at.index(); });
    block.for_each(joined, [&](int k) {
      const int i = followers[k];
      const int top = find_root(parent, i);
      Block::atomic_add(pixels[top], pixels[i]);
      Block::atomic_add(column_sum[top], column_sum[i]);
      Block::atomic_add(row_sum[top], row_sum[i]);
    });
    const int size = block.select(
        pieces, root, [&](Lanes at) { return at.load(parent) == at.index() && at.load(pixels) > 0; });
    block.fill(sensor_offsets, sensors, 0);
    block.for_each(size, [&](int c) { Block::atomic_add(sensor_offsets[piece[root[c]] >> 23], 1); });
    block.exclusive_scan(sensor_offsets, sensors);
  }
};

}  // namespace sluice::velo
