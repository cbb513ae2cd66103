#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(ItsClusters, "its_clusters",
                  (int32_t, layer, "",
                   "The layer, from 0 for the innermost, or -1 if the cluster is masked. Rows are in the "
                   "order of the input."),
                  (float, x, "mm", "The position."), (float, y, "mm"), (float, z, "mm"),
                  (float, var_u, "mm^2", "The covariance in the sensor's plane, across and along the beam."),
                  (float, var_z, "mm^2"), (float, cov_uz, "mm^2"),
                  (float, alpha, "rad", "The azimuth of the sensor's outward normal."));

SLUICE_COLLECTION(ItsVertices, "its_vertices", (float, x, "mm", "The position of a collision."),
                  (float, y, "mm"), (float, z, "mm"));

SLUICE_COLLECTION(ItsRoads, "its_roads",
                  (int32_t, vertex, "", "The row of the vertex that it points back to."),
                  (Range, hits, "", "The rows of its seven clusters, from the inside out."));

SLUICE_COLLECTION(
    ItsTracks, "its_tracks", (int32_t, vertex, "", "The row of its vertex."),
    (int32_t, status, "",
     "0 for a good fit, and 1 for one that left a cluster out. 2 for a failed one, whose values are all 0."),
    (int32_t, outlier, "", "The layer that was left out, or -1."),
    (float, chi2, "",
     "The chi2 of the fit, with 9 degrees of freedom, less 2 for a hole and 2 if a cluster was left out. The "
     "vertex is not part "
     "of it."),
    (int32_t, charge, "", "1 or -1."), (float, pt, "MeV", "The momentum at the vertex."), (float, px, "MeV"),
    (float, py, "MeV"), (float, pz, "MeV"),
    (float, dca_xy, "mm", "How far it passes from the vertex, across and along the beam."),
    (float, dca_z, "mm"), (float, var_xy, "mm^2", "The variances of those two."), (float, var_z, "mm^2"),
    (float, var_phi, "rad^2", "The variance of its azimuth."),
    (float, var_tan_lambda, "", "The variance of pz over pT."),
    (float, var_q_over_pt, "1/MeV^2", "The variance of its charge over pT."),
    (Range, hits, "", "The rows of its clusters, from the inside out."),
    (int32_t, hole, "", "The layer in which it has no cluster, or -1."));

}  // namespace sluice
