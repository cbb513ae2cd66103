// A circle, or a line, fitted as a plane through points that are lifted to (x, y, x^2 + y^2).
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "host/simulation/three_vector.h"

namespace sluice::baseline {

struct RiemannCircle {
  Vector3 normal;
  double offset;

  static Vector3 lifted(double x, double y) { return {x, y, x * x + y * y}; }

  // Of lifted points. Nothing unless three of them span a plane.
  static std::optional<RiemannCircle> fit(std::span<const Vector3> points) {
    if (points.size() < 3) return std::nullopt;
    Vector3 mean, a, b, c;  // and the rows of the scatter matrix
    for (const Vector3& point : points) mean = mean + point;
    mean = 1 / static_cast<double>(points.size()) * mean;
    for (const Vector3& point : points) {
      const Vector3 d = point - mean;
      a = a + d.x * d;
      b = b + d.y * d;
      c = c + d.z * d;
    }
    // Newton's method from 0 climbs to the least eigenvalue. The adjugate's rows then lie along its vector.
    Vector3 normal;
    for (int step = 0; step < 6; ++step) {
      const Vector3 u = cross(b, c), v = cross(c, a), w = cross(a, b);
      if (!(u.x + v.y + w.z > 0)) return std::nullopt;
      normal = std::ranges::max({u, v, w}, {}, [](const Vector3& row) { return dot(row, row); });
      const double shift = dot(a, u) / (u.x + v.y + w.z);
      a.x -= shift;
      b.y -= shift;
      c.z -= shift;
    }
    return RiemannCircle{unit(normal), -dot(unit(normal), mean)};
  }

  // In the x-y plane, from a lifted point. This form holds for a line too.
  [[nodiscard]] double distance(const Vector3& point) const {
    const double height = dot(normal, point) + offset, size = perp2(normal) - 4 * normal.z * offset;
    return 2 * std::abs(height) / (std::sqrt(size) + std::sqrt(std::max(0., size + 4 * normal.z * height)));
  }

  // Infinite for a line.
  [[nodiscard]] double radius() const {
    return std::sqrt(perp2(normal) - 4 * normal.z * offset) / std::abs(2 * normal.z);
  }
};

}  // namespace sluice::baseline
