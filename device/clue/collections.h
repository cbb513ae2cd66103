// What CLUE and CLUE3D read and write. Columns of their results have the names that CLUE's users know.
#pragma once

#include "stream/collection.h"

namespace sluice {

SLUICE_COLLECTION(CaloHits, "calorimeter_hits", (float, x), (float, y), (int32_t, layer), (float, weight));
// Goes with the hits: each one's cell width over the largest, above 0. Empty if all cells are alike.
SLUICE_COLLECTION(CellSizes, "cell_sizes", (float, fraction));

// One row for each hit. Without a nearest higher, delta is infinite. Unclustered points have cluster -1.
SLUICE_COLLECTION(CluePoints, "clue_points", (float, rho), (float, delta), (int32_t, nearestHigher),
                  (int32_t, isSeed), (int32_t, clusterId));
// A cluster's number is its row. Its position is its centre of gravity, and its seed a row of the hits.
SLUICE_COLLECTION(ClueClusters, "clue_clusters", (int32_t, clusterId), (int32_t, layer), (float, energy),
                  (float, x), (float, y), (int32_t, points), (int32_t, seed));

SLUICE_COLLECTION(LayerClusters, "layer_clusters", (float, x), (float, y), (float, z), (float, eta),
                  (float, phi), (float, r_over_absz), (float, radius), (int32_t, layer), (float, energy),
                  (int32_t, isSilicon));

// One row for each layer cluster.
SLUICE_COLLECTION(Clue3dPoints, "clue_points:3d", (float, rho), (float, delta), (int32_t, deltaLayers),
                  (int32_t, nearestHigher), (int32_t, isSeed), (int32_t, clusterId));
SLUICE_COLLECTION(Showers, "showers", (int32_t, clusterId), (float, energy), (float, x), (float, y),
                  (float, z), (int32_t, points), (int32_t, seed));

}  // namespace sluice
