// Fitted minus true values, over the errors that the fit gives them.
#pragma once

#include <array>
#include <vector>

#include "device/hough/geometry.h"
#include "host/detectors/barrel/banks.h"
#include "host/validation/residual_spread.h"

namespace sluice::hough {

// d0, z0, phi, tan lambda and q / pT, or in a telescope x, y, tx and ty at `z`. A failed fit has no
// variances.
struct Fitted {
  std::array<double, 5> value, variance;
  double z = 0;
};

class Pulls {
 public:
  explicit Pulls(const Tracker& tracker);

  void add(const Fitted& fit, const TrueParticle& particle);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Parameter {
    const char *key, *label;
    ResidualSpread residual{}, pull{};
  };

  bool is_telescope_;
  uint64_t tracks_ = 0;
  std::vector<Parameter> parameters_;
};

}  // namespace sluice::hough
