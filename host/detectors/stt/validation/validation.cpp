// Feeds every collection of straw tracks in a sequence to its validator.
#include "device/stt/collections.h"
#include "host/detectors/stt/stt.h"
#include "host/detectors/stt/validation/straw_validator.h"
#include "host/validation/hit_lists.h"
#include "host/validation/labelled_validation.h"

namespace sluice {
namespace {

std::vector<StrawValidator::Track> straw_tracks_in(const Sequence& sequence, const EventResult& result,
                                                   int slot) {
  const auto fits = result.read<SttTracks>(slot);
  HitLists tubes = hit_lists<SttTracks>(sequence, result, slot);
  std::vector<StrawValidator::Track> tracks;
  for (int t = 0; t < fits.size; ++t) {
    tracks.push_back({std::move(tubes[t]), fits.curvature[t], {}, fits.pt[t], fits.phi[t]});
    if (fits.skewed_hits[t] >= 2) tracks.back().tan_lambda = fits.tan_lambda[t];
  }
  return tracks;
}

class SttValidation final : public LabelledValidation<int32_t, StrawValidator> {
 public:
  SttValidation(const Sequence& sequence, const std::shared_ptr<const Straws>& straws,
                const Complaints& complaints)
      : LabelledValidation(sequence, stt::label_bank, stt::bank_version, complaints) {
    for (const int slot : sequence.slots_of({&SttTracks::layout}))
      checks_.push_back({slot, StrawValidator(straws)});
  }

 private:
  void compare(const EventResult& result, std::vector<int32_t> labels) override {
    const StrawValidator::Truth truth = read_straw_truth(result.raw.banks, std::move(labels));
    for (auto& [slot, validator] : checks_) validator.add(truth, straw_tracks_in(sequence_, result, slot));
  }
};

}  // namespace

std::unique_ptr<Validation> make_stt_validation(const Sequence& sequence,
                                                const std::shared_ptr<const Straws>& straws,
                                                const Complaints& complaints) {
  return std::make_unique<SttValidation>(sequence, straws, complaints);
}

}  // namespace sluice
