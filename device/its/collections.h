#pragma once

#include "device/common/tracks.h"

namespace sluice {

// In the order of the input, so a cluster's row is its name. See its::Cluster.
SLUICE_COLLECTION(ItsClusters, "its_clusters", (int32_t, layer), (float, x), (float, y), (float, z),
                  (float, var_u), (float, var_z), (float, cov_uz), (float, alpha));

SLUICE_COLLECTION(ItsVertices, "its_vertices", (float, x), (float, y), (float, z));

// Seven clusters, from the innermost layer out, that point back to a vertex.
SLUICE_COLLECTION(ItsRoads, "its_roads", (int32_t, vertex), (Range, hits));

}  // namespace sluice
