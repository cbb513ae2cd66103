// LHCb, the ITS, barrel12 and the straw tubes about one collision point.
#include "device/its/readout.h"
#include "host/detectors/barrel/banks.h"
#include "host/detectors/barrel/barrel.h"
#include "host/detectors/barrel/trackml/submission.h"
#include "host/detectors/composite/simulation.h"
#include "host/detectors/geometry_guard.h"
#include "host/detectors/its/its.h"
#include "host/detectors/its/truth.h"
#include "host/detectors/lhcb/adjustment.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/detectors/lhcb/nominal_geometry.h"
#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/nominal_geometry.h"
#include "host/detectors/stt/stt.h"
#include "host/io/barrel_file.h"
#include "host/io/shipped_files.h"
#include "host/validation/figures.h"
#include "host/validation/joint_validation.h"
#include "host/validation/line_validation.h"

namespace sluice {
namespace {

// A stage's efficiency, for its usual kind of particle if it has several, and its fake rate.
std::string stage_headline(const std::string& stage, const nlohmann::ordered_json& summary) {
  const auto percent = [](const nlohmann::ordered_json& value) {
    return as_percent(value.is_number() ? Figure(value.get<double>()) : std::nullopt);
  };
  const nlohmann::ordered_json& efficiency = summary.at("efficiency");
  std::string found = percent(efficiency);
  for (const char* particles : {"long", "all", "above_300_mev", "strict"}) {
    if (efficiency.contains(particles)) found = percent(efficiency[particles]);
  }
  return fmt::format("{} {} ({})", stage, found, percent(summary.at("fake_rate")));
}

// The chains' own tables would fill several screens.
class CompositeValidation final : public JointValidation {
 public:
  CompositeValidation(const Sequence& sequence, const CompositeGeometry& geometry,
                      const Complaints& complaints) {
    parts.push_back(make_lhcb_validation(sequence, complaints));
    parts.push_back(make_its_validation(sequence, complaints));
    parts.push_back(make_point_barrel_validation(sequence, geometry.points, complaints));
    parts.push_back(make_stt_validation(sequence, geometry.straws, complaints));
    parts.push_back(make_line_validation(sequence, complaints, LineRows::only_total));
  }

  [[nodiscard]] std::string tables() const override {
    constexpr std::array chains{"lhcb", "its", "barrel12", "stt"};
    std::string text;
    for (size_t chain = 0; chain < chains.size(); ++chain) {
      const nlohmann::ordered_json stages = parts[chain]->summary();
      std::vector<std::string> headlines;
      for (const auto& [stage, figures] : stages.items()) headlines.push_back(stage_headline(stage, figures));
      if (!headlines.empty()) text += fmt::format("{:<12}{}\n", chains[chain], fmt::join(headlines, ", "));
    }
    if (!text.empty()) text.insert(0, "\ndetector    efficiency (fake rate)\n");
    return text + parts.back()->tables();
  }
};

class CompositeDetector final : public Detector {
 public:
  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions = lhcb_conditions(geometry_.lhcb, adjustments_);
    conditions.cabling.needs = {
        {{its::pixel_bank, its::cluster_bank}}, {{hough::hit_bank}}, {{stt::time_bank, stt::isochrone_bank}}};
    conditions.cabling.add_truth({its::label_bank, its::particle_bank, hough::label_bank,
                                  hough::particle_bank, stt::label_bank, stt::particle_bank});
    set_its_constants(conditions, geometry_.its, adjustments_);
    set_barrel_constants(conditions, geometry_.points, adjustments_);
    set_stt_constants(conditions, *geometry_.straws, adjustments_);
    return conditions;
  }

  [[nodiscard]] Adjustable adjustable() const override {
    Adjustable all = lhcb_adjustable(geometry_.lhcb);
    all.parts.insert(all.parts.end(),
                     {its_part(geometry_.its), barrel_part(geometry_.points), stt_part(*geometry_.straws)});
    all.beam_reach = geometry_.its.pipe_radius / 4;
    return all;
  }

  // The polarity is that of LHCb's magnet.
  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<CompositeDetector>(*this);
    copy->adjustments_ = adjustments;
    copy->geometry_.lhcb.polarity = adjustments.polarity.value_or(geometry_.lhcb.polarity);
    return copy;
  }

  [[nodiscard]] std::vector<std::filesystem::path> geometry_files() const override {
    return {its_file_, points_file_};
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(geometry_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    return std::make_unique<GeometryGuard>(
        files, complaints, reading, fingerprint(geometry_), true,
        std::vector{velo::pixel_bank, velo::retina_bank, ut::bank, ecal::bank, its::pixel_bank,
                    hough::hit_bank, stt::time_bank, stt::isochrone_bank},
        "the detector 'composite' reads only what `sluice simulate composite` writes");
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    constexpr double usual_pile_up = 2, usual_signal_fraction = 0.1;
    return with_generator<CompositeSimulation>(
        options, geometry_,
        LhcbSimulationOptions{.seed = options.seed,
                              .events = options.events,
                              .pile_up = options.number("--pile-up").value_or(usual_pile_up),
                              .signal = choose_signal(options, {usual_signal_fraction}),
                              .run = options.run.value_or(1),
                              .adjustments = adjustments_});
  }

  [[nodiscard]] std::unique_ptr<Submission> submission(const Sequence& sequence,
                                                       const std::filesystem::path& file,
                                                       const Complaints& complaints) const override {
    return std::make_unique<TrackmlSubmission>(sequence, file, complaints);
  }

  [[nodiscard]] nlohmann::ordered_json display() const override { return display_of(*geometry_.straws); }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {lhcb_truth_reader(sequence), its_truth_reader(sequence), barrel_truth_reader(sequence),
            stt_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    auto validation = std::make_unique<CompositeValidation>(sequence, geometry_, complaints);
    refuse_ecal_alone(sequence, *validation);
    return validation;
  }

  [[nodiscard]] std::vector<bool> signal_rows(const Sequence& sequence, const EventResult& result,
                                              int slot) const override {
    return lhcb_signal_rows(sequence, result, slot);
  }

 private:
  std::filesystem::path its_file_ = shipped_file("configuration") / "its.json";
  std::filesystem::path points_file_ = shipped_file("configuration") / "barrel12.json";
  CompositeGeometry geometry_{nominal_lhcb(), read_barrel(its_file_), hough::read_description(points_file_),
                              nominal_straws()};
  Adjustments adjustments_;
};

std::unique_ptr<Detector> make_composite(const std::filesystem::path& geometry) {
  if (!geometry.empty())
    throw ConfigurationError("--geometry: the detector 'composite' has only its built-in one");
  return std::make_unique<CompositeDetector>();
}

}  // namespace

SLUICE_DETECTOR(composite, .make = make_composite,
                .options = with_signal_options(
                    {{"--pile-up", "the mean number of collisions in a crossing (default: 2)"}}));

}  // namespace sluice
