// Feeds every collection of straw tracks in a sequence to its validator.
#include "device/stt/collections.h"
#include "host/detectors/stt/stt.h"
#include "host/detectors/stt/validation/straw_validator.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/hit_lists.h"
#include "host/validation/labelled_validation.h"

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
    const StrawValidator::Truth truth = straw_truth(result.raw.banks, std::move(labels));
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
