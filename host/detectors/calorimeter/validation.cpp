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
    const Slot& output = sequence.slots[slot];
    if (output.physics && std::string_view(output.layout->name) == CluePoints::layout.name) return slot;
  }
  for (const Stage::InputPort& input : sequence.stages[stage].inputs) {
    if (input.slot < 0) continue;
    if (const int slot = clue_points_slot(sequence, sequence.slots[input.slot].producer); slot >= 0)
      return slot;
  }
  return -1;
}

struct ClusterSlots {
  std::string stage;
  int points;
  int showers;  // of Clue3dPoints, or -1 to check the layer clusters
};

class CalorimeterValidation final : public LabelledValidation<int32_t, ClusterSlots, ClusterValidator> {
 public:
  CalorimeterValidation(const Sequence& sequence, const Complaints& complaints)
      : LabelledValidation(calorimeter::label_bank, calorimeter::bank_version, complaints) {
    // In GeV: about twice what a seed needs with the usual cuts.
    constexpr double least_deposit = 0.25, least_shower = 1;
    for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
      const Slot& slot = sequence.slots[s];
      const std::string_view type = slot.physics ? slot.layout->name : "";
      const std::string& name = sequence.stages[slot.producer].name;
      if (type == CluePoints::layout.name)
        checks_.push_back({{name, s, -1}, ClusterValidator(least_deposit)});
      if (type != Clue3dPoints::layout.name) continue;
      if (const int points = clue_points_slot(sequence, slot.producer); points >= 0)
        checks_.push_back({{name, points, s}, ClusterValidator(least_shower)});
    }
  }

 private:
  void compare(const EventResult& result, std::vector<int32_t> labels) override {
    // From the banks, because the decoded hits need not come back from the device.
    const auto hits =
        read_bank_array<calorimeter::Hit>(result.raw.banks, calorimeter::hit_bank, calorimeter::bank_version)
            .value_or(std::vector<calorimeter::Hit>{});
    if (labels.size() != hits.size())
      throw std::runtime_error(fmt::format("it has {} labels for {} hits", labels.size(), hits.size()));
    std::vector<ClusterValidator::Hit> compared(hits.size());
    for (Check& check : checks_) {
      const auto points = result.read<CluePoints>(check.slots.points);
      if (points.size != std::ssize(hits))
        throw std::runtime_error(fmt::format("it has {} points for {} hits", points.size, hits.size()));
      for (int h = 0; h < points.size; ++h) {
        // In a layer, the object is the shower's deposit there. Noise stays negative.
        const int64_t deposit = int64_t{labels[h]} * calorimeter::max_layers + hits[h].layer;
        compared[h] = {check.slots.showers < 0 ? deposit : labels[h], points.clusterId[h], hits[h].weight};
      }
      if (check.slots.showers >= 0) {
        const auto layer_clusters = result.read<Clue3dPoints>(check.slots.showers);
        for (ClusterValidator::Hit& hit : compared) {
          const bool is_clustered = hit.cluster >= 0 && hit.cluster < layer_clusters.size;
          hit.cluster = is_clustered ? layer_clusters.clusterId[hit.cluster] : -1;
        }
      }
      check.validator.add(compared);
    }
  }
};

}  // namespace

std::unique_ptr<Validation> make_calorimeter_validation(const Sequence& sequence,
                                                        const Complaints& complaints) {
  return std::make_unique<CalorimeterValidation>(sequence, complaints);
}

}  // namespace sluice
