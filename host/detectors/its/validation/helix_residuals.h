#pragma once

#include <array>

#include "device/its/readout.h"
#include "host/detectors/its/truth.h"
#include "host/validation/residual_histogram.h"

namespace sluice {

// A fitted track where it passes its vertex.
struct FittedHelix {
  enum Parameter : uint8_t { dca_xy, dca_z, phi, tan_lambda, q_over_pt, parameters };

  its::Vertex vertex;
  std::array<double, parameters> value, variance;
  bool is_good;  // it converged and kept all its hits
};

// Resolutions and pulls of the five parameters.
class HelixResiduals {
 public:
  // Leaves out a particle whose label gives no charge or no production point.
  void add(const FittedHelix& fit, const its::TrueParticle& particle);

  [[nodiscard]] bool empty() const { return tracks_ == 0; }
  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  uint64_t tracks_ = 0;
  std::array<FitResiduals, FittedHelix::parameters> parameters_{{{ResidualHistogram(0.5)},
                                                                 {ResidualHistogram(0.5)},
                                                                 {ResidualHistogram(0.02)},
                                                                 {ResidualHistogram(0.02)},
                                                                 {ResidualHistogram(5e-4)}}};
};

}  // namespace sluice
