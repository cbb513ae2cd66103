// CLUE's two searches on one layer: each point's density, and its nearest point of higher density.
#pragma once

#include "device/clue/tile_ring.h"
#include "device/common/bin_sort.h"
#include "device/common/math.h"

namespace sluice::clue {

struct Settings {
  enum Shape : uint8_t { flat, gaussian, exponential };

  float dc2;                   // the largest square whose root is at most dc
  float dense_reach2, reach2;  // the same for how far a point looks for a higher one
  float rhoc, seed_distance;
  float amplitude, sigma, decay;
  int kernel;
  float period;   // across the strips, or 0
  float covered;  // a strip is at least this wide, and a tile half as long
  int density_tiles;
  int strips;
  double per_strip, per_tile;
};

// A hit among the others of its layer. `across` is the periodic coordinate, if there is one.
struct alignas(16) Point {
  float along, across, weight;
  int row;
};

// A point's name is its row or, where one thread has kept the order of the rows, its place among the layer's
// points. That decides ties alike, and spares a look at memory outside the layer.
class Layer {
 public:
  // `sizes` is by row, or null.
  SLUICE_DEVICE Layer(Block& block, const Settings& settings, int n, const float* sizes)
      : along(block.scratch<float>(n)),
        across(block.scratch<float>(n)),
        rho(block.scratch<float>(n)),
        earliness(block.scratch<int>(n)),
        weight(block.scratch<float>(n)),
        delta(block.scratch<float>(n)),
        nearest(block.scratch<int>(n)),
        strip(block.scratch<int>(n)),
        bin(block.scratch<int>(n)),
        sort(block, n, bins_for(n)),
        size_(sizes != nullptr ? block.scratch<float>(n) : nullptr),
        settings_(settings),
        sizes_(sizes),
        // By the golden ratio, so that any number of strips spread evenly round the ring.
        ring_{sort.offsets,   bin, n, bins_for(n), to_int(to_float(bins_for(n)) * 0.618034F, 0, 1e9F) | 1,
              settings.strips} {}

  static constexpr Size scratch(Size points, int layers) {
    const Size bins = points * 2 + int64_t{layers} * min_bins;
    return (points * 17 + bins) * sizeof(int) +
           (BinSort::scratch({}, 0) + 10 * int64_t{scratch_padding}) * layers;
  }

