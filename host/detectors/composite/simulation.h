// One set of collisions, seen by LHCb, the ITS, a barrel of space points and the straw tubes.
#pragma once

#include "host/detectors/barrel/description.h"
#include "host/detectors/lhcb/simulation/simulation.h"
#include "host/detectors/stt/simulation/simulation.h"

namespace sluice {

struct CompositeGeometry {
  LhcbGeometry lhcb;
  Barrel its;
  hough::Description points;
  std::shared_ptr<const Straws> straws;
};

uint64_t fingerprint(const CompositeGeometry& geometry);

// Each detector has its own field and material, as if the others were absent.
class CompositeSimulation final : public SimulatedEvents {
 public:
  static constexpr double max_pile_up = 50;

  // Throws ConfigurationError if the pile-up is not between 0 and max_pile_up.
  CompositeSimulation(const CompositeGeometry& geometry, const LhcbSimulationOptions& options);

  RawEvent event(uint64_t index) override;

 private:
  uint64_t seed_, fingerprint_;
  LhcbSimulation lhcb_;
  Barrel its_;
  hough::Description points_;
  stt::Simulation straws_;
};

}  // namespace sluice
