#include "host/detectors/barrel/barrel.h"

#include "host/detectors/barrel/simulation.h"
#include "host/detectors/barrel/trackml/events.h"
#include "host/detectors/barrel/trackml/names.h"
#include "host/detectors/barrel/trackml/submission.h"
#include "host/detectors/barrel/transport.h"
#include "host/detectors/geometry_guard.h"
#include "host/detectors/part_constants.h"
#include "host/io/shipped_files.h"

namespace sluice {
namespace {

std::filesystem::path built_in_barrel(const std::string& name) {
  return shipped_file("configuration") / (name + ".json");
}

// The one that the first sound event names, if any. The run itself reports damage.
std::optional<std::filesystem::path> built_in_barrel_of(const std::vector<std::filesystem::path>& files) {
  EventFiles events(files, ignore_damage);
  // A pipe cannot be read twice.
  if (!std::ranges::all_of(files, [](const auto& file) { return is_regular_file(file); }))
    return std::nullopt;
  std::optional<RawEvent> event = events.next();
  while (event && (event->damage != Damage::none || event->banks.empty())) event = events.next();
  for (const char* name : {"barrel12", "trackml_whole", "trackml"}) {
    hough::Description one = hough::read_description(built_in_barrel(name)), reversed = one;
    reversed.tracker.tesla *= -1;
    const std::optional<uint64_t> named = event ? simulated_geometry(event->banks) : std::nullopt;
    if (named == fingerprint(one) || named == fingerprint(reversed)) return built_in_barrel(name);
  }
  return std::nullopt;
}

// How far a move can take a hit out of its surface.
float depth_of_move(const Surface& on, const Displacement& by) {
  const double tilt = std::hypot(by.rx, by.ry);
  if (on.shape == Surface::cylinder)
    return static_cast<float>(std::hypot(by.x, by.y) + tilt * std::max(-on.low, on.high));
  const double reach = on.shape == Surface::disc
                           ? on.high
                           : std::hypot(std::max(-on.left, on.right), std::max(-on.bottom, on.top));
  return static_cast<float>(std::abs(by.z) + tilt * (reach + tilt * std::abs(on.position)));
}

class PointBarrelDetector final : public Detector {
 public:
  PointBarrelDetector(std::filesystem::path file, bool is_built_in)
      : file_(std::move(file)), is_built_in_(is_built_in), geometry_(hough::read_description(file_)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    set_barrel_constants(conditions, geometry_, adjustments_);
    conditions.beam = adjustments_.beam_or(0, 0);
    conditions.cabling.needs = {{{hough::hit_bank}}};
    conditions.cabling.add_truth({hough::label_bank, hough::particle_bank});
    return conditions;
  }

  [[nodiscard]] Adjustable adjustable() const override {
    return {{barrel_part(geometry_)},
            geometry_.tracker.tesla != 0,
            geometry_.tracker.is_telescope != 0 ? 0 : geometry_.tracker.pipe_radius / 4};
  }

  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<PointBarrelDetector>(*this);
    copy->adjustments_ = adjustments;
    copy->geometry_ = copy->with_polarity(geometry_);
    return copy;
  }

  [[nodiscard]] std::vector<std::filesystem::path> geometry_files() const override { return {file_}; }

