// The cellular automaton's tracklets, cells, neighbours and roads.
//
// A road needs a cell in every layer, so the automaton is grown from the outermost layer inwards and only
// where it has a neighbour. That gives the roads of the full automaton, without the millions of tracklets and
// cells in the crowded inner layers that would never be part of one.
#pragma once

#include "device/its/index_table.h"

namespace sluice::its {

// Each is indexed by the innermost layer of the tracklet, cell or pair of cells.
struct RoadCuts {
  float max_dz[layers - 1];
  float max_dca_z[layers - 2];
  float max_dca_xy[layers - 2];
  float max_normal_change2[layers - 3];
  float max_curvature_change[layers - 3];
  float max_slope_change;
  float cos_azimuth_change, tan_azimuth_change;
  float max_direction_change, cos_direction_change;
};

struct Tracklet {
  float dx, dy;
  float slope;  // dz / dr
};

// The circle through three points, as the plane through their images (x, y, r^2) on a paraboloid.
struct Cell {
  float nx, ny, nz;  // the plane's unit normal
  float curvature;
  float dca;  // of the circle from the vertex

  Cell() = default;
  SLUICE_DEVICE Cell(Point a, Point b, Point c) {
    // The published cut on the normal depends on the unit of length, and was set in cm.
    constexpr float cm = 10;
    const auto rise = [](Point from, Point to) { return (to.r - from.r) * (to.r + from.r) * (1.F / cm); };
    const float ux = b.x - a.x, uy = b.y - a.y, uz = rise(a, b);
    const float vx = c.x - a.x, vy = c.y - a.y, vz = rise(a, c);
    nx = uy * vz - uz * vy;
    ny = uz * vx - ux * vz;
    nz = ux * vy - uy * vx;
    // Coincident points make this infinite, and then every cut fails.
    const float per_length = 1.F / sqrt(fma(nz, nz, norm2(nx, ny)));
    nx *= per_length;
    ny *= per_length;
    nz *= per_length;
    const float d = -(nx * b.x + ny * b.y + nz * square(b.r) * (1.F / cm));
    const float s = sqrt(1.F - nz * nz - 4.F / cm * d * nz);
    curvature = 2.F / cm * abs(nz) / s;
    dca = 2.F * abs(d) / (s + sqrt(norm2(nx, ny)));
  }
};

// One thread's search from one cluster of the outermost layer. It calls found(views) for each road.
template <class Found>
class RoadSearch {
 public:
  SLUICE_DEVICE RoadSearch(const IndexTable& index, const RoadCuts& cuts, int vertex, Found found)
      : index_(index), cuts_(cuts), vertex_(vertex), found_(found) {}

  // Returns how many clusters it tried, or more than max_tried if it gave up.
  SLUICE_DEVICE int run(int outermost) {
    path_[layers - 1] = outermost;
    grow<layers - 2>({}, {});
    return tried_;
  }

 private:
  // Whether clusters of `layer` make a tracklet with b, which may form a cell with the tracklet beyond b.
  template <int layer>
  [[nodiscard]] SLUICE_DEVICE Mask continues(Lanes at, Point b, Tracklet outer) const {
    const Float x = at.load(index_.views.x), y = at.load(index_.views.y), z = at.load(index_.views.z),
                r = at.load(index_.views.r);
    const Mask is_tracklet = abs(r * b.z - z * b.r) < r * cuts_.max_dz[layer] &&
                             fma(x, Float(b.x), y * b.y) > r * (b.r * cuts_.cos_azimuth_change);
    const Float dx = b.x - x, dy = b.y - y;
    if constexpr (layer == layers - 2) {
      // Most of these tracklets cannot be in any cell. The cut on direction bounds a cell's curvature, and a
      // circle that is so straight, and passes so near the vertex, leans only so far from the radius.
      const Float length = sqrt(norm2(dx, dy));
      const Float curvature =
          2.F * cuts_.max_direction_change / (length + max(r - index_.largest_r(layer - 1), Float(0.F)));
      const float dca = cuts_.max_dca_xy[layer - 1];
      const Float lean = 0.5F * curvature * (r * (r + length) + square(dca)) + dca;
      return is_tracklet && abs(x * dy - y * dx) < 1.01F * lean * length;
    } else {
      const Float slope = (b.z - z) / (b.r - r);
      const Float along = fma(dx, Float(outer.dx), dy * outer.dy);
      return is_tracklet && abs(slope - outer.slope) < cuts_.max_slope_change &&
             along * abs(along) >
                 norm2(dx, dy) * (norm2(outer.dx, outer.dy) * square(cuts_.cos_direction_change)) &&
             abs(z - r * (slope + outer.slope) * 0.5F) < cuts_.max_dca_z[layer];
    }
  }

