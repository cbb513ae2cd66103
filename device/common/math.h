// Functions that libm and CUDA would round differently. Each takes a float or a Float.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

template <class F>
SLUICE_DEVICE F square(F a) {
  return a * a;
}

template <class F>
SLUICE_DEVICE F norm2(F a, F b) {
  return fma(a, a, b * b);
}

// Rises with the azimuth from 0 to 4 over a turn, by 0.5 to 1 per radian. It orders hits as atan2 would,
// for one division.
template <class F>
SLUICE_DEVICE F pseudo_azimuth(F x, F y) {
  const F cosine = x / (abs(x) + abs(y) + 1e-20F);
  return choose(y < 0.F, cosine + 3.F, 1.F - cosine);
}

// asin(x) / x, which is also a circle's arc over its chord if x is half the chord times the curvature.
// Good to 1e-5 up to x = 0.4.
template <class F>
SLUICE_DEVICE F arc_over_chord(F x) {
  const F x2 = x * x;
  return fma(fma(fma(fma(F(35.F / 1152), x2, F(5.F / 112)), x2, F(3.F / 40)), x2, F(1.F / 6)), x2, F(1.F));
}

template <class F>
struct Direction {
  F cosine, sine;
};

// Good to 3e-7 for angles of a few turns.
template <class F>
SLUICE_DEVICE Direction<F> direction_of(F angle) {
  const auto quarter = to_int(fma(angle, F(0.63661977F), F(1024.5F)), 0, 2048) - 1024;
  // A quarter turn in two parts, so that the remainder keeps its precision.
  const F x = fma(to_float(quarter), F(4.371139e-8F), fma(to_float(quarter), F(-1.5707964F), angle));
  const F x2 = x * x;
  const F sine =
      x *
      fma(fma(fma(fma(F(1.F / 362880), x2, F(-1.F / 5040)), x2, F(1.F / 120)), x2, F(-1.F / 6)), x2, F(1.F));
  const F cosine =
      fma(fma(fma(fma(F(1.F / 40320), x2, F(-1.F / 720)), x2, F(1.F / 24)), x2, F(-0.5F)), x2, F(1.F));
  const auto is_odd = (quarter & 1) != 0;
  const F sign = choose((quarter & 2) != 0, F(-1.F), F(1.F));
  return {sign * choose(is_odd, -sine, cosine), sign * choose(is_odd, cosine, sine)};
}

// The natural logarithm of a positive number to 7e-4, for scores rather than measurements.
template <class F>
SLUICE_DEVICE F rough_log(F a) {
  // A NaN's bits differ between x86 and CUDA, so it becomes the largest number.
  const auto bits = as_int(min(a, F(3e38F)));
  const F above_one = as_float((bits & 0x007FFFFF) | 0x3F800000) - 1.F;
  const F series = fma(fma(F(0.10969F), above_one, F(-0.40291F)), above_one, F(0.98620F));
  return fma(to_float((bits >> 23) - 127), F(0.69314718F), series * above_one);
}

// The same to 2e-7, for a number that is neither denormal nor infinite.
template <class F>
SLUICE_DEVICE F logarithm(F a) {
  // A power of two, and a rest between the roots of a half and of two.
  const auto above = as_int(a) - 0x3F3504F3;
  const F rest = as_float((above & 0x007FFFFF) + 0x3F3504F3);
  const F t = (rest - 1.F) / (rest + 1.F);
  const F t2 = t * t;
  const F series = fma(fma(fma(F(2.F / 7), t2, F(2.F / 5)), t2, F(2.F / 3)), t2, F(2.F));
  return fma(to_float(above >> 23), F(0.69314718F), series * t);
}

// exp(-a) for an `a` that is not negative, to 3e-7 of its value. It stops falling at 1e-35.
template <class F>
SLUICE_DEVICE F exp_of_minus(F a) {
  a = min(a, F(80.F));
  const auto halvings = to_int(fma(a, F(1.442695F), F(0.5F)), 0, 120);
  const F x = fma(to_float(halvings), F(-2.1219444e-4F), fma(to_float(halvings), F(0.69335938F), -a));
  const F tail = fma(fma(fma(F(1.F / 720), x, F(1.F / 120)), x, F(1.F / 24)), x, F(1.F / 6));
  return fma(fma(fma(tail, x, F(0.5F)), x, F(1.F)), x, F(1.F)) * as_float((127 - halvings) << 23);
}

// atan2(y, x) to 4e-7.
template <class F>
SLUICE_DEVICE F azimuth_of(F x, F y) {
  const F slope = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), F(1e-37F));
  // The tangent of half the angle, for which the series is short.
  const F t = slope / (sqrt(fma(slope, slope, F(1.F))) + 1.F);
  const F t2 = t * t;
  F series = -2.F / 15;
  for (int power = 13; power > 0; power -= 2)
    series = fma(series, t2, F((power % 4 == 1 ? 2.F : -2.F) / to_float(power)));
  const F acute = choose(abs(y) > abs(x), 1.5707964F - series * t, series * t);
  const F upper = choose(x < 0.F, 3.1415927F - acute, acute);
  return choose(y < 0.F, -upper, upper);
}

}  // namespace sluice
