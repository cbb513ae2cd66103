// Searches by one thread.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// How many of the n sorted values, at least one, are below `wanted`.
template <class T, class Values>
SLUICE_DEVICE Int count_below(Lanes at, const T* sorted, int n, Values wanted) {
  Int below = 0;
  // For a vector, comparing with all of a short list is quicker than the gathers of a bisection.
  if (Lanes::width > 1 && n <= 128) {
    int i = 0;
    for (; i + 4 <= n; i += 4) {
      for (int j = i; j < i + 4; ++j) below = below + ones(wanted > sorted[j]);
    }
    for (; i < n; ++i) below = below + ones(wanted > sorted[i]);
  } else {
    for (int step = 1 << ((as_int(to_float(n)) >> 23) - 127); step > 0; step /= 2) {
      const Int further = min(below + step, Int(n));
      below = choose(at.gather(sorted, further - 1) < wanted, further, below);
    }
  }
  return below;
}

// Keeps the candidate of least cost. Cost and candidate share one integer, its rank, so that the lanes of a
// vector and a single thread make the same choice: costs count to 10 bits, and then the lower number wins.
class Cheapest {
 public:
  static constexpr int max_candidates = 1 << 13;

  // Costs are not negative. Any NaN ranks last.
  SLUICE_DEVICE void offer(Float cost, Int number) {
    best_ = min(best_, and_or(as_int(cost), cost_bits, number));
  }
  SLUICE_DEVICE void offer(Mask valid, Float cost, Int number) {
    best_ = choose(valid, min(best_, and_or(as_int(cost), cost_bits, number)), best_);
  }

  [[nodiscard]] SLUICE_DEVICE int rank() const { return least(best_); }
  [[nodiscard]] SLUICE_DEVICE Int rank_by_lane() const { return best_; }

  // Where nothing was offered the cost is NaN, which passes no cut.
  template <class I>
  SLUICE_DEVICE static auto cost(I rank) {
    return as_float(rank & cost_bits);
  }
  template <class I>
  SLUICE_DEVICE static I number(I rank) {
    return rank & (max_candidates - 1);
  }

 private:
  static constexpr int cost_bits = INT32_MAX & ~(max_candidates - 1);
  Int best_ = INT32_MAX;
};

}  // namespace sluice
