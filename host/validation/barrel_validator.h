#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "host/io/its_truth.h"
#include "host/validation/figures.h"

namespace sluice {

// Scores a barrel tracker. A track is pure if all its clusters come from one particle, and otherwise fake.
// A particle's first pure track is correct, and any further one a duplicate. The efficiency is the share of
// primaries with a cluster in every layer that have a pure track of full length.
class BarrelValidator {
 public:
  // One event. A track is a list of cluster indices.
  void add(const its::Truth& truth, const std::vector<std::vector<uint32_t>>& tracks);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Bin {
    std::string_view key, label;
    float from_pt, below_pt;
    uint64_t particles = 0, found = 0;
  };

  [[nodiscard]] uint64_t tracks() const { return correct_ + duplicates_ + fakes_; }

  uint64_t correct_ = 0, duplicates_ = 0, fakes_ = 0;
  std::array<Bin, 6> bins_{{{"all", "all", 0, INFINITY},
                            {"pt_below_100", "pT < 100 MeV", 0, 100},
                            {"pt_100_200", "100 to 200 MeV", 100, 200},
                            {"pt_200_500", "200 to 500 MeV", 200, 500},
                            {"pt_500_1000", "500 to 1000 MeV", 500, 1000},
                            {"pt_above_1000", "1000 MeV and above", 1000, INFINITY}}};
};

}  // namespace sluice
