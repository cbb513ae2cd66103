// A tracker as the search reads it, with a surface or a point in each lane.
//
// The search takes a telescope for a barrel whose layers are flat: its (x, y, z) are the telescope's
// (z, x, y), and "r" is the first of them. So a track has a finite slope in both kinds of detector.
#pragma once

#include "device/common/helix_filter.h"
#include "device/common/point.h"
#include "device/hough/geometry.h"
#include "stream/backend/block.h"

namespace sluice::hough {

using Points = BarrelPoint<Float>;

// Surfaces in their order, which a search tries one by one.
struct Choices {
  Int now, later;

  [[nodiscard]] SLUICE_DEVICE Mask has_more() const { return now != 0; }
  // Surface 0 if there is none.
  SLUICE_DEVICE Int take() {
    const Int surface = max((now & 255) - 1, Int(0));
    now = now >> 8 | (later & 255) << 24;
    later = later >> 8;
    return surface;
  }
};

// Variances across the radius and along a surface, or in a track's u and v.
struct Errors {
  Float u, v;
};

// Each lane's surface.
struct Sheet {
  Int number;
  Mask is_disc = false;  // whether it is at right angles to the search's z axis
  Float position, low, high, half_depth, thickness;
  Errors errors;

  [[nodiscard]] SLUICE_DEVICE Float along(const Points& p) const { return choose(is_disc, p.r, p.z); }
  // Counted through all surfaces.
  [[nodiscard]] SLUICE_DEVICE Int band(const Points& p) const {
    return number * Routes::bands +
           to_int((along(p) - low) / (high - low) * float{Routes::bands}, 0, Routes::bands - 1);
  }
};

struct Layout {
  const Tracker& tracker;
  const Routes& routes;
  const FieldMap& map;

  [[nodiscard]] SLUICE_DEVICE bool is_telescope() const { return tracker.is_telescope != 0; }

  template <class T>
  [[nodiscard]] SLUICE_DEVICE auto of(Lanes at, Int surface, T Surface::* member) const {
    return at.gather(&(tracker.surfaces[0].*member), surface * int{sizeof(Surface) / sizeof(T)});
  }
  [[nodiscard]] SLUICE_DEVICE Sheet sheet(Lanes at, Int surface) const {
    Float words[8];
    at.gather_eight(reinterpret_cast<const float*>(tracker.surfaces),
                    surface * int{sizeof(Surface) / sizeof(float)}, words);
    const auto& [shape, position, low, high, half_depth, thickness, error_u, error_v] = words;
    // Between collisions and a plane, x and y are neither across nor along.
    const Int kind = is_telescope() ? Int(Surface::cylinder) : as_int(shape);
    const Float larger = where(kind == int{Surface::plane}, max(error_u, error_v));
    return {surface,   kind != int{Surface::cylinder},
            position,  low,
            high,      half_depth,
            thickness, {square(max(error_u, larger)), square(max(error_v, larger))}};
  }
  [[nodiscard]] SLUICE_DEVICE Float between(Lanes at, Int one, Int other) const {
    return at.gather(routes.between[0], one * Tracker::max_surfaces + other);
  }

  [[nodiscard]] SLUICE_DEVICE Points seen(Float x, Float y, Float z) const {
    return is_telescope() ? Points{z, x, y, z} : Points{x, y, z, sqrt(norm2(x, y))};
  }
  // The unit vector in which r grows.
  [[nodiscard]] SLUICE_DEVICE Direction<Float> radial(const Points& p) const {
    if (is_telescope()) return {1.F, 0.F};
    const Float per_r = 1.F / (p.r + 1e-20F);
    return {p.x * per_r, p.y * per_r};
  }

  [[nodiscard]] SLUICE_DEVICE Choices choices(Lanes at, Mask wanted, int level, Routes::Way way,
                                              Int band) const {
    const int32_t* words = routes.choices[level][way][0][0];
    return {unless(!wanted, at.gather(words, band + band)), at.gather(words + 1, band + band)};
  }
  // What stands for the pseudo-azimuth on a telescope's plane: 0.5 to 3.5 from one edge to the other.
  [[nodiscard]] SLUICE_DEVICE Float across(Lanes at, Int surface, Float y) const {
    const Float left = of(at, surface, &Surface::left);
    const Float place = (y - left) / (of(at, surface, &Surface::right) - left);
    return fma(min(max(place, Float(0.F)), Float(1.F)), Float(3.F), Float(0.5F));
  }
  // From 0 to 1, of which each sector has an equal part. A telescope's sectors are strips of its main plane.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F turn(F x, F y) const {
    if (!is_telescope()) return fma(azimuth_of(x, y), F(0.15915494F), F(0.5F));
    const Surface& first = tracker.surfaces[0];
    return min(max((y - first.left) / (first.right - first.left), F(0.F)), F(1.F));
  }

  // In tesla.
  [[nodiscard]] SLUICE_DEVICE Solenoid<Float> field(Lanes at, Float r, Float z) const {
    if (map.is_set == 0) return {tracker.tesla, 0.F};
    const Float ring = min(r * map.per_r, Float(FieldMap::rings)),
                step = min(max((z - map.first_z) * map.per_z, Float(0.F)), Float(FieldMap::steps));
    const Int i = to_int(ring, 0, FieldMap::rings - 1), j = to_int(step, 0, FieldMap::steps - 1);
    const Float out = ring - to_float(i), on = step - to_float(j);
    Float terms[8];
    at.gather_eight(map.cells[0][0].axial, (i * FieldMap::steps + j) * 8, terms);
    const auto value = [&](const Float* t) {
      return tracker.tesla * fma(fma(t[3], out, t[2]), on, fma(t[1], out, t[0]));
    };
    return {value(terms), value(terms + 4)};
  }
};

// An algorithm's way to those constants.
struct LayoutInput {
  Constants<Tracker> tracker;
  Constants<Routes> routes;
  Constants<FieldMap> map;

  void declare(Declaration& d) {
    d.constants(tracker);
    d.constants(routes);
    d.constants(map);
  }
  [[nodiscard]] SLUICE_DEVICE Layout read(const Block& block) const {
    return {block.read(tracker), block.read(routes), block.read(map)};
  }
};

}  // namespace sluice::hough
