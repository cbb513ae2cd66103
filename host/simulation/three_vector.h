#pragma once

#include <cmath>

namespace sluice {

struct Vector3 {
  double x = 0, y = 0, z = 0;
};

constexpr Vector3 operator+(const Vector3& a, const Vector3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vector3 operator-(const Vector3& a, const Vector3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vector3 operator*(double k, const Vector3& a) { return {k * a.x, k * a.y, k * a.z}; }
constexpr double dot(const Vector3& a, const Vector3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
constexpr double perp2(const Vector3& a) { return a.x * a.x + a.y * a.y; }

inline double norm(const Vector3& a) { return std::sqrt(dot(a, a)); }
inline Vector3 unit(const Vector3& a) { return (1 / norm(a)) * a; }

// Turns a vector given in a frame whose z points along the unit vector `axis` into the global frame.
inline Vector3 from_frame_along(const Vector3& axis, const Vector3& local) {
  const Vector3 u = unit(cross(std::abs(axis.y) < 0.5 ? Vector3{0, 1, 0} : Vector3{1, 0, 0}, axis));
  return local.x * u + local.y * cross(axis, u) + local.z * axis;
}

}  // namespace sluice
