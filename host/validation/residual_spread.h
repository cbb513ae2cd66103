#pragma once

#include <algorithm>
#include <map>

#include "host/validation/figures.h"

namespace sluice {

// How far residuals lie from zero, with and without their tails. Its memory does not grow with their number.
class ResidualSpread {
 public:
  void add(double residual) {
    moments_.add(residual);
    ++count_;
    ++bins_[static_cast<int>(
        std::lround(bins_per_fold * std::log(std::clamp(std::abs(residual), 1e-12, 1e12))))];
  }

  [[nodiscard]] Figure mean() const { return moments_.mean(); }
  [[nodiscard]] Figure rms() const { return moments_.rms(); }
  // What 68.3% of them are within, to 0.1%. For a Gaussian it is the rms.
  [[nodiscard]] Figure core() const {
    uint64_t within = 0;
    for (const auto& [bin, count] : bins_) {
      within += count;
      if (1000 * within >= 683 * count_) return std::exp(bin / bins_per_fold);
    }
    return std::nullopt;
  }
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  static constexpr double bins_per_fold = 500;

  Moments moments_;
  uint64_t count_ = 0;
  std::map<int, uint64_t> bins_;
};

}  // namespace sluice
