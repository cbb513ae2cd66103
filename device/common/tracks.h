// What the tracks of all detectors share.
#pragma once

#include "stream/collection.h"

namespace sluice {

// The rows that a track's `hits` column points to. `id` is the hit's name in the input.
SLUICE_COLLECTION(TrackHits, "track_hits", (int32_t, id));

struct Beamline {
  static constexpr const char* name = "beamline";
  float x, y;
};

}  // namespace sluice
