// The cellular automaton's tracklets, cells, neighbours and roads.
//
// A road needs a cell in every layer, so the automaton is grown from the outermost layer inwards and only
// where it has a neighbour. That gives the roads of the full automaton, without the millions of tracklets and
// cells in the crowded inner layers that would never be part of one.
#pragma once

#include "device/its/paths.h"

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

// The circle through three points, as the plane through their images (x, y, r^2) on a paraboloid.
struct Cell {
  Float nx, ny, nz;  // the plane's unit normal
  Float curvature;
  Float dca;  // of the circle from the vertex

  SLUICE_DEVICE Cell(const Points& a, const Points& b, const Points& c) {
    // The published cut on the normal depends on the unit of length, and was set in cm.
    constexpr float cm = 10;
    const auto rise = [&](const Points& to) { return (to.r - a.r) * (to.r + a.r) * (1.F / cm); };
    const Float ux = b.x - a.x, uy = b.y - a.y, uz = rise(b);
    const Float vx = c.x - a.x, vy = c.y - a.y, vz = rise(c);
    nx = uy * vz - uz * vy;
    ny = uz * vx - ux * vz;
    nz = ux * vy - uy * vx;
    // Coincident points make this infinite, and then every cut fails.
    const Float per_length = 1.F / sqrt(fma(nz, nz, norm2(nx, ny)));
    nx = nx * per_length;
    ny = ny * per_length;
    nz = nz * per_length;
    const Float d = -(nx * b.x + ny * b.y + nz * square(b.r) * (1.F / cm));
    const Float s = sqrt(1.F - nz * nz - 4.F / cm * d * nz);
    curvature = 2.F / cm * abs(nz) / s;
    dca = 2.F * abs(d) / (s + sqrt(norm2(nx, ny)));
  }
};

// The model for a PathSearch. A path ends in b, which it reached from c, and a is the cluster that it tries.
struct Automaton {
  // The point c, dz / dr from b to it, and the cell that begins with those two.
  enum Word : uint8_t { cx, cy, cr, slope, nx, ny, nz, curvature, words, carried = words };
  using Layer = Paths<words>;
  static constexpr bool may_skip = false;

  const IndexTable& index;
  const RoadCuts& cuts;

  // The tracklet's own cut on azimuth is wide. A cell's cut on direction allows much less, given the radii
  // that the layer's clusters have. Where the geometry is too odd to say, the wide cut stays.
  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Region<Float> aim(int layer, Lanes at, const Layer& paths) const {
    const Points b = paths.points(at);
    const Float step = b.r - index.largest_r(layer);
    Mask is_usual = step > 0.F && Mask(cuts.tan_azimuth_change < 0.5F);
    // Bounds on the sine of the tracklet's angle to the radius at b.
    Float centre = 0.F;
    Float spread = cuts.max_direction_change;
    if constexpr (is_first) {
      const float dca = cuts.max_dca_xy[layer - 1];
      const Float gap = min(Float(max(index.smallest_r(layer) - index.largest_r(layer - 1), 0.F)), b.r);
      spread = 1.02F * (spread * (b.r * (b.r + step) + square(dca)) / (step + gap) + dca) / b.r;
    } else {
      const Float dx = at.load(paths.state[cx]) - b.x, dy = at.load(paths.state[cy]) - b.y;
      is_usual = is_usual && b.x * dx + b.y * dy > 0.F;
      centre = (b.y * dx - b.x * dy) / (b.r * sqrt(norm2(dx, dy)));
    }
    const Float most = b.r / index.smallest_r(layer);
    is_usual = is_usual && (abs(centre) + spread) * most < 0.6F;
    // The turn is asin(sine * b.r / r) - asin(sine), and here an arcsine's slope is 1 to 1.25.
    const Float near = step / b.r, far = 1.35F * (most - 1.F);
    const Float wide = cuts.tan_azimuth_change;
    const Float low = max(min((centre - spread) * near, (centre - spread) * far), -wide);
    const Float high = max(min(max((centre + spread) * near, (centre + spread) * far), wide), low);
    const Float middle = b.z / b.r, reach = cuts.max_dz[layer] / b.r;
    return {choose(is_usual, low, -wide), choose(is_usual, high, wide), middle - reach, middle + reach};
  }

  // Whether clusters make a tracklet with b, whose direction suits a cell.
  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Mask test(int layer, const Layer& paths, int p, Lanes at) const {
    const Point b = paths.point(p);
    const Points a = index.points(at);
    const Mask is_tracklet = abs(a.r * b.z - a.z * b.r) < a.r * cuts.max_dz[layer] &&
                             fma(a.x, Float(b.x), a.y * b.y) > a.r * (b.r * cuts.cos_azimuth_change);
    const Float dx = b.x - a.x, dy = b.y - a.y;
    if constexpr (is_first) {
      // Most of these tracklets cannot be in any cell. The cut on direction bounds a cell's curvature, and
      // a circle that is so straight, and passes so near the vertex, leans only so far from the radius.
      const Float length = sqrt(norm2(dx, dy));
      const Float most =
          2.F * cuts.max_direction_change / (length + max(a.r - index.largest_r(layer - 1), Float(0.F)));
      const float dca = cuts.max_dca_xy[layer - 1];
      const Float lean = 0.5F * most * (a.r * (a.r + length) + square(dca)) + dca;
      return is_tracklet && abs(a.x * dy - a.y * dx) < 1.01F * lean * length;
    } else {
      const float outer_dx = paths.state[cx][p] - b.x, outer_dy = paths.state[cy][p] - b.y;
      const Float along = fma(dx, Float(outer_dx), dy * outer_dy);
      return is_tracklet && abs((b.z - a.z) / (b.r - a.r) - paths.state[slope][p]) < cuts.max_slope_change &&
             along * abs(along) >
                 norm2(dx, dy) * (norm2(outer_dx, outer_dy) * square(cuts.cos_direction_change));
    }
  }

  // Roads share clusters.
  SLUICE_DEVICE static bool is_free(int /*vertex*/, int /*view*/) { return true; }

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Mask extend(int layer, Lanes at, const Layer& paths, const Step& step,
                                          Float* state) const {
    const auto old = [&](Word word) { return at.gather(paths.state[word], step.parent); };
    const Points& a = step.to;
    const Points b = paths.points(at, step.parent);
    state[cx] = b.x;
    state[cy] = b.y;
    state[cr] = b.r;
    state[slope] = (b.z - a.z) / (b.r - a.r);
    if constexpr (is_first) {
      state[nx] = state[ny] = state[nz] = state[curvature] = 0.F;
      return true;
    } else {
      const Cell cell(a, b, {old(cx), old(cy), 0.F, old(cr)});
      state[nx] = cell.nx;
      state[ny] = cell.ny;
      state[nz] = cell.nz;
      state[curvature] = cell.curvature;
      const Mask is_cell = abs(a.z - a.r * (state[slope] + old(slope)) * 0.5F) < cuts.max_dca_z[layer] &&
                           cell.dca <= cuts.max_dca_xy[layer] && cell.curvature > 0.F;
      if (layer == layers - 3) return is_cell;
      const Float turn2 = norm2(cell.nx - old(nx), cell.ny - old(ny)) + square(cell.nz - old(nz));
      return is_cell && turn2 < cuts.max_normal_change2[layer] &&
             abs(cell.curvature - old(curvature)) < cuts.max_curvature_change[layer];
    }
  }
};

}  // namespace sluice::its
