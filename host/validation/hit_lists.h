#pragma once

#include "device/common/tracks.h"
#include "stream/results.h"

namespace sluice {

using HitLists = std::vector<std::vector<uint32_t>>;

// Each track as the names of its hits.
template <class Tracks>
HitLists hit_lists(const EventResult& result, int tracks_slot, int hits_slot) {
  const auto tracks = result.read<Tracks>(tracks_slot);
  const int32_t* ids = result.read<TrackHits>(hits_slot).id;
  HitLists lists;
  for (int t = 0; t < tracks.size; ++t)
    lists.emplace_back(ids + tracks.hits[t].begin, ids + tracks.hits[t].end);
  return lists;
}

}  // namespace sluice
