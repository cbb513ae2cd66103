// Finds the surfaces that a detector's modules or hits lie on.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "host/detectors/barrel/description.h"
#include "host/simulation/three_vector.h"

namespace sluice::hough {

inline double radius_of(const Vector3& point) { return std::sqrt(perp2(point)); }

struct Interval {
  double low = HUGE_VAL, high = -HUGE_VAL;

  void add(double value) { low = std::min(low, value), high = std::max(high, value); }
  [[nodiscard]] double middle() const { return (low + high) / 2; }
  [[nodiscard]] double length() const { return high - low; }
};

// What is known of one surface.
struct Patch {
  Interval x, y, z, r;
  size_t points = 0;
  std::optional<LayerName> name;
  std::optional<std::array<double, 2>> pitch;  // only modules have one, and their extents are exact

  void add(const Vector3& at) {
    x.add(at.x), y.add(at.y), z.add(at.z), r.add(radius_of(at));
    ++points;
  }
  [[nodiscard]] bool is_cylinder() const { return r.length() < z.length(); }
};

// Leaves out the few points that are far off the surface that the others lie on.
Patch patch_without_strays(std::span<const Vector3> points);

// From one table of modules, or from files of hits. Throws DamagedFile.
std::vector<Patch> read_patches(const std::vector<std::filesystem::path>& files);

// For hits that do not name their surfaces.
std::vector<Patch> group_points(const std::vector<Vector3>& points);

}  // namespace sluice::hough
