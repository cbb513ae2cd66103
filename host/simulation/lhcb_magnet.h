// Stand-ins for all that lies behind the UT, which is not simulated in detail.
#pragma once

#include <vector>

#include "host/simulation/interactions.h"

namespace sluice {

// Whether a particle that leaves the UT goes on to make a track in the SciFi.
bool reaches_scifi(const Flight& flight, double polarity, Random& random);

// Appends the soft electrons that the magnet turns back, as they arrive at `z` just behind the UT.
// They come from showers in the beam pipe, so their number follows that of the `primaries`.
void add_returning_electrons(size_t primaries, double z, Random& random, std::vector<Particle>& particles);

}  // namespace sluice
