#pragma once

#include "host/detectors/its/simulation/response.h"
#include "host/simulation/particle.h"

namespace sluice::its {

// Takes a charged particle outwards through the pipe and the layers, until it stops, leaves or turns back.
void transport(const Barrel& barrel, const Particle& particle, int32_t id, Random& random,
               Response& response);

}  // namespace sluice::its
