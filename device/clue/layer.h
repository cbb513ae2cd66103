// CLUE's two searches on one layer: each point's density, and its nearest point of higher density.
#pragma once

#include "device/clue/axis.h"
#include "device/clue/point.h"
#include "device/clue/tile_ring.h"
#include "device/common/budget.h"
#include "device/common/math.h"
#include "stream/backend/sort.h"

namespace sluice::clue {

// Its axis is the one across the strips.
struct Settings : Axis {
  enum Shape : uint8_t { flat, gaussian, exponential };

  float dc2;                   // the largest square whose root is at most dc
  float dense_reach2, reach2;  // the same for how far a point looks for a higher one
  float rhoc, seed_distance;
  float amplitude, sigma, decay;
  int kernel;
  float covered;  // a strip is at least this wide, and a tile half as long
  int density_tiles;
  float per_tile;

  [[nodiscard]] SLUICE_DEVICE Int tile_of(Float along) const { return count_from(along, per_tile); }
  [[nodiscard]] SLUICE_DEVICE Float falloff(Float distance2) const {
    if (kernel == flat) return 1.F;
    return exp_of_minus(kernel == gaussian ? distance2 / (2 * square(sigma)) : sqrt(distance2) * decay);
  }
};

// What the searches read of another point. `value` is first what it gives to a neighbour's density, and then
// its own. `earliness` is INT32_MAX less its row.
SLUICE_ROW(Neighbour, (float, along), (float, across), (float, value), (int32_t, earliness));

// A layer's points in the order of their bins. A GPU has the first arrays in shared memory.
struct LayerColumns : Scratch {
  int points, bins;
  bool has_sizes;
  Table<Neighbour> sorted = take(points);
  Sort sort = take_list<Sort>(points, bins);
  int* bin = take(points);
  float* rho = take(points);
  float* weight = take(points);
  float* delta = take(points);
  int* nearest = take(points);  // a row, or -1
  int* strip = take(points);
  int* order = take(points);         // the point's place among the records
  int* unsorted_bin = take(points);  // by record
  int* higher = take(points);        // the place of the nearest row in these columns, or the point's own
  float* size = take(has_sizes ? points : 0);
};

class Layer : public LayerColumns {
 public:
  // How many records on a CPU fetches into its cache.
  static constexpr int ahead = 1 << 13;

  // `sizes` is by row, or null.
  SLUICE_DEVICE Layer(Block& block, const Settings& settings, int n, const float* sizes)
      : LayerColumns(block.scratch<LayerColumns>(n, ring_for(n).bins, sizes != nullptr)),
        settings_(settings),
        sizes_(sizes),
        ring_(ring_for(n)) {
    ring_.offsets = sort.offsets;
    ring_.bin = bin;
    ring_.strips = settings.strips;
  }

  static void declare(Declaration& d, Size hits, int layers) {
    d.scratch<LayerColumns>(hits, hits * 4, true);
    d.scratch(scratch_of<LayerColumns>(0, TileRing::min_bins, true) * layers);
  }

  // Fills the first columns in the order of the bins, and within a bin in that of the rows. Where one thread
  // runs the block, the points of a bin must come in that order.
  SLUICE_DEVICE void arrange(const Block& block, const Records<Point>& records) const {
    const Settings s = settings_;
    const TileRing ring = ring_;
    const auto wrapped = [&](Lanes at, Point<Float> point) {
      if (s.strips > 0)
        point.across = as_float(
            for_each_lane(at, [&](float across) { return as_int(s.wrapped(across)); }, point.across));
      return point;
    };
    block.for_lanes(ring.points, [&](Lanes at) {
      const Point<Float> point = wrapped(at, at.load(records));
      at.store(unsorted_bin, ring.bin_of(s.strip_of(point.across), s.tile_of(point.along)));
    });
    sort.restoring_order(
        block, [&](int i) { return unsorted_bin[i]; }, [&](int i) { return records[i].row; },
        [&](int i, int row) { order[row] = i; });
    block.for_lanes(ring.points, [&](Lanes at) {
      records.prefetch(ring.points, at.first() + ahead);
      const Point<Float> point = wrapped(at, at.gather(records, at.load(order)));
      at.store(sorted, {point.along, point.across, point.weight * s.amplitude, Int(INT32_MAX) - point.row});
      at.store(weight, point.weight);
      if (sizes_ != nullptr) at.store(size, at.gather(sizes_, point.row));
      // Computing these again is cheaper than fetching them.
      const Int own_strip = s.strip_of(point.across);
      at.store(strip, own_strip);
      at.store(bin, ring.bin_of(own_strip, s.tile_of(point.along)));
    });
  }

