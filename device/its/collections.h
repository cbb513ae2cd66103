#pragma once

#include "device/common/tracks.h"

namespace sluice {

// In the order of the input, so a cluster's row is its name. See its::Cluster.
SLUICE_COLLECTION(ItsClusters, "its_clusters", (int32_t, layer), (float, x), (float, y), (float, z),
                  (float, var_u), (float, var_z), (float, cov_uz), (float, alpha));

SLUICE_COLLECTION(ItsVertices, "its_vertices", (float, x), (float, y), (float, z));

// Seven clusters, from the innermost layer out, that point back to a vertex.
SLUICE_COLLECTION(ItsRoads, "its_roads", (int32_t, vertex), (Range, hits));

// A fitted track at its vertex: (dca_xy, dca_z) is where it passes, and the variances are of those two, the
// azimuth, pz / pT and q / pT. `status` is a FitStatus, and `outlier` the layer that the fit left out, or -1.
// Hits are from the innermost layer out.
SLUICE_COLLECTION(ItsTracks, "its_tracks", (int32_t, vertex), (int32_t, status), (int32_t, outlier),
                  (float, chi2), (int32_t, charge), (float, pt), (float, px), (float, py), (float, pz),
                  (float, dca_xy), (float, dca_z), (float, var_xy), (float, var_z), (float, var_phi),
                  (float, var_tan_lambda), (float, var_q_over_pt), (Range, hits));

}  // namespace sluice
