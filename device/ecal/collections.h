#pragma once

#include "stream/collection.h"

namespace sluice {

// In rising cell number. Energy is in MeV, and negative where noise falls below the pedestal.
SLUICE_COLLECTION(EcalDigits, "ecal_digits", (int32_t, cell), (int32_t, adc), (float, energy));
// One row for each calorimeter hit, so that a cluster's seed leads to its cell.
SLUICE_COLLECTION(EcalHitCells, "ecal_hit_cells", (int32_t, hit), (int32_t, cell));

}  // namespace sluice
