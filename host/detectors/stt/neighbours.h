// Which straw tubes are neighbours, for a geometry that has no table of them.
#pragma once

#include "device/stt/geometry.h"

namespace sluice {

// Fills first_link and neighbours, each tube's by rising id. Neighbours are at most one layer apart, and
// their wires pass within 2.4 tube radii if both are axial, 3 if only the outer one is, and 2.6 otherwise.
// Throws ConfigurationError if there are more than Straws holds.
void link_neighbours(Straws& straws);

}  // namespace sluice
