#include "device/stt/collections.h"
#include "host/detectors/stt/stt.h"
#include "host/detectors/stt/validation/straw_validator.h"
#include "host/validation/labelled_truth.h"

namespace sluice {

TruthReader stt_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots = sequence.slots_of({&SttTracks::layout});
  const auto read = [&sequence, slots](const EventResult& result, EventTruth& truth) {
    auto labels = read_bank_array<int32_t>(result.raw.banks, stt::label_bank, stt::bank_version);
    if (!labels) return false;
    const StrawValidator::Truth own = read_straw_truth(result.raw.banks, std::move(*labels));
    std::map<int32_t, int32_t> row_of_label;
    for (const stt::TrueParticle& one : own.particles) {
      row_of_label.emplace(static_cast<int32_t>(row_of_label.size()),
                           static_cast<int32_t>(truth.particles.size()));
      EventTruth::Particle& made =
          truth.particles.emplace_back(particle_along(one.pt, std::asinh(one.tan_lambda), one.phi));
      made.pdg = one.pdg, made.x = one.x, made.y = one.y, made.z = one.z;
    }
    // A tube goes by its first record. Of a particle that has only a label, nothing more is known.
    std::map<uint32_t, int32_t> owners;
    for (size_t record = 0; record < own.tubes.size(); ++record) {
      const int32_t label = record < own.labels.size() ? own.labels[record] : -1;
      if (label >= 0 && row_of_label.emplace(label, static_cast<int32_t>(truth.particles.size())).second)
        truth.particles.emplace_back();
      owners.emplace(own.tubes[record], label >= 0 ? row_of_label[label] : -1);
    }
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
