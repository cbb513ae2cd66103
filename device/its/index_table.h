// An event's clusters as seen from each of its vertices, in bins of azimuth and of z / r.
#pragma once

#include "device/common/budget.h"
#include "device/common/math.h"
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

struct Point {
  float x, y, z, r;
};

// Rows are in azimuth. Tracks from the vertex keep their z / r, so they stay within a few columns.
struct Grid {
  int clusters, vertices, rows, columns;

  template <class View>
  SLUICE_DEVICE static Grid from(const View& grid) {
    return {grid.clusters[0], grid.vertices[0], grid.rows[0], grid.columns[0]};
  }

  [[nodiscard]] SLUICE_DEVICE int first_bin(int layer, int vertex, int row) const {
    return ((layer * vertices + vertex) * rows + row) * columns;
  }
  [[nodiscard]] SLUICE_DEVICE int row(float x, float y) const {
    return to_int(pseudo_azimuth(x, y) * (0.25F * to_float(rows)), 0, to_float(rows - 1));
  }
  [[nodiscard]] SLUICE_DEVICE int column(float slope) const {
    const float half = 0.5F * to_float(columns);
    return to_int(fma(slope / (1.F + abs(slope)), half, half), 0, to_float(columns - 1));
  }
};

// Azimuths between two turns from a point's, each given by its tangent, and z / r between two values.
struct Region {
  float low_turn, high_turn;
  float low_slope, high_slope;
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
  // For all vertices.
  [[nodiscard]] SLUICE_DEVICE Range layer(int l) const {
    return {first[grid.first_bin(l, 0, 0)], first[grid.first_bin(l + 1, 0, 0)]};
  }

  // One thread calls take(view) for each view in the region's bins that passes test(Lanes). It adds the views
  // in those bins to `tried`, and stops once that is past `most`.
  template <class Test, class Take>
  SLUICE_DEVICE void search(int l, int vertex, Point from, Region region, int& tried, int most, Test test,
                            Take take) const {
    // The bins cover a little more than the region, so that rounding at an edge loses nothing.
    constexpr float slack = 1e-4F;
    const int low = grid.column(region.low_slope - slack * (1.F + abs(region.low_slope)));
    const int width =
        max(grid.column(region.high_slope + slack * (1.F + abs(region.high_slope))) - low, 0) + 1;
    const auto bin_at = [&](float turn) {
      return grid.first_bin(l, vertex, grid.row(from.x - turn * from.y, from.y + turn * from.x)) + low;
    };
    // Searches nest six deep, so each keeps few numbers, and no pointer, in a GPU's registers.
    const int last = bin_at(region.high_turn + slack);
    for (int bin = bin_at(region.low_turn - slack); tried <= most;) {
      const int begin = first[bin], end = first[bin + width];
      tried += end - begin + 1;
      for_window(begin, end, [&](Lanes at) {
        for (int left = bits(at.valid() && test(at)); left != 0 && tried <= most; left &= left - 1) {
          take(at.first() + lowest_bit(left));
          if (Lanes::width == 1) break;  // nvcc does not see that, and would keep `left` in a register
        }
      });
      if (bin == last) break;
      bin += grid.columns;
      if (bin >= grid.first_bin(l, vertex + 1, 0)) bin -= grid.rows * grid.columns;
    }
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

using sluice::Budget;
inline constexpr int max_tried = Budget::max_tried;

}  // namespace its
}  // namespace sluice
