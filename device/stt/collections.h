#pragma once

#include "device/common/tracks.h"

namespace sluice {

// The fired tubes, by rising id.
SLUICE_COLLECTION(SttHits, "stt_hits", (int32_t, tube_id), (float, isochrone));

// The automaton's state of each of those. `degree` counts its fired neighbours. With 1 or 2 it has a
// `tracklet`, named by its lowest tube, and otherwise -1. With more it has the tracklets that its junction is
// `touching`, in rising order.
SLUICE_COLLECTION(SttCells, "stt_cells", (int32_t, tube_id), (int32_t, degree), (int32_t, tracklet),
                  (Range, touching));
SLUICE_COLLECTION(SttTouching, "stt_touching", (int32_t, tracklet));

// A helix where it starts, at (x, y, z) with the azimuth `phi`. The curvature is positive for an
// anticlockwise turn. Without `skewed_hits` in the fit, z and tan_lambda are 0. `rms` is of the axial
// isochrones' distances from the circle. Hits are by rising tube id.
SLUICE_COLLECTION(SttTracks, "stt_tracks", (int32_t, charge), (float, pt), (float, curvature), (float, x),
                  (float, y), (float, z), (float, phi), (float, tan_lambda), (float, rms),
                  (int32_t, axial_hits), (int32_t, skewed_hits), (Range, hits));

}  // namespace sluice
