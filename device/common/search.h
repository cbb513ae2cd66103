// Searches by one thread.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// Counts how many of n sorted values, from `first` on, are below the wanted one. Each halving is a call, so
// that several searches can wait for memory together.
template <class T, class Values>
struct Bisection {
  const T* sorted;
  Int first;
  Int n;  // at least 1
  Values wanted;
  Int below = 0;

  SLUICE_DEVICE void halve(Lanes at, int step) {
    const Int further = min(below + step, n);
    below = choose(at.gather(sorted, first + further - 1) < wanted, further, below);
  }
};

// The first step of a bisection of at most n values.
SLUICE_DEVICE int first_step(int n) { return 1 << ((as_int(to_float(n)) >> 23) - 127); }

// How many of the n sorted values, at least one, are below `wanted`.
template <class T, class Values>
SLUICE_DEVICE Int count_below(Lanes at, const T* sorted, int n, Values wanted) {
  Bisection<T, Values> search{sorted, 0, n, wanted};
  // For a vector, comparing with all of a short list is quicker than the gathers of a bisection.
  if (Lanes::width > 1 && n <= 128) {
    int i = 0;
    for (; i + 4 <= n; i += 4) {
      for (int j = i; j < i + 4; ++j) search.below = search.below + ones(wanted > sorted[j]);
    }
    for (; i < n; ++i) search.below = search.below + ones(wanted > sorted[i]);
  } else {
    for (int step = first_step(n); step > 0; step /= 2) search.halve(at, step);
  }
  return search.below;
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
