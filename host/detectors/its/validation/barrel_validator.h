#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "host/detectors/its/truth.h"
#include "host/detectors/its/validation/helix_residuals.h"
#include "host/validation/binned_share.h"

namespace sluice {

// Scores a barrel tracker. A track is pure if all its clusters come from one particle, and otherwise fake.
// A particle's first pure track is correct, and any further one a duplicate. The efficiency is the share of
// primaries with a cluster in every layer that have a pure track of full length. Fits are compared
// with the truth if they are good and belong to the correct track of a primary.
class BarrelValidator {
 public:
  // One event. A track is a list of cluster indices. `fits` is empty, or has an entry for each track, which
  // is nothing where the fit failed.
  void add(const its::Truth& truth, const std::vector<std::vector<uint32_t>>& tracks,
           const std::vector<std::optional<FittedHelix>>& fits = {});

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  void compare(const FittedHelix& fit, const its::TrueParticle& particle);
  [[nodiscard]] uint64_t tracks() const { return correct_ + duplicates_ + fakes_; }

  uint64_t correct_ = 0, duplicates_ = 0, fakes_ = 0;
  uint64_t fitted_ = 0;
  BinnedShare efficiency_;              // by the true momentum
  BinnedShare fake_rate_, clone_rate_;  // by the fitted one
  HelixResiduals all_species_, pions_;  // the fit takes every particle for a pion
  EfficiencyBin six_or_more_{"six_or_more", "six layers or more, any track"};
  std::array<EfficiencyBin, 6> bins_{{{"all", "all", 0, INFINITY},
                                      {"pt_below_100", "pT < 100 MeV", 0, 100},
                                      {"pt_100_200", "100 to 200 MeV", 100, 200},
                                      {"pt_200_500", "200 to 500 MeV", 200, 500},
                                      {"pt_500_1000", "500 to 1000 MeV", 500, 1000},
                                      {"pt_above_1000", "1000 MeV and above", 1000, INFINITY}}};
};

}  // namespace sluice
