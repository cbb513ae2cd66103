// A track's path through the SciFi, and its fit to the nearest hits.
//
// Until a track is written, z is that of a layer at y = 0. The layers' lean then only changes the parameters.
#pragma once

#include "device/common/math.h"
#include "device/scifi/collections.h"
#include "device/scifi/index.h"

namespace sluice::scifi {

// The magnet acts much like one kick, of this many MeV, where the tangent at middle_z meets the VELO's line.
inline constexpr float usual_kick = 1215, magnet_z = 5200;
// Its field reaches into the SciFi and fades there. The curvature is for a unit change of slope in the
// magnet.
inline constexpr float usual_curvature = 2.0e-5F, fading = 2.8e-4F;
SLUICE_ANYWHERE constexpr float bend(float dz) { return dz * dz * (1 - fading * dz); }

// The change of slope in the magnet of a track from the origin, which has this x and slope at middle_z.
template <class F>
SLUICE_DEVICE F turn_of(F x, F tx) {
  return fma(tx, F(middle_z / magnet_z), x * (-1 / magnet_z));
}

SLUICE_ROW(Curve, (float, x), (float, tx), (float, curvature));

template <class F>
SLUICE_DEVICE F x_at(const Curve<F>& curve, float dz) {
  return fma(curve.curvature, F(bend(dz)), fma(curve.tx, F(dz), curve.x));
}

// The hits nearest to a track in the six x layers, or in the six stereo layers.
template <bool stereo>
struct NearHits {
  static constexpr int size = 6;
  SLUICE_ANYWHERE static constexpr int layer(int k) {
    return 4 * (k / 2) + (stereo ? 1 + k % 2 : 3 * (k % 2));
  }

  Int hit[size];
  Float miss[size], weight[size];  // the weight is 0 where the layer has none

  // expected(layer) gives the x at y = 0 of the fibre that the track crosses. One that `is_between` the
  // halves may have hits in both.
  template <class Expected>
  SLUICE_DEVICE NearHits(Lanes at, const Index& index, Int half, Float turn, Float tolerance,
                         Expected expected, Mask is_between = false) {
    const bool looks_across = stereo && any(at.valid() && is_between);
    // The second term is scattering within the SciFi.
    const Float variance = norm2(Float(stereo ? 0.16F : 0.14F), 0.35F * turn);
    const Float narrow = 1.F / variance, wide = 1.F / (variance + square(0.22F));
    SLUICE_UNROLLED
    for (int k = 0; k < size; ++k) {
      Index::Near near = index.nearest(at, half + 2 * layer(k), expected(layer(k)));
      if (looks_across) {
        const Index::Near other = index.nearest(at, 1 - half + 2 * layer(k), expected(layer(k)));
        const Mask is_nearer = is_between && abs(other.miss) < abs(near.miss);
        near = {choose(is_nearer, other.hit, near.hit), choose(is_nearer, other.miss, near.miss),
                (is_nearer && other.is_wide) || (!is_nearer && near.is_wide)};
      }
      const Mask is_near = abs(near.miss) < tolerance;
      hit[k] = near.hit;
      miss[k] = where(is_near, near.miss);
      weight[k] = where(is_near, choose(near.is_wide, wide, narrow));
    }
  }

  // Lets go of the hit that fits worst, if it is an outlier and can be spared.
  SLUICE_DEVICE void drop_outlier(Mask can_spare) {
    Float worst = choose(can_spare, 9.F, 1e30F);
    SLUICE_UNROLLED
    for (int k = 0; k < size; ++k) worst = max(worst, chi2(k));
    SLUICE_UNROLLED
    for (int k = 0; k < size; ++k) weight[k] = where(chi2(k) < worst, weight[k]);
  }

