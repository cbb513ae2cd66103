// Feeds every collection of straw tracks in a sequence to its validator.
#include <nlohmann/json.hpp>

#include "device/stt/collections.h"
#include "host/detectors/hit_lists.h"
#include "host/detectors/stt.h"
#include "host/detectors/track_slots.h"
#include "host/io/bank_arrays.h"
#include "host/validation/straw_validator.h"
#include "stream/error.h"

namespace sluice {
namespace {

template <class Row>
std::vector<Row> straw_rows(Bytes banks, uint8_t type) {
  return read_bank_array<Row>(banks, type, stt::bank_version).value_or(std::vector<Row>());
}

StrawValidator::Truth straw_truth(Bytes banks, std::vector<int32_t> labels) {
  StrawValidator::Truth truth{
      {}, std::move(labels), straw_rows<stt::TrueParticle>(banks, stt::particle_bank)};
  for (const auto& record : straw_rows<stt::DriftTime>(banks, stt::time_bank))
    truth.tubes.push_back(record.tube);
  for (const auto& record : straw_rows<stt::Isochrone>(banks, stt::isochrone_bank))
    truth.tubes.push_back(record.tube);
  return truth;
}

std::vector<StrawValidator::Track> straw_tracks_in(const EventResult& result, const TrackSlots& slots) {
  const auto fits = result.read<SttTracks>(slots.tracks);
  HitLists tubes = hit_lists<SttTracks>(result, slots.tracks, slots.hits);
  std::vector<StrawValidator::Track> tracks;
  for (int t = 0; t < fits.size; ++t) {
    tracks.push_back({std::move(tubes[t]), fits.curvature[t], {}, fits.pt[t], fits.phi[t]});
    if (fits.skewed_hits[t] >= 2) tracks.back().tan_lambda = fits.tan_lambda[t];
  }
  return tracks;
}

class SttValidation final : public Validation {
 public:
  SttValidation(const Sequence& sequence, const std::shared_ptr<const Straws>& straws,
                const Complaints& complaints)
      : damage_(complaints.damage) {
    for (const TrackSlots& slots : track_slots<SttTracks>(sequence))
      checks_.push_back({slots, StrawValidator(straws)});
  }

  void event(const EventResult& result) override {
    if (!was_reconstructed(result) || result.raw.banks.empty()) return;
    try {
      auto labels = read_bank_array<int32_t>(result.raw.banks, stt::label_bank, stt::bank_version);
      if (labels) {
        const StrawValidator::Truth truth = straw_truth(result.raw.banks, std::move(*labels));
        for (auto& [slots, validator] : checks_) validator.add(truth, straw_tracks_in(result, slots));
        return;
      }
    } catch (const std::runtime_error& error) {
      return damage_(fmt::format("event {}: not validated: {}", result.position, error.what()));
    }
    throw ConfigurationError(
        fmt::format("event {} of the input has no truth banks, which --validate needs", result.position));
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const Check& check : checks_)
      text += fmt::format("\n[{}] {}", check.slots.stage, check.validator.table());
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const Check& check : checks_) json[check.slots.stage] = check.validator.summary();
    return json;
  }

 private:
  struct Check {
    TrackSlots slots;
    StrawValidator validator;
  };

  std::function<void(const std::string&)> damage_;
  std::vector<Check> checks_;
};

}  // namespace

std::unique_ptr<Validation> make_stt_validation(const Sequence& sequence,
                                                const std::shared_ptr<const Straws>& straws,
                                                const Complaints& complaints) {
  return std::make_unique<SttValidation>(sequence, straws, complaints);
}

}  // namespace sluice
