// Figures that may be undefined, as an efficiency is without particles.
#pragma once

#include <cmath>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace sluice {

using Figure = std::optional<double>;

template <class T>
Figure ratio(T numerator, uint64_t denominator) {
  if (denominator == 0) return std::nullopt;
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

// Half of Wilson's 68% interval, which unlike the binomial error is not 0 when none or all pass.
inline Figure share_error(uint64_t passed, uint64_t total) {
  if (total == 0) return std::nullopt;
  const auto k = static_cast<double>(passed), n = static_cast<double>(total);
  return std::sqrt(k * (n - k) / n + 0.25) / (n + 1);
}

// Undefined figures become null in JSON and a dash in text.
nlohmann::ordered_json as_json(Figure figure);
std::string as_percent(Figure figure);
std::string as_decimal(Figure figure, int digits);

// A table of efficiencies.
std::string efficiency_heading(std::string_view particles);
std::string efficiency_row(std::string_view label, uint64_t found, uint64_t particles);

// The particles from one pT or |eta| to below another, and how many of them were found.
struct EfficiencyBin {
  void add(double value, bool is_found) {
    if (!(value >= from && value < below)) return;
    ++particles;
    if (is_found) ++found;
  }
  [[nodiscard]] std::string row() const { return efficiency_row(label, found, particles); }
  // Under its key in the summary's "efficiency" and "categories".
  void enter(nlohmann::ordered_json& summary) const;

  std::string key, label;
  double from = 0, below = INFINITY;
  uint64_t particles = 0, found = 0;
};

// Running mean and spread, by Welford's method.
class Moments {
 public:
  void add(double value) {
    const double step = value - mean_;
    mean_ += step / static_cast<double>(++count_);
    squares_ += step * (value - mean_);
  }

  [[nodiscard]] Figure mean() const { return count_ > 0 ? Figure(mean_) : std::nullopt; }
  // The sample standard deviation.
  [[nodiscard]] Figure width() const {
    return count_ > 1 ? Figure(std::sqrt(squares_ / static_cast<double>(count_ - 1))) : std::nullopt;
  }
  // About zero, so a bias counts.
  [[nodiscard]] Figure rms() const {
    return count_ > 0 ? Figure(std::sqrt(mean_ * mean_ + squares_ / static_cast<double>(count_)))
                      : std::nullopt;
  }

 private:
  uint64_t count_ = 0;
  double mean_ = 0, squares_ = 0;
};

}  // namespace sluice
