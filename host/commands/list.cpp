// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/io/shipped_files.h"
#include "host/report/catalogue.h"

namespace sluice {

int list(const ListCommand& command) {
  const BackendChoice choice{.name = "cpu", .plugins = command.plugins};
  const Backend backend(choice);
  load_detectors(choice);
  const Sequence algorithms = describe_algorithms(backend);
  if (command.schema) {
    fmt::print("{}", catalogue_schema(algorithms, detector_names()));
  } else if (command.markdown) {
    fmt::print("{}", catalogue_markdown(algorithms));
  } else {
    fmt::print("sequences: {}\ndetectors: {}\n{}", fmt::join(shipped_sequences(), ", "),
               fmt::join(detector_names(), ", "), catalogue_text(algorithms));
  }
  return 0;
}

}  // namespace sluice
