#pragma once

#include <string>
#include <vector>

#include "stream/sequence.h"

namespace sluice {

struct TrackSlots {
  std::string stage;
  int tracks, hits;
};

// Every collection of Tracks that comes back from the device, in the order of the sequence.
template <class Tracks>
std::vector<TrackSlots> track_slots(const Sequence& sequence) {
  std::vector<TrackSlots> found;
  for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
    const Slot& slot = sequence.slots[s];
    if (slot.physics && std::string_view(slot.layout->name) == Tracks::layout.name)
      found.push_back({sequence.stages[slot.producer].name, s, sequence.find_output(slot.producer, "hits")});
  }
  return found;
}

}  // namespace sluice
