#pragma once

#include "device/common/tracks.h"

namespace sluice {

// A hit is the strip x = xAtYEq0 + dxdy * y, from yBegin to yEnd. Sorted by sector (see UtGeometry), then by
// strip.
SLUICE_COLLECTION(UtHits, "ut_hits", (int32_t, lhcb_id), (int32_t, layer), (float, xAtYEq0), (float, zAtYEq0),
                  (float, yBegin), (float, yEnd), (float, weight));

// The first hit of each sector, and a last row for the end.
SLUICE_COLLECTION(UtIndex, "ut_index", (int32_t, first));

// x and tx are at ut::middle_z. A lower `cost` is a likelier match. Hits are the VELO's, then the UT's.
SLUICE_COLLECTION(UtTracks, "ut_tracks", (int32_t, velo_track), (float, qop), (float, pt), (float, x),
                  (float, tx), (float, cost), (int32_t, ut_hits), (Range, hits));

}  // namespace sluice
