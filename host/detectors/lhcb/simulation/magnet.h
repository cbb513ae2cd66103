// Stand-ins for all that lies behind the UT, which is not simulated in detail.
#pragma once

#include <optional>
#include <vector>

#include "host/simulation/interactions.h"

namespace sluice {

struct StraightPath {
  Vector3 point, direction;
  [[nodiscard]] Vector3 at(double z) const { return point + ((z - point.z) / direction.z) * direction; }
};

// The path after the dipole of a particle that leaves the UT, unless it is swept aside.
std::optional<StraightPath> behind_magnet(const Flight& flight, double polarity);

// Whether a particle that leaves the UT goes on to make a track in the SciFi.
bool reaches_scifi(const Flight& flight, double polarity, Random& random);

// Appends the soft electrons that the magnet turns back, as they arrive at `z` just behind the UT.
// They come from showers in the beam pipe, so their number follows that of the `primaries`.
void add_returning_electrons(size_t primaries, double z, Random& random, std::vector<Particle>& particles);

}  // namespace sluice
