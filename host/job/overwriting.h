#pragma once

#include <set>

#include "host/job/job.h"

namespace sluice {

// Every file that the job writes, or removes as an earlier dump's.
std::vector<std::filesystem::path> outputs_of(const JobOptions& options, const Sequence& sequence,
                                              const Detector& detector);

// Throws ConfigurationError if an output of the run is also another one, or a file that the run reads.
void refuse_overwriting(const JobOptions& options, const SequenceFile& file, const Sequence& sequence,
                        const Detector& detector, std::set<std::filesystem::path> geometries);
// The same for a command that writes one file of events.
void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output);

// Throws ConfigurationError if events are to be written under the name of another format than MDF.
void refuse_other_format(const std::filesystem::path& output);

}  // namespace sluice
