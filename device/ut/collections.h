#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(UtHits, "ut_hits", (int32_t, lhcb_id, "", "LHCb's name for the strip."),
                  (int32_t, layer, "", "The layer, from 0 to 3."),
                  (float, xAtYEq0, "mm", "Where the strip, if it were long enough, would cross y = 0."),
                  (float, zAtYEq0, "mm"), (float, yBegin, "mm", "The ends of the strip."),
                  (float, yEnd, "mm"), (float, weight, "1/mm^2", "One over the variance of its x."));

// The first hit of each sector, and a last row for the end.
SLUICE_COLLECTION(UtIndex, "ut_index", (int32_t, first));

SLUICE_COLLECTION(UtTracks, "ut_tracks", (int32_t, velo_track, "", "The row of its VELO track."),
                  (float, qop, "1/MeV", "The charge over the momentum."),
                  (float, pt, "MeV", "The transverse momentum at the beam line."),
                  (float, x, "mm", "Its position in the middle of the UT, at z = 2484.6 mm."),
                  (float, tx, "", "Its slope dx/dz there."),
                  (float, cost, "", "Minus the log-likelihood of the match, so lower is better."),
                  (int32_t, ut_hits, "", "The number of its UT hits."),
                  (Range, hits, "", "The LHCbIDs of its hits: the VELO's, and then the UT's."));

}  // namespace sluice
