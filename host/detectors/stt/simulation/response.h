// Turns the tubes that particles crossed into an event's drift times and truth.
#pragma once

#include "host/detectors/adjustments.h"
#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/simulation/transport.h"

namespace sluice::stt {

// For one event. It refers to the geometry and the random numbers.
class Response {
 public:
  Response(const Straws& straws, double tesla, Random& random, const Adjustments::Part& state)
      : straws_(straws), tesla_(tesla), random_(random), state_(state) {}

  // The particle gets the next row of the particle bank, unless it fires no tube.
  void add(const Particle& particle, std::span<const Crossing> crossings);
  void add_noise();
  // Appends the time, label and particle banks.
  void read_out(std::vector<std::byte>& banks);

 private:
  struct Record {
    DriftTime time;
    int32_t label;
  };

  void fire(int tube, double distance, int32_t label);
  void shuffle();

  const Straws& straws_;
  double tesla_;
  Random& random_;
  const Adjustments::Part& state_;
  std::vector<Record> records_;
  std::vector<TrueParticle> particles_;
};

}  // namespace sluice::stt
