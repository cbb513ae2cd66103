// A fast simulation of showers in a layered calorimeter, and CLUE's synthetic benchmark, as hits with truth.
#pragma once

#include "device/clue/geometry.h"
#include "host/detectors/adjustments.h"
#include "host/simulation/simulated_events.h"

namespace sluice::calorimeter {

struct Sample {
  static constexpr double max_pile_up = 25;
  static constexpr int max_layer_points = 16'000;

  uint64_t seed = 1;
  uint64_t events = 1;
  bool synthetic = false;
  double pile_up = 1;  // a factor on the number of showers
  int points = 1000;   // in each synthetic layer
  Adjustments::Part state{};
};

class Simulation final : public SimulatedEvents {
 public:
  // Throws ConfigurationError for a sample that an event cannot hold.
  Simulation(const Calorimeter& geometry, const Sample& sample);

  RawEvent event(uint64_t index) override;

 private:
  Calorimeter geometry_;
  Sample sample_;
};

}  // namespace sluice::calorimeter
