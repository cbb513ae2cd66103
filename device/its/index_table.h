// An event's clusters as seen from each of its vertices, in bins of azimuth and of z / r.
#pragma once

#include "device/common/budget.h"
#include "device/common/math.h"
#include "device/common/point.h"
#include "device/its/readout.h"
#include "stream/backend/block.h"

namespace sluice {

// Coordinates are from the vertex. `source` is vertex * clusters + cluster. The order within a bin is left
// to chance, so no result may depend on it.
SLUICE_COLLECTION(ItsViews, "its_views", (float, x), (float, y), (float, z), (float, r), (int32_t, source));
// Each bin's first view, and a last row for the end.
SLUICE_COLLECTION(ItsBins, "its_bins", (int32_t, first));
// The vertices that the views are from.
SLUICE_COLLECTION(ItsOrigins, "its_index_from_vertices", (float, x), (float, y), (float, z));
// Stands in their place in the index from the beam, so that a sequence cannot mix the two up. It has no rows.
SLUICE_COLLECTION(ItsBeamOrigin, "its_index_from_the_beam", (int32_t, unused));
// By layer: the bits of its smallest and largest r, which order as the numbers do.
SLUICE_COLLECTION(ItsExtents, "its_extents", (int32_t, smallest), (int32_t, largest));
// One row.
SLUICE_COLLECTION(ItsGrid, "its_grid", (int32_t, clusters), (int32_t, vertices), (int32_t, rows),
                  (int32_t, columns));

namespace its {

using Point = BarrelPoint<float>;
using Points = BarrelPoint<Float>;

// Azimuths between two turns from a point's, each given by its tangent, and z / r between two values.
template <class F>
struct Region {
  F low_turn, high_turn;
  F low_slope, high_slope;
};

// The bins of a region: so many rows from `row` on, round the seam, and in each so many columns.
template <class I>
struct Window {
  I first_bin;  // if it began in row 0
  I columns, row, rows;
};

// Rows are in azimuth. Tracks from the vertex keep their z / r, so they stay within a few columns.
struct Grid {
  int clusters, vertices, rows, columns;

  template <class View>
  SLUICE_DEVICE static Grid from(const View& grid) {
    return {grid.clusters[0], grid.vertices[0], grid.rows[0], grid.columns[0]};
  }

  template <class I>
  [[nodiscard]] SLUICE_DEVICE I first_bin(I layer, I vertex, I row) const {
    return ((layer * vertices + vertex) * rows + row) * columns;
  }
  template <class F>
  [[nodiscard]] SLUICE_DEVICE auto row(F x, F y) const {
    return to_int(pseudo_azimuth(x, y) * (0.25F * to_float(rows)), 0, to_float(rows - 1));
  }
  template <class F>
  [[nodiscard]] SLUICE_DEVICE auto column(F slope) const {
    const F half = 0.5F * to_float(columns);
    return to_int(fma(slope / (1.F + abs(slope)), half, half), 0, to_float(columns - 1));
  }

  // It covers a little more than the region about (x, y), so that rounding at an edge loses nothing.
  template <class I, class F>
  [[nodiscard]] SLUICE_DEVICE Window<I> window(int layer, I vertex, F x, F y, const Region<F>& region) const {
    constexpr float slack = 1e-4F;
    const I low = column(region.low_slope - slack * (1.F + abs(region.low_slope)));
    const I high = column(region.high_slope + slack * (1.F + abs(region.high_slope)));
    const auto row_at = [&](F turn) { return row(x - turn * y, y + turn * x); };
    const I first = row_at(region.low_turn - slack), last = row_at(region.high_turn + slack);
    return {first_bin<I>(layer, vertex, 0) + low, max(high - low, I(0)) + 1, first,
            last - first + choose(last < first, I(rows + 1), I(1))};
  }
};

struct IndexTable {
  ItsViews::View views;
  const int* first;
  ItsExtents::View extents;
  Grid grid;

  [[nodiscard]] SLUICE_DEVICE float smallest_r(int l) const { return as_float(extents.smallest[l]); }
  [[nodiscard]] SLUICE_DEVICE float largest_r(int l) const { return as_float(extents.largest[l]); }
  [[nodiscard]] SLUICE_DEVICE Point point(int view) const {
    return {views.x[view], views.y[view], views.z[view], views.r[view]};
  }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at) const {
    return {at.load(views.x), at.load(views.y), at.load(views.z), at.load(views.r)};
  }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at, Int view) const {
    return {at.gather(views.x, view), at.gather(views.y, view), at.gather(views.z, view),
            at.gather(views.r, view)};
  }
  [[nodiscard]] SLUICE_DEVICE int vertex_of(int view) const {
    return grid.vertices > 1 ? views.source[view] / grid.clusters : 0;
  }
  // For all vertices.
  [[nodiscard]] SLUICE_DEVICE Range layer(int l) const {
    return {first[grid.first_bin(l, 0, 0)], first[grid.first_bin(l + 1, 0, 0)]};
  }
};

// An algorithm's way to the output of its_index.
template <class Origins = ItsOrigins>
struct IndexInput {
  Input<ItsViews> views;
  Input<ItsBins> bins;
  Input<Origins> origins;
  Input<ItsExtents> extents;
  Input<ItsGrid> grid;

  void declare(Declaration& d) {
    d.input(views, "index");
    d.input(bins, views);
    d.input(origins, views);
    d.input(extents, views);
    d.input(grid, views);
  }
  [[nodiscard]] SLUICE_DEVICE IndexTable read(const Block& block) const {
    return {block.read(views), block.read(bins).first, block.read(extents), Grid::from(block.read(grid))};
  }
};

}  // namespace its
}  // namespace sluice
