#include "stream/run_conditions.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace sluice {

RunConditions::RunConditions(const Sequence& parameters, Conditions of_detector)
    : sequence(parameters), detector(std::move(of_detector)) {
  static constexpr std::byte zeros[memory_alignment]{};
  for (const Stage& stage : sequence.stages) {
    for (const Stage::ConstantsPort& port : stage.constants) {
      const Bytes data = detector.find(port.name);
      if (port.is_optional ? data.size() > port.bytes : data.size() != port.bytes) {
        const std::string why = detector.why_missing(port.name);
        throw ConfigurationError(fmt::format("{} needs the constants '{}', which this detector lacks{}{}",
                                             stage.name, port.name, why.empty() ? "" : ": ", why));
      }
      if (std::ranges::count(constants, port.offset, &Piece::offset) == 0)
        constants.push_back({port.offset, data.empty() ? zeros : data});
    }
    const Bytes arguments = stage.algorithm->arguments();
    kernels = XXH3_64bits_withSeed(arguments.data(), arguments.size(), kernels);
  }
  for (const Literal& literal : sequence.literals) constants.push_back({literal.offset, literal.bytes});
  for (const Line& line : sequence.lines) prescales.push_back(line.prescale);
}

}  // namespace sluice
