// CLUE's searches and clusters among the sorted points of a whole event.
#pragma once

#include "device/clue/assignment.h"
#include "device/clue/space.h"

namespace sluice::clue {

class Space : public SortedSpace {
 public:
  using SortedSpace::SortedSpace;

  SLUICE_DEVICE void find_density(const Block& block, const Settings& settings) const {
    if (!is_plain(settings)) return density<0>(block, settings);
    dimensions_ == 2 ? density<2>(block, settings) : density<3>(block, settings);
  }

  // It leaves verdicts in the records, in which only a seed has its draft.
  SLUICE_DEVICE void find_nearest_higher(const Block& block, const Settings& settings) const {
    if (!is_plain(settings)) return nearest_higher<0>(block, settings);
    dimensions_ == 2 ? nearest_higher<2>(block, settings) : nearest_higher<3>(block, settings);
  }

  SLUICE_DEVICE void open_sums(const Block& block) const {
    for_seeds(block, [&](int i) { sums()[i] = {}; });
  }

  SLUICE_DEVICE void join(const Block& block, const Settings& settings) const {
    int* link = column(link_column);
    const float per_span = 1 / span(settings), period_x = space_.period[0], period_y = space_.period[1];
    const float *x = coordinate(0), *y = coordinate(1), *weight = reals(weight_column);
    Moments<2>* all = sums();
    block.for_share(n_, [&](int i) {
      const ChainEnd chain = ChainEnd::of(link, i);
      const int end = chain.point;
      if (chain.link != seed_link) return;
      if (end != i) {
        Verdict<float> verdict = Verdict<float>::from(records_[i]);
        verdict.label = end << 1;
        records_.set(i, verdict.record());
      }
      const auto offset = [&](const float* c, float period) {
        return Axis::shortest(c[i] - c[end], period) * per_span;
      };
      all[end].add(weight[i] / unit_of(end), {offset(x, period_x), offset(y, period_y)});
    });
  }

  // `x` and `y` are the drafts' columns for those offsets from the seed.
  SLUICE_DEVICE void write_drafts(const Block& block, const Settings& settings,
                                  const ClueDrafts::MutableView& out, float* x, float* y) const {
    for_seeds(block, [&](int i) {
      out.energy[i] = unit_of(i) * sums()[i].total();
      x[i] = sums()[i].mean(0) * span(settings);
      y[i] = sums()[i].mean(1) * span(settings);
      out.points[i] = sums()[i].points;
    });
  }

 private:
  // The links of the points at which chains end.
  static constexpr int seed_link = -2, outlier_link = -1;

  [[nodiscard]] SLUICE_DEVICE bool is_plain(const Settings& settings) const {
    return settings.kernel == Settings::flat && space_.has_periods == 0 && has_layers() == 0 &&
           dimensions_ <= 3;
  }

  template <class Visit>
  SLUICE_DEVICE void for_seeds(const Block& block, Visit visit) const {
    const int* link = column(link_column);
    block.for_share_of_lanes(n_, [&](Lanes at) {
      for_passed(at.valid() && at.load(link) == seed_link, [&](int lane) { visit(at.first() + lane); });
    });
  }

  // By seed. They take the place of the offsets and of the columns that only the searches need.
  [[nodiscard]] SLUICE_DEVICE Moments<2>* sums() const {
    static_assert(sizeof(Moments<2>) <= (1 + weight_column) * sizeof(int));
    return reinterpret_cast<Moments<2>*>(offsets());
  }
  // No point outweighs its seed's density, nor is it farther from it than all points in a row.
  [[nodiscard]] SLUICE_DEVICE float unit_of(int seed) const {
    return Moments<2>::unit(Verdict<float>::from(records_[seed]).rho);
  }
  [[nodiscard]] SLUICE_DEVICE float span(const Settings& settings) const {
    return sqrt(settings.dense_reach2) * to_float(n_) + 1e-30F;
  }

  // The square of the distance from each lane's point to point j, which is infinite in another layer. `plain`
  // is the number of coordinates, or 0 for any event.
  template <int plain>
  [[nodiscard]] SLUICE_DEVICE auto measure_from(Lanes at) const {
    const float *xs = coordinate(0), *ys = coordinate(1), *zs = coordinate(plain == 3 ? 2 : 0);
    const Float x = at.load(xs), y = at.load(ys), z = at.load(zs);
    const Int layer = at.load(column(layer_column));
    return [=, this](int j) {
      // Not fused, as CLUE's definition has it.
      if (plain == 2) return square(x - xs[j]) + square(y - ys[j]);
      if (plain == 3) return square(x - xs[j]) + square(y - ys[j]) + square(z - zs[j]);
      Float sum = choose(layer == column(layer_column)[j], Float(0.F), Float(as_float(0x7F800000)));
      for (int d = 0; d < dimensions_; ++d) {
        Float offset = abs(at.load(coordinate(d)) - coordinate(d)[j]);
        if (space_.period[d] > 0) offset = min(offset, space_.period[d] - offset);
        sum = sum + square(offset);
      }
      return sum;
    };
  }

