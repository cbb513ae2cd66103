#pragma once

#include "stream/collection.h"

namespace sluice {

SLUICE_COLLECTION(MuonHits, "muon_hits", (int32_t, tile, "", "LHCb's name for the pad or strip."),
                  (int32_t, station, "", "The station, from 0 to 3. Rows are sorted by station and region."),
                  (int32_t, region, "", "The region, from 0 at the beam to 3."),
                  (int32_t, crossed, "", "1 where two strips cross, and 0 for a single strip or pad."),
                  (int32_t, time, "", "Its time in the crossing, from 0 to 15."),
                  (float, x, "mm", "Its centre."), (float, y, "mm"), (float, z, "mm"),
                  (float, half_x, "mm", "Its half widths."), (float, half_y, "mm"));

// The first hit of each station and region, and a last row for the end.
SLUICE_COLLECTION(MuonIndex, "muon_index", (int32_t, first));

SLUICE_COLLECTION(MuonIds, "muon_ids",
                  (int32_t, is_muon, "",
                   "1 if it is `in_muon_windows` with a good `muon_chi2`. Dumps show it in `long_tracks`, "
                   "like the next two."),
                  (int32_t, in_muon_windows, "",
                   "LHCb's plain test: 1 if the stations that its momentum calls for have a hit near it."),
                  (float, muon_chi2, "", "The chi2 of those hits per degree of freedom, or 0 without them."));

}  // namespace sluice
