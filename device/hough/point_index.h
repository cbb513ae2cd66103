// An event's hits by layer, by slice of the polar angle and by azimuth.
#pragma once

#include "device/common/math.h"
#include "device/hough/geometry.h"
#include "stream/backend/block.h"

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

struct Point {
  float x, y, z, r;
};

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
struct Window {
  float low_azimuth, high_azimuth;
  float low_z, high_z;
};

struct PointIndex {
  BarrelPoints::View points;
  const int* first;
  Grid grid;
  const PointBarrel& geometry;

  [[nodiscard]] SLUICE_DEVICE Point point(int p) const {
    return {points.x[p], points.y[p], points.z[p], points.r[p]};
  }
  [[nodiscard]] SLUICE_DEVICE int first_bin(int l, int slice) const {
    return (l * grid.slices + slice) * grid.columns;
  }
  [[nodiscard]] SLUICE_DEVICE const int* ring(int l, int slice) const { return first + first_bin(l, slice); }
  [[nodiscard]] SLUICE_DEVICE Range layer(int l) const { return {*ring(l, 0), *ring(l + 1, 0)}; }

  // A layer without a hit is passed over, as if it were not there.
  [[nodiscard]] SLUICE_DEVICE bool is_live(int l) const { return layer(l).size() > 0; }

  // Hits per mm^2 of a layer near z. Never zero.
  [[nodiscard]] SLUICE_DEVICE float density(int l, float z) const {
    const Barrel::Layer& layer = geometry.barrel.layers[l];
    const int* bins = ring(l, grid.slice(z, layer.half_length));
    return to_float((bins[grid.columns] - bins[0] + 1) * grid.slices) /
           (12.566371F * layer.radius * layer.half_length);
  }

  // One thread calls visit(Lanes) for the points in the window's bins. It returns how many those are.
  template <class Visit>
  SLUICE_DEVICE int search(int l, const Window& window, Visit visit) const {
    const float half_length = geometry.barrel.layers[l].half_length;
    const int low = grid.column(window.low_azimuth), high = grid.column(window.high_azimuth) + 1;
    const int last_slice = grid.slice(window.high_z, half_length);
    int tried = 0;
    // A window across the seam is two.
    for (int begin = low, end = high > low ? high : grid.columns;; begin = 0, end = high) {
      for (int slice = grid.slice(window.low_z, half_length); slice <= last_slice; ++slice) {
        // Added as integers: a GPU would keep both columns as 64-bit offsets.
        const int bin = first_bin(l, slice), from = first[bin + begin], to = first[bin + end];
        tried += to - from + 1;
        for_window(from, to, visit);
      }
      if (end == high) return tried;
    }
  }
};

// An algorithm's way to the output of barrel_index.
struct IndexInput {
  Input<BarrelPoints> points;
  Input<BarrelBins> bins;
  Input<BarrelGrid> grid;
  Constants<PointBarrel> geometry;

  void declare(Declaration& d) {
    d.input(points, "index");
    d.input(bins, points);
    d.input(grid, points);
    d.constants(geometry);
  }
  [[nodiscard]] SLUICE_DEVICE PointIndex read(const Block& block) const {
    return {block.read(points),
            block.read(bins).first,
            {block.read(grid).slices[0], block.read(grid).columns[0]},
            block.read(geometry)};
  }
};

}  // namespace hough
}  // namespace sluice
