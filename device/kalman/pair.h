// The vertex, momentum and mass of two particles.
#pragma once

#include "device/common/math.h"
#include "device/kalman/collections.h"

namespace sluice {

struct PairVertex {
  float x, y, z;
  float tx, ty;             // the tracks' weighted mean, along which the error in z moves the vertex
  float var_across, var_z;  // the first is at a given z
  float chi2;
};

// Each track measures x and y equally well at any z, so the least squares have a closed form.
SLUICE_DEVICE PairVertex fit_pair(const FittedTracks::View& in, int a, int b) {
  const auto x_at = [&](int t, float z) { return fma(z - in.z[t], in.tx[t], in.x[t]); };
  const auto y_at = [&](int t, float z) { return fma(z - in.z[t], in.ty[t], in.y[t]); };
  const auto variance = [&](int t, float z) {
    const float dz = z - in.z[t];
    return max(fma(dz, fma(dz, in.var_slope[t], 2.F * in.covariance[t]), in.var_position[t]), 1e-8F);
  };
  const float dtx = in.tx[a] - in.tx[b], dty = in.ty[a] - in.ty[b], opening2 = norm2(dtx, dty) + 1e-12F;
  const float z =
      in.z[a] - fma(in.x[a] - x_at(b, in.z[a]), dtx, (in.y[a] - y_at(b, in.z[a])) * dty) / opening2;
  const float dx = x_at(a, z) - x_at(b, z), dy = y_at(a, z) - y_at(b, z);
  const float both = variance(a, z) + variance(b, z), share = variance(a, z) / both;
  return {x_at(a, z) - share * dx, y_at(a, z) - share * dy, z,
          in.tx[a] - share * dtx,  in.ty[a] - share * dty,  share * variance(b, z),
          both / opening2,         norm2(dx, dy) / both};
}

struct PairMomentum {
  float x, y, z;
};

SLUICE_DEVICE float pz_of(const FittedTracks::View& in, int t) {
  return in.p[t] / sqrt(1.F + norm2(in.tx[t], in.ty[t]));
}
SLUICE_DEVICE PairMomentum momentum_of(const FittedTracks::View& in, int a, int b) {
  const float az = pz_of(in, a), bz = pz_of(in, b);
  return {fma(az, in.tx[a], bz * in.tx[b]), fma(az, in.ty[a], bz * in.ty[b]), az + bz};
}

// The square of the pair's mass, if each has the mass `each`, which is well below its momentum.
SLUICE_DEVICE float pair_mass2(const FittedTracks::View& in, int a, int b, float each) {
  const float az = pz_of(in, a), bz = pz_of(in, b);
  // In a form that subtracts no large numbers.
  const float opening2 = norm2(az / in.p[a] * in.tx[a] - bz / in.p[b] * in.tx[b],
                               az / in.p[a] * in.ty[a] - bz / in.p[b] * in.ty[b]) +
                         square(az / in.p[a] - bz / in.p[b]);
  return fma(in.p[a] * in.p[b], opening2, square(each) * (2.F + in.p[a] / in.p[b] + in.p[b] / in.p[a]));
}

}  // namespace sluice
