#include "device/hough/collections.h"
#include "host/detectors/barrel/barrel.h"
#include "host/detectors/barrel/hits.h"
#include "host/validation/labelled_truth.h"

namespace sluice {

TruthReader barrel_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots = sequence.slots_of({&HoughTracks::layout});
  const auto read = [&sequence, slots](const EventResult& result, EventTruth& truth) {
    const Bytes banks = result.raw.banks;
    const auto labels = read_bank_array<hough::Label>(banks, hough::label_bank, hough::bank_version);
    const auto particles =
        read_bank_array<hough::TrueParticle>(banks, hough::particle_bank, hough::bank_version);
    if (!labels || !particles) return false;
    const auto first = static_cast<int32_t>(truth.particles.size());
    for (const hough::TrueParticle& one : *particles) {
      const float pt = std::hypot(one.px, one.py);
      EventTruth::Particle& made = truth.particles.emplace_back(
          particle_along(pt, pt > 0 ? std::asinh(one.pz / pt) : 0, std::atan2(one.py, one.px)));
      made.charge = one.charge, made.x = one.x, made.y = one.y, made.z = one.z;
    }
    const hough::EventHits hits = hough::read_event_hits(banks);
    for (const int slot : slots) {
      const HitLists tracks = hits.as_rows(hit_lists<HoughTracks>(sequence, result, slot));
      truth.matches[slot] = match_by_labels(tracks, [&](uint32_t hit) {
        const int32_t label = hit < labels->size() ? (*labels)[hit].particle : -1;
        return label >= 0 && label < std::ssize(*particles) ? first + label : -1;
      });
    }
    return true;
  };
  return {slots, read};
}

}  // namespace sluice
