// Feeds every collection of roads or tracks in a sequence to its validator.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/its/collections.h"
#include "device/its/readout.h"
#include "host/detectors/hit_lists.h"
#include "host/detectors/its.h"
#include "host/io/bank_arrays.h"
#include "host/validation/barrel_validator.h"
#include "stream/error.h"

namespace sluice {
namespace {

// Nothing if the event never had truth. Throws std::runtime_error if its truth is damaged.
std::optional<its::Truth> read_its_truth(Bytes banks, size_t clusters) {
  auto labels = read_bank_array<int32_t>(banks, its::label_bank, its::bank_version);
  if (!labels) return std::nullopt;
  auto particles = read_bank_array<its::TrueParticle>(banks, its::particle_bank, its::bank_version);
  if (!particles) throw std::runtime_error("its true particles could not be read");
  if (labels->size() != clusters)
    throw std::runtime_error(fmt::format("it has {} labels for {} clusters", labels->size(), clusters));
  return its::Truth{std::move(*labels), std::move(*particles)};
}

class ItsValidation final : public Validation {
 public:
  ItsValidation(const Sequence& sequence, const Complaints& complaints) : damage_(complaints.damage) {
    for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
      const Slot& slot = sequence.slots[s];
      const std::string_view type = slot.physics ? slot.layout->name : "";
      if (type == ItsClusters::layout.name) clusters_slot_ = s;
      if (type != ItsRoads::layout.name && type != ItsTracks::layout.name) continue;
      checks_.push_back({sequence.stages[slot.producer].name,
                         s,
                         sequence.find_output(slot.producer, "hits"),
                         type == ItsRoads::layout.name ? hit_lists<ItsRoads> : hit_lists<ItsTracks>,
                         {}});
    }
  }

  void event(const EventResult& result) override {
    if (result.flag || result.raw.banks.empty() || clusters_slot_ < 0) return;
    std::optional<its::Truth> truth;
    try {
      truth = read_its_truth(result.raw.banks, result.size(clusters_slot_));
    } catch (const std::runtime_error& error) {
      return damage_(fmt::format("event {}: not validated: {}", result.position, error.what()));
    }
    if (!truth) {
      throw ConfigurationError(
          fmt::format("event {} of the input has no truth banks, which --validate needs", result.position));
    }
    for (Check& check : checks_)
      check.validator.add(*truth, check.lists(result, check.slot, check.hits_slot));
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const Check& check : checks_) text += fmt::format("\n[{}] {}", check.name, check.validator.table());
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const Check& check : checks_) json[check.name] = check.validator.summary();
    return json;
  }

 private:
  struct Check {
    std::string name;
    int slot, hits_slot;
    HitLists (*lists)(const EventResult&, int, int);
    BarrelValidator validator;
  };

  std::function<void(const std::string&)> damage_;
  int clusters_slot_ = -1;
  std::vector<Check> checks_;
};

}  // namespace

std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints) {
  return std::make_unique<ItsValidation>(sequence, complaints);
}

}  // namespace sluice
