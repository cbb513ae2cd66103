// Searches by one thread.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// How many of the n sorted values are below `wanted`. Branch-free, since no predictor can learn a bisection.
template <class T>
SLUICE_DEVICE int count_below(const T* sorted, int n, T wanted) {
  if (n == 0) return 0;
  int low = 0;
  while (n > 1) {
    const int half = n / 2;
    low += half & -static_cast<int>(sorted[low + half - 1] < wanted);
    n -= half;
  }
  return low + static_cast<int>(sorted[low] < wanted);
}

// Keeps the candidate of least cost below a cut. Cost and candidate share one integer, so that the lanes of
// a vector and a single thread make the same choice: costs count to 10 bits, and then the lower number wins.
class Cheapest {
 public:
  static constexpr int max_candidates = 1 << 13;

  // Costs are not negative.
  SLUICE_DEVICE explicit Cheapest(float cut) : cut_(as_int(cut) & ~number_bits), best_(cut_) {}

  SLUICE_DEVICE void offer(Mask valid, Float cost, Int number) {
    // Without its sign, any NaN ranks last.
    best_ = min(best_, choose(valid, (as_int(cost) & (0x7FFFFFFF & ~number_bits)) | number, Int(cut_)));
  }

  // The winner's number, or -1.
  [[nodiscard]] SLUICE_DEVICE int winner() const {
    const int best = least(best_);
    return (best & number_bits) | -static_cast<int>(best >= cut_);
  }
  [[nodiscard]] SLUICE_DEVICE float cost() const { return as_float(least(best_) & ~number_bits); }

 private:
  static constexpr int number_bits = max_candidates - 1;
  int cut_;
  Int best_;
};

}  // namespace sluice
