// Which VELO pixels a charged particle fires.
#pragma once

#include <array>
#include <compare>
#include <vector>

#include "host/detectors/lhcb/geometry.h"
#include "host/simulation/interactions.h"

namespace sluice {

struct FiredPixel {
  int column, row;
  int particle;

  auto operator<=>(const FiredPixel&) const = default;
};

// A pixel is listed once for each particle that fired it.
using FiredPixels = std::array<std::vector<FiredPixel>, velo::sensors>;

class VeloResponse {
 public:
  explicit VeloResponse(const LhcbGeometry& geometry);

  // Whether a point lies within `margin` of the rectangle around the module's sensors, seen along z.
  [[nodiscard]] bool is_near(int module, const Vector3& point, double margin) const {
    const Outline& box = outlines_[module];
    return point.x > box.min_x - margin && point.x < box.max_x + margin && point.y > box.min_y - margin &&
           point.y < box.max_y + margin;
  }

  // Takes a particle that stands at the module's z through its sensors. Returns how many it crosses.
  int cross_module(int module, const Flight& flight, Random& random, FiredPixels& pixels);

 private:
  struct Frame {
    Vector3 corner, along_columns, along_rows, normal;
  };
  struct Outline {
    double min_x = 0, max_x = 0, min_y = 0, max_y = 0;
  };
  struct Deposit {
    int column, row;
    double charge;
  };

  [[nodiscard]] double column_at(double local_x) const;
  void share_charge(const Vector3& entry, const Vector3& exit, double charge);
  void add_knock_on_trail(Vector3 start, Random& random);
  void deposit(int column, int row, double charge);

  std::array<Frame, velo::sensors> frames_;
  std::array<double, velo::sensor_columns + 1> column_edges_{};
  std::array<Outline, velo::modules> outlines_;
  std::vector<Deposit> deposits_;  // of the current crossing
};

}  // namespace sluice
