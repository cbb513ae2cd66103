#pragma once

#include "device/common/math.h"
#include "device/ecal/readout.h"

namespace sluice::ecal {

// Of a cluster at (x, y), seen from the origin.
template <class F>
SLUICE_DEVICE F transverse_energy(F energy, F x, F y) {
  return energy * sqrt(norm2(x, y) / (norm2(x, y) + square(shower_z)));
}

}  // namespace sluice::ecal
