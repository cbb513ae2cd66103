#include "host/detectors/stt/stt.h"

#include <nlohmann/json.hpp>

#include "host/detectors/geometry_guard.h"
#include "host/detectors/part_constants.h"
#include "host/detectors/stt/csv.h"
#include "host/detectors/stt/geometry.h"
#include "host/detectors/stt/nominal_geometry.h"
#include "host/detectors/stt/simulation/simulation.h"
#include "host/report/displayed_events.h"

namespace sluice {
namespace {

class SttDetector final : public Detector {
 public:
  explicit SttDetector(std::filesystem::path folder)
      : folder_(std::move(folder)), straws_(folder_.empty() ? nominal_straws() : read_straws(folder_)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    set_stt_constants(conditions, *straws_, adjustments_);
    conditions.cabling.needs = {{{stt::time_bank, stt::isochrone_bank}}};
    conditions.cabling.add_truth({stt::label_bank, stt::particle_bank});
    return conditions;
  }

  // The tracking needs neither the field nor the beam, so those two only steer the simulation.
  [[nodiscard]] Adjustable adjustable() const override { return {{stt_part(*straws_)}, true, 10}; }

  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<SttDetector>(*this);
    copy->adjustments_ = adjustments;
    return copy;
  }

  [[nodiscard]] std::vector<std::filesystem::path> geometry_files() const override {
    if (folder_.empty()) return {};
    return straw_files(folder_);
  }

  [[nodiscard]] nlohmann::ordered_json display() const override { return display_of(*straws_); }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(*straws_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    if (are_all_mdf(files, "CSV")) {
      return std::make_unique<GeometryGuard>(files, complaints, reading, fingerprint(*straws_),
                                             folder_.empty(),
                                             std::vector{stt::time_bank, stt::isochrone_bank});
    }
    auto source = std::make_unique<StrawCsv>(files, straws_, reading.with_truth, complaints.damage,
                                             text_options(complaints));
    if (folder_.empty()) {
      throw ConfigurationError(files.front().string() +
                               ": the built-in geometry fits only Sluice's own simulation; give the folder "
                               "with the tubes' stt.csv as --geometry DIR");
    }
    return source;
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    stt::Beams beams{.seed = options.seed, .events = options.events};
    beams.pile_up = options.number("--pile-up").value_or(beams.pile_up);
    beams.tesla = options.number("--field").value_or(beams.tesla);
    beams.tesla = std::copysign(beams.tesla, adjustments_.polarity.value_or(beams.tesla));
    beams.adjustments = adjustments_;
    return with_generator<stt::Simulation>(options, *straws_, beams);
  }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {stt_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    return make_stt_validation(sequence, straws_, complaints);
  }

 private:
  std::filesystem::path folder_;
  std::shared_ptr<const Straws> straws_;
  Adjustments adjustments_;
};

}  // namespace

Adjustable::Part stt_part(const Straws& straws) {
  std::vector<int> sources(stt::most_sources, -1);
  for (int tube = 1; tube < straws.id_count; ++tube) {
    if (straws.wires[tube].half_length > 0) sources[straws.source_of(tube)] = straws.source_of(tube);
  }
  // A wire that leans counts as skewed.
  return {.name = "stt",
          .bank_types = {stt::time_bank, stt::isochrone_bank},
          .numberings = {sources},
          .first_channel = 1,
          .last_channel = straws.id_count - 1,
          .modules = std::ranges::max(sources) + 1,
          .freedoms = {"x", "y", "z", "rz"},
          .algorithms = {"stt_decode"}};
}

void set_stt_constants(Conditions& conditions, const Straws& straws, const Adjustments& adjustments) {
  conditions.set(*aligned(straws, adjustments.part("stt")));
  set_mask(conditions, "stt", adjustments.part("stt").masked());
}

nlohmann::ordered_json display_of(const Straws& straws) {
  auto tubes = nlohmann::ordered_json::array();
  for (const Straws::Wire& wire : std::span(straws.wires, straws.id_count)) {
    const bool is_skewed = wire.dx_dz != 0 || wire.dy_dz != 0;
    tubes.push_back(wire.half_length == 0 ? nlohmann::ordered_json()
                                          : nlohmann::ordered_json{rounded_for_display(wire.x),
                                                                   rounded_for_display(wire.y), is_skewed});
  }
  return {{"straws", {{"radius", straws.tube_radius}, {"tubes", std::move(tubes)}}}};
}

SLUICE_DETECTOR(
    stt, .make = [](const auto& geometry) { return std::make_unique<SttDetector>(geometry); },
    .banks = {{stt::time_bank, "straw drift times"},
              {stt::isochrone_bank, "straw isochrones"},
              {stt::label_bank, "straw hit labels"},
              {stt::particle_bank, "straw true particles"},
              {stt::field_bank, "straw field"}},
    .reads_csv = true,
    .options = GeneratorInput::with_options(
        {{"--pile-up", "the number of collisions in an event (default: 1)"},
         {"--field", "the field along the beam (default: 2; 0 for none)", {}, "TESLA"}}));

}  // namespace sluice
