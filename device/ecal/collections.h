#pragma once

#include "stream/collection.h"

namespace sluice {

SLUICE_COLLECTION(EcalDigits, "ecal_digits", (int32_t, cell, "", "The number of the cell. Rows rise by it."),
                  (int32_t, adc, "", "The counts read out."),
                  (float, energy, "MeV",
                   "The gain times the counts above the pedestal. Noise can make it negative."));
SLUICE_COLLECTION(EcalHitCells, "ecal_hit_cells", (int32_t, hit, "", "A row of `calorimeter_hits`."),
                  (int32_t, cell, "", "The cell of that hit."));
SLUICE_COLLECTION(
    ElectronIds, "electron_ids",
    (float, energy_over_p, "",
     "The energy of the ECAL's hits round the track, over its momentum. Dumps show it in `long_tracks`."));

}  // namespace sluice
