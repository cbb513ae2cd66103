// A fast simulation of pp and central Pb-Pb collisions in a barrel tracker, as raw pixels with truth.
#pragma once

#include <optional>
#include <vector>

#include "device/common/barrel.h"
#include "stream/raw_event.h"

namespace sluice::its {

struct Beams {
  uint64_t seed = 1;
  uint64_t events = 1;
  double pile_up = 1;  // the collisions in every event
  bool lead = true;    // or protons
};

class Simulation final : public EventSource {
 public:
  // Throws ConfigurationError for a pile-up that an event cannot hold, or a barrel without pixels.
  Simulation(const Barrel& barrel, const Beams& beams);

  std::optional<RawEvent> next() override;
  [[nodiscard]] double progress() const override;

  // Any event, whatever was made before. Valid until the following call.
  RawEvent event(uint64_t index);

 private:
  Barrel barrel_;
  Beams beams_;
  std::vector<std::byte> banks_;
  uint64_t made_ = 0;
};

}  // namespace sluice::its
