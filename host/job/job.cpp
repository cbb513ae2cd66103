// Runs once per job, so it is not optimised.
#include "host/job/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/io/shipped_files.h"
#include "host/job/fill_events.h"
#include "host/job/job_outputs.h"
#include "host/job/kept_files.h"
#include "host/job/numbered_events.h"
#include "host/job/overwriting.h"
#include "host/job/placed_events.h"
#include "host/job/shared_run.h"
#include "host/job/ticker.h"
#include "host/simulation/ahead.h"
#include "stream/placement.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// A whole input without a detector's hits is likely a mistake.
void warn_of_idle_decoders(const Sequence& sequence, const RunSummary& summary,
                           const Complaints& complaints) {
  const auto has_rows = [&](int slot) { return sequence.slots[slot].physics && summary.totals[slot] > 0; };
  for (const Stage& stage : sequence.stages) {
    if (stage.banks.empty() || summary.read == summary.flagged) continue;
    // A detector may have several kinds of input, each with its decoder.
    const auto has_found = [&](const Stage& other) {
      return !other.banks.empty() && other.banks[0].detector == stage.banks[0].detector &&
             std::ranges::any_of(other.slots, has_rows);
    };
    if (std::ranges::any_of(sequence.stages, has_found)) continue;
    complaints.warning(
        fmt::format("{} found no hits in any event; does this sequence suit the input? `sluice inspect` "
                    "shows the banks of an MDF file",
                    stage.name));
  }
}

void refuse_contradictions(const JobOptions& options) {
  if (!options.inputs.empty() && !options.simulation.given.empty())
    throw ConfigurationError(options.simulation.given.begin()->first +
                             " is for a simulation, but there are input files");
  if (!options.inputs.empty() && options.simulation.run)
    throw ConfigurationError("--run is for a simulation, but there are input files");
  if (options.compress != "none" && event_files_of(options).empty())
    throw ConfigurationError("--compress requires --output or --stream");
  if (!(options.input_khz > 0)) throw ConfigurationError("--input-rate: it must be above 0");
  if (options.setup.engine.feeds_only &&
      (options.validate || !event_files_of(options).empty() || !options.dump.empty() ||
       !options.submission.empty() || !options.report.empty() || options.repeat > 0))
    throw ConfigurationError(
        "--feed-only reconstructs nothing and reads its input once, so it does not go with "
        "--validate, --output, --dump, --submission, --report or --repeat");
}

// The input is read with the first entry's geometry, unless the options name one.
std::optional<ConditionsFile> open_conditions(JobOptions& options) {
  if (options.conditions.empty()) return std::nullopt;
  ConditionsFile file(options.conditions);
  if (options.geometry.empty()) options.geometry = file.first_geometry();
  return file;
}

bool is_live(const JobOptions& options) {
  std::error_code missing;
  return std::ranges::any_of(options.inputs,
                             [&](const auto& input) { return is_other(status(input, missing)); });
}

JobSize size_of_job(const JobOptions& options, uint64_t events, bool keeps_collections) {
  const auto repeated = [&](uint64_t once) {
    const uint64_t passes = std::max<uint64_t>(options.repeat, 1);
    return once < UINT64_MAX / passes ? once * passes : UINT64_MAX;
  };
  uint64_t bytes = options.inputs.empty() ? UINT64_MAX : 0;
  for (const std::filesystem::path& input : options.inputs) {
    std::error_code has_no_size;  // as a pipe has none
    const uint64_t size =
        std::filesystem::file_size(input, has_no_size) * (input.extension() == ".gz" ? 4 : 1);
    bytes = has_no_size || bytes == UINT64_MAX ? UINT64_MAX : bytes + size;
  }
  return {repeated(events), repeated(bytes), keeps_collections};
}

}  // namespace

// The members are set up in their order, and each of them may refuse the job.
struct Job::State {
  State(JobOptions whole, JobContext given)
      : context(std::move(given)), options(options_for_rank(std::move(whole), ranks)) {
    refuse_overwriting(options, file, engine.sequence(), detector,
                       conditions ? conditions->geometries() : std::set<std::filesystem::path>());
    refuse_contradictions(options);
    if ((options.with_truth || !options.only.empty()) && options.dump.empty() && !context.keeps_collections)
      throw ConfigurationError(
          fmt::format("{} requires --dump", options.with_truth ? "--with-truth" : "--only"));
    detector.suit(engine.sequence());
    if (own_detector)
      detector.reading.geometry_of = [this](const RawEvent& event) { return schedule.geometry_of(event); };
    for (const std::filesystem::path& input : options.inputs) schedule.check_start(input);
    kept_files = std::make_unique<KeptFiles>(options, context.events != nullptr, file.detector,
                                             type.is_read_by_lhcb, detector, engine.sequence(), share(), log);
    if (!backend.fallback_reason().empty())
      log.note(fmt::format("running on the CPU ({})", backend.fallback_reason()));
    if (is_simulated()) {
      type.check(options.simulation);
      options.simulation.events = most_events();
      simulated = schedule.simulated(options.simulation.run);
      own_events = simulated->simulate(options.simulation);
      log.note(most_events() == UINT64_MAX
                   ? "simulating an event for each of the generator's"
                   : fmt::format("no input given, so simulating {}", how_many(most_events(), "event")));
    } else if (context.events == nullptr) {
      own_events = detector.read(options.inputs, placed.complaints());
    }
    expected = schedule.entries();
    kept_files->for_recorded([&](const auto&... recorded) { schedule.check_recorded(recorded...); });
  }

