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

}  // namespace sluice
