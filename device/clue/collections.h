// What CLUE and CLUE3D read and write. Columns of their results have the names that CLUE's users know.
#pragma once

#include "stream/collection.h"

namespace sluice {

SLUICE_COLLECTION(CaloHits, "calorimeter_hits",
                  (float, x, "", "The position, in the units of the input. In the ECAL it is in mm."),
                  (float, y), (int32_t, layer, "", "The layer, from 0."),
                  (float, weight, "", "The energy, in the units of the input. In the ECAL it is in MeV."));
SLUICE_COLLECTION(
    CellSizes, "cell_sizes",
    (float, fraction, "",
     "The width of a hit's cell over that of the largest. There are no rows if all cells are alike."));

// As in their bank. There are no rows for plain hits.
SLUICE_COLLECTION(MoreCoordinates, "more_coordinates", (float, value));

// Clusters before they have their numbers, each in the row of one of the points.
SLUICE_COLLECTION(ClueDrafts, "clue_drafts", (float, energy), (float, along), (float, across),
                  (int32_t, points), (int32_t, number));

SLUICE_COLLECTION(CluePoints, "clue_points", (float, rho, "", "The density at the hit in the same row."),
                  (float, delta, "", "The distance to its nearest higher, or `inf` without one."),
                  (int32_t, nearestHigher, "", "The row of that hit, or -1."),
                  (int32_t, isSeed, "", "1 if it starts a cluster, and else 0."),
                  (int32_t, clusterId, "", "Its cluster, or -1."));
SLUICE_COLLECTION(ClueClusters, "clue_clusters",
                  (int32_t, clusterId, "", "Its row. Clusters are in the order of their seeds."),
                  (int32_t, layer, "", "The layer of its hits."),
                  (float, energy, "", "The sum of their weights."),
                  (float, x, "", "Their centre of gravity, in their units."), (float, y),
                  (int32_t, points, "", "The number of its hits."),
                  (int32_t, seed, "", "The row of its seed among the hits."));

SLUICE_COLLECTION(LayerClusters, "layer_clusters", (float, x, "cm", "The position."), (float, y, "cm"),
                  (float, z, "cm"), (float, eta, "", "The pseudorapidity of that position."),
                  (float, phi, "rad", "Its azimuth."),
                  (float, r_over_absz, "", "Its distance from the beam over its distance from z = 0."),
                  (float, radius, "cm", "The size of the cluster."),
                  (int32_t, layer, "", "The layer, from 0."), (float, energy, "GeV", "The energy."),
                  (int32_t, isSilicon, "", "1 in silicon, and 0 in scintillator."));

SLUICE_COLLECTION(Clue3dPoints, "clue_points:3d",
                  (float, rho, "GeV", "The density at the layer cluster in the same row."),
                  (float, delta, "cm",
                   "The distance across the beam to its nearest higher, or `inf` without one."),
                  (int32_t, deltaLayers, "", "How many layers away that is."),
                  (int32_t, nearestHigher, "", "Its row, or -1."),
                  (int32_t, isSeed, "", "1 if it starts a shower, and else 0."),
                  (int32_t, clusterId, "", "Its shower, or -1."));
SLUICE_COLLECTION(Showers, "showers", (int32_t, clusterId, "", "Its row."),
                  (float, energy, "GeV", "The sum over its layer clusters."),
                  (float, x, "cm", "Their centre of gravity."), (float, y, "cm"), (float, z, "cm"),
                  (int32_t, points, "", "Their number."),
                  (int32_t, seed, "", "The row of its seed among the layer clusters."));

}  // namespace sluice
