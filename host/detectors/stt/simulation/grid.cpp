#include "host/detectors/stt/simulation/grid.h"

#include <algorithm>
#include <limits>

namespace sluice::stt {
namespace {

double distance_across_beam(const Straws::Wire& wire, double x, double y) {
  const Vector3 apart{x - wire.x, y - wire.y, 0}, slope{wire.dx_dz, wire.dy_dz, 0};
  const double z = perp2(slope) > 0 ? dot(apart, slope) / perp2(slope) : 0;
  return norm(apart - std::clamp<double>(z, -wire.half_length, wire.half_length) * slope);
}

TubeGrid::Extent extent_of_tubes(const Straws& straws) {
  constexpr double far = std::numeric_limits<double>::max();
  TubeGrid::Extent extent{far, straws.tube_radius, far, -far};
  for (const Straws::Wire& wire : std::span(straws.wires, straws.id_count)) {
    if (wire.half_length <= 0) continue;
    extent.inner_radius =
        std::min(extent.inner_radius, distance_across_beam(wire, 0, 0) - straws.tube_radius);
    for (const double z : {-wire.half_length, wire.half_length}) {
      const double radius = std::hypot(wire.x + z * wire.dx_dz, wire.y + z * wire.dy_dz);
      extent.outer_radius = std::max(extent.outer_radius, radius + straws.tube_radius);
      extent.min_z = std::min(extent.min_z, wire.z + z);
      extent.max_z = std::max(extent.max_z, wire.z + z);
    }
  }
  return extent;
}

}  // namespace

TubeGrid::TubeGrid(const Straws& straws)
    : extent_(extent_of_tubes(straws)),
      cell_size_(std::max(2. * straws.tube_radius, extent_.outer_radius / 48)),
      side_(2 * static_cast<int>(extent_.outer_radius / cell_size_ + 2)),
      cells_(static_cast<size_t>(side_) * side_) {
  for (int id = 1; id < straws.id_count; ++id) {
    if (straws.wires[id].half_length > 0) add({id, straws.wires[id]}, straws.tube_radius);
  }
}

std::span<const TubeGrid::Tube> TubeGrid::around(const Vector3& point) const {
  return cells_[cell_of(point.y) * side_ + cell_of(point.x)];
}

void TubeGrid::add(const Tube& tube, double tube_radius) {
  const Straws::Wire& wire = tube.wire;
  // From a cell's centre: half its diagonal, and half its size. A tilted tube's section is an ellipse.
  const double reach = 1.21 * cell_size_ + tube_radius * norm({wire.dx_dz, wire.dy_dz, 1});
  const double dx = std::abs(wire.dx_dz) * wire.half_length + reach;
  const double dy = std::abs(wire.dy_dz) * wire.half_length + reach;
  const auto centre = [&](int cell) { return (cell + 0.5 - side_ / 2.) * cell_size_; };
  for (int row = cell_of(wire.y - dy); row <= cell_of(wire.y + dy); ++row) {
    for (int column = cell_of(wire.x - dx); column <= cell_of(wire.x + dx); ++column) {
      if (distance_across_beam(wire, centre(column), centre(row)) <= reach)
        cells_[row * side_ + column].push_back(tube);
    }
  }
}

int TubeGrid::cell_of(double coordinate) const {
  return static_cast<int>(std::clamp(coordinate / cell_size_ + side_ / 2., 0., side_ - 1.));
}

}  // namespace sluice::stt
