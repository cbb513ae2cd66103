#include "host/detectors/stt/nominal_geometry.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/detectors/stt/neighbours.h"

namespace sluice {
namespace {

// A layer is a hexagon, and a sector one of its sides. In a sector, u points outwards and v anticlockwise.
class StrawLayout {
 public:
  explicit StrawLayout(Straws& straws) : straws_(straws) {}

  void build() {
    straws_.id_count = 1;
    straws_.tube_radius = 5;
    straws_.ns_per_mm = 12;
    straws_.ns_per_mm2 = 4;
    for (layer_ = 0; layer_ < layer_count; ++layer_) {
      for (sector_ = 0; sector_ < 6; ++sector_) {
        if (layer_ < first_skewed) {
          add_axial(inner_side + layer_);
        } else if (layer_ < first_outer) {
          add_skewed(layer_ - first_skewed);
        } else {
          add_axial(outer_side + layer_ - first_outer);
        }
      }
    }
  }

 private:
  static constexpr int first_skewed = 8, first_outer = 16, layer_count = 26;
  static constexpr int inner_side = 19, outer_side = 37;  // of each axial block's first hexagon, in pitches
  static constexpr double degree = std::numbers::pi / 180, cos_30 = std::numbers::sqrt3 / 2;
  static constexpr double pitch = 10.1, row = pitch * cos_30;
  static constexpr double double_layer = 21.29, tilt = 3 * degree;
  static constexpr double middle_z = 350, half_length = 750, shortest_half = 5;
  // Limits for the wires: the cylinder, and each side of the target pipe's gap at x = 0.
  static constexpr double outer_radius = 405, half_gap = 26;

  // The tube in a corner belongs to the sector that ends there.
  void add_axial(int side) {
    const double u = side * row;
    for (int k = 1; k <= side; ++k) {
      const double v = (k - side / 2.) * pitch;
      const Straws::Wire axial = wire(u, v, 0, -half_length, half_length);
      if (std::abs(axial.x) >= half_gap && std::hypot(u, v) <= outer_radius) add(axial);
    }
  }

  // Close-packed double layers, tilted one way and the other in turn. A tube ends at its sector's border.
  void add_skewed(int index) {
    const int pair = index / 2, second = index % 2;
    const double u = (inner_side + first_skewed - 1) * row + pitch + pair * double_layer + second * row;
    const double slope = pair % 2 == 0 ? -std::tan(tilt) : std::tan(tilt);
    const auto edge = [&](bool at_gap) { return (u / 2 - (at_gap ? half_gap : pitch / 2)) / cos_30; };
    const double low = -edge(sector_ % 3 == 0), high = edge(sector_ % 3 == 2);
    for (int k = -outer_side; k <= outer_side; ++k) {
      const double v = (k + second / 2.) * pitch / std::cos(tilt);
      const double a = (low - v) / slope, b = (high - v) / slope;
      const double from = std::max(std::min(a, b), -half_length), to = std::min(std::max(a, b), half_length);
      if (to - from >= 2 * shortest_half) add(wire(u, v, slope, from, to));
    }
  }

  // `v` is at middle_z, from which `from` and `to` count.
  [[nodiscard]] Straws::Wire wire(double u, double v, double dv_dz, double from, double to) const {
    const double azimuth = (120 + 60 * sector_) * degree, c = std::cos(azimuth), s = std::sin(azimuth);
    const double z = (from + to) / 2;
    v += dv_dz * z;
    // Rounding keeps the fingerprint the same with any maths library. Adding 0 turns -0 into 0.
    const auto rounded = [](double value, double step) {
      return static_cast<float>(std::round(value / step) * step + 0.);
    };
    return {rounded(u * c - v * s, 0x1p-12), rounded(u * s + v * c, 0x1p-12), rounded(middle_z + z, 0x1p-12),
            rounded(-dv_dz * s, 0x1p-24),    rounded(dv_dz * c, 0x1p-24),     rounded(to - z, 0x1p-12)};
  }

  void add(const Straws::Wire& tube) {
    straws_.wires[straws_.id_count] = tube;
    straws_.layers[straws_.id_count++] = static_cast<uint8_t>(layer_);
  }

  Straws& straws_;
  int layer_ = 0, sector_ = 0;
};

}  // namespace

std::unique_ptr<Straws> nominal_straws() {
  auto straws = std::make_unique<Straws>();
  StrawLayout(*straws).build();
  link_neighbours(*straws);
  return straws;
}

}  // namespace sluice
