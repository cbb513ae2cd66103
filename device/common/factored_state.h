// An estimate of n parameters whose covariance is kept as U D U^T, with U unit upper triangular.
//
// No step subtracts variances, so D stays positive in single precision even when a measurement is a million
// times more precise than the prediction. The updates are Bierman's and Thornton's.
#pragma once

#include "device/common/math.h"

namespace sluice {

template <class F, int n>
struct FactoredState {
  F x[n];
  F u[n][n];  // only the part above the diagonal is used
  F d[n];

  FactoredState() = default;
  SLUICE_DEVICE FactoredState(const F (&values)[n], const F (&variances)[n]) {
    for (int i = 0; i < n; ++i) {
      x[i] = values[i];
      d[i] = variances[i];
      for (int j = 0; j < n; ++j) u[i][j] = 0.F;
    }
  }

  [[nodiscard]] SLUICE_DEVICE F variance(int i) const {
    F total = d[i];
    for (int j = i + 1; j < n; ++j) total = fma(square(u[i][j]), d[j], total);
    return total;
  }

  // Takes in a measurement of h . x that differs from the estimate by `residual`. Returns its chi2.
  SLUICE_DEVICE F measure(const F (&h)[n], F residual, F error2) {
    F f[n];
    for (int j = 0; j < n; ++j) {
      f[j] = h[j];
      for (int i = 0; i < j; ++i) f[j] = fma(u[i][j], h[i], f[j]);
    }
    F gain[n];
    F total = error2;
    F per_total = F(1.F) / total;
    for (int j = 0; j < n; ++j) {
      gain[j] = d[j] * f[j];
      const F shift = -f[j] * per_total;
      const F before = total;
      total = fma(gain[j], f[j], total);
      per_total = F(1.F) / total;
      d[j] = d[j] * (before * per_total);
      for (int i = 0; i < j; ++i) {
        const F old = u[i][j];
        u[i][j] = fma(gain[i], shift, old);
        gain[i] = fma(gain[j], old, gain[i]);
      }
    }
    for (int i = 0; i < n; ++i) x[i] = fma(gain[i], residual * per_total, x[i]);
    return square(residual) * per_total;
  }

  // Takes in an independent estimate of the same parameters, as the n uncorrelated measurements U^-1 x.
  SLUICE_DEVICE void combine(const FactoredState& other) {
    for (int row = 0; row < n; ++row) {
      F h[n];
      F residual = 0.F;
      for (int j = 0; j < n; ++j) {
        h[j] = j == row ? 1.F : 0.F;
        for (int i = row; i < j; ++i) h[j] = fma(-h[i], other.u[i][j], h[j]);
        residual = fma(h[j], other.x[j] - x[j], residual);
      }
      measure(h, residual, other.d[row]);
    }
  }

  // The covariance becomes J (C + G Q G^T) J^T, where G's m columns are independent noises of variances Q.
  template <int m>
  SLUICE_DEVICE void transport(const F (&jacobian)[n][n], const F (&noise)[n][m],
                               const F (&noise_variance)[m]) {
    F w[n][n + m];
    F weight[n + m];
    for (int k = 0; k < n; ++k) {
      weight[k] = d[k];
      for (int i = 0; i < n; ++i) {
        w[i][k] = jacobian[i][k];
        for (int j = 0; j < k; ++j) w[i][k] = fma(jacobian[i][j], u[j][k], w[i][k]);
      }
    }
    for (int k = 0; k < m; ++k) {
      weight[n + k] = noise_variance[k];
      for (int i = 0; i < n; ++i) {
        w[i][n + k] = 0.F;
        for (int j = 0; j < n; ++j) w[i][n + k] = fma(jacobian[i][j], noise[j][k], w[i][n + k]);
      }
    }
    // Gram-Schmidt on the rows of W, from the last one up.
    for (int j = n - 1; j >= 0; --j) {
      F weighted[n + m];
      d[j] = 0.F;
      for (int k = 0; k < n + m; ++k) {
        weighted[k] = weight[k] * w[j][k];
        d[j] = fma(weighted[k], w[j][k], d[j]);
      }
      const F per_d = F(1.F) / d[j];
      for (int i = 0; i < j; ++i) {
        F overlap = 0.F;
        for (int k = 0; k < n + m; ++k) overlap = fma(weighted[k], w[i][k], overlap);
        u[i][j] = overlap * per_d;
        for (int k = 0; k < n + m; ++k) w[i][k] = fma(-u[i][j], w[j][k], w[i][k]);
      }
    }
  }
};

}  // namespace sluice
