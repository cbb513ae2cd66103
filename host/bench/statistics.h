// Whether one set of times is longer than another. A busy machine gives times with long tails, so all of this
// goes by ranks, and assumes no distribution.
#pragma once

#include <vector>

namespace sluice {

// Interpolated. `values` is not empty.
double quantile(std::vector<double> values, double share);

// A ratio of times, new over old.
struct Slowdown {
  double estimate;
  // The truth is below `at_least` once in 10,000 times, since a suite makes hundreds of such tests, and above
  // `at_most` once in 40. Too few turns give 0 and infinity.
  double at_least, at_most;

  // The line is drawn at 5%, halfway between no change and the 10% that must not get through.
  [[nodiscard]] bool is_slower() const { return estimate > 1.05 && at_least > 1.025; }
  [[nodiscard]] bool is_cleared() const { return estimate <= 1.05 && at_most < 1.075; }
};

// For times taken in turn, so that each pair met the same conditions: the median ratio, by the sign test.
Slowdown paired_slowdown(const std::vector<double>& before, const std::vector<double>& after);

// For times taken apart: Hodges and Lehmann's estimate, by the Mann-Whitney test.
Slowdown unpaired_slowdown(const std::vector<double>& before, const std::vector<double>& after);

}  // namespace sluice
