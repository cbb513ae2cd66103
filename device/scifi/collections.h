#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(ScifiHits, "scifi_hits", (int32_t, lhcb_id, "", "LHCb's name for the channel."),
                  (int32_t, layer, "", "The layer, from 0 to 11. Rows are sorted by layer, half and x."),
                  (float, xAtYEq0, "mm", "Where the fibre, if it were long enough, would cross y = 0."),
                  (float, zAtYEq0, "mm"), (float, yEnd, "mm", "Its end near y = 0."),
                  (int32_t, half, "",
                   "1 if the cluster lies between this channel and the next, and else 0."));

SLUICE_COLLECTION(ScifiTracks, "scifi_tracks", (float, x, "mm", "Its position at z = 8520 mm."),
                  (float, y, "mm"), (float, tx, "", "Its slopes dx/dz and dy/dz there."), (float, ty),
                  (float, curvature, "1/mm", "Half of the second derivative of x there."),
                  (float, cost, "", "Minus the log-likelihood of its hits and holes, so lower is better."),
                  (Range, hits, "", "The LHCbIDs of its hits, by layer."));

SLUICE_COLLECTION(LongTracks, "long_tracks", (int32_t, velo_track, "", "The row of its VELO track."),
                  (int32_t, scifi_track, "", "The row of its SciFi track."),
                  (float, qop, "1/MeV", "The charge over the momentum."),
                  (float, var_qop, "1/MeV^2", "The variance of that."),
                  (float, pt, "MeV", "The transverse momentum at the beam line."),
                  (float, x, "mm", "Its position behind the SciFi, at z = 9410 mm."), (float, y, "mm"),
                  (float, tx, "", "Its slopes dx/dz and dy/dz there."), (float, ty),
                  (float, cost, "", "Minus the log-likelihood of the match, so lower is better."),
                  (int32_t, ut_hits, "", "The number of its UT hits: 0, 3 or 4."),
                  (Range, hits, "", "The LHCbIDs of its hits: the VELO's, the UT's and the SciFi's."));

namespace scifi {

inline constexpr float middle_z = 8520, end_z = 9410;

}  // namespace scifi
}  // namespace sluice
