#pragma once

#include "host/commands/commands.h"
#include "host/detectors/detector.h"

namespace sluice {

// Throws ConfigurationError if an output of the run is also another one, or a file that the run reads.
void refuse_overwriting(const RunCommand& command, const SequenceFile& file, const Sequence& sequence,
                        const Detector& detector);

// Throws ConfigurationError if events are to be written under the name of another format than MDF.
void refuse_other_format(const std::filesystem::path& output);

}  // namespace sluice
