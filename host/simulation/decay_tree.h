// A decay with all its steps, and how to draw one.
#pragma once

#include "host/simulation/particle.h"
#include "host/simulation/random.h"
#include "stream/lines/decay_descriptor.h"

namespace sluice {

struct DecayTree {
  // Whatever it does not decay, and would not cross the detector, gets its usual mode. Throws
  // ConfigurationError for a decay that cannot happen.
  static DecayTree of(const UserText& descriptor);
  // The same for a single particle.
  static DecayTree usual(int code);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] DecayTree conjugate() const;
  // From its line shape, and below `most`.
  double draw_mass(double most, Random& random) const;
  // Appends the descendants of particles[index], which is this tree's root with that mass. They get its role.
  void grow(int index, double mass, Random& random, std::vector<Particle>& particles) const;

  int code;
  std::vector<DecayTree> daughters{};
  double least_mass = 0;
};

}  // namespace sluice