  // Charges the event for the pairs that the searches will compare, unless they are surely within
  // `per_point`. Ask block.failed() afterwards.
  SLUICE_DEVICE void pay(Block& block, const Purse& purse, float per_point) const {
    if (2 * to_float(ring_.points) <= per_point) return;
    constexpr int most_tiles = 2 * 3 * 5;
    Int largest = 0;
    block.for_lanes(ring_.bins, [&](Lanes at) {
      largest = max(largest, at.load(sort.offsets + 1) - at.load(sort.offsets));
    });
    if (!block.vote(any(to_float(largest) * most_tiles > per_point))) return;
    purse.pay(block, ring_.pairs_within(block, 1, settings_.density_tiles) + ring_.pairs_within(block, 1, 2));
  }

  SLUICE_DEVICE void search(const Block& block) const {
    if (settings_.kernel == Settings::flat && settings_.strips == 0 && sizes_ == nullptr) {
      find_density<true>(block);
      find_nearest_higher<true>(block);
    } else {
      find_density<false>(block);
      find_nearest_higher<false>(block);
    }
  }

 private:
  // With more bins a search meets fewer points of distant tiles, but a large table misses the cache.
  SLUICE_DEVICE static TileRing ring_for(int n) { return TileRing::sized_for(n, n <= 2048 ? 2 : 1); }

  // The square of the distance from each lane's point to point j.
  template <bool is_plain>
  [[nodiscard]] SLUICE_DEVICE auto measure_from(Lanes at) const {
    const Neighbour<Float> own = at.load(sorted);
    const Float own_size = is_plain || sizes_ == nullptr ? Float(1.F) : at.load(size);
    return [this, u = own.along, v = own.across, own_size](int j, const Neighbour<float>& other) {
      Float dv = v - other.across;
      if (!is_plain && settings_.strips > 0) dv = min(abs(dv), settings_.period - abs(dv));
      // Not fused, as CLUE's definition has it.
      const Float distance2 = square(u - other.along) + square(dv);
      if (is_plain || sizes_ == nullptr) return distance2;
      return distance2 / square((own_size + size[j]) * 0.5F);
    };
  }

  template <bool is_plain>
  SLUICE_SEARCH void find_density(const Block& block) const {
    TileRing ring = ring_;
    if (is_plain) ring.strips = 0;
    const Table<Neighbour> others = sorted;
    const Float dc2 = settings_.dc2;
    block.for_lanes(ring.points, [&](Lanes at) {
      const auto measure = measure_from<is_plain>(at);
      const Int own = at.load(strip);
      Float sum = 0.F;
      // Where the windows of two strips overlap on the ring, a neighbour must still count once.
      const bool overlaps = !is_plain || (Lanes::width > 1 && ring.span(at, settings_.density_tiles) >
                                                                  2 * ring.stride - ring.bins);
      ring.for_near(at, own, 1, settings_.density_tiles, [&](int j, int step) {
        const Neighbour<float> other = others[j];
        const Float distance2 = measure(j, other);
        const Float term = is_plain ? Float(other.value) : settings_.falloff(distance2) * other.value;
        Mask counts = distance2 <= dc2;
        if (overlaps) counts = counts && own + step == strip[j];
        // A point meets itself only in its own strip, but a thread has one loop for all three.
        if (Lanes::width == 1 || step == 0) counts = counts && at.index() != j;
        sum = sum + where(counts, term);
      });
      at.store(rho, sum + at.load(weight));
    });
    block.for_lanes(ring.points, [&](Lanes at) {
      const Neighbour<Float> own = at.load(others);
      at.store(others, {own.along, own.across, at.load(rho), own.earliness});
    });
  }

  template <bool is_plain>
  SLUICE_SEARCH void find_nearest_higher(const Block& block) const {
    TileRing ring = ring_;
    if (is_plain) ring.strips = 0;
    const Table<Neighbour> others = sorted;
    block.for_lanes(ring.points, [&](Lanes at) {
      const auto measure = measure_from<is_plain>(at);
      const Neighbour<Float> own = at.load(others);
      const Int density = as_int(own.value), me = own.earliness;
      Nearest best{as_int(choose(own.value >= settings_.rhoc, settings_.dense_reach2, settings_.reach2))};
      Int place = at.index();
      const auto meet = [&](int j, int /*step*/) {
        // Of equal densities the later row is the higher, and of equal distances the earlier is the nearer.
        const Neighbour<float> other = others[j];
        const Mask is_higher = density - ones(me > other.earliness) < as_int(other.value);
        place = choose(best.offer(is_higher, measure(j, other), other.earliness), Int(j), place);
      };
      // The window doubles for as long as a closer point might lie outside it.
      for (int reach = 1;; reach *= 2) {
        const bool is_whole = 8 * reach * reach > ring.bins;
        ring.for_near(at, at.load(strip), is_whole ? 0 : reach, is_whole ? ring.bins : 2 * reach, meet);
        const float searched2 = square(to_float(reach) * settings_.covered);
        if (is_whole || !any(at.valid() && as_float(best.distance2) > searched2)) break;
      }
      at.store(delta, best.distance());
      at.store(higher, place);
      at.store(nearest, choose(best.priority == 0, Int(-1), Int(INT32_MAX) - best.priority));
    });
  }

  Settings settings_;
  const float* sizes_;
  TileRing ring_;
};

}  // namespace sluice::clue
