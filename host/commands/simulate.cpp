#include <fmt/format.h>

#include <csignal>

#include "host/commands/overwriting.h"
#include "host/io/mdf_writer.h"
#include "host/io/output_lock.h"
#include "host/report/progress.h"

namespace sluice {

int simulate(const SimulateCommand& command) {
  const auto detector = make_detector(command.detector, command.geometry, "simulate");
  SimulationOptions options = command.simulation;
  options.events = command.events.value_or(detector->usual_events());
  const auto simulation = start_simulation(*detector, options);
  refuse_other_format(command.output);
  std::signal(SIGPIPE, SIG_IGN);
  const OutputLock lock(command.output);
  MdfWriter file(command.output);
  ProgressBar progress;
  while (const std::optional<RawEvent> event = simulation->next()) {
    file.write(*event);
    progress.advance(1, simulation->progress());
  }
  file.close();
  progress.erase();
  fmt::print(stderr, "sluice: wrote {} events to {}\n", options.events, command.output.string());
  return 0;
}

}  // namespace sluice
