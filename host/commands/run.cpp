#include <fmt/format.h>

#include <algorithm>

#include "host/commands/commands.h"
#include "host/commands/overwriting.h"
#include "host/commands/placed_events.h"
#include "host/commands/recovery.h"
#include "host/commands/run_messages.h"
#include "host/commands/shared_run.h"
#include "host/io/interruption.h"
#include "host/io/kept_events.h"
#include "host/io/numbered_events.h"
#include "host/io/shipped_sequences.h"
#include "host/report/dump.h"
#include "host/report/html_report.h"
#include "host/report/metrics.h"
#include "host/report/submission.h"
#include "host/report/summary.h"
#include "host/report/trace.h"
#include "host/simulation/ahead.h"
#include "stream/error.h"

namespace sluice {
namespace {

std::unique_ptr<EventSource> open_source(const RunCommand& command, const Detector& detector,
                                         const Complaints& complaints, Ranks& ranks) {
  if (!command.inputs.empty()) return detector.read(command.inputs, complaints);
  SimulationOptions simulation = command.simulation;
  simulation.events = command.events.value_or(detector.usual_events());
  auto source = std::make_unique<SimulatedAhead>(start_simulation(detector, simulation), simulation.events,
                                                 ranks.count());
  ranks.note(fmt::format("no input given, so simulating {} events", simulation.events));
  return source;
}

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

RunOptions run_options(const RunCommand& command, const Ranks& ranks) {
  RunOptions options;
  options.share.index = ranks.index();
  options.share.count = ranks.count();
  options.share.rereads = !command.inputs.empty();
  options.max_events = command.events.value_or(options.max_events);
  options.repeat = command.repeat;
  options.keep_collections =
      command.validate || !command.dump.empty() || !command.submission.empty() || !command.report.empty();
  options.keep_whole_events = command.validate || !command.output.empty() || !command.submission.empty();
  options.timed = {.reading = !command.inputs.empty() || command.repeat > 0, .writing = !command.validate};
  options.max_wait = std::chrono::milliseconds(command.max_wait_ms);
  options.stop = &Interruption::requested;
  return options;
}

JobSize size_of_job(const RunCommand& command, const Detector& detector, const RunOptions& options) {
  const auto repeated = [&](uint64_t once) {
    const uint64_t passes = std::max<uint64_t>(command.repeat, 1);
    return once < UINT64_MAX / passes ? once * passes : UINT64_MAX;
  };
  uint64_t bytes = command.inputs.empty() ? UINT64_MAX : 0;
  for (const std::filesystem::path& input : command.inputs) {
    std::error_code has_no_size;  // as a pipe has none
    const uint64_t size =
        std::filesystem::file_size(input, has_no_size) * (input.extension() == ".gz" ? 4 : 1);
    bytes = has_no_size || bytes == UINT64_MAX ? UINT64_MAX : bytes + size;
  }
  return {repeated(command.events.value_or(command.inputs.empty() ? detector.usual_events() : UINT64_MAX)),
          repeated(bytes), options.keep_collections};
}

// All that the command asks for beside the printed summary. Opened before the run, so that a wrong name is
// refused at once.
struct RunOutputs {
  RunOutputs(const RunCommand& command, const Detector& detector, const Engine& engine, RunMessages& messages,
             bool is_first_rank)
      : sinks{&messages.progress, &flagged} {
    const Sequence& sequence = engine.sequence();
    if (command.validate) validation = detector.validation(sequence, messages.complaints);
    if (command.metrics) metrics = serve_metrics(*command.metrics, sequence, engine.plan(), messages.loss);
    if (metrics) sinks.push_back(metrics.get());
    if (validation) sinks.push_back(validation.get());
    if (!command.submission.empty())
      sinks.push_back(&submission.emplace(sequence, command.submission, messages.complaints));
    if (!command.dump.empty()) sinks.push_back(&dump.emplace(sequence, command.dump));
    if (!command.trace.empty()) sinks.push_back(&trace.emplace(sequence, engine.streams(), command.trace));
    if (!command.report.empty()) sinks.push_back(&page.emplace(sequence, command.report));
    if (!command.json.empty() && is_first_rank) json.emplace(command.json);
  }

  // Last, once nothing else can be refused.
  void open_kept(const RunCommand& command, const std::string& detector, const Sequence& sequence,
                 Recovery& recovery) {
    if (!command.output.empty() && !recovery.is_finished()) {
      recovery.set_aside();
      sinks.push_back(&kept.emplace(command.output, detector, sequence, codec_named(command.compress),
                                    recovery.journal()));
    }
    sinks.push_back(&recovery);
  }

