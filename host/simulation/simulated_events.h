#pragma once

#include <fmt/format.h>

#include <cmath>

#include "host/simulation/generator_input.h"
#include "stream/error.h"

namespace sluice {

// Serves a simulation's events in order, from 0.
class SimulatedEvents : public EventSource {
 public:
  std::optional<RawEvent> next() override {
    if (is_done()) return std::nullopt;
    return event(made_++);
  }
  bool skip() override {
    if (is_done()) return false;
    ++made_;
    return true;
  }
  [[nodiscard]] double progress() const override {
    if (count_ == UINT64_MAX && generator.has_hard_collisions()) return generator.progress();
    return count_ == 0 ? 1 : static_cast<double>(made_) / static_cast<double>(count_);
  }

  // Any event, whatever was made before, but a generator's only in order. Valid until the following call.
  virtual RawEvent event(uint64_t index) = 0;

  GeneratorInput generator;

 protected:
  explicit SimulatedEvents(uint64_t count) : count_(count) {}

  std::vector<std::byte> banks_;  // of the last event

 private:
  bool is_done() { return made_ == count_ || !generator.reaches(made_); }

  uint64_t count_;
  uint64_t made_ = 0;
};

// These throw ConfigurationError. The first is for a mean, and the second for the collisions in every event.
inline void check_mean_pile_up(double pile_up, double most) {
  if (!(pile_up >= 0 && pile_up <= most))
    throw ConfigurationError(fmt::format("the pile-up must be between 0 and {}, not {}", most, pile_up));
}
inline void check_whole_pile_up(double pile_up, int most) {
  if (!(pile_up >= 0 && pile_up <= most) || pile_up != std::floor(pile_up))
    throw ConfigurationError(
        fmt::format("the pile-up must be a whole number from 0 to {}, not {}", most, pile_up));
}

// A simulation with the generator's files that the options name.
template <class Simulation, class... Arguments>
std::unique_ptr<Simulation> with_generator(const SimulationOptions& options, const Arguments&... arguments) {
  auto simulation = std::make_unique<Simulation>(arguments...);
  simulation->generator = GeneratorInput(options);
  return simulation;
}

}  // namespace sluice