  [[nodiscard]] bool is_simulated() const { return options.inputs.empty() && context.events == nullptr; }
  [[nodiscard]] uint64_t most_events() const {
    const bool is_set = options.simulation.events != SimulationOptions{}.events;
    return options.events.value_or(
        !is_simulated()
            ? UINT64_MAX
            : (is_set ? options.simulation.events : options.simulation.unasked_events(type.usual_events)));
  }
  [[nodiscard]] bool keeps_collections() const {
    return context.keeps_collections || options.validate || !options.dump.empty() ||
           !options.submission.empty() || !options.report.empty();
  }
  [[nodiscard]] std::vector<int> kept_slots() const {
    if (options.only.empty() || needs_rejected_events() || !options.report.empty()) return {};
    return Tables(engine.sequence(), options.only).slots();
  }
  [[nodiscard]] bool needs_rejected_events() const {
    return context.keeps_whole_events || options.validate || options.with_truth ||
           !options.submission.empty();
  }
  [[nodiscard]] bool keeps_whole_events() const {
    return needs_rejected_events() || !event_files_of(options).empty();
  }
  [[nodiscard]] InputShare share() const {
    return {static_cast<uint64_t>(ranks.index()), static_cast<uint64_t>(ranks.count()),
            kept_files ? kept_files->first() : 0, !options.inputs.empty()};
  }

  [[nodiscard]] std::unique_ptr<Detector> make_usual_detector() const {
    try {
      return type.make(options.geometry);
    } catch (const ConfigurationError& error) {
      if (!conditions || conditions->first_geometry() != options.geometry || options.geometry.empty()) throw;
      throw ConfigurationError(
          fmt::format("{}: /runs/0/geometry: {}", options.conditions.string(), error.what()));
    }
  }

  Detector& find_detector() {
    load_detectors(options.setup.backend);
    if (context.detector == nullptr) {
      type = detector_type(file.detector, file.origin + ": /detector");
      own_detector = make_usual_detector();
      type.check(options.reading, options.inputs);
    }
    Detector& found = own_detector ? *own_detector : *context.detector;
    // Text is so slow to parse that it takes several threads to keep up with any back end.
    const int readers = options.setup.engine.readers;
    found.reading = {options.reading.columns, options.reading.truth, options.validate || options.with_truth,
                     context.stop, readers > 0 ? readers : std::min(granted_cpus(), 8)};
    return found;
  }

  [[nodiscard]] EngineOptions engine_options() const {
    EngineOptions sized = options.setup.engine;
    sized.job = size_of_job(options, most_events(), keeps_collections());
    return sized;
  }

  RunSummary process(JobOutputs& outputs) {
    if (is_simulated())
      own_events =
          std::make_unique<SimulatedAhead>(std::move(own_events), most_events(), ranks.count(), context.stop);
    placed.source = own_events ? own_events.get() : context.events;
    const bool needs_numbers =
        NumberedEvents::are_needed(engine.sequence(), conditions || !event_files_of(options).empty());
    NumberedEvents numbered(placed, needs_numbers, is_simulated() ? options.simulation.run : std::nullopt);
    std::atomic<uint64_t> waits = 0;
    FillEvents events(numbered, schedule, waits);
    schedule.start();
    std::optional<Ticker> reloads, stalls;
    if (conditions && context.reload != nullptr) reloads.emplace([&] { schedule.reload_if_asked(); });
    if (is_live(options)) stalls.emplace([&] { outputs.alarms.watch_input(waits, options.stall_seconds); });
    // A finished rank stays, since the others wait for it.
    const RunOptions run{
        .max_events = kept_files->is_finished() ? 0 : options.events.value_or(UINT64_MAX),
        .repeat = options.repeat,
        .keep_collections = keeps_collections(),
        .keep_whole_events = keeps_whole_events(),
        .timed = {.reading = !is_simulated() || options.repeat > 0, .writing = !options.validate},
        .arena_fill = context.arena_fill,
        .stop = context.stop,
        .share = share(),
        .max_wait = std::chrono::milliseconds(options.max_wait_ms),
        .needs_rejected_events = needs_rejected_events(),
        .expected = expected,
        .kept_slots = kept_slots()};
    log.loss.faults += kept_files->earlier_faults();
    RunSummary summary = engine.run(events, detector.conditions(), run, outputs.sinks);
    outputs.alarms.finish();
    log.count_loss(summary);
    return summary;
  }

