#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "host/detectors/lhcb/truth.h"
#include "host/detectors/lhcb/validation/categories.h"
#include "host/detectors/lhcb/validation/truth_matches.h"
#include "host/validation/binned_share.h"
#include "host/validation/figures.h"
#include "host/validation/residual_spread.h"

namespace sluice {

// Efficiency, ghost and clone rates of tracks, by LHCb's definitions.
class TrackValidator {
 public:
  explicit TrackValidator(TrackKind kind) : kind_(kind) {}

  // One event. A track is its LHCbIDs, in any order; those of detectors beyond its kind are ignored.
  // `measured` and `qop` are empty, or have an entry for each track.
  TruthMatches add(const LhcbTruth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                   const std::vector<Kinematics>& measured = {}, std::span<const float> qop = {});

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Tally {
    uint64_t particles = 0, found = 0, clones = 0;
    double purity_sum = 0, hit_efficiency_sum = 0;  // over matches
    Moments event_efficiency;

    [[nodiscard]] Figure efficiency() const { return ratio(found, particles); }
    [[nodiscard]] Figure clone_rate() const { return ratio(clones, found + clones); }
    [[nodiscard]] Figure purity() const { return ratio(purity_sum, found + clones); }
    [[nodiscard]] Figure hit_efficiency() const { return ratio(hit_efficiency_sum, found + clones); }
  };

  TrackKind kind_;
  uint64_t tracks_ = 0, fakes_ = 0;
  uint64_t charges_ = 0, right_charges_ = 0;  // of matched tracks
  ResidualSpread momentum_;                   // their relative error in 1/p
  std::array<Tally, categories.size()> tallies_{};
  BinnedShare efficiency_{2, 5, true};  // of long particles but electrons, by the true momentum
  BinnedShare fake_rate_{2, 5};         // by the measured one
};

}  // namespace sluice
