// Which tracks belong to which particles, by LHCb's rules.
#pragma once

#include <cstdint>
#include <vector>

#include "host/detectors/lhcb/truth.h"

namespace sluice {

// By the last detector whose hits count.
enum class TrackKind : uint8_t { velo, velo_ut, long_track };

struct TruthMatches {
  struct Tally {
    uint32_t count = 0;
    double purity_sum = 0, hit_efficiency_sum = 0;
  };

  std::vector<std::vector<uint32_t>> of_track;  // its particles, first the one that made most of its hits
  std::vector<Tally> of_particle;
};

// A track matches a particle that has 70% of its hits in the VELO and in the SciFi, wherever it has three or
// more. Unless it has that many in both, the particle must also have all but one of its UT hits.
TruthMatches match_to_truth(const LhcbTruth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                            TrackKind kind);

}  // namespace sluice
