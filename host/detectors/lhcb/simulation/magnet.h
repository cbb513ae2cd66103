// The dipole between the UT and the SciFi.
#pragma once

#include <vector>

#include "host/simulation/interactions.h"

namespace sluice {

// Moves a particle that has left the UT on to `z`, unless it is swept aside.
void cross_dipole(Flight& flight, double z, double polarity);

// Appends the soft electrons that the magnet turns back, as they arrive at `z` just behind the UT.
// They come from showers in the beam pipe, so their number follows that of the `primaries`.
void add_returning_electrons(size_t primaries, double z, Random& random, std::vector<Particle>& particles);

}  // namespace sluice
