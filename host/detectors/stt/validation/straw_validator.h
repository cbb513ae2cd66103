#pragma once

#include <memory>
#include <vector>

#include "device/stt/geometry.h"
#include "host/detectors/stt/banks.h"
#include "host/validation/binned_share.h"
#include "host/validation/residual_histogram.h"
#include "host/validation/residual_spread.h"
#include "stream/raw_event.h"

namespace sluice {

// Scores tracks in straw tubes by their cells: the fired tubes, each owned by the particle of its first
// record. A particle is findable with 6 cells, 3 of them axial. A track matches the particle that owns 70% of
// its cells, and is a ghost without one. A match finds the particle loosely, and strictly if it holds half of
// the particle's cells. Further matches to a findable particle are clones.
class StrawValidator {
 public:
  struct Truth {
    std::vector<int32_t> tubes, labels;        // of each record
    std::vector<stt::TrueParticle> particles;  // may be empty
  };
  struct Track {
    std::vector<uint32_t> tubes;
    double curvature = 0;
    std::optional<double> tan_lambda{};
    double pt = NAN, phi = NAN;
  };

  explicit StrawValidator(std::shared_ptr<const Straws> straws) : straws_(std::move(straws)) {}

  // One event. Throws std::runtime_error, and counts nothing, if the parts of the truth do not agree.
  void add(const Truth& truth, const std::vector<Track>& tracks);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  void compare(const stt::TrueParticle& particle, const Track& track);

  std::shared_ptr<const Straws> straws_;
  uint64_t tracks_ = 0, ghosts_ = 0, clones_ = 0, findable_ = 0, loose_ = 0, strict_ = 0;
  uint64_t selected_ = 0, with_curvature_ = 0, wrong_sign_ = 0, with_tan_lambda_ = 0;
  ResidualSpread curvature_, centres_curvature_, tan_lambda_;
  ResidualHistogram curvature_bins_{0.1}, tan_lambda_bins_{0.25};
  BinnedShare efficiency_, fake_rate_;  // strict, by the true momentum; and by the fitted one
};

// Throws std::runtime_error if the banks do not make arrays.
StrawValidator::Truth read_straw_truth(Bytes banks, std::vector<int32_t> labels);

}  // namespace sluice