  // Calls visit(strips, slabs) once for each step within `reach`.
  template <int plain, class Visit>
  SLUICE_DEVICE void for_steps(Lanes at, int reach, Visit visit) const {
    if constexpr (plain > 0) {
      for (int slabs = plain == 3 ? -reach : 0; slabs <= (plain == 3 ? reach : 0); ++slabs) {
        for (int strips = -reach; strips <= reach; ++strips) visit(strips, slabs);
      }
    } else {
      const Int strip = at.load(column(strip_column)), slab = at.load(column(slab_column));
      ring(grid_.deep_axis.strips).for_steps(at, slab, grid_.deep < 0 ? 0 : reach, [&](int slabs) {
        ring(grid_.across_axis.strips).for_steps(at, strip, reach, [&](int strips) { visit(strips, slabs); });
      });
    }
  }

  template <int plain>
  SLUICE_SEARCH void density(const Block& block, const Settings& settings) const {
    const TileRing tiles = ring();
    const int *key = column(key_column), *earliness = column(earliness_column);
    const float* given = reals(link_column);
    const Float dc2 = settings.dc2;
    block.for_share_of_lanes(n_, [&](Lanes at) {
      const auto measure = measure_from<plain>(at);
      const Int me = at.load(earliness);
      Float sum = 0.F;
      for_steps<plain>(at, 1, [&](int strips, int slabs) {
        const Int wanted = (at.load(key) + key_of(strips, slabs)) & key_bits;
        const bool is_own = strips == 0 && slabs == 0;
        tiles.for_strip(at, shift(strips, slabs, 0), grid_.density_tiles, [&](int j) {
          const Float distance2 = measure(j);
          Mask counts = distance2 <= dc2 && wanted == key[j];
          if (is_own) counts = counts && me != earliness[j];
          sum = sum +
                where(counts, plain > 0 ? Float(given[j]) : settings.falloff(min(distance2, dc2)) * given[j]);
        });
      });
      at.store(reals(rho_column), sum + at.load(reals(weight_column)));
    });
  }

  template <int plain>
  SLUICE_SEARCH void nearest_higher(const Block& block, const Settings& settings) const {
    const TileRing tiles = ring();
    const int* earliness = column(earliness_column);
    const float* rho = reals(rho_column);
    block.for_share_of_lanes(n_, [&](Lanes at) {
      const auto measure = measure_from<plain>(at);
      const Float own = at.load(rho);
      const Int me = at.load(earliness), density = as_int(own);
      Nearest best{as_int(choose(own >= settings.rhoc, settings.dense_reach2, settings.reach2))};
      Int link = outlier_link;
      const auto meet = [&](int j) {
        // Of equal densities the later row is the higher, and of equal distances the earlier is the nearer.
        const Mask is_higher = density - ones(me > earliness[j]) < as_int(rho[j]);
        link = choose(best.offer(is_higher, measure(j), earliness[j]), Int(j), link);
      };
      // The window doubles for as long as a closer point might lie outside it.
      for (int reach = 1;; reach *= 2) {
        const bool is_whole = 8 * reach * reach * (grid_.deep < 0 ? 1 : 2 * reach) > bins_;
        for_steps<plain>(at, is_whole ? 0 : reach, [&](int strips, int slabs) {
          tiles.for_strip(at, shift(strips, slabs, 0), is_whole ? bins_ : 2 * reach, meet);
        });
        const float searched2 = square(to_float(reach) * grid_.covered);
        if (is_whole || !any(at.valid() && as_float(best.distance2) > searched2)) break;
      }
      const Mask is_seed = own >= settings.rhoc && best.distance() > settings.seed_distance;
      at.store(column(link_column), choose(is_seed, Int(seed_link), link));
      const Verdict<Float> verdict{own, best.distance(), choose(is_seed, (at.index() << 1) + 1, Int(-2)),
                                   choose(best.priority == 0, Int(-1), Int(INT32_MAX) - best.priority)};
      records_.scatter(at, at.index(), verdict.record());
    });
  }
};

}  // namespace sluice::clue
