#pragma once

#include "device/common/tracks.h"
#include "stream/results.h"

namespace sluice {

using HitLists = std::vector<std::vector<uint32_t>>;

// Each track as the names of its hits.
template <class Tracks>
HitLists hit_lists(const Sequence& sequence, const EventResult& result, int slot) {
  const auto tracks = result.read<Tracks>(slot);
  const int32_t* ids = result.read<TrackHits>(sequence.find_output(sequence.slots[slot].producer, "hits")).id;
  HitLists lists;
  for (int t = 0; t < tracks.size; ++t)
    lists.emplace_back(ids + tracks.hits[t].begin, ids + tracks.hits[t].end);
  return lists;
}

}  // namespace sluice
