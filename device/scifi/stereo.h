// Gives a track of the x layers its height. A stereo hit in the middle station fixes y there, and a track
// from near the origin then has only one place in each of the other five stereo layers.
#pragma once

#include "device/scifi/curve.h"

namespace sluice::scifi {

// A search starts from either stereo layer of the middle station.
inline constexpr int first_start = 5;
// The tilted mats of the two halves meet within this of y = 0.
inline constexpr float seam = 22;

SLUICE_DEVICE Float stereo_tolerance(Float turn) { return fma(abs(turn), Float(0.6F), Float(0.6F)); }

// y grows as z does, but for the focusing of the field and the longer path.
template <class F>
SLUICE_DEVICE F ty_per_y(const Curve<F>& curve) {
  const F turn = turn_of(curve.x, curve.tx);
  return fma(turn, fma(curve.tx - turn, F(0.36F), turn * -0.6F), F(1.F)) * (1 / middle_z);
}

// Minus the log-likelihood that a track with this slope came from near the origin.
SLUICE_DEVICE Float pointing_cost(const Curve<Float>& curve, Float y, Float ty) {
  const Float variance = norm2(Float(1.5e-3F), turn_of(curve.x, curve.tx) * 0.012F);
  return rough_log(fma(square(ty - y * ty_per_y(curve)) / variance, Float(0.25F), Float(1.F))) * 2.F;
}

// The y at middle_z at which the curve crosses the fibre with this x at y = 0.
SLUICE_DEVICE Float height_at(const ScifiGeometry& detector, const Curve<Float>& curve, int layer,
                              Float fibre_x) {
  const float dz = detector.z[layer] - middle_z;
  return (x_at(curve, dz) - fibre_x) * (1 / detector.dxdy[layer]) * (1.F - ty_per_y(curve) * dz);
}

SLUICE_DEVICE Float fibre_at(const ScifiGeometry& detector, const Curve<Float>& curve, Float y, Float ty,
                             int layer) {
  const float dz = detector.z[layer] - middle_z;
  return fma(fma(ty, Float(dz), y), Float(-detector.dxdy[layer]), x_at(curve, dz));
}

// The hits of a layer whose fibres the curve crosses.
SLUICE_DEVICE Ranges crossed_hits(Lanes at, const ScifiGeometry& detector, const Index& index,
                                  const Curve<Float>& curve, Int half, int layer) {
  constexpr float highest = 2300;
  const Float side = to_float(half * 2 - 1);
  const Float near = fibre_at(detector, curve, side * -seam, 0.F, layer);
  const Float far = fibre_at(detector, curve, side * highest, 0.F, layer);
  return index.between(at, half + 2 * layer, min(near, far), max(near, far));
}

// The test of the hits that a curve crosses in the layer `start`: whether enough other stereo layers agree.
// It leaves out a track with a hit in the first start, which is found from there.
class HeightTest {
 public:
  SLUICE_DEVICE HeightTest(const ScifiGeometry& detector, const Index& index, const Curve<float>& curve,
                           int half, int start, int holes)
      : index_(index),
        half_(half),
        start_(start),
        holes_(holes),
        near_(stereo_tolerance(turn_of(curve.x, curve.tx))) {
    const float growth = ty_per_y(curve), start_dz = detector.z[start] - middle_z;
    start_x_ = x_at(curve, start_dz);
    y_per_x_ = (growth * start_dz - 1.F) / detector.dxdy[start];
    SLUICE_UNROLLED
    for (int k = 0; k < others; ++k) {
      const float dz = detector.z[layer(k)] - middle_z;
      x_[k] = x_at(curve, dz);
      x_per_y_[k] = -detector.dxdy[layer(k)] * fma(growth, dz, 1.F);
    }
  }

  SLUICE_DEVICE Mask operator()(Lanes at) const {
    const Float y = (x_of(Int(half_ + 2 * start_), at.load(index_.place)) - start_x_) * y_per_x_;
    const auto has = [&](int k) {
      const Float x = fma(y, Float(x_per_y_[k]), Float(x_[k]));
      return ones(index_.has_hit_above(at, half_ + 2 * layer(k), least_x(k), x, near_));
    };
    // At the seam, hits may be in the other half.
    Int spare = choose(abs(y) < seam, holes_ + 1, holes_) - ones(start_ != first_start);
    const auto survives = [&](int k) {
      spare = spare + has(k) + has(k + 1) - 2;
      return spare >= 0;
    };
    const auto ends_well = [&] {
      const Int other_start = has(4);
      return (spare + other_start > 0 && Mask(start_ == first_start)) ||
             (other_start == 0 && Mask(start_ != first_start));
    };
    // A thread stops at the first of these that fails. A vector does better without a branch.
    return y * to_float(2 * half_ - 1) > -seam && survives(0) && survives(2) && ends_well();
  }

 private:
  static constexpr int others = 5;
  // From the beam to the fibres' far ends, x changes by about 200 mm, up or down.
  [[nodiscard]] SLUICE_DEVICE float least_x(int k) const {
    return fma(x_per_y_[k], half_ == 0 ? -1200.F : 1200.F, x_[k] - 235.F);
  }
  [[nodiscard]] SLUICE_DEVICE int layer(int k) const {
    return k < 4 ? 1 + k / 2 + 8 * (k % 2) : 2 * first_start + 1 - start_;
  }

  Index index_;
  int half_, start_, holes_;
  Tolerance near_;
  float start_x_, y_per_x_, x_[others], x_per_y_[others];
};

}  // namespace sluice::scifi