  // The tracklet's own cut on azimuth is wide. A cell's cut on direction allows much less, given the radii
  // that the layer's clusters have. Where the geometry is too odd to say, the region stays as it is.
  template <int layer>
  SLUICE_DEVICE void narrow(Region& region, Point b, Tracklet outer) const {
    const float step = b.r - index_.largest_r(layer);
    // Bounds on the sine of the tracklet's angle to the radius at b.
    float centre = 0;
    float spread = cuts_.max_direction_change;
    if constexpr (layer == layers - 2) {
      const float dca = cuts_.max_dca_xy[layer - 1];
      const float gap = min(max(index_.smallest_r(layer) - index_.largest_r(layer - 1), 0.F), b.r);
      spread = 1.02F * (spread * (b.r * (b.r + step) + square(dca)) / (step + gap) + dca) / b.r;
    } else {
      if (!(b.x * outer.dx + b.y * outer.dy > 0.F)) return;
      centre = (b.y * outer.dx - b.x * outer.dy) / (b.r * sqrt(norm2(outer.dx, outer.dy)));
    }
    const float most = b.r / index_.smallest_r(layer);
    if (!(step > 0.F && (abs(centre) + spread) * most < 0.6F && cuts_.tan_azimuth_change < 0.5F)) return;
    // The turn is asin(sine * b.r / r) - asin(sine), and here an arcsine's slope is 1 to 1.25.
    const float near = step / b.r, far = 1.35F * (most - 1.F);
    region.low_turn = max(min((centre - spread) * near, (centre - spread) * far), region.low_turn);
    region.high_turn =
        max(min(max((centre + spread) * near, (centre + spread) * far), region.high_turn), region.low_turn);
  }

  // The path has its clusters from `layer` + 1 outwards. `outer` and `neighbour` start at the first of them.
  template <int layer>
  SLUICE_DEVICE void grow(Tracklet outer, Cell neighbour) {
    const Point b = index_.point(path_[layer + 1]);
    const float slope = b.z / b.r;
    const float reach = cuts_.max_dz[layer] / b.r;
    Region region{-cuts_.tan_azimuth_change, cuts_.tan_azimuth_change, slope - reach, slope + reach};
    narrow<layer>(region, b, outer);
    index_.search(
        layer, vertex_, b, region, tried_, max_tried,
        [&](Lanes at) { return continues<layer>(at, b, outer); },
        [&](int view) { take<layer>(view, b, neighbour); });
  }

  template <int layer>
  SLUICE_DEVICE void take(int view, Point b, Cell neighbour) {
    const Point a = index_.point(view);
    path_[layer] = view;
    Cell cell{};
    if constexpr (layer < layers - 2) {
      cell = Cell(a, b, index_.point(path_[layer + 2]));
      if (!(cell.dca <= cuts_.max_dca_xy[layer] && cell.curvature > 0.F)) return;
    }
    if constexpr (layer < layers - 3) {
      const float turn2 =
          norm2(cell.nx - neighbour.nx, cell.ny - neighbour.ny) + square(cell.nz - neighbour.nz);
      const float change = abs(cell.curvature - neighbour.curvature);
      if (!(turn2 < cuts_.max_normal_change2[layer] && change < cuts_.max_curvature_change[layer])) return;
    }
    if constexpr (layer == 0) {
      // Roads are put in order by insertion, so each costs as much as there are before it.
      tried_ += roads_++;
      found_(path_);
    } else {
      grow<layer - 1>({b.x - a.x, b.y - a.y, (b.z - a.z) / (b.r - a.r)}, cell);
    }
  }

  const IndexTable& index_;
  const RoadCuts& cuts_;
  int vertex_;
  Found found_;
  int path_[layers]{};
  int tried_ = 0;
  int roads_ = 0;
};

}  // namespace sluice::its
