#pragma once

#include "device/common/tracks.h"

namespace sluice {

// In the order of the input. See hough::Hit.
SLUICE_COLLECTION(BarrelHits, "barrel_hits", (int32_t, id), (int32_t, layer), (float, x), (float, y),
                  (float, z));

// A fitted track where it passes the beam line, at the azimuth `phi` and at z0. Seen along the beam it is a
// circle about (a, b). `d0` is how far the hits alone put it from the beam line, and `status` a FitStatus.
// Hits are from the innermost layer out, one in a layer at most.
SLUICE_COLLECTION(HoughTracks, "hough_tracks", (int32_t, sector), (int32_t, status), (float, chi2),
                  (int32_t, charge), (float, pt), (float, phi), (float, tan_lambda), (float, z0), (float, d0),
                  (float, a), (float, b), (float, radius), (Range, hits));

}  // namespace sluice
