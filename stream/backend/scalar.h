// Arithmetic on single numbers that gives the same bits on every target. The vector types overload the same
// names, so a template over the number type serves both.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {

SLUICE_DEVICE float choose(bool condition, float yes, float no) { return condition ? yes : no; }
SLUICE_DEVICE int choose(bool condition, int yes, int no) { return condition ? yes : no; }

SLUICE_DEVICE int ones(bool condition) { return condition ? 1 : 0; }
SLUICE_DEVICE float where(bool condition, float value) { return condition ? value : 0.F; }
SLUICE_DEVICE int unless(bool condition, int value) { return condition ? 0 : value; }

// With a NaN these give `b`, as x86 does.
SLUICE_DEVICE float min(float a, float b) { return a < b ? a : b; }
SLUICE_DEVICE float max(float a, float b) { return a > b ? a : b; }
SLUICE_DEVICE int min(int a, int b) { return a < b ? a : b; }
SLUICE_DEVICE int max(int a, int b) { return a > b ? a : b; }

// The low 32 bits, where it may overflow.
SLUICE_DEVICE int low_product(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) * b); }

SLUICE_DEVICE float abs(float a) { return ::fabsf(a); }
SLUICE_DEVICE float sqrt(float a) { return ::sqrtf(a); }
SLUICE_DEVICE float fma(float a, float b, float c) { return ::fmaf(a, b, c); }

SLUICE_DEVICE float to_float(int a) { return static_cast<float>(a); }
// Truncates. The bounds are not optional: out of range, x86 and CUDA disagree. NaN gives `low`.
SLUICE_DEVICE int to_int(float a, float low, float high) { return static_cast<int>(min(max(a, low), high)); }

#ifndef SLUICE_OWN_BITS
template <int kept>
SLUICE_DEVICE int and_or(int a, int added) {
  return (a & kept) | added;
}
SLUICE_DEVICE int lowest_bit(int a) { return std::countr_zero(static_cast<unsigned>(a)); }
SLUICE_DEVICE int count_bits(int a) { return std::popcount(static_cast<unsigned>(a)); }
SLUICE_DEVICE int count_bits(std::unsigned_integral auto a) { return std::popcount(a); }
SLUICE_DEVICE int as_int(float a) { return std::bit_cast<int>(a); }
SLUICE_DEVICE float as_float(int a) { return std::bit_cast<float>(a); }
#endif

// Over the lanes of a vector, of which a single number has one.
SLUICE_DEVICE bool any(bool mask) { return mask; }
SLUICE_DEVICE int count(bool mask) { return mask ? 1 : 0; }
SLUICE_DEVICE int bits(bool mask) { return count(mask); }
SLUICE_DEVICE int least(int a) { return a; }
SLUICE_DEVICE int total(int a) { return a; }
SLUICE_DEVICE int running_sum(int a) { return a; }

}  // namespace sluice
