// What a track or a candidate truly is.
#pragma once

#include <algorithm>

#include "host/validation/signal_candidates.h"

namespace sluice {

struct RowTruth {
  int32_t particle = -1;  // if it is one track
  int32_t pdg = 0;        // of that, or else of what all its tracks come from
  int32_t is_signal = 0;
};

inline RowTruth truth_of_row(const Sequence& sequence, const EventResult& result, const EventTruth& truth,
                             int slot, int row) {
  std::vector<int32_t> tracks;
  for_each_part(sequence, result, slot, row, [&](int part, int place) {
    const auto found = truth.matches.find(part);
    if (found == truth.matches.end()) return true;
    tracks.push_back(place < std::ssize(found->second) ? std::max(found->second[place], -1) : -1);
    return false;
  });
  // Two tracks of one particle make no decay.
  std::ranges::sort(tracks);
  if (tracks.empty() || tracks.front() < 0 || std::ranges::adjacent_find(tracks) != tracks.end()) return {};
  using Particle = EventTruth::Particle;
  const Particle& first = truth.particles[tracks.front()];
  const auto share = [&](int32_t Particle::* member) {
    return std::ranges::all_of(tracks,
                               [&](int32_t t) { return truth.particles[t].*member == first.*member; });
  };
  const int32_t is_signal = share(&Particle::from_signal) ? first.from_signal : 0;
  if (tracks.size() == 1) return {tracks.front(), first.pdg, is_signal};
  if (share(&Particle::mother_key) && share(&Particle::mother_pdg)) return {-1, first.mother_pdg, is_signal};
  return {-1, share(&Particle::ancestor_key) && share(&Particle::ancestor_pdg) ? first.ancestor_pdg : 0,
          is_signal};
}

}  // namespace sluice
