#include "host/detectors/its/its.h"

#include <fmt/format.h>

#include "device/its/sensor.h"
#include "host/detectors/geometry_guard.h"
#include "host/detectors/its/simulation/simulation.h"
#include "host/detectors/its/text.h"
#include "host/detectors/part_constants.h"
#include "host/io/barrel_file.h"
#include "host/io/shipped_files.h"
#include "stream/error.h"

namespace sluice {
namespace {

class ItsDetector final : public Detector {
 public:
  ItsDetector(const std::filesystem::path& file, bool is_built_in)
      : barrel_(read_barrel(file)), is_built_in_(is_built_in) {
    if (barrel_.layer_count != its::layers) {
      throw ConfigurationError(fmt::format("{}: /layers: the ITS has {}", file.string(), its::layers));
    }
  }

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    set_its_constants(conditions, barrel_, adjustments_);
    conditions.beam = adjustments_.beam_or(0, 0);
    // Text without clusters gives only vertices, but the simulation always writes its pixels.
    conditions.cabling.needs = {{{its::cluster_bank, its::pixel_bank, its::vertex_bank}},
                                {{its::pixel_bank, its::cluster_bank}, bank::simulation}};
    conditions.cabling.add_truth({its::label_bank, its::particle_bank});
    return conditions;
  }

  [[nodiscard]] Adjustable adjustable() const override {
    return {{its_part(barrel_)}, true, barrel_.pipe_radius / 4};
  }

  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<ItsDetector>(*this);
    copy->adjustments_ = adjustments;
    copy->barrel_.tesla = std::copysign(barrel_.tesla, adjustments.polarity.value_or(barrel_.tesla));
    return copy;
  }

  [[nodiscard]] std::vector<std::filesystem::path> files_beside(
      const std::filesystem::path& input) const override {
    return {its_labels_name(input), its_labels_name(input) += ".gz"};
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(barrel_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    text_files_.clear();
    if (are_all_mdf(files, "ITS text"))
      return std::make_unique<GeometryGuard>(files, complaints, reading, fingerprint(barrel_), is_built_in_,
                                             std::vector{its::pixel_bank});
    text_files_ = files;
    return std::make_unique<ItsText>(files, complaints.damage, text_options(complaints), reading.truth);
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    std::vector<double> beam = options.numbers("--beam", 2);
    if (beam.empty()) std::ranges::copy(adjustments_.beam_or(0, 0), std::back_inserter(beam));
    return with_generator<its::Simulation>(
        options, barrel_,
        its::Beams{
            .seed = options.seed,
            .events = options.events,
            .pile_up = options.number("--pile-up").value_or(1),
            .lead = options.given.contains("--system")
                        ? options.text("--system") != "pp"
                        : !options.given.contains("--hepmc") && !options.given.contains("--hepmc-pile-up"),
            .x = beam[0],
            .y = beam[1],
            .state = adjustments_.part("its")});
  }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {its_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    for (const std::filesystem::path& file : text_files_) {
      if (!reading.truth.empty() || find_its_labels(file)) continue;
      throw ConfigurationError(fmt::format(
          "{}: --validate needs its labels, but there is no {} or {}.gz; name another file with --truth",
          file.string(), its_labels_name(file).string(), its_labels_name(file).filename().string()));
    }
    // The reader of text has counted each fault of the labels already.
    return make_its_validation(
        sequence, {text_files_.empty() ? complaints.damage : complaints.warning, complaints.warning});
  }

 private:
  Barrel barrel_;
  bool is_built_in_;
  Adjustments adjustments_;
  // Those last given to read(), so that missing labels stop a validation before the run starts.
  mutable std::vector<std::filesystem::path> text_files_;
};

std::unique_ptr<Detector> make_its(const std::filesystem::path& geometry) {
  return std::make_unique<ItsDetector>(
      (geometry.empty() ? shipped_file("configuration") : geometry) / "its.json", geometry.empty());
}

}  // namespace

Adjustable::Part its_part(const Barrel& barrel) {
  std::vector<int> sources(size_t{its::layers} * its::sources_per_layer, -1);
  for (int layer = 0; layer < its::layers; ++layer) {
    for (int sensor = 0; sensor < std::max(barrel.sensors[layer].count, 1); ++sensor)
      sources[its::source_of(barrel, layer, sensor)] = its::source_of(barrel, layer, sensor);
  }
  return {.name = "its",
          .bank_types = {its::pixel_bank, its::cluster_bank},
          .numberings = {sources},
          .last_channel = its::layers * its::sources_per_layer * its::channels_per_source - 1,
          .modules = its::layers,
          .algorithms = {"its_decode"},
          .beam_algorithms = {"its_index.origin=beam", "its_index.azimuth_bins=1024", "its_vertices"}};
}

void set_its_constants(Conditions& conditions, const Barrel& barrel, const Adjustments& adjustments) {
  const Adjustments::Part& state = adjustments.part("its");
  conditions.set(widened(barrel, state));
  set_mask(conditions, "its", state.masked());
  set_alignment(conditions, "its", state);
}

SLUICE_DETECTOR(its, .make = make_its,
                .banks = {{its::cluster_bank, "ITS clusters"},
                          {its::pixel_bank, "ITS pixels"},
                          {its::vertex_bank, "ITS vertices"},
                          {its::label_bank, "ITS cluster labels"},
                          {its::particle_bank, "ITS true particles"}},
                .reads_truth_files = true, .usual_events = 10,
                .options = GeneratorInput::with_options(
                    {{"--pile-up", "the number of collisions in an event (default: 1)"},
                     {"--system", "what collides (default: pbpb, or pp beside a generator)", {"pp", "pbpb"}},
                     {"--beam", "where the beam is, in mm from the axis", {}, "X,Y"}}));

}  // namespace sluice
