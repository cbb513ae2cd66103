#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(BarrelHits, "barrel_hits", (int32_t, id, "", "The `hit_id` of the input."),
                  (int32_t, layer, "",
                   "The surface, from 0 in the order of the description, or -1 if the hit is masked."),
                  (float, x, "mm", "The position."), (float, y, "mm"), (float, z, "mm"));

SLUICE_COLLECTION(
    HoughTracks, "hough_tracks", (int32_t, sector, "", "The sector that it belongs to."),
    (int32_t, status, "", "0 for a good fit. 2 for a failed one, whose values are all 0."),
    (float, chi2, "", "The chi2 of the fit."), (int32_t, charge, "", "1 or -1, or 0 without a field."),
    (float, pt, "MeV", "The transverse momentum at the beam line, or 10^7 for a straight track."),
    (float, phi, "rad", "The azimuth of its direction there."), (float, tan_lambda, "", "pz over pT."),
    (float, z0, "mm", "Where it passes the beam line."),
    (float, d0, "mm", "How far the hits alone put it from the beam line."),
    (float, a, "mm", "The centre of its circle, in x and y."), (float, b, "mm"),
    (float, radius, "mm", "The radius of that circle."),
    (Range, hits, "", "The `hit_id` of its hits, from the inside out."),
    (int32_t, ndof, "", "The degrees of freedom of the fit."),
    (int32_t, outlier, "", "Which of its hits, from 0, the fit left out as too far off, or -1."),
    (float, var_d0, "mm^2", "The variances of those values."), (float, var_z0, "mm^2"),
    (float, var_phi, "rad^2"), (float, var_tan_lambda),
    (float, var_q_over_pt, "1/MeV^2", "The variance of its charge over pT."));

SLUICE_COLLECTION(StraightTracks, "straight_tracks",
                  (float, x, "mm",
                   "Only a telescope has rows, one for each Hough track: where it enters the first plane."),
                  (float, y, "mm"), (float, z, "mm"), (float, tx, "", "Its slopes there, dx/dz and dy/dz."),
                  (float, ty), (float, var_x, "mm^2", "The variances of those values."),
                  (float, var_y, "mm^2"), (float, var_tx), (float, var_ty));

}  // namespace sluice