  // Fills the first columns in the order of the bins, and within a bin in that of the rows.
  SLUICE_DEVICE void arrange(Block& block, const Point* points, float max_pairs) const {
    const Settings s = settings_;
    const TileRing ring = ring_;
    const auto wrapped = [&](float value) {
      return s.strips == 0 ? value : static_cast<float>(value - s.period * ::floor(double{value} / s.period));
    };
    block.for_each(ring.points, [&](int i) {
      const int far = count_from(wrapped(points[i].across) * s.per_strip);
      nearest[i] = s.strips == 0 ? far : min(max(far - middle, 0), s.strips - 1);
      sort.bin[i] = ring.bin_of(nearest[i], count_from(points[i].along * s.per_tile));
      if constexpr (!Block::is_serial) sort.key[i] = points[i].row;
    });
    sort.group_unless_crowded(block, max_pairs);
    if (block.failed()) return;
    // Short loops, so that many scattered reads are under way at once in a layer too large for the cache.
    block.for_lanes(ring.points, [&](Lanes at) {
      at.store(strip, at.gather(nearest, at.load(sort.order)));
      at.store(bin, at.gather(sort.bin, at.load(sort.order)));
    });
    block.for_each(ring.points, [&](int i) {
      const Point point = points[sort.order[i]];
      along[i] = point.along;
      across[i] = point.across;
      weight[i] = point.weight;
      earliness[i] = INT32_MAX - (Block::is_serial ? sort.order[i] : point.row);
    });
    if (sizes_ != nullptr)
      block.for_each(ring.points, [&](int i) { size_[i] = sizes_[points[sort.order[i]].row]; });
    if (s.strips > 0) block.for_each(ring.points, [&](int i) { across[i] = wrapped(across[i]); });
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

  // From one point to another, the short way round.
  [[nodiscard]] SLUICE_DEVICE float offset_across(int from, int to) const {
    const float offset = across[to] - across[from];
    if (settings_.strips == 0 || abs(offset) <= settings_.period / 2) return offset;
    return offset > 0 ? offset - settings_.period : offset + settings_.period;
  }

  float* along;
  float* across;
  float* rho;
  int* earliness;  // INT32_MAX less the point's name
  float* weight;
  float* delta;
  int* nearest;  // a name, or -1
  int* strip;
  int* bin;
  BinSort sort;

 private:
  static constexpr int min_bins = 64;
  static constexpr int middle = 1 << 30;

  SLUICE_DEVICE static int bins_for(int n) {
    int bins = min_bins;
    while (bins < n) bins *= 2;
    return bins;
  }

  // Tiles counted from far away. In double precision, or distant neighbours might land tiles apart.
  SLUICE_DEVICE static int count_from(double tiles) {
    constexpr double most = middle - (1 << 20);
    const double low = tiles < most ? tiles : most;
    return static_cast<int>((low > -most ? low : -most) + middle);
  }

  // The square of the distance from each lane's point to point j.
  template <bool is_plain>
  [[nodiscard]] SLUICE_DEVICE auto measure_from(Lanes at) const {
    const Float u = at.load(along);
    const Float v = at.load(across);
    const Float size = is_plain || sizes_ == nullptr ? Float(1.F) : at.load(size_);
    // Copies of the pointers, which the compiler would otherwise read again for every point.
    return [this, u, v, size, along = along, across = across](int j) {
      Float dv = v - across[j];
      if (!is_plain && settings_.strips > 0) dv = min(abs(dv), settings_.period - abs(dv));
      // Not fused, as CLUE's definition has it.
      const Float distance2 = square(u - along[j]) + square(dv);
      if (is_plain || sizes_ == nullptr) return distance2;
      return distance2 / square((size + size_[j]) * 0.5F);
    };
  }

  [[nodiscard]] SLUICE_DEVICE Float falloff(Float distance2) const {
    if (settings_.kernel == Settings::flat) return 1.F;
    return exp_of_minus(settings_.kernel == Settings::gaussian ? distance2 / (2 * square(settings_.sigma))
                                                               : sqrt(distance2) * settings_.decay);
  }

  template <bool is_plain>
  SLUICE_DEVICE void find_density(const Block& block) const {
    TileRing ring = ring_;
    if (is_plain) ring.strips = 0;
    // Until the next search, delta holds what a point gives to its neighbours.
    block.for_lanes(ring.points, [&](Lanes at) { at.store(delta, at.load(weight) * settings_.amplitude); });
    const Float dc2 = settings_.dc2;
    block.for_lanes(ring.points, [&](Lanes at) {
      const auto measure = measure_from<is_plain>(at);
      const Int own = at.load(strip);
      const Int me = at.load(earliness);
      Float sum = 0.F;
      ring.for_steps(at, own, 1, [&](int step) {
        // Strips may overlap on the ring, and a neighbour must count once.
        const Int wanted = own + step;
        ring.for_strip(at, step, settings_.density_tiles, [&](int j) {
          const Float distance2 = measure(j);
          const Float term = is_plain ? Float(delta[j]) : falloff(distance2) * delta[j];
          const Mask counts = distance2 <= dc2 && wanted == strip[j];
          sum = sum + where(step == 0 ? counts && me != earliness[j] : counts, term);
        });
      });
      at.store(rho, sum + at.load(weight));
    });
  }

  template <bool is_plain>
  SLUICE_DEVICE void find_nearest_higher(const Block& block) const {
    TileRing ring = ring_;
    if (is_plain) ring.strips = 0;
    block.for_lanes(ring.points, [&](Lanes at) {
      const auto measure = measure_from<is_plain>(at);
      const Int density = as_int(at.load(rho));
      const Int me = at.load(earliness);
      Nearest best{as_int(choose(at.load(rho) >= settings_.rhoc, settings_.dense_reach2, settings_.reach2))};
      const auto meet = [&](int j) {
        // Of equal densities the later row is the higher, and of equal distances the earlier is the nearer.
        best.offer(density - ones(me > earliness[j]) < as_int(rho[j]), measure(j), earliness[j]);
      };
      // The window doubles for as long as a closer point might lie outside it.
      for (int reach = 1;; reach *= 2) {
        const bool is_whole = 8 * reach * reach > ring.bins;
        ring.for_steps(at, at.load(strip), is_whole ? 0 : reach,
                       [&](int step) { ring.for_strip(at, step, is_whole ? ring.bins : 2 * reach, meet); });
        const float searched2 = square(to_float(reach) * settings_.covered);
        if (is_whole || !any(at.valid() && as_float(best.distance2) > searched2)) break;
      }
      at.store(delta, best.distance());
      at.store(nearest, choose(best.priority == 0, Int(-1), Int(INT32_MAX) - best.priority));
    });
  }

  float* size_;
  Settings settings_;
  const float* sizes_;
  TileRing ring_;
};

}  // namespace sluice::clue
