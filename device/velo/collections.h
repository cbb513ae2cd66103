#pragma once

#include "device/common/tracks.h"
#include "device/velo/readout.h"

namespace sluice {

// Sorted by module pair, then by azimuth round the beam.
SLUICE_COLLECTION(VeloClusters, "velo_clusters", (int32_t, lhcb_id), (int32_t, module), (float, x),
                  (float, y), (float, z));

// The first cluster of each azimuth bin of each module pair, and a last row for the end.
SLUICE_COLLECTION(VeloIndex, "velo_index", (int32_t, first));

// The state nearest the beam line, with the covariance that (x, tx) and (y, ty) share, and the state at
// velo::end_z. Hits are in falling z.
SLUICE_COLLECTION(VeloTracks, "velo_tracks", (int32_t, backward), (float, x), (float, y), (float, z),
                  (float, tx), (float, ty), (float, var_position), (float, covariance), (float, var_slope),
                  (float, chi2), (float, end_x), (float, end_y), (float, end_tx), (float, end_ty),
                  (Range, hits));

// One row for each of the tracks' hits: its row among the VeloClusters.
SLUICE_COLLECTION(VeloTrackClusters, "velo_track_clusters", (int32_t, cluster));

namespace velo {

inline constexpr int azimuth_bins = 128;
inline constexpr float end_z = 770;

}  // namespace velo
}  // namespace sluice
