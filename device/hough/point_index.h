// An event's hits by layer, by slice of the polar angle and by azimuth.
#pragma once

#include <cstddef>

#include "device/common/math.h"
#include "device/common/point.h"
#include "device/hough/geometry.h"
#include "stream/backend/block.h"
#include "stream/backend/lane_windows.h"

namespace sluice {

// `row` is the hit's among the BarrelHits. The order within a bin is left to chance, so no result may depend
// on it.
SLUICE_COLLECTION(BarrelPoints, "barrel_points", (float, x), (float, y), (float, z), (float, r),
                  (int32_t, row));
// Each bin's first point, and a last row for the end.
SLUICE_COLLECTION(BarrelBins, "barrel_bins", (int32_t, first));
// One row.
SLUICE_COLLECTION(BarrelGrid, "barrel_grid", (int32_t, slices), (int32_t, columns));

namespace hough {

using Point = BarrelPoint<float>;
using Points = BarrelPoint<Float>;

// The field at this offset in each lane's Barrel::Layer.
SLUICE_DEVICE Float field_of(Lanes at, const Barrel& barrel, Int layer, size_t offset) {
  constexpr int fields = sizeof(Barrel::Layer) / sizeof(float);
  return at.gather(reinterpret_cast<const float*>(barrel.layers) + offset / sizeof(float), layer * fields);
}

// A layer's slices are equally long, and each is a ring of `columns` bins.
struct Grid {
  int slices, columns;

  template <class F>
  [[nodiscard]] SLUICE_DEVICE auto slice(F z, F half_length) const {
    const F half = 0.5F * to_float(slices);
    return to_int(fma(z, half / half_length, half), 0, to_float(slices - 1));
  }
  // Of a pseudo-azimuth, which may be a turn out of its range.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE auto column(F azimuth) const {
    return to_int((azimuth + 4.F) * (0.25F * to_float(columns)), 0, 1e6F) & (columns - 1);
  }
};

// From one pseudo-azimuth anticlockwise to another, less than half a turn away.
template <class F>
struct Window {
  F low_azimuth, high_azimuth;
  F low_z, high_z;
};

struct PointIndex {
  BarrelPoints::View points;
  const int* first;
  Grid grid;
  const PointBarrel& geometry;
  int extra_holes;  // as in BarrelGaps

  [[nodiscard]] SLUICE_DEVICE Point point(int p) const {
    return {points.x[p], points.y[p], points.z[p], points.r[p]};
  }
  [[nodiscard]] SLUICE_DEVICE Points point(Lanes at, Int p) const {
    return {at.gather(points.x, p), at.gather(points.y, p), at.gather(points.z, p), at.gather(points.r, p)};
  }
  [[nodiscard]] SLUICE_DEVICE int first_bin(int l, int slice) const {
    return (l * grid.slices + slice) * grid.columns;
  }
  [[nodiscard]] SLUICE_DEVICE const int* ring(int l, int slice) const { return first + first_bin(l, slice); }
  [[nodiscard]] SLUICE_DEVICE Range layer(int l) const { return {*ring(l, 0), *ring(l + 1, 0)}; }

  // A layer without a hit is passed over, as if it were not there.
  [[nodiscard]] SLUICE_DEVICE bool is_live(int l) const { return layer(l).size() > 0; }

  // Hits per mm^2 of a layer near z. Never zero.
  [[nodiscard]] SLUICE_DEVICE Float density(Lanes at, int l, Float z) const {
    const Barrel::Layer& layer = geometry.barrel.layers[l];
    const Int bin = grid.slice(z, Float(layer.half_length)) * grid.columns + first_bin(l, 0);
    return to_float((at.gather(first, bin + grid.columns) - at.gather(first, bin) + 1) * grid.slices) /
           (12.566371F * layer.radius * layer.half_length);
  }

  // search_windows() over the points in the bins of each wanted lane's window. Returns how many those are.
  template <class Measure, class Judge, class Take>
  SLUICE_DEVICE Int search(Mask wanted, int l, const Window<Float>& window, Measure measure, Judge judge,
                           Take take) const {
    const Float half_length = geometry.barrel.layers[l].half_length;
    const Int low = grid.column(window.low_azimuth), high = grid.column(window.high_azimuth) + 1;
    const Int first_ring = grid.slice(window.low_z, half_length) * grid.columns + first_bin(l, 0);
    const Int last_ring = grid.slice(window.high_z, half_length) * grid.columns + first_bin(l, 0);
    Int bin = first_ring, begin = low, end = choose(high > low, high, Int(grid.columns)), tried = 0;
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
    search_windows(next, measure, judge, take);
    return tried;
  }
};

// An algorithm's way to the output of barrel_index.
struct IndexInput {
  Input<BarrelPoints> points;
  Input<BarrelBins> bins;
  Input<BarrelGrid> grid;
  Constants<PointBarrel> geometry;
  Constants<BarrelGaps> gaps;

  void declare(Declaration& d) {
    d.input(points, "index");
    d.input(bins, points);
    d.input(grid, points);
    d.constants(geometry);
    d.constants(gaps);
  }
  [[nodiscard]] SLUICE_DEVICE PointIndex read(const Block& block) const {
    return {block.read(points),
            block.read(bins).first,
            {block.read(grid).slices[0], block.read(grid).columns[0]},
            block.read(geometry),
            block.read(gaps).extra_holes};
  }
};

}  // namespace hough
}  // namespace sluice
