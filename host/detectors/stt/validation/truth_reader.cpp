#include "device/stt/collections.h"
#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/stt.h"
#include "host/validation/labelled_truth.h"

namespace sluice {

TruthReader stt_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots = sequence.slots_of({&SttTracks::layout});
  const auto read = [&sequence, slots](const EventResult& result, EventTruth& truth) {
    const auto rows = [&]<class Row>(uint8_t type, Row /*kind*/) {
      return read_bank_array<Row>(result.raw.banks, type, stt::bank_version).value_or(std::vector<Row>());
    };
    const auto labels = read_bank_array<int32_t>(result.raw.banks, stt::label_bank, stt::bank_version);
    if (!labels) return false;
    std::map<int32_t, int32_t> row_of_label;
    for (const stt::TrueParticle& one : rows(stt::particle_bank, stt::TrueParticle{})) {
      row_of_label.emplace(static_cast<int32_t>(row_of_label.size()),
                           static_cast<int32_t>(truth.particles.size()));
      EventTruth::Particle& made =
          truth.particles.emplace_back(particle_along(one.pt, std::asinh(one.tan_lambda), one.phi));
      made.pdg = one.pdg, made.x = one.x, made.y = one.y, made.z = one.z;
    }
    // A tube goes by its first record. Of a particle that has only a label, nothing more is known.
    std::map<uint32_t, int32_t> owners;
    size_t records = 0;
    const auto own = [&](uint32_t tube) {
      const int32_t label = records < labels->size() ? (*labels)[records++] : -1;
      if (label >= 0 && row_of_label.emplace(label, static_cast<int32_t>(truth.particles.size())).second)
        truth.particles.emplace_back();
      owners.emplace(tube, label >= 0 ? row_of_label[label] : -1);
    };
    for (const auto& record : rows(stt::time_bank, stt::DriftTime{})) own(record.tube);
    for (const auto& record : rows(stt::isochrone_bank, stt::Isochrone{})) own(record.tube);
    for (const int slot : slots) {
      truth.matches[slot] = match_by_labels(hit_lists<SttTracks>(sequence, result, slot), [&](uint32_t tube) {
        return owners.emplace(tube, -1).first->second;
      });
    }
    return true;
  };
  return {slots, read};
}

}  // namespace sluice
