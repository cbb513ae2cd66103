// The choice of one thread's best candidate.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// Keeps the candidate of least cost. Cost and candidate share one integer, its rank, so that the lanes of a
// vector and a single thread make the same choice: costs count to 10 bits, and then the lower number wins.
class Cheapest {
 public:
  static constexpr int max_candidates = 1 << 13;

  // Costs are not negative. Any NaN ranks last.
  SLUICE_DEVICE void offer(Float cost, Int number) {
    best_ = min(best_, and_or<cost_bits>(as_int(cost), number));
  }
  SLUICE_DEVICE void offer(Mask valid, Float cost, Int number) {
    best_ = choose(valid, min(best_, and_or<cost_bits>(as_int(cost), number)), best_);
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
