#include "host/detectors/calorimeter.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/clue/collections.h"
#include "host/detectors/labelled_validation.h"
#include "host/io/bank_arrays.h"
#include "host/io/calorimeter_csv.h"
#include "host/io/calorimeter_truth.h"
#include "host/io/event_files.h"
#include "host/io/shipped_sequences.h"
#include "host/simulation/calorimeter_simulation.h"
#include "host/validation/cluster_validator.h"
#include "stream/error.h"
#include "stream/json_file.h"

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

class CalorimeterDetector final : public Detector {
 public:
  explicit CalorimeterDetector(const std::filesystem::path& file) : geometry_(read_calorimeter(file)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    conditions.set(geometry_);
    return conditions;
  }

  // Hits keep their units, unless they meet the geometry's lengths.
  void suit(const Sequence& sequence) override {
    converts_hits_ =
        std::ranges::any_of(sequence.stages, [](const Stage& stage) { return !stage.constants.empty(); });
  }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    csv_file_.clear();
    if (are_all_mdf(files, "CSV"))
      return std::make_unique<EventFiles>(files, complaints.damage, complaints.skipped_bytes);
    csv_file_ = files.front();
    return std::make_unique<CalorimeterCsv>(files, complaints.damage, converts_hits_,
                                            TextOptions{reading.columns, complaints.warning});
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    calorimeter::Sample sample{
        .seed = options.seed, .events = options.events, .synthetic = options.sample == "synthetic"};
    if (sample.synthetic && options.pile_up)
      throw ConfigurationError("--pile-up: the synthetic sample has none; set its size with --points");
    if (!sample.synthetic && options.points)
      throw ConfigurationError("--points: it needs --sample synthetic");
    sample.pile_up = options.pile_up.value_or(sample.pile_up);
    sample.points = options.points.value_or(sample.points);
    return std::make_unique<calorimeter::Simulation>(geometry_, sample);
  }

  [[nodiscard]] uint64_t usual_events() const override { return 10; }
  [[nodiscard]] bool has_samples() const override { return true; }
  [[nodiscard]] bool takes(std::string_view option) const override {
    return option == "--column" || option == "--sample" || option == "--points";
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    if (!csv_file_.empty()) {
      throw ConfigurationError(fmt::format(
          "{}: CSV has no truth, which --validate needs; `sluice simulate calorimeter` writes events that do",
          csv_file_.string()));
    }
    return std::make_unique<CalorimeterValidation>(sequence, complaints);
  }

 private:
  Calorimeter geometry_;
  bool converts_hits_ = false;
  // The first of those last given to read(), so that a validation is refused before the run starts.
  mutable std::filesystem::path csv_file_;
};

}  // namespace

Calorimeter read_calorimeter(const std::filesystem::path& file) {
  const nlohmann::json json = parse_json(read_json_text(file), file);
  const auto fault = [&](const std::string& path, const std::string& cause) {
    return ConfigurationError(fmt::format("{}: {}: {}", file.string(), path, cause));
  };
  const auto number = [&](const std::string& path, double least, double most) {
    return bounded_number(json, file, path, least, most);
  };
  check_keys(json, {"$schema", "version", "description", "tile_angle", "layers"}, file.string() + ": ");
  number("/version", 1, 1);
  Calorimeter geometry{};
  geometry.tile_angle = number("/tile_angle", 1e-4, 1);
  const size_t layers = json.contains("layers") && json["layers"].is_array() ? json["layers"].size() : 0;
  if (layers < 1 || layers > calorimeter::max_layers)
    throw fault("/layers", fmt::format("expected a list of 1 to {}", calorimeter::max_layers));
  geometry.layer_count = static_cast<int>(layers);
  constexpr float farthest = calorimeter::max_length;
  float before = 0;
  for (int l = 0; l < geometry.layer_count; ++l) {
    const std::string path = fmt::format("/layers/{}/", l);
    check_keys(json["layers"][l], {"description", "z", "silicon_radius"},
               fmt::format("{}: /layers/{}", file.string(), l));
    const float z = number(path + "z", -farthest, farthest);
    if (std::abs(z) < 1) throw fault(path + "z", "a layer is at least 1 cm from z = 0");
    // CLUE3D takes layers with neighbouring numbers for neighbours.
    if (z < 0 ? before > 0 || z >= before : z <= before)
      throw fault(path + "z", "layers at z < 0 come first, and each endcap is listed from the front");
    geometry.z[l] = before = z;
    geometry.silicon_radius[l] = json["layers"][l].contains("silicon_radius")
                                     ? number(path + "silicon_radius", 1, farthest)
                                     : farthest;
  }
  return geometry;
}

std::unique_ptr<Detector> make_calorimeter(const std::filesystem::path& geometry) {
  return std::make_unique<CalorimeterDetector>((geometry.empty() ? shipped_file("configuration") : geometry) /
                                               "calorimeter.json");
}

}  // namespace sluice
