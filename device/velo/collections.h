#pragma once

#include "device/common/tracks.h"
#include "device/velo/readout.h"

namespace sluice {

SLUICE_COLLECTION(VeloClusters, "velo_clusters", (int32_t, lhcb_id, "", "LHCb's name for the cluster."),
                  (int32_t, module, "",
                   "The module, from 0 to 51. Rows are sorted by pair of modules, and then by azimuth."),
                  (float, x, "mm", "The position."), (float, y, "mm"), (float, z, "mm"));

// The first cluster of each azimuth bin of each module pair, and a last row for the end.
SLUICE_COLLECTION(VeloIndex, "velo_index", (int32_t, first));

SLUICE_COLLECTION(VeloTracks, "velo_tracks",
                  (int32_t, backward, "", "1 if it flies away from the spectrometer, and else 0."),
                  (float, x, "mm", "Its point nearest the beam line."), (float, y, "mm"), (float, z, "mm"),
                  (float, tx, "", "Its slopes dx/dz and dy/dz there."), (float, ty),
                  (float, var_position, "mm^2", "The variance of x, and also of y."),
                  (float, covariance, "mm", "The covariance of x and tx, and also of y and ty."),
                  (float, var_slope, "", "The variance of tx, and also of ty."),
                  (float, chi2, "", "The chi2 of the fit, with 2 x hits - 4 degrees of freedom."),
                  (float, end_x, "mm", "Its position at z = 770 mm."), (float, end_y, "mm"),
                  (float, end_tx, "", "Its slopes there."), (float, end_ty),
                  (Range, hits, "", "The LHCbIDs of its clusters, in falling z."));

// One row for each of the tracks' hits: its row among the VeloClusters.
SLUICE_COLLECTION(VeloTrackClusters, "velo_track_clusters", (int32_t, cluster));

namespace velo {

inline constexpr int azimuth_bins = 128;
inline constexpr float end_z = 770;

}  // namespace velo
}  // namespace sluice
