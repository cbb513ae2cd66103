#pragma once

#include "device/hough/collections.h"
#include "host/detectors/track_slots.h"

namespace sluice {

using HoughSlots = TrackSlots;

inline std::vector<HoughSlots> hough_slots(const Sequence& sequence) {
  return track_slots<HoughTracks>(sequence);
}

}  // namespace sluice