  void conclude(JobResult& result, JobOutputs& outputs) {
    RunSummary& summary = result.summary;
    const Ending ending = ending_of(summary);
    outputs.close_listings(ending);
    uint64_t resumed_from = kept_files->first();
    merge_ranks(ranks, summary, outputs.flagged, resumed_from);
    const std::vector<Alarm> alarms = merge_alarms(ranks, outputs.alarms.raised());
    if (ranks.index() == 0) {
      const RunReport report{backend,
                             engine,
                             summary,
                             outputs.flagged,
                             outputs.validation.get(),
                             std::max<uint64_t>(options.repeat, 1),
                             options.input_khz,
                             resumed_from,
                             ranks.count(),
                             detector.geometry_fingerprint(),
                             outputs.adjustable,
                             alarms,
                             !options.conditions.empty()};
      result.text = report.text();
      result.json = report.json();
      if (!engine.feeds_only()) warn_of_idle_decoders(engine.sequence(), summary, log.complaints);
      if (outputs.json) {
        outputs.json->write(result.json);
        outputs.json->close(summary.interrupted ? Ending::interrupted : Ending::whole);
      }
      if (outputs.page) outputs.page->close(report, file, options.inputs, detector, outputs.reference);
    }
    if (may_replace_older(ending)) return;
    for (const std::filesystem::path& output : outputs_of(options, engine.sequence(), detector)) {
      if (!is_written_directly(output) && exists(partial_name(output))) {
        log.note(fmt::format("{}, so {} is unchanged; this run's part is in {}",
                             ending == Ending::interrupted ? "interrupted" : "no event was sound",
                             output.string(), partial_name(output).string()));
      }
    }
  }

  const JobContext context;
  Ranks alone;
  Ranks& ranks = context.ranks != nullptr ? *context.ranks : alone;
  JobOptions options;  // with this rank's own outputs
  const std::optional<ConditionsFile> conditions = open_conditions(options);
  JobLog log{options.inputs, context};
  const SequenceFile file = context.sequence != nullptr
                                ? *context.sequence
                                : load_sequence(options.setup.sequence, options.setup.assignments);
  const Backend backend{options.setup.backend};
  DetectorType type;
  std::unique_ptr<Detector> own_detector;
  Detector& detector = find_detector();
  const Engine engine{backend, file, engine_options()};
  Schedule schedule{conditions, options, context, type, detector, engine, file, log};
  std::vector<const RunConditions*> expected;
  std::shared_ptr<const Detector> simulated;
  std::unique_ptr<KeptFiles> kept_files;
  PlacedEvents placed{log.complaints, keeps_whole_events()};
  std::unique_ptr<EventSource> own_events;
  bool has_run = false;
};

Job::Job(JobOptions options, JobContext context)
    : state_(std::make_unique<State>(std::move(options), std::move(context))) {}
Job::~Job() = default;

const Backend& Job::backend() const { return state_->backend; }
const Engine& Job::engine() const { return state_->engine; }
Detector& Job::detector() const { return state_->detector; }
EventSource& Job::events() const {
  return state_->own_events ? *state_->own_events : *state_->context.events;
}
uint64_t Job::usual_events() const { return state_->type.usual_events; }
uint64_t Job::faults() const { return state_->log.loss.faults; }

JobResult Job::run(const std::vector<Sink*>& sinks) {
  State& job = *state_;
  if (std::exchange(job.has_run, true)) throw std::logic_error("a job runs only once");
  JobResult result;
  job.ranks.meet();  // before any file is touched
  if (std::ranges::count(job.ranks.gather(job.kept_files->is_finished() ? "finished" : "busy"), "busy") ==
      0) {
    result.summary.input_faults = job.kept_files->earlier_faults();
  } else {
    JobOutputs outputs(job.options, job.file, job.detector, job.engine, job.log, job.ranks.index() == 0);
    job.ranks.meet();
    // Last, once nothing else can be refused.
    job.kept_files->open(job.file.detector, job.engine.sequence(), outputs.sinks);
    job.ranks.start();
    outputs.sinks.insert(outputs.sinks.begin(), sinks.begin(), sinks.end());
    result.summary = job.kept_files->guard(job.detector, [&] { return job.process(outputs); });
    job.conclude(result, outputs);
  }
  result.messages = job.log.messages;
  return result;
}

}  // namespace sluice
