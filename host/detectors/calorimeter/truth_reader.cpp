#include "device/clue/collections.h"
#include "host/detectors/calorimeter/calorimeter.h"
#include "host/detectors/calorimeter/truth.h"
#include "host/validation/labelled_truth.h"

namespace sluice {

TruthReader calorimeter_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots = sequence.slots_of({&CaloHits::layout});
  const auto read = [slots](const EventResult& result, EventTruth& truth) {
    using namespace calorimeter;
    auto labels = read_bank_array<int32_t>(result.raw.banks, label_bank, bank_version);
    if (!labels) return false;
    for (const TrueShower& one : read_bank_rows<TrueShower>(result.raw.banks, shower_bank, bank_version)) {
      truth.particles.push_back(particle_along(1000 * one.energy / std::cosh(one.eta), one.eta, one.phi));
      truth.particles.back().pdg = one.pdg;
    }
    // Nothing is known of a synthetic group, and it has at least one hit.
    for (int32_t& label : *labels) {
      if (label >= std::max(std::ssize(*labels), std::ssize(truth.particles))) label = noise_label;
      if (label >= std::ssize(truth.particles)) truth.particles.resize(label + 1);
    }
    for (const int slot : slots) truth.matches[slot] = *labels;
    return true;
  };
  return {slots, read};
}

}  // namespace sluice
