// Minimum-bias proton-proton collisions, as parametrised spectra.
#pragma once

#include <vector>

#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

inline constexpr double elastic_share = 0.18;

// Appends the particles of collision number `collision`, which are none if it is elastic.
void generate_collision(int collision, const Vector3& vertex, Random& random,
                        std::vector<Particle>& particles);

}  // namespace sluice
