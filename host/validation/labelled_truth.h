// Matches for detectors whose truth is a label for each hit.
#pragma once

#include <cmath>

#include "host/detectors/detector.h"
#include "host/validation/hit_lists.h"

namespace sluice {

inline EventTruth::Particle particle_along(float pt, float eta, float phi) {
  return {.p = pt * std::cosh(eta), .pt = pt, .eta = eta, .phi = phi};
}

// A track matches the particle that left at least 70% of its hits. particle_of(hit) is negative for noise.
template <class ParticleOf>
std::vector<int32_t> match_by_labels(const HitLists& tracks, ParticleOf particle_of) {
  std::vector<int32_t> matches, owners;
  for (const std::vector<uint32_t>& hits : tracks) {
    owners.resize(hits.size());
    std::ranges::transform(hits, owners.begin(), particle_of);
    // One that has most hits has the median too.
    std::ranges::sort(owners);
    const int32_t most = owners.empty() ? -1 : std::max(owners[owners.size() / 2], -1);
    matches.push_back(10 * std::ranges::count(owners, most) >= 7 * std::ssize(owners) ? most : -1);
  }
  return matches;
}

}  // namespace sluice
