// Decays for a trigger to find among minimum-bias collisions.
#pragma once

#include <optional>
#include <vector>

#include "host/io/mdf/signal_bank.h"
#include "host/simulation/decay_tree.h"

namespace sluice {

struct SignalChoice {
  double fraction = 0;               // of the events
  std::optional<SignalKind> kind{};  // without one, all built-in ones in equal shares
  std::optional<DecayTree> decay{};  // in place of those

  struct Drawn {
    SignalKind kind;
    const DecayTree* decay;
  };
  // What one event gets.
  std::optional<Drawn> draw(Random& random) const;
};

SignalKind kind_of_signal(int code);

// LHCb's own cut on generated decays: 10 to 400 mrad from the beam.
bool is_in_forward_cone(const Vector3& momentum);

// Appends the decay or its conjugate, with every final particle in that cone.
void generate_signal(const DecayTree& decay, int collision, const Vector3& vertex, Random& random,
                     std::vector<Particle>& particles);

}  // namespace sluice
