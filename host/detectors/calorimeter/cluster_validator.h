// Compares a grouping of weighted hits with the true one. docs/clue.md defines the figures.
#pragma once

#include <span>

#include "host/validation/figures.h"

namespace sluice {

class ClusterValidator {
 public:
  // A negative object is noise, and a negative cluster is none. Neither need be numbered without gaps.
  struct Hit {
    int64_t object;
    int32_t cluster;
    float weight;
  };

  // Objects lighter than `least_energy` are not expected to be found, but make no fakes either.
  explicit ClusterValidator(double least_energy) : least_energy_(least_energy) {}

  // One event.
  void add(std::span<const Hit> hits);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  double least_energy_;
  uint64_t objects_ = 0, matched_ = 0, merged_ = 0, split_ = 0;
  uint64_t clusters_ = 0, fakes_ = 0;
  Moments response_;
};

}  // namespace sluice
