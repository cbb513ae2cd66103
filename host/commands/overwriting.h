#pragma once

#include "host/commands/commands.h"
#include "host/detectors/detector.h"

namespace sluice {

// Throws ConfigurationError if an output of the run is also another one, or a file that the run reads.
void refuse_overwriting(const RunCommand& command, const SequenceFile& file, const Sequence& sequence,
                        const Detector& detector);

}  // namespace sluice
