// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/commands/progress.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/signal_bank.h"
#include "host/io/output_lock.h"
#include "host/job/overwriting.h"

namespace sluice {

int simulate(const SimulateCommand& command) {
  const DetectorType type = detector_type(command.detector, "simulate");
  const auto detector = type.make(command.geometry);
  SimulationOptions options = command.simulation;
  options.events = command.events.value_or(options.unasked_events(type.usual_events));
  type.check(options);
  const auto simulation = detector->simulate(options);
  refuse_other_format(command.output);
  for (const std::filesystem::path& input : options.files()) {
    if (is_same_file(input, command.output) || is_same_file(input, partial_name(command.output)))
      throw ConfigurationError(
          fmt::format("{}: this command already reads that file", command.output.string()));
  }
  ignore_write_signals();
  const OutputLock lock(command.output);
  MdfWriter file(command.output);
  ProgressBar progress;
  uint64_t written = 0;
  std::map<std::string, uint64_t> signals;
  for (; const std::optional<RawEvent> event = simulation->next(); ++written) {
    file.write(*event);
    if (const auto mark = read_signal_mark(event->banks); mark && !options.files().empty())
      ++signals[mark->decay];
    progress.advance(1, simulation->progress());
  }
  file.close();
  std::error_code missing;
  for (const auto& older : {names_file(command.output), run_file(command.output)}) remove(older, missing);
  progress.erase();
  fmt::print(stderr, "sluice: wrote {} events to {}{}\n", written, command.output.string(),
             command.events > written ? ", as the generator has no more" : "");
  for (const auto& [decay, events] : signals)
    fmt::print(stderr, "sluice: {} have the signal {}\n", events, decay);
  if (signals.empty() && options.given.contains("--hepmc"))
    fmt::print(stderr, "sluice: none is marked as signal\n");
  return 0;
}

}  // namespace sluice
