// A Kalman filter for a straight track that scatters at each hit.
#pragma once

#include "device/common/math.h"

namespace sluice {

// Hits measure x and y equally well, so both projections share one covariance. The filter carries that
// matrix's determinant: then no step subtracts variances, and single precision is enough however loose the
// start is.
template <class F>
struct LineFilter {
  F x, y, z, tx, ty;
  F var_position = 1e4F, covariance = 0.F, var_slope = 1.F, determinant = 1e4F;
  F chi2 = 0.F;

  SLUICE_DEVICE void scatter(F variance) {
    var_slope = var_slope + variance;
    determinant = fma(variance, var_position, determinant);
  }

  SLUICE_DEVICE void move_to(F new_z) {
    const F dz = new_z - z;
    const F moved = fma(dz, var_slope, covariance);
    x = fma(dz, tx, x);
    y = fma(dz, ty, y);
    z = new_z;
    var_position = fma(dz, covariance + moved, var_position);
    covariance = moved;
  }

  // Where `is_hit` is false nothing changes, for lanes whose track has no more hits.
  template <class M>
  SLUICE_DEVICE void add_hit(M is_hit, F hit_x, F hit_y, F hit_z, F hit_variance, F scattering) {
    scatter(choose(is_hit, scattering, F(0.F)));
    move_to(choose(is_hit, hit_z, z));
    const F weight = choose(is_hit, F(1.F) / (var_position + hit_variance), F(0.F));
    const F shrink = choose(is_hit, hit_variance * weight, F(1.F));
    const F dx = choose(is_hit, hit_x - x, F(0.F));
    const F dy = choose(is_hit, hit_y - y, F(0.F));
    x = fma(var_position * weight, dx, x);
    y = fma(var_position * weight, dy, y);
    tx = fma(covariance * weight, dx, tx);
    ty = fma(covariance * weight, dy, ty);
    chi2 = fma(norm2(dx, dy), weight, chi2);
    var_slope = fma(determinant, weight, var_slope * shrink);
    var_position = var_position * shrink;
    covariance = covariance * shrink;
    determinant = determinant * shrink;
  }
};

// A track's filter after its last hit, and the one that ran the other way. One that is not used costs
// nothing.
struct FilteredLine {
  LineFilter<Float> onward, back;
};

// Each lane's track has `size` hits, and hit(h) repeats the last of them up to `longest`.
template <class Hit>
SLUICE_DEVICE FilteredLine filter_line(Int size, int longest, const Hit& hit, Float tx, Float ty,
                                       float hit_error, Float scattering) {
  const auto first = hit(0), last = hit(longest - 1);
  FilteredLine line{{first.x, first.y, first.z, tx, ty}, {last.x, last.y, last.z, tx, ty}};
  const auto add = [&](LineFilter<Float>& filter, int h) {
    const auto next = hit(h);
    filter.add_hit(size > h, next.x, next.y, next.z, square(hit_error), scattering);
  };
  SLUICE_SHORT_LOOP
  for (int h = 0; h < longest; ++h) {
    add(line.onward, h);
    add(line.back, longest - 1 - h);
  }
  return line;
}

}  // namespace sluice