  [[nodiscard]] std::vector<std::filesystem::path> files_beside(
      const std::filesystem::path& input) const override {
    std::vector<std::filesystem::path> files;
    for (const char* kind : {"truth", "particles"})
      files.insert(files.end(),
                   {trackml::name_beside(input, kind), trackml::name_beside(input, kind) += ".gz"});
    return files;
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(geometry_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    csv_files_.clear();
    if (are_all_mdf(files, "CSV")) {
      if (is_built_in_) geometry_ = hough::read_description(built_in_barrel_of(files).value_or(file_));
      return std::make_unique<GeometryGuard>(files, complaints, reading, fingerprint(geometry_), is_built_in_,
                                             std::vector{hough::hit_bank});
    }
    geometry_ = hough::read_description(is_built_in_ ? built_in_barrel("trackml_whole") : file_);
    csv_files_ = files;
    return std::make_unique<trackml::Events>(files, geometry_, reading.with_truth, complaints.damage,
                                             text_options(complaints), reading.truth);
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    geometry_ = with_polarity(hough::read_description(file_));
    return with_generator<hough::Simulation>(options, geometry_,
                                             hough::Beams{.seed = options.seed,
                                                          .events = options.events,
                                                          .pile_up = options.number("--pile-up").value_or(1),
                                                          .adjustments = adjustments_});
  }

  [[nodiscard]] std::unique_ptr<Submission> submission(const Sequence& sequence,
                                                       const std::filesystem::path& file,
                                                       const Complaints& complaints) const override {
    return std::make_unique<TrackmlSubmission>(sequence, file, complaints);
  }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {barrel_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    for (size_t f = 0; f < csv_files_.size(); ++f) {
      if (trackml::truth_files_of(csv_files_[f], reading.truth.empty() ? "" : reading.truth[f])[1].empty())
        complaints.warning(csv_files_[f].string() +
                           ": without a -particles_initial.csv beside it, its particles count for fakes and "
                           "clones but in no efficiency");
    }
    // The reader of CSV has counted each fault of the truth already.
    return make_point_barrel_validation(
        sequence, geometry_,
        {csv_files_.empty() ? complaints.damage : complaints.warning, complaints.warning});
  }

 private:
  [[nodiscard]] hough::Description with_polarity(hough::Description geometry) const {
    float& tesla = geometry.tracker.tesla;
    tesla = std::copysign(tesla, adjustments_.polarity.value_or(tesla));
    return geometry;
  }

  std::filesystem::path file_;
  bool is_built_in_;
  Adjustments adjustments_;
  // These go with the source that was last made. Its input chooses among the built-in barrels.
  mutable hough::Description geometry_;
  mutable std::vector<std::filesystem::path> csv_files_;
};

// `name` is the built-in detector to simulate. `geometry` is empty, a description, or the folder of one.
std::unique_ptr<Detector> make_point_barrel(const std::string& name, const std::filesystem::path& geometry) {
  if (geometry.empty())
    return std::make_unique<PointBarrelDetector>(built_in_barrel(name == "trackml" ? "trackml_whole" : name),
                                                 true);
  std::error_code missing;
  if (!is_directory(geometry, missing)) return std::make_unique<PointBarrelDetector>(geometry, false);
  const bool has_barrel = exists(geometry / "barrel.json", missing);
  if (has_barrel && exists(geometry / "detector.json", missing))
    throw ConfigurationError(
        geometry.string() +
        ": it has both detector.json and barrel.json; give --geometry the one that you mean");
  return std::make_unique<PointBarrelDetector>(geometry / (has_barrel ? "barrel.json" : "detector.json"),
                                               false);
}

DetectorType point_barrel_type(const std::string& name) {
  return {.name = name,
          .make = [name](const auto& geometry) { return make_point_barrel(name, geometry); },
          .banks = {{hough::hit_bank, "barrel hits"},
                    {hough::label_bank, "barrel hit labels"},
                    {hough::particle_bank, "barrel true particles"},
                    {hough::other_hit_bank, "hits on no surface"},
                    {hough::event_number_bank, "TrackML event number"}},
          .reads_csv = true,
          .reads_truth_files = true,
          .usual_events = 100,
          .options = GeneratorInput::with_options(
              {{"--pile-up",
                "the number of collisions in an event, or of particles in a telescope (default: 1)"}})};
}

[[maybe_unused]] const bool registered_barrels =
    register_detector(point_barrel_type("barrel12")) && register_detector(point_barrel_type("trackml"));

}  // namespace

Adjustable::Part barrel_part(const hough::Description& geometry) {
  const int layers = geometry.tracker.count;
  return {.name = "barrel",
          .bank_types = {hough::hit_bank},
          .numberings = {sources_below(layers)},
          .last_channel = layers * hough::channels_per_layer - 1,
          .modules = layers,
          .algorithms = {"barrel_decode", "barrel_index"}};
}

void set_barrel_constants(Conditions& conditions, const hough::Description& geometry,
                          const Adjustments& adjustments) {
  Tracker tracker = geometry.tracker;
  Adjustments::Part state = hough::about_origin(adjustments.part("barrel"), tracker);
  const auto [x, y] = adjustments.beam_or(0, 0);
  for (int l = 0; (x != 0 || y != 0) && l < tracker.count; ++l)
    state.modules[l].x -= x, state.modules[l].y -= y;
  for (const auto& [l, by] : state.modules)
    tracker.slack = std::max(tracker.slack, depth_of_move(tracker.surfaces[l], by));
  conditions.set(tracker);
  conditions.set(*geometry.routes);
  if (geometry.map) conditions.set(*geometry.map);
  const Faulty masked = state.masked();
  const std::vector<int> channels = sources_below(tracker.count * hough::channels_per_layer);
  const auto lost = std::ranges::count_if(channels, [&](int channel) { return masked.has_channel(channel); });
  // In a short telescope, one hole may leave no three planes in a row.
  const bool is_short = tracker.is_telescope != 0 && tracker.count <= 5;
  conditions.set(BarrelGaps{is_short || 50 * lost > std::ssize(channels) ? 1 : 0});
  set_mask(conditions, "barrel", masked);
  set_alignment(conditions, "barrel", state);
}

}  // namespace sluice
