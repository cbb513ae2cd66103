// A fast simulation of pp and central Pb-Pb collisions in a barrel tracker, as raw pixels with truth.
#pragma once

#include <vector>

#include "device/common/barrel.h"
#include "host/detectors/adjustments.h"
#include "host/simulation/particle.h"
#include "host/simulation/random.h"
#include "host/simulation/simulated_events.h"

namespace sluice::its {

struct Beams {
  uint64_t seed = 1;
  uint64_t events = 1;
  double pile_up = 1;   // the collisions in every event
  bool lead = true;     // or protons
  double x = 0, y = 0;  // of the beam
  Adjustments::Part state{};
};

// The pixels and truth of given pp collisions, whose particles must be charged.
void append_event(std::vector<std::byte>& banks, const Barrel& barrel, std::span<const Collision> collisions,
                  Random& random, const Adjustments::Part& state);

class Simulation final : public SimulatedEvents {
 public:
  // Throws ConfigurationError for a pile-up that an event cannot hold, or a barrel without pixels.
  Simulation(const Barrel& barrel, const Beams& beams);

  RawEvent event(uint64_t index) override;

 private:
  Barrel barrel_;
  Beams beams_;
};

}  // namespace sluice::its
