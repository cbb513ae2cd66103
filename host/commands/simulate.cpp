// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/commands/progress.h"
#include "host/conditions/conditions_file.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/signal_bank.h"
#include "host/io/output_lock.h"
#include "host/job/overwriting.h"
#include "stream/spelling.h"

namespace sluice {

int simulate(const SimulateCommand& command) {
  const DetectorType type = detector_type(command.detector, "simulate");
  SimulationOptions options = command.simulation;
  const std::shared_ptr<const Detector> usual = type.make(command.geometry);
  std::shared_ptr<const Detector> detector = usual;
  Geometries geometries(type, *usual, command.geometry);
  std::vector<std::filesystem::path> inputs = options.files();
  if (!command.conditions.empty()) {
    const ConditionsFile conditions(inputs.emplace_back(command.conditions));
    options.run = options.run.value_or(conditions.first_run());
    detector = conditions.detector_for(*options.run, geometries);
  }
  options.events = command.events.value_or(options.unasked_events(type.usual_events));
  type.check(options);
  const auto simulation = detector->simulate(options);
  refuse_other_format(command.output);
  for (const std::filesystem::path& input : inputs) refuse_overwriting(input, command.output);
  ignore_write_signals();
  const OutputLock lock(command.output);
  MdfWriter file(command.output);
  ProgressBar progress;
  uint64_t written = 0;
  std::map<std::string, uint64_t> signals;
  for (; std::optional<RawEvent> event = simulation->next(); ++written) {
    event->run = options.run.value_or(event->run);
    file.write(*event);
    if (const auto mark = read_signal_mark(event->banks); mark && !options.files().empty())
      ++signals[mark->decay];
    progress.advance(1, simulation->progress());
  }
  file.close();
  std::error_code missing;
  for (const auto& older : {names_file(command.output), run_file(command.output)}) remove(older, missing);
  progress.erase();
  fmt::print(stderr, "sluice: wrote {} to {}{}\n", how_many(written, "event"), command.output.string(),
             command.events > written ? ", as the generator has no more" : "");
  for (const auto& [decay, events] : signals)
    fmt::print(stderr, "sluice: {} have the signal {}\n", events, decay);
  if (signals.empty() && options.given.contains("--hepmc"))
    fmt::print(stderr, "sluice: none is marked as signal\n");
  return 0;
}

}  // namespace sluice
