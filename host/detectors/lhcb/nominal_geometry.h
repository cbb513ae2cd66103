#pragma once

#include "host/detectors/lhcb/geometry.h"

namespace sluice {

// An ideal VELO, UT, ECAL and fringe field, built from design dimensions. It serves simulated events only:
// its UT boards and ECAL cards are cabled differently from the detector's.
LhcbGeometry nominal_lhcb();

}  // namespace sluice