  // Those that need no summary, except `kept`, which Recovery closes.
  void close_listings(Ending ending) {
    if (submission) submission->close(ending);
    if (dump) dump->close(ending);
    if (trace) trace->close(ending);
  }

  FirstFlagged flagged;
  std::vector<Sink*> sinks;
  std::unique_ptr<Validation> validation;
  std::optional<Submission> submission;
  std::optional<Dump> dump;
  std::optional<KeptEvents> kept;
  std::optional<Trace> trace;
  std::optional<TextFile> json;
  std::optional<HtmlReport> page;
  std::unique_ptr<Sink> metrics;
};

std::FILE* stream_for_summary(const RunCommand& command) {
  const std::array outputs{command.output, command.json, command.trace, command.submission, command.report};
  return std::ranges::any_of(outputs, is_standard_output) ? stderr : stdout;
}

}  // namespace

int run(const RunCommand& command) {
  Ranks alone;
  return run(command, alone);
}

int run(const RunCommand& whole, Ranks& ranks) {
  Recovery::check_ranks(whole, ranks.count());
  const RunCommand command = command_for_rank(whole, ranks);
  const Interruption interruption;
  const SequenceFile file = load_sequence(command.setup.sequence, command.setup.assignments);
  const Backend backend(command.setup.backend);
  const auto detector = make_detector(file.detector, command.geometry, file.origin + ": /detector");
  set_reading(*detector, {command.reading.columns, command.reading.truth, command.validate}, command.inputs);
  RunOptions options = run_options(command, ranks);
  EngineOptions engine_options = command.setup.engine;
  engine_options.job = size_of_job(command, *detector, options);
  const Engine engine(backend, file, engine_options);
  refuse_overwriting(command, file, engine.sequence(), *detector);
  refuse_other_format(command.output);
  detector->suit(engine.sequence());
  Recovery recovery(command, file.detector, *detector, engine.sequence(), options.share);
  // A finished rank stays, since the others wait for it.
  if (recovery.is_finished()) options.max_events = 0;
  options.share.first = recovery.first();
  if (!backend.fallback_reason().empty())
    ranks.note(fmt::format("running on the CPU ({})", backend.fallback_reason()));
  RunMessages messages(command.inputs);
  std::unique_ptr<EventSource> source = std::make_unique<PlacedEvents>(
      messages.complaints, options.keep_whole_events,
      [&](const Complaints& complaints) { return open_source(command, *detector, complaints, ranks); });
  if (NumberedEvents::are_needed(engine.sequence(), !command.output.empty()))
    source = std::make_unique<NumberedEvents>(std::move(source));

  ranks.meet();  // before any file is touched
  if (std::ranges::count(ranks.gather(recovery.is_finished() ? "finished" : "busy"), "busy") == 0)
    return recovery.earlier_faults() > 0 ? 1 : 0;
  RunOutputs outputs(command, *detector, engine, messages, ranks.index() == 0);
  ranks.meet();
  outputs.open_kept(command, file.detector, engine.sequence(), recovery);
  ranks.start();
  RunSummary summary = recovery.guard(outputs.kept, detector->geometry_fingerprint(), [&] {
    messages.loss.faults += recovery.earlier_faults();
    RunSummary done = engine.run(*source, detector->conditions(), options, outputs.sinks);
    messages.progress.erase();
    messages.count_loss(done);
    return done;
  });
  const auto ending = [&] { return summary.interrupted ? Ending::interrupted : Ending::whole; };
  outputs.close_listings(ending());

  uint64_t resumed_from = recovery.first();
  merge_ranks(ranks, summary, outputs.flagged, resumed_from);
  const RunReport report{backend,
                         engine,
                         summary,
                         outputs.flagged,
                         outputs.validation.get(),
                         std::max<uint64_t>(command.repeat, 1),
                         command.input_khz,
                         resumed_from,
                         ranks.count(),
                         detector->geometry_fingerprint()};
  if (ranks.index() == 0) {
    fmt::print(stream_for_summary(command), "{}", report.text());
    warn_of_idle_decoders(engine.sequence(), summary, messages.complaints);
  }
  if (outputs.json) {
    outputs.json->write(report.json());
    outputs.json->close(ending());
  }
  if (outputs.page) outputs.page->close(report, file, command.inputs, detector->conditions());
  return messages.conclude(summary);
}

}  // namespace sluice
