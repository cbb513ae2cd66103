#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "host/detectors/barrel/banks.h"
#include "host/detectors/barrel/description.h"
#include "host/detectors/barrel/validation/pulls.h"
#include "host/validation/binned_share.h"
#include "host/validation/reference_circle.h"
#include "host/validation/residual_histogram.h"
#include "host/validation/residual_spread.h"

namespace sluice {

// Scores tracks of space points by TrackML's rules. A track belongs to the particle that holds
// more than half of its hits: it is fake without one, and a clone if an earlier track has the same. The
// particle is found if the track also holds more than half of the particle's hits. Efficiency and resolution
// are of the selected particles, which have 7 hits, or as many as a track can cross surfaces, and were made
// within 1 mm of the beam line. In a telescope they need a hit in all planes but one.
class HoughValidator {
 public:
  struct Truth {
    std::vector<hough::Hit> hits;
    std::vector<hough::Label> labels;  // of those, and then of the hits outside the barrel
    std::vector<hough::TrueParticle> particles;
  };

  explicit HoughValidator(const hough::Description& geometry);

  // One event. A track lists rows of the hits, and has an entry in `circles`: nothing if its fit failed.
  // Throws std::runtime_error, and counts nothing, if the labels do not go with the particles.
  // `measured` and `fits` are empty, or have an entry for each track.
  void add(const Truth& truth, const std::vector<std::vector<uint32_t>>& tracks,
           const std::vector<std::optional<ReferenceCircle>>& circles,
           const std::vector<Kinematics>& measured = {}, const std::vector<hough::Fitted>& fits = {});
  // It scores 0, and counts nowhere else.
  void add_flagged() { score_.add(0); }

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Resolution {
    std::string_view key, label;
    ResidualSpread radius{}, phi{};
  };

  void count(const hough::TrueParticle& particle, bool is_found);
  void compare(const hough::TrueParticle& particle, std::span<const MeasuredPoint> points,
               const std::optional<ReferenceCircle>& fitted);

  [[nodiscard]] bool is_telescope() const { return tracker_.is_telescope != 0; }

  Tracker tracker_;
  int least_hits_;
  hough::Pulls pulls_;
  std::vector<EfficiencyBin> etas_;
  uint64_t tracks_ = 0, fakes_ = 0, clones_ = 0, compared_ = 0;
  Moments score_;
  BinnedShare efficiency_, fake_rate_;
  ResidualHistogram radius_bins_{0.1}, phi_bins_{0.01};
  std::array<EfficiencyBin, 5> categories_{{{"selected", "all", 0, INFINITY},
                                            {"above_300_mev", "300 MeV and above", 300, INFINITY},
                                            {"below_500_mev", "pT < 500 MeV", 0, 500},
                                            {"500_mev_to_1_gev", "500 to 1000 MeV", 500, 1000},
                                            {"above_1_gev", "1000 MeV and above", 1000, INFINITY}}};
  std::array<Resolution, 3> resolutions_{{{"tracks", "the tracks"},
                                          {"circle_fit", "circle fit of the true hits"},
                                          {"circle_fit_through_origin", "the same through the origin"}}};
};

}  // namespace sluice
