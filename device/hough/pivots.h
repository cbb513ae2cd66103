// Lists the pivots of a round: each sector's free hits at one depth. Their order is left to chance.
#pragma once

#include "device/hough/pass.h"
#include "device/hough/sector.h"

namespace sluice::hough {

struct PivotChoice {
  static constexpr int run = 128;

  const Block& block;
  const PointIndex& index;
  const Round& round;

  // Calls body(Range) for the runs of points of this block that may have any. Pivots come in runs, so the
  // blocks take turns.
  template <class Body>
  SLUICE_DEVICE void for_runs(Body body) const {
    for (int next = block.part() * run; next < index.points.size; next += block.parts() * run) {
      const Range points{next, min(next + run, index.points.size)};
      const int surface = Key::surface(index.points.key[points.begin]),
                last = index.points.key[points.end - 1];
      // Masked hits come last, and have no surface.
      if (surface != Key::surface(last) || Key::depth(last) == Key::masked ||
          ((index.layout.routes.depths[surface] >> round.depth & 1) != 0 &&
           (round.takes_cylinders || Key::is_on_disc(last))))
        body(points);
    }
  }

  // They reach past a sector's borders, for its own tracks and for the neighbours' that compete with them.
  // sector_of(number) gives each of the `searched` ones, out of so many `sectors`.
  template <class SectorOf>
  SLUICE_DEVICE void add(Range points, Range searched, int sectors, SectorOf sector_of) const {
    const Layout& layout = index.layout;
    const Surface& first = layout.tracker.surfaces[0];
    const float share = 1.F / to_float(sectors), radius = layout.routes.main_radius;
    const float per_length =
        round.pass.max_curvature * (layout.is_telescope() ? 1.F / (first.right - first.left) : 0.08F);
    const float least = 0.5F * share + 0.005F + (layout.is_telescope() ? 0.F : 0.3F * radius * per_length);
    const SubGroup group = block.sub_group();
    for (int base = points.begin; base < points.end; base += block.lanes()) {
      const Lanes at = Lanes::full(min(base + block.first_lane(), points.end - 1));
      const Int key = at.load(index.points.key);
      const Mask is_deep = Lanes::full(base + block.first_lane()).index() < points.end &&
                           Key::depth(key) == round.depth &&
                           (Mask(round.takes_cylinders) || Key::is_on_disc(key));
      if (!group.has_any(is_deep)) continue;
      const Float reach = fma(abs(at.load(index.points.r) - radius), Float(per_length), Float(least));
      for (int number = searched.begin; number < searched.end; ++number) {
        const Float apart =
            abs(to_float(Key::turn(key)) * (1.F / Key::full_turn) - (to_float(number) + 0.5F) * share);
        const Mask is_near = is_deep && min(apart, 1.F - apart) <= reach;
        if (!group.has_any(is_near)) continue;
        const Sector sector = sector_of(number);
        const Mask is_pivot = is_near && at.load(sector.used()) == 0;
        int all = 0;
        const int before = group.scan(count(is_pivot), all);
        const int row =
            group.shuffle(group.lane() == 0 ? Block::atomic_add(sector.head().pivots, all) : 0, 0);
        at.keep(is_pivot, row + before)(sector.pivots(), at.index());
      }
    }
  }
};

}  // namespace sluice::hough
