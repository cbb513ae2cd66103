// Antiprotons of 1.5 GeV/c along z, on protons at rest at the origin.
#pragma once

#include <vector>

#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

// The products of one collision. They keep its energy and momentum.
std::vector<Particle> draw_antiproton_collision(int collision, Random& random);

}  // namespace sluice
