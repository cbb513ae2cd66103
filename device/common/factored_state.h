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

  // Takes in a measurement of h . x that differs from the estimate by `residual`. Returns its chi2. Only the
  // first `terms` of h are given, and the others are 0.
  template <int terms>
  SLUICE_DEVICE F measure(const F (&h)[terms], F residual, F error2) {
    F f[n];
    for (int j = 0; j < n; ++j) {
      f[j] = j < terms ? h[j < terms ? j : 0] : F(0.F);
      for (int i = 0; i < j && i < terms; ++i) f[j] = fma(u[i][j], h[i], f[j]);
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
  // Only J's first rows are given, and the others are the identity's. The first `still` rows of G are 0.
  template <int still, int moved, int m>
  SLUICE_DEVICE void transport(const F (&jacobian)[moved][n], const F (&noise)[n][m],
                               const F (&noise_variance)[m]) {
    // A row of W that J leaves alone begins on the diagonal.
    const auto first_of = [](int row) { return row < moved ? 0 : row; };
    F w[n][n + m];
    F weight[n + m];
    SLUICE_UNROLLED
    for (int k = 0; k < n + m; ++k) {
      weight[k] = k < n ? d[k < n ? k : 0] : noise_variance[k < n ? 0 : k - n];
      const auto source = [&](int row) {
        return k >= n ? noise[row][k < n ? 0 : k - n] : (row == k ? F(1.F) : u[row][k < n ? k : 0]);
      };
      const int first = k < n ? 0 : still, last = k < n ? k : n - 1;
      SLUICE_UNROLLED
      for (int i = 0; i < n; ++i) {
        const int row = i < moved ? i : 0;
        w[i][k] = i < moved ? jacobian[row][last] * source(last) : (i <= last ? source(i) : F(0.F));
        for (int j = first; j < last && i < moved; ++j) w[i][k] = fma(jacobian[row][j], source(j), w[i][k]);
      }
    }
    // Gram-Schmidt on the rows of W, from the last one up.
    SLUICE_UNROLLED
    for (int j = n - 1; j >= 0; --j) {
      // In two halves, which a processor adds at the same time.
      const auto overlap = [&](const F* a, const F* b) {
        F sums[2]{0.F, 0.F};
        SLUICE_UNROLLED
        for (int k = first_of(j); k < n + m; ++k) sums[k % 2] = fma(a[k], b[k], sums[k % 2]);
        return sums[0] + sums[1];
      };
      F weighted[n + m];
      for (int k = first_of(j); k < n + m; ++k) weighted[k] = weight[k] * w[j][k];
      d[j] = overlap(weighted, w[j]);
      const F per_d = F(1.F) / d[j];
      SLUICE_UNROLLED
      for (int i = 0; i < j; ++i) {
        u[i][j] = overlap(weighted, w[i]) * per_d;
        for (int k = first_of(j); k < n + m; ++k) w[i][k] = fma(-u[i][j], w[j][k], w[i][k]);
      }
    }
  }
};

}  // namespace sluice
