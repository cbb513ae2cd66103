#pragma once

#include "host/detectors/lhcb/geometry.h"

namespace sluice {

// An ideal detector, built from design dimensions. It serves simulated events only: its boards are cabled
// differently from the detector's.
LhcbGeometry nominal_lhcb();

}  // namespace sluice
