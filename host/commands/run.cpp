// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/commands/launched_ranks.h"
#include "host/commands/progress.h"
#include "host/io/output_names.h"

namespace sluice {

int run(const RunCommand& command) {
  LaunchedRanks alone;
  return run(command, alone);
}

int run(const RunCommand& command, LaunchedRanks& ranks) {
  const Interruption interruption;
  const Hangup hangup(!command.conditions.empty());
  ignore_write_signals();
  ProgressBar progress;
  const auto tell = [&](const Message& message) {
    progress.erase();
    ranks.tell(message);
  };
  const JobResult result =
      Job(command,
          {.tell = tell, .stop = &Interruption::requested, .ranks = &ranks, .reload = &Hangup::requested})
          .run({&progress});
  progress.erase();
  const std::array outputs{command.output, command.json, command.trace, command.submission, command.report};
  fmt::print(std::ranges::any_of(outputs, is_standard_output) ? stderr : stdout, "{}", result.text);
  if (result.summary.interrupted) return Interruption::exit_status();
  return result.summary.input_faults > 0 ? 1 : 0;
}

}  // namespace sluice
