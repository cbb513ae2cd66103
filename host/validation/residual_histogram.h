#pragma once

#include <array>
#include <cmath>

#include "host/validation/figures.h"

namespace sluice {

// Residuals or pulls, in even bins from -limit to limit.
class ResidualHistogram {
 public:
  ResidualHistogram() = default;  // for pulls
  explicit ResidualHistogram(double limit) : limit_(limit) {}

  void add(double value) {
    const double bin = (value / limit_ + 1) / 2 * bins;
    ++(bin >= 0 && bin < bins ? counts_[static_cast<size_t>(bin)] : outside_);
  }

  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  static constexpr int bins = 50;

  double limit_ = 5;
  std::array<uint64_t, bins> counts_{};
  uint64_t outside_ = 0;
};

// One fitted parameter against the truth.
struct FitResiduals {
  void add(double difference, double variance) {
    const double scaled = difference / std::sqrt(variance);
    if (std::isfinite(difference)) residual.add(difference);
    if (std::isfinite(scaled)) pull.add(scaled);
    residuals.add(difference);
    pulls.add(scaled);
  }

  ResidualHistogram residuals, pulls{};
  Moments residual{}, pull{};
};

}  // namespace sluice
