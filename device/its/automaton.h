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
  float cos_azimuth_change, sin_azimuth_change;
  float cos_direction_change;
};

struct Point {
  float x, y, z, r;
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

// Far above what the search from one cluster of a sound event tries.
inline constexpr int max_tried = 1 << 20;

// One thread's search from one cluster of the outermost layer. It calls found(views) for each road.
template <class Found>
class RoadSearch {
 public:
  SLUICE_DEVICE RoadSearch(const Views::MutableView& views, const int* offsets, Binning binning,
                           const RoadCuts& cuts, int vertex, Found found)
      : views_(views), offsets_(offsets), binning_(binning), cuts_(cuts), vertex_(vertex), found_(found) {}

  // Returns how many clusters it tried, or more than max_tried if it gave up.
  SLUICE_DEVICE int run(int outermost) {
    path_[layers - 1] = outermost;
    grow<layers - 2>({}, {});
    return tried_;
  }

 private:
  [[nodiscard]] SLUICE_DEVICE Point point(int i) const {
    return {views_.x[i], views_.y[i], views_.z[i], views_.r[i]};
  }

  // Whether clusters of `layer` make a tracklet with b, which may form a cell with the tracklet beyond b.
  template <int layer>
  [[nodiscard]] SLUICE_DEVICE Mask continues(Lanes at, Point b, Tracklet outer) const {
    const Float x = at.load(views_.x), y = at.load(views_.y), z = at.load(views_.z), r = at.load(views_.r);
    const Mask is_tracklet = at.valid() && abs(r * b.z - z * b.r) < r * cuts_.max_dz[layer] &&
                             fma(x, Float(b.x), y * b.y) > r * (b.r * cuts_.cos_azimuth_change);
    if constexpr (layer == layers - 2) {
      return is_tracklet;
    } else {
      const Float dx = b.x - x, dy = b.y - y;
      const Float slope = (b.z - z) / (b.r - r);
      const Float along = fma(dx, Float(outer.dx), dy * outer.dy);
      return is_tracklet && abs(slope - outer.slope) < cuts_.max_slope_change &&
             along * abs(along) >
                 norm2(dx, dy) * (norm2(outer.dx, outer.dy) * square(cuts_.cos_direction_change)) &&
             abs(z - r * (slope + outer.slope) * 0.5F) < cuts_.max_dca_z[layer];
    }
  }

  // The path has its clusters from `layer` + 1 outwards. `outer` and `neighbour` start at the first of them.
  template <int layer>
  SLUICE_DEVICE void grow(Tracklet outer, Cell neighbour) {
    const Point b = point(path_[layer + 1]);
    // The window is a little wider than the cuts, so that rounding at a bin's edge loses nothing.
    const float slope = b.z / b.r;
    const float reach = fma(abs(slope) + 1.F, 1e-4F, cuts_.max_dz[layer] / b.r);
    const int low = binning_.column(slope - reach);
    const int high = max(binning_.column(slope + reach), low) + 1;
    const float cosine = cuts_.cos_azimuth_change - 1e-3F, sine = cuts_.sin_azimuth_change + 1e-3F;
    const int first_row = Binning::row(cosine * b.x + sine * b.y, cosine * b.y - sine * b.x);
    const int last_row = Binning::row(cosine * b.x - sine * b.y, cosine * b.y + sine * b.x);
    const int end_row = last_row + 1 + (last_row < first_row ? Binning::rows : 0);

    for (int row = first_row; row < end_row && tried_ <= max_tried; ++row) {
      const int* first = offsets_ + binning_.first_bin(layer, vertex_, row % Binning::rows);
      tried_ += first[high] - first[low] + 1;
      for_window(first[low], first[high], [&](Lanes at) {
        for (int left = bits(continues<layer>(at, b, outer)); left != 0 && tried_ <= max_tried;
             left &= left - 1) {
          take<layer>(at.first() + lowest_bit(left), b, neighbour);
        }
      });
    }
  }

  template <int layer>
  SLUICE_DEVICE void take(int view, Point b, Cell neighbour) {
    const Point a = point(view);
    path_[layer] = view;
    Cell cell{};
    if constexpr (layer < layers - 2) {
      cell = Cell(a, b, point(path_[layer + 2]));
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

  const Views::MutableView& views_;
  const int* offsets_;
  Binning binning_;
  const RoadCuts& cuts_;
  int vertex_;
  Found found_;
  int path_[layers]{};
  int tried_ = 0;
  int roads_ = 0;
};

}  // namespace sluice::its
