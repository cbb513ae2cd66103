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
