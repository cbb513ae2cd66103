// Runs once per job, so it is not optimised.
#include "host/bench/statistics.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

// A chance, and how many standard deviations of a Gaussian leave as much.
struct Risk {
  double chance, sigmas;
};
constexpr Risk false_alarm{1e-4, 3.719}, false_calm{0.025, 1.96};

// A clock may give 0 for a very short time.
double time_ratio(double before, double after) { return std::max(after, 1e-12) / std::max(before, 1e-12); }

// rank(risk) counts from either end the ratio that bounds their median, from 1. Less means that none does.
template <class Rank>
Slowdown bounded_median(std::vector<double> ratios, Rank rank) {
  std::ranges::sort(ratios);
  const int low = rank(false_alarm), high = rank(false_calm);
  return {quantile(ratios, 0.5), low > 0 ? ratios[low - 1] : 0, high > 0 ? ratios.end()[-high] : INFINITY};
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double at = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(at);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], at - std::floor(at));
}

Slowdown paired_slowdown(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> ratios(std::min(before.size(), after.size()));
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] = time_ratio(before[i], after[i]);
  const auto pairs = static_cast<int>(ratios.size());
  return bounded_median(ratios, [&](Risk risk) {
    int rank = 0;
    double exactly = std::ldexp(1., -pairs);  // the chance that `rank` ratios lie below the true median
    for (double at_most = exactly; at_most <= risk.chance; at_most += exactly) {
      ++rank;
      exactly *= (pairs - rank + 1.) / rank;
    }
    return rank;
  });
}

Slowdown unpaired_slowdown(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> ratios;
  ratios.reserve(before.size() * after.size());
  for (const double one : before) {
    for (const double other : after) ratios.push_back(time_ratio(one, other));
  }
  const auto count = static_cast<double>(ratios.size());
  const double sigma = std::sqrt(count * static_cast<double>(before.size() + after.size() + 1) / 12);
  return bounded_median(ratios, [&](Risk risk) { return static_cast<int>(count / 2 - risk.sigmas * sigma); });
}

}  // namespace sluice
