#include "host/detectors/calorimeter/calorimeter.h"

#include <fmt/format.h>

#include "host/detectors/calorimeter/csv.h"
#include "host/detectors/calorimeter/simulation.h"
#include "host/detectors/calorimeter/truth.h"
#include "host/detectors/part_constants.h"
#include "host/io/shipped_files.h"

namespace sluice {
namespace {

class CalorimeterDetector final : public Detector {
 public:
  explicit CalorimeterDetector(const std::filesystem::path& file) : geometry_(read_calorimeter(file)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    const Adjustments::Part& state = adjustments_.part("calorimeter");
    conditions.set(geometry_);
    set_mask(conditions, "calorimeter", state.masked());
    set_alignment(conditions, "calorimeter", state, calorimeter::mm_per_unit);
    conditions.cabling.needs = {{{calorimeter::hit_bank, calorimeter::layer_cluster_bank}}};
    conditions.cabling.add_truth({calorimeter::label_bank, calorimeter::shower_bank});
    return conditions;
  }

  [[nodiscard]] Adjustable adjustable() const override {
    return {{{.name = "calorimeter",
              .bank_types = {calorimeter::hit_bank, calorimeter::layer_cluster_bank},
              .numberings = {sources_below(calorimeter::max_layers)},
              .modules = calorimeter::max_layers,
              .freedoms = {"x", "y", "rz"},
              .algorithms = {"calorimeter_decode"}}}};
  }

  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<CalorimeterDetector>(*this);
    copy->adjustments_ = adjustments;
    return copy;
  }

  // Hits keep their units, unless they meet the geometry's lengths.
  void suit(const Sequence& sequence) override {
    converts_hits_ = std::ranges::any_of(sequence.stages, [](const Stage& stage) {
      return std::ranges::count(stage.constants, false, &Stage::ConstantsPort::is_optional) > 0;
    });
  }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    csv_file_.clear();
    if (are_all_mdf(files, "CSV")) return Detector::read(files, complaints);
    csv_file_ = files.front();
    return std::make_unique<CalorimeterCsv>(files, complaints.damage, converts_hits_,
                                            text_options(complaints));
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    calorimeter::Sample sample{
        .seed = options.seed, .events = options.events, .synthetic = options.text("--sample") == "synthetic"};
    const std::optional<double> pile_up = options.number("--pile-up"), points = options.number("--points");
    if (sample.synthetic && pile_up)
      throw ConfigurationError("--pile-up: the synthetic sample has none; set its size with --points");
    if (!sample.synthetic && points) throw ConfigurationError("--points: it needs --sample synthetic");
    sample.pile_up = pile_up.value_or(sample.pile_up);
    if (points && !(std::abs(*points) <= 1e9 && *points == std::floor(*points)))
      throw ConfigurationError(fmt::format("--points: {} is not a whole number from 0 to 1e9", *points));
    sample.points = static_cast<int>(points.value_or(sample.points));
    sample.state = adjustments_.part("calorimeter");
    return std::make_unique<calorimeter::Simulation>(geometry_, sample);
  }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {calorimeter_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    if (!csv_file_.empty()) {
      throw ConfigurationError(fmt::format(
          "{}: CSV has no truth, which --validate needs; `sluice simulate calorimeter` writes events that do",
          csv_file_.string()));
    }
    return make_calorimeter_validation(sequence, complaints);
  }

 private:
  Calorimeter geometry_;
  Adjustments adjustments_;
  bool converts_hits_ = false;
  // The first of those last given to read(), so that a validation is refused before the run starts.
  mutable std::filesystem::path csv_file_;
};

std::unique_ptr<Detector> make_calorimeter(const std::filesystem::path& geometry) {
  return std::make_unique<CalorimeterDetector>((geometry.empty() ? shipped_file("configuration") : geometry) /
                                               "calorimeter.json");
}

}  // namespace

SLUICE_DETECTOR(calorimeter, .make = make_calorimeter,
                .banks = {{calorimeter::hit_bank, "calorimeter hits"},
                          {calorimeter::coordinate_bank, "more coordinates of hits"},
                          {calorimeter::layer_cluster_bank, "layer clusters"},
                          {calorimeter::label_bank, "calorimeter hit labels"},
                          {calorimeter::shower_bank, "true showers"}},
                .reads_csv = true, .usual_events = 10,
                .options = {
                    {"--pile-up", "a factor on an event's 40 showers"},
                    {"--sample", "what it sees (default: showers)", {"showers", "synthetic"}},
                    {"--points", "the points in each layer of the synthetic sample (default: 1000)"}});

}  // namespace sluice
