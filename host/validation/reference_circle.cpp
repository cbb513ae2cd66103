#include "host/validation/reference_circle.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sluice {
namespace {

// The curvature, the direction nearest to the origin, and the offset to the left there. Unlike a centre and a
// radius, these stay well-behaved for a nearly straight track.
using CircleParameters = std::array<double, 3>;

// One Gauss-Newton step in the first `free` parameters.
CircleParameters circle_step(std::span<const MeasuredPoint> points, const CircleParameters& at, int free) {
  const auto [k, phi, offset] = at;
  const double cosine = std::cos(phi), sine = std::sin(phi);
  std::array<std::array<double, 4>, 3> equations{};
  for (const MeasuredPoint& point : points) {
    const double u = point.x * cosine + point.y * sine, v = point.y * cosine - point.x * sine - offset;
    const double power = k * (u * u + v * v) - 2 * v, root = std::sqrt(1 + k * power);
    const double distance = power / (1 + root);
    const std::array terms{(u * u + v * v - distance * distance) / (2 * root), u * (1 + k * offset) / root,
                           (1 - k * v) / root, -distance};
    for (int i = 0; i < free; ++i)
      for (int j = 0; j < 4; ++j) equations[i][j] += terms[i] * terms[j] / (point.error * point.error);
  }
  for (int pivot = 0; pivot < free; ++pivot) {
    for (int i = 0; i < free; ++i) {
      const double factor = i == pivot ? 0 : equations[i][pivot] / equations[pivot][pivot];
      for (int j = 0; j < 4; ++j) equations[i][j] -= factor * equations[pivot][j];
    }
  }
  CircleParameters step{};
  for (int i = 0; i < free; ++i) step[i] = equations[i][3] / equations[i][i];
  return step;
}

}  // namespace

std::optional<ReferenceCircle> fit_reference_circle(std::span<const MeasuredPoint> points,
                                                    bool through_origin) {
  const int free = through_origin ? 2 : 3;
  if (std::ssize(points) < free) return std::nullopt;
  const auto reach = [](const MeasuredPoint& point) { return point.x * point.x + point.y * point.y; };
  const auto [inner, outer] = std::ranges::minmax(points, {}, reach);
  const double start = std::atan2(inner.y, inner.x);
  CircleParameters at{2 * (outer.y * std::cos(start) - outer.x * std::sin(start)) / reach(outer), start, 0};
  for (int iteration = 0; iteration < 50; ++iteration) {
    const CircleParameters step = circle_step(points, at, free);
    for (int i = 0; i < free; ++i) at[i] += step[i];
    if (std::abs(step[0]) < 1e-12 && std::abs(step[1]) < 1e-9)
      return ReferenceCircle{1 / std::abs(at[0]), at[1]};
  }
  return std::nullopt;
}

}  // namespace sluice
