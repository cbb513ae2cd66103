#pragma once

#include "device/common/tracks.h"

namespace sluice {

SLUICE_COLLECTION(SttHits, "stt_hits", (int32_t, tube_id, "", "A fired tube. Rows rise by it."),
                  (float, isochrone, "mm", "The distance from the wire, by the tube's first record."));

SLUICE_COLLECTION(SttCells, "stt_cells", (int32_t, tube_id, "", "A fired tube."),
                  (int32_t, degree, "", "The number of its fired neighbours."),
                  (int32_t, tracklet, "",
                   "With one or two of them, the lowest tube of its tracklet, and otherwise -1."),
                  (Range, touching, "", "With more, the tracklets that touch its junction."));
SLUICE_COLLECTION(SttTouching, "stt_touching", (int32_t, tracklet));

SLUICE_COLLECTION(SttTracks, "stt_tracks", (int32_t, charge, "", "1 or -1, or 0 without a field."),
                  (float, pt, "MeV", "The transverse momentum, or 0 without a field."),
                  (float, curvature, "1/mm", "One over the radius, positive for an anticlockwise turn."),
                  (float, x, "mm", "Its end nearer to the collision. Without skewed hits, z is 0."),
                  (float, y, "mm"), (float, z, "mm"),
                  (float, phi, "rad", "The azimuth of its direction there."),
                  (float, tan_lambda, "", "pz over pT, or 0 without skewed hits."),
                  (float, rms, "mm", "How far the axial isochrones are from its circle."),
                  (int32_t, axial_hits, "", "How many tubes of each kind are in the fits."),
                  (int32_t, skewed_hits),
                  (Range, hits, "", "The ids of its tubes, rising. No tube is on two tracks."));

}  // namespace sluice
