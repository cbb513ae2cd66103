// Finds the straw tubes near a point, seen along the beam.
#pragma once

#include <span>
#include <vector>

#include "device/stt/geometry.h"
#include "host/simulation/three_vector.h"

namespace sluice::stt {

class TubeGrid {
 public:
  struct Tube {
    int id;
    Straws::Wire wire;
  };
  // The cylinder that the tubes fill.
  struct Extent {
    double inner_radius, outer_radius, min_z, max_z;
  };

  explicit TubeGrid(const Straws& straws);

  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] double cell_size() const { return cell_size_; }
  // At least the tubes that come within half a cell's size of the point.
  [[nodiscard]] std::span<const Tube> around(const Vector3& point) const;

 private:
  void add(const Tube& tube, double tube_radius);
  [[nodiscard]] int cell_of(double coordinate) const;

  Extent extent_;
  double cell_size_;
  int side_;
  std::vector<std::vector<Tube>> cells_;
};

}  // namespace sluice::stt
