#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(BarrelHits, "barrel_hits", (int32_t, id, "", "The `hit_id` of the input."),
                  (int32_t, layer, "", "The layer, from 0 for the innermost, or -1 if the hit is masked."),
                  (float, x, "mm", "The position."), (float, y, "mm"), (float, z, "mm"));

SLUICE_COLLECTION(HoughTracks, "hough_tracks", (int32_t, sector, "", "The sector that it belongs to."),
                  (int32_t, status, "", "0 for a good fit. 2 for a failed one, whose values are all 0."),
                  (float, chi2, "", "The chi2 of the fit."), (int32_t, charge, "", "1 or -1."),
                  (float, pt, "MeV",
                   "The transverse momentum at the beam line, or 10^7 for a straight track."),
                  (float, phi, "rad", "The azimuth of its direction there."),
                  (float, tan_lambda, "", "pz over pT."), (float, z0, "mm", "Where it passes the beam line."),
                  (float, d0, "mm", "How far the hits alone put it from the beam line."),
                  (float, a, "mm", "The centre of its circle, in x and y."), (float, b, "mm"),
                  (float, radius, "mm", "The radius of that circle."),
                  (Range, hits, "", "The `hit_id` of its hits, from the inside out."));

}  // namespace sluice