  [[nodiscard]] SLUICE_DEVICE Float chi2(int k) const { return square(miss[k]) * weight[k]; }
  [[nodiscard]] SLUICE_DEVICE Int found() const {
    Int n = 0;
    SLUICE_UNROLLED
    for (int k = 0; k < size; ++k) n = n + ones(weight[k] > 0.F);
    return n;
  }
  // Minus the log-likelihood, with long tails.
  [[nodiscard]] SLUICE_DEVICE Float cost() const {
    constexpr float hole_cost = 3.5F;
    Float odds = 1.F;
    SLUICE_UNROLLED
    for (int k = 0; k < size; ++k) odds = odds * fma(chi2(k), Float(0.25F), Float(1.F));
    return fma(rough_log(odds), Float(2.F), to_float(size - found()) * hole_cost);
  }
};

// Least squares. It moves the curve, and leaves the hits with their new misses.
SLUICE_DEVICE void fit_x(const ScifiGeometry& detector, NearHits<false>& hits, Curve<Float>& curve) {
  constexpr float per_metre = 1e-3F;
  const auto along = [&](int k) { return (detector.z[hits.layer(k)] - middle_z) * per_metre; };
  const auto bent = [&](int k) { return bend(detector.z[hits.layer(k)] - middle_z) * square(per_metre); };
  // The start keeps a track with too few hits finite.
  Float s = 1e-3F, sa = 0.F, sb = 0.F, saa = 1e-3F, sab = 0.F, sbb = 1e-3F, m = 0.F, ma = 0.F, mb = 0.F;
  SLUICE_UNROLLED
  for (int k = 0; k < hits.size; ++k) {
    const Float w = hits.weight[k], wa = w * along(k), wb = w * bent(k);
    s = s + w, sa = sa + wa, sb = sb + wb;
    saa = fma(wa, Float(along(k)), saa), sab = fma(wa, Float(bent(k)), sab),
    sbb = fma(wb, Float(bent(k)), sbb);
    m = fma(w, hits.miss[k], m), ma = fma(wa, hits.miss[k], ma), mb = fma(wb, hits.miss[k], mb);
  }
  const Float per_s = 1.F / s, mean_a = sa * per_s, mean_b = sb * per_s;
  saa = saa - sa * mean_a, sab = sab - sa * mean_b, sbb = sbb - sb * mean_b;
  ma = ma - m * mean_a, mb = mb - m * mean_b;
  const Float per_determinant = 1.F / max(saa * sbb - square(sab), Float(1e-6F));
  const Float slope = (ma * sbb - mb * sab) * per_determinant, sag = (mb * saa - ma * sab) * per_determinant;
  const Float shift = m * per_s - slope * mean_a - sag * mean_b;
  curve = {curve.x + shift, fma(slope, Float(per_metre), curve.tx),
           fma(sag, Float(square(per_metre)), curve.curvature)};
  SLUICE_UNROLLED
  for (int k = 0; k < hits.size; ++k)
    hits.miss[k] = hits.miss[k] - fma(sag, Float(bent(k)), fma(slope, Float(along(k)), shift));
}

// The same for the line in y, which a stereo hit measures once x is known.
SLUICE_DEVICE void fit_y(const ScifiGeometry& detector, NearHits<true>& hits, Float& y, Float& ty) {
  const auto per_y = [&](int k) { return -detector.dxdy[hits.layer(k)]; };
  const auto per_ty = [&](int k) { return per_y(k) * (detector.z[hits.layer(k)] - middle_z); };
  Float saa = 1e-6F, sab = 0.F, sbb = 1.F, ma = 0.F, mb = 0.F;
  SLUICE_UNROLLED
  for (int k = 0; k < hits.size; ++k) {
    const Float wa = hits.weight[k] * per_y(k), wb = hits.weight[k] * per_ty(k);
    saa = fma(wa, Float(per_y(k)), saa), sab = fma(wa, Float(per_ty(k)), sab),
    sbb = fma(wb, Float(per_ty(k)), sbb);
    ma = fma(wa, hits.miss[k], ma), mb = fma(wb, hits.miss[k], mb);
  }
  const Float per_determinant = 1.F / max(saa * sbb - square(sab), Float(1e-6F));
  const Float shift = (ma * sbb - mb * sab) * per_determinant,
              slope = (mb * saa - ma * sab) * per_determinant;
  y = y + shift, ty = ty + slope;
  SLUICE_UNROLLED
  for (int k = 0; k < hits.size; ++k)
    hits.miss[k] = hits.miss[k] - fma(slope, Float(per_ty(k)), shift * per_y(k));
}

}  // namespace sluice::scifi
