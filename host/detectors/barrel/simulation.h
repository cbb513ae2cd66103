// A fast simulation of minimum-bias pp collisions or of a test beam, as space points with truth.
#pragma once

#include "host/detectors/adjustments.h"
#include "host/detectors/barrel/description.h"
#include "host/simulation/particle.h"
#include "host/simulation/random.h"
#include "host/simulation/simulated_events.h"

namespace sluice::hough {

struct Beams {
  static constexpr int max_pile_up = 250;  // keeps an event below max_hits in any barrel

  uint64_t seed = 1;
  uint64_t events = 1;
  double pile_up = 1;  // the collisions in every event, or a telescope's particles
  Adjustments adjustments{};
};

// The hits and truth of given collisions, whose particles must be charged.
void append_event(std::vector<std::byte>& banks, const Description& geometry,
                  std::span<const Collision> collisions, Random& random, const Adjustments::Part& state);

class Simulation final : public SimulatedEvents {
 public:
  // Throws ConfigurationError unless the pile-up is a whole number from 0 to max_pile_up.
  Simulation(const Description& geometry, const Beams& beams);

  RawEvent event(uint64_t index) override;

 private:
  Description geometry_;
  Beams beams_;
};

}  // namespace sluice::hough
