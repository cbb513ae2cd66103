// Decays of beauty and charm mesons, for a trigger to find among minimum-bias collisions.
#pragma once

#include <optional>
#include <vector>

#include "host/io/mdf/signal_bank.h"
#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

struct SignalChoice {
  double fraction = 0;               // of the events
  std::optional<SignalKind> kind{};  // without one, all in equal shares

  // What one event gets.
  std::optional<SignalKind> draw(Random& random) const;
};

// Appends a meson and all that it decays to, with every final particle in LHCb's acceptance.
void generate_signal(SignalKind kind, int collision, const Vector3& vertex, Random& random,
                     std::vector<Particle>& particles);

}  // namespace sluice
