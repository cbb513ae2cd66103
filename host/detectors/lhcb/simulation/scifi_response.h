// The light that particles and background leave in the SciFi's fibres.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "device/scifi/geometry.h"
#include "host/simulation/interactions.h"

namespace sluice {

// It lies within one photodetector.
struct FibreLight {
  int sipm;       // its first channel
  double centre;  // in channels from there
  double width;   // in channels
  int particle;   // Particle::none for background
};

class ScifiResponse {
 public:
  explicit ScifiResponse(std::shared_ptr<const ScifiGeometry> geometry);

  [[nodiscard]] double layer_z(int layer) const { return geometry_->z[layer]; }

  // Takes a charged particle that stands at the layer's z through its fibres.
  void cross_layer(int layer, const Flight& flight, Random& random, std::vector<FibreLight>& fibres) const;
  // Dark counts, other crossings' light, and soft showers in proportion to the `primaries`.
  void add_background(size_t primaries, Random& random, std::vector<FibreLight>& fibres) const;

 private:
  void light_up(int layer, double x, double y, double width, int particle,
                std::vector<FibreLight>& fibres) const;

  std::shared_ptr<const ScifiGeometry> geometry_;
  std::array<std::vector<std::pair<double, int>>, scifi::layers> mats_;  // by the x of their middle
};

}  // namespace sluice
