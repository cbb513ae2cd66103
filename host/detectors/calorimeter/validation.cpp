// Feeds every collection of clusters or showers in a sequence to its validator.
#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "host/detectors/calorimeter/calorimeter.h"
#include "host/detectors/calorimeter/cluster_validator.h"
#include "host/detectors/calorimeter/truth.h"
#include "host/validation/labelled_validation.h"

namespace sluice {
namespace {

// The CluePoints that a stage writes, or else those of a stage that it reads. -1 if none.
int clue_points_slot(const Sequence& sequence, int stage) {
  for (const int slot : sequence.stages[stage].slots) {
    if (sequence.slots[slot].physics && sequence.slots[slot].holds(CluePoints::layout)) return slot;
  }
  for (const Stage::InputPort& input : sequence.stages[stage].inputs) {
    if (const int slot = clue_points_slot(sequence, sequence.slots[input.slot].producer); slot >= 0)
      return slot;
  }
  return -1;
}

class CalorimeterValidation final : public LabelledValidation<int32_t, ClusterValidator> {
 public:
  CalorimeterValidation(const Sequence& sequence, const Complaints& complaints)
      : LabelledValidation(sequence, calorimeter::label_bank, calorimeter::bank_version, complaints) {
    // In GeV: about twice what a seed needs with the usual cuts.
    constexpr double least_deposit = 0.25, least_shower = 1;
    for (const int slot : sequence.slots_of({&CluePoints::layout, &Clue3dPoints::layout})) {
      if (points_behind(slot) >= 0)
        checks_.push_back({slot, ClusterValidator(holds_showers(slot) ? least_shower : least_deposit)});
    }
  }

 private:
  [[nodiscard]] bool holds_showers(int slot) const {
    return sequence_.slots[slot].holds(Clue3dPoints::layout);
  }
  [[nodiscard]] int points_behind(int slot) const {
    return holds_showers(slot) ? clue_points_slot(sequence_, sequence_.slots[slot].producer) : slot;
  }

  void compare(const EventResult& result, std::vector<int32_t> labels) override {
    // From the banks, because the decoded hits need not come back from the device.
    const auto hits =
        read_bank_rows<calorimeter::Hit>(result.raw.banks, calorimeter::hit_bank, calorimeter::bank_version);
    if (labels.size() != hits.size())
      throw std::runtime_error(fmt::format("it has {} labels for {} hits", labels.size(), hits.size()));
    std::vector<ClusterValidator::Hit> compared(hits.size());
    for (auto& [slot, validator] : checks_) {
      const bool are_showers = holds_showers(slot);
      const auto points = result.read<CluePoints>(points_behind(slot));
      if (points.size != std::ssize(hits))
        throw std::runtime_error(fmt::format("it has {} points for {} hits", points.size, hits.size()));
      for (int h = 0; h < points.size; ++h) {
        // In a layer, the object is the shower's deposit there. Noise stays negative.
        const int64_t deposit = int64_t{labels[h]} * calorimeter::max_layers + hits[h].layer;
        compared[h] = {are_showers ? labels[h] : deposit, points.clusterId[h], hits[h].weight};
      }
      if (are_showers) {
        const auto layer_clusters = result.read<Clue3dPoints>(slot);
        for (ClusterValidator::Hit& hit : compared) {
          const bool is_clustered = hit.cluster >= 0 && hit.cluster < layer_clusters.size;
          hit.cluster = is_clustered ? layer_clusters.clusterId[hit.cluster] : -1;
        }
      }
      validator.add(compared);
    }
  }
};

}  // namespace

std::unique_ptr<Validation> make_calorimeter_validation(const Sequence& sequence,
                                                        const Complaints& complaints) {
  return std::make_unique<CalorimeterValidation>(sequence, complaints);
}

}  // namespace sluice
