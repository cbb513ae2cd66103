// What happens to a particle in flight and in matter, whatever the detector.
#pragma once

#include <vector>

#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

// A particle on its way through a detector.
struct Flight {
  Flight(const Particle& particle, int index_in_event);

  [[nodiscard]] double beta_squared() const { return p * p / (p * p + mass * mass); }
  [[nodiscard]] Vector3 straight_to(double z) const {
    return position + ((z - position.z) / direction.z) * direction;
  }

  int index, pdg, charge;
  double mass;
  double p;
  Vector3 position;
  Vector3 direction;  // a unit vector
  Vector3 origin;
  double length;  // as in Particle
  bool alive = true;
};

struct Material {
  double radiation_lengths = 0;
  double interaction_lengths = 0;
};

// How far the particle flies before it decays: infinite if it is stable.
double draw_decay_length(const Flight& flight, Random& random);

// The momentum of the daughter of mass `m1` in an isotropic two-body decay.
Vector3 draw_first_daughter(double mass, double p, const Vector3& direction, double m1, double m2,
                            Random& random);

// Ends the flight and appends the daughters.
void decay(Flight& flight, Random& random, std::vector<Particle>& particles);

// Takes the particle through a thin layer, given as seen along its path, and appends what it makes there.
void cross_material(Flight& flight, const Material& material, Random& random,
                    std::vector<Particle>& particles);

}  // namespace sluice
