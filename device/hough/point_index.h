// An event's hits by surface, by slice along it and by azimuth.
#pragma once

#include "device/hough/layout.h"
#include "stream/backend/lane_windows.h"

namespace sluice {

// In the search's coordinates. `row` is the hit's among the BarrelHits, and `key` is a hough::Key. The order
// within a bin is left to chance, so no result may depend on it.
SLUICE_COLLECTION(BarrelPoints, "barrel_points", (float, x), (float, y), (float, z), (float, r),
                  (int32_t, row), (int32_t, key));
// Each bin's first point, then that of the masked hits, and a last row for the end.
SLUICE_COLLECTION(BarrelBins, "barrel_bins", (int32_t, first));
// By surface. Its slices are equally long, and each is a ring of `columns` bins, a power of two.
SLUICE_COLLECTION(BarrelGrid, "barrel_grid", (int32_t, hits), (int32_t, first_bin), (int32_t, slices),
                  (int32_t, columns));

namespace hough {

// What the choice of pivots needs of a point, in one word.
struct Key {
  static constexpr int full_turn = 1 << 16, masked = 127;  // the depth of a masked hit

  SLUICE_DEVICE static Int pack(Int depth, const Sheet& sheet, Float turn) {
    return depth << 24 | ones(sheet.is_disc) << 23 | sheet.number << 16 |
           to_int(turn * float{full_turn}, 0, full_turn - 1);
  }
  template <class I>
  SLUICE_DEVICE static I depth(I key) {
    return key >> 24;
  }
  template <class I>
  SLUICE_DEVICE static auto is_on_disc(I key) {
    return (key >> 23 & 1) != 0;
  }
  template <class I>
  SLUICE_DEVICE static I surface(I key) {
    return key >> 16 & 127;
  }
  template <class I>
  SLUICE_DEVICE static I turn(I key) {
    return key & (full_turn - 1);
  }
};

// The bins of each lane's surface.
struct Grid {
  Int first_bin, columns;
  Float low, slices, per_length;

  template <class View>
  SLUICE_DEVICE Grid(Lanes at, const View& grid, const Sheet& sheet)
      : first_bin(at.gather(grid.first_bin, sheet.number)),
        columns(at.gather(grid.columns, sheet.number)),
        low(sheet.low),
        slices(to_float(at.gather(grid.slices, sheet.number))),
        per_length(slices / (sheet.high - low)) {}

  // A surface without a hit has a single column. It is passed over, as if it were not there.
  [[nodiscard]] SLUICE_DEVICE Mask is_live() const { return columns > 1; }
  // The first bin of a slice.
  [[nodiscard]] SLUICE_DEVICE Int ring(Float along) const {
    return first_bin + to_int(min((along - low) * per_length, slices - 1.F), 0, 1e6F) * columns;
  }
  // Of a pseudo-azimuth, which may be a turn out of its range.
  [[nodiscard]] SLUICE_DEVICE Int column(Float azimuth) const {
    return to_int((azimuth + 4.F) * (0.25F * to_float(columns)), 0, 1e7F) & (columns - 1);
  }
};

// From one pseudo-azimuth anticlockwise to another, and from one place along the surface to another.
struct Window {
  Float low_azimuth, high_azimuth;
  Float low, high;
};

struct PointIndex {
  BarrelPoints::View points;
  const int* first;
  BarrelGrid::View grids;
  Layout layout;
  int extra_holes;  // as in BarrelGaps

  [[nodiscard]] SLUICE_DEVICE Points point(Lanes at, Int p) const {
    return {at.gather(points.x, p), at.gather(points.y, p), at.gather(points.z, p), at.gather(points.r, p)};
  }
  [[nodiscard]] SLUICE_DEVICE Int surface_of(Lanes at, Int p) const {
    return Key::surface(at.gather(points.key, p));
  }
  [[nodiscard]] SLUICE_DEVICE Sheet sheet_of(Lanes at, Int p) const {
    return layout.sheet(at, surface_of(at, p));
  }

  // Hits per mm^2 near a place, where the surface is so wide. Never zero.
  [[nodiscard]] SLUICE_DEVICE Float density(Lanes at, const Grid& grid, Float along, Float width) const {
    const Int ring = grid.ring(along);
    return to_float(at.gather(first, ring + grid.columns) - at.gather(first, ring) + 1) * grid.per_length /
           width;
  }

  // The hits of a window, if they were spread evenly in azimuth.
  [[nodiscard]] SLUICE_DEVICE Float expected(Lanes at, const Grid& grid, const Window& window) const {
    const Int hits =
        at.gather(first, grid.ring(window.high) + grid.columns) - at.gather(first, grid.ring(window.low));
    const Float span = window.high_azimuth - window.low_azimuth;
    return to_float(hits) * 0.25F * choose(span < 0.F, span + 4.F, span);
  }

  // search_windows() over the points in the bins of each wanted lane's window. Returns how many those are.
  template <Taker taker, class Measure, class Judge, class Take>
  SLUICE_DEVICE Int search(const SubGroup& group, Mask wanted, const Grid& grid, const Window& window,
                           Measure measure, Judge judge, Take take) const {
    const Int low = grid.column(window.low_azimuth), high = grid.column(window.high_azimuth) + 1;
    const Int first_ring = grid.ring(window.low), last_ring = grid.ring(window.high);
    Int bin = first_ring, begin = low, end = choose(high > low, high, grid.columns), tried = 0;
    const auto next = [&](LaneWindows& run) {
      wanted = wanted && bin <= last_ring;
      if (!any(wanted)) return false;
      run = {Lanes::full(0).gather(first, unless(!wanted, bin + begin)),
             Lanes::full(0).gather(first, unless(!wanted, bin + end))};
      tried = tried + run.end - run.begin + ones(wanted);
      // A window across the seam is two.
      const Mask wraps = bin == last_ring && end != high;
      bin = choose(wraps, first_ring, bin + grid.columns);
      begin = unless(wraps, begin);
      end = choose(wraps, high, end);
      return true;
    };
    search_windows<taker>(group, next, measure, judge, take);
    return tried;
  }
};

// An algorithm's way to the output of barrel_index.
struct IndexInput {
  Input<BarrelPoints> points;
  Input<BarrelBins> bins;
  Input<BarrelGrid> grid;
  LayoutInput layout;
  Constants<BarrelGaps> gaps;

  void declare(Declaration& d) {
    d.input(points, "index");
    d.input(bins, points);
    d.input(grid, points);
    layout.declare(d);
    d.constants(gaps);
  }
  [[nodiscard]] SLUICE_DEVICE PointIndex read(const Block& block) const {
    return {block.read(points), block.read(bins).first, block.read(grid), layout.read(block),
            block.read(gaps).extra_holes};
  }
};

}  // namespace hough
}  // namespace sluice
