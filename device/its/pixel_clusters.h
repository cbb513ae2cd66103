// Joins an event's sorted pixels into clusters, by union-find with a thread for each pixel.
#pragma once

#include "device/common/event_scan.h"
#include "device/common/math.h"
#include "device/common/union_find.h"
#include "device/its/collections.h"
#include "device/its/readout.h"
#include "device/its/sensor.h"

namespace sluice::its {

// Each public step takes a launch of its own, in this order. All but count need the same number of blocks.
class PixelClusters {
 public:
  static constexpr int words_per_pixel = 5;
  static constexpr int max_pixels = 1 << 14;  // in one cluster, so that its sums fit an int

  // `words` has words_per_pixel for each of the n pixels, and one for each block.
  SLUICE_DEVICE PixelClusters(const BankList& banks, int* words, int n)
      : banks_(banks),
        pixels_(reinterpret_cast<const Pixel*>(banks[0].words)),
        n_(n),
        parent_(words),
        size_(parent_ + n),
        column_sum_(size_ + n),
        row_sum_(column_sum_ + n),
        number_{row_sum_ + n, n, row_sum_ + n + n} {}

  // Checks each pixel and makes it a cluster of its own.
  SLUICE_DEVICE void separate(Block& block, const Barrel& barrel) const {
    block.for_share(n_, [&](int i) {
      const Pixel p = pixel(i);
      if (!exists(p, barrel) || (i > 0 && key(pixel(i - 1)) >= key(p)))
        block.flag(Cause::channel, bank_of(i));
      parent_[i] = i;
      size_[i] = 1;
      column_sum_[i] = row_sum_[i] = 0;
    });
  }

  // No row or column is 65535, so a step off a sensor's edge gives a key that no pixel has.
  SLUICE_DEVICE void link(const Block& block) const {
    // A thread that takes pixels in turn goes on from where it looked last.
    int j = 0, next = -1;
    block.for_share(n_, [&](int i) {
      const int64_t mine = key(pixel(i));
      const bool follows = i > 0 && key(pixel(i - 1)) == mine - 1;
      if (follows) join_sets(parent_, i - 1, i);
      // The pixel before has joined two of the three in the column beside.
      const int64_t last = mine - (1 << 16) + 1, first = follows ? last : last - 2;
      if (i != next) j = first_from(first, i);
      next = i + 1;
      while (key(pixel(j)) < first) ++j;
      for (int k = j; key(pixel(k)) <= last; ++k) join_sets(parent_, k, i);
    });
  }

  // The sums are of distances from the cluster's first pixel.
  SLUICE_DEVICE void add_up(Block& block) const {
    block.for_share(n_, [&](int i) {
      const int root = find_root(parent_, i);
      number_.values[i] = root == i ? 1 : 0;
      if (root == i) return;
      if (Block::atomic_add(size_[root], 1) >= max_pixels) return block.flag(Cause::too_many_combinations);
      const Pixel p = pixel(i), first = pixel(root);
      Block::atomic_add(column_sum_[root], p.column - first.column);
      Block::atomic_add(row_sum_[root], p.row - first.row);
    });
    number_.add_up(block);
  }

  [[nodiscard]] SLUICE_DEVICE int count(const Block& block, int blocks) const {
    return sum_of_first(block, blocks, number_.sums);
  }

  // Returns the rows that this block has written.
  SLUICE_DEVICE Range place(const Block& block, const Barrel& barrel,
                            const ItsClusters::MutableView& out) const {
    number_.finish(block);
    block.for_share(n_, [&](int i) {
      if (parent_[i] != i) return;
      const Pixel p = pixel(i);
      const auto from_middle = [&](int first, int sum, int all) {
        return to_float(2 * first + 1 - all) / 2 + to_float(sum) / to_float(size_[i]);
      };
      const SensorPlace sensor = place_of(barrel, p.layer, p.sensor);
      const int c = number_.values[i];
      out.layer[c] = p.layer;
      // Three columns hold the place on the sensor, until lanes turn it into x and y.
      out.x[c] = sensor.radius;
      out.y[c] = from_middle(p.row, row_sum_[i], barrel.sensors[p.layer].rows) * barrel.row_pitch;
      out.cov_uz[c] = sensor.azimuth;
      out.z[c] = from_middle(p.column, column_sum_[i], barrel.sensors[p.layer].columns) * barrel.column_pitch;
      out.alpha[c] = sensor.alpha;
    });
    const int first = sum_of_first(block, block.part(), number_.sums);
    block.for_lanes(number_.sums[block.part()], [&](Lanes lanes) {
      const Lanes at = lanes.moved_by(first);
      const Float radius = at.load(out.x), u = at.load(out.y);
      const Direction<Float> middle = direction_of(at.load(out.cov_uz)),
                             normal = direction_of(at.load(out.alpha));
      at.store(out.x, fma(radius, middle.cosine, -u * normal.sine));
      at.store(out.y, fma(radius, middle.sine, u * normal.cosine));
      at.store(out.var_u, Float(square(barrel.resolution)));
      at.store(out.var_z, Float(square(barrel.resolution)));
      at.store(out.cov_uz, Float(0.F));
    });
    return {first, first + number_.sums[block.part()]};
  }

 private:
  [[nodiscard]] SLUICE_DEVICE Bank bank_of(int i) const { return banks_[i / pixels_per_bank]; }
  [[nodiscard]] SLUICE_DEVICE Pixel pixel(int i) const { return pixels_[i]; }

  SLUICE_DEVICE static bool exists(Pixel p, const Barrel& barrel) {
    if (p.layer >= layers) return false;
    const Barrel::Sensors& all = barrel.sensors[p.layer];
    return p.sensor < all.count && p.column < all.columns && p.row < all.rows;
  }

  // The first pixel whose key is at least `least`, as that of pixel `high` is. It is mostly close by.
  [[nodiscard]] SLUICE_DEVICE int first_from(int64_t least, int high) const {
    int low = high - 1;
    for (int step = 1; low >= 0 && key(pixel(low)) >= least; step *= 2) {
      high = low;
      low = max(low - step, -1);
    }
    while (high - low > 1) {
      const int middle = (low + high) / 2;
      (key(pixel(middle)) >= least ? high : low) = middle;
    }
    return high;
  }

  BankList banks_;
  const Pixel* pixels_;  // a packed event has no gaps between full banks
  int n_;
  int* parent_;
  int* size_;
  int* column_sum_;
  int* row_sum_;
  EventScan number_;
};

}  // namespace sluice::its
