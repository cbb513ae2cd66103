#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/io/mdf_writer.h"
#include "host/report/progress.h"

namespace sluice {

int simulate(const SimulateCommand& command) {
  const auto detector = make_detector(command.detector, command.geometry, "simulate");
  SimulationOptions options = command.simulation;
  options.events = command.events.value_or(detector->usual_events());
  const auto simulation = start_simulation(*detector, options);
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
