#include "host/detectors/stt/neighbours.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "host/simulation/three_vector.h"
#include "stream/error.h"

namespace sluice {
namespace {

struct WireSegment {
  int tube, layer;
  bool axial;
  Vector3 middle, half;  // `half` goes from the middle to an end
};

std::vector<WireSegment> segments_by_layer(const Straws& straws) {
  std::vector<WireSegment> segments;
  for (int tube = 1; tube < straws.id_count; ++tube) {
    const Straws::Wire& wire = straws.wires[tube];
    if (wire.half_length <= 0) continue;
    segments.push_back({tube, straws.layers[tube], wire.dx_dz == 0 && wire.dy_dz == 0,
                        Vector3{wire.x, wire.y, wire.z},
                        wire.half_length * Vector3{wire.dx_dz, wire.dy_dz, 1}});
  }
  std::ranges::stable_sort(segments, {}, &WireSegment::layer);
  return segments;
}

bool pass_within(const WireSegment& a, const WireSegment& b, double reach) {
  const Vector3 apart = b.middle - a.middle;
  if (std::abs(apart.x) > std::abs(a.half.x) + std::abs(b.half.x) + reach ||
      std::abs(apart.y) > std::abs(a.half.y) + std::abs(b.half.y) + reach) {
    return false;
  }
  // Start where the lines are closest, or anywhere if they are parallel, and clamp to each segment in turn.
  const Vector3 normal = cross(a.half, b.half);
  const auto nearest = [](const Vector3& half, const Vector3& point) {
    return std::clamp(dot(point, half) / dot(half, half), -1., 1.) * half;
  };
  const double along = dot(normal, normal) > 0 ? dot(cross(apart, b.half), normal) / dot(normal, normal) : 0;
  const Vector3 on_b = apart + nearest(b.half, std::clamp(along, -1., 1.) * a.half - apart);
  return norm(on_b - nearest(a.half, on_b)) <= reach;
}

double reach_in_radii(const WireSegment& inner, const WireSegment& outer) {
  if (inner.axial && outer.axial) return 2.4;
  return outer.axial && outer.layer > inner.layer ? 3 : 2.6;
}

}  // namespace

void link_neighbours(Straws& straws) {
  const std::vector<WireSegment> segments = segments_by_layer(straws);
  std::vector<std::vector<uint16_t>> lists(straws.id_count);
  int links = 0;
  const auto link = [&](int tube, int neighbour) {
    lists[tube].push_back(static_cast<uint16_t>(neighbour));
    if (std::ssize(lists[tube]) > Straws::max_neighbours)
      throw ConfigurationError(
          fmt::format("tube {} has more than {} neighbours", tube, Straws::max_neighbours));
    if (++links > Straws::max_links)
      throw ConfigurationError(
          fmt::format("the tubes have more than {} neighbours in all", Straws::max_links));
  };
  for (auto a = segments.begin(); a != segments.end(); ++a) {
    for (auto b = a + 1; b != segments.end() && b->layer <= a->layer + 1; ++b) {
      if (!pass_within(*a, *b, reach_in_radii(*a, *b) * straws.tube_radius)) continue;
      link(a->tube, b->tube);
      link(b->tube, a->tube);
    }
  }

  straws.first_link[0] = 0;
  for (int tube = 0; tube < straws.id_count; ++tube) {
    std::ranges::sort(lists[tube]);
    std::ranges::copy(lists[tube], straws.neighbours + straws.first_link[tube]);
    straws.first_link[tube + 1] = straws.first_link[tube] + static_cast<int>(lists[tube].size());
  }
}

}  // namespace sluice
