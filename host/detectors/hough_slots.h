#pragma once

#include <string>
#include <vector>

#include "device/hough/collections.h"
#include "stream/sequence.h"

namespace sluice {

struct HoughSlots {
  std::string stage;
  int tracks, hits;
};

// Every collection of HoughTracks that comes back from the device, in the order of the sequence.
inline std::vector<HoughSlots> hough_slots(const Sequence& sequence) {
  std::vector<HoughSlots> found;
  for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
    const Slot& slot = sequence.slots[s];
    if (slot.physics && std::string_view(slot.layout->name) == HoughTracks::layout.name)
      found.push_back({sequence.stages[slot.producer].name, s, sequence.find_output(slot.producer, "hits")});
  }
  return found;
}

}  // namespace sluice
