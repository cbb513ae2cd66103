// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/commands/progress.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/output_lock.h"
#include "host/job/overwriting.h"

namespace sluice {

int simulate(const SimulateCommand& command) {
  const DetectorType type = detector_type(command.detector, "simulate");
  const auto detector = type.make(command.geometry);
  SimulationOptions options = command.simulation;
  options.events = command.events.value_or(type.usual_events);
  type.check(options);
  const auto simulation = detector->simulate(options);
  refuse_other_format(command.output);
  ignore_write_signals();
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
