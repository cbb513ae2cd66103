// A fast simulation of antiproton-proton collisions in straw tubes, as drift times with truth.
#pragma once

#include <memory>

#include "host/detectors/stt/simulation/response.h"
#include "host/detectors/stt/simulation/transport.h"
#include "host/simulation/simulated_events.h"

namespace sluice::stt {

struct Beams {
  static constexpr int max_pile_up = 200, max_tesla = 10;

  uint64_t seed = 1;
  uint64_t events = 1;
  double pile_up = 1;  // the collisions in every event
  double tesla = 2;    // along z
  Adjustments adjustments{};
};

class Simulation final : public SimulatedEvents {
 public:
  // Copies the geometry. Throws ConfigurationError unless the pile-up is a whole number from 0 to
  // max_pile_up, and the field at most max_tesla either way.
  Simulation(const Straws& straws, const Beams& beams);

  RawEvent event(uint64_t index) override;
  // The drift times and truth of given collisions.
  void append_event(std::vector<std::byte>& banks, std::span<const Collision> collisions,
                    Random& random) const;

 private:
  void add_collision(std::vector<Particle> particles, Random& random, Response& response) const;

  Beams beams_;
  std::unique_ptr<const Straws> straws_;
  uint64_t fingerprint_;
  Transport transport_;
};

}  // namespace sluice::stt
