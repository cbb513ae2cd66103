// Takes points and directions between a module's nominal place and its real one.
#pragma once

#include "host/detectors/adjustments.h"
#include "host/simulation/three_vector.h"

namespace sluice {

class Move {
 public:
  Move(const Displacement& by, double centre_z) : shift_{by.x, by.y, by.z}, centre_{0, 0, centre_z} {
    for (Vector3& v : axes_) {
      turn(v.y, v.z, by.rx);
      turn(v.z, v.x, by.ry);
      turn(v.x, v.y, by.rz);
    }
  }
  // Of a module that may not have moved.
  static Move of(const Adjustments::Part& part, int module, double centre_z = 0) {
    const auto found = part.modules.find(module);
    return {found != part.modules.end() ? found->second : Displacement{}, centre_z};
  }

  [[nodiscard]] Vector3 direction(const Vector3& v) const {
    return v.x * axes_[0] + v.y * axes_[1] + v.z * axes_[2];
  }
  [[nodiscard]] Vector3 point(const Vector3& p) const { return direction(p - centre_) + centre_ + shift_; }
  [[nodiscard]] Vector3 nominal_direction(const Vector3& v) const {
    return {dot(v, axes_[0]), dot(v, axes_[1]), dot(v, axes_[2])};
  }
  [[nodiscard]] Vector3 nominal_point(const Vector3& p) const {
    return nominal_direction(p - shift_ - centre_) + centre_;
  }

  // In place.
  void point(float& x, float& y, float& z) const { store(point({x, y, z}), x, y, z); }
  void direction(float& x, float& y, float& z) const { store(direction({x, y, z}), x, y, z); }

 private:
  static void turn(double& a, double& b, double angle) {
    const double c = std::cos(angle), s = std::sin(angle), turned = c * a - s * b;
    b = s * a + c * b;
    a = turned;
  }
  static void store(const Vector3& v, float& x, float& y, float& z) {
    x = static_cast<float>(v.x), y = static_cast<float>(v.y), z = static_cast<float>(v.z);
  }

  Vector3 shift_, centre_;
  std::array<Vector3, 3> axes_{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
};

}  // namespace sluice
