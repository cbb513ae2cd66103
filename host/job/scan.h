// Rate against efficiency for many values of a line's parameter. Each value is a copy of the line, so every
// event is reconstructed once.
#pragma once

#include "host/job/job.h"

namespace sluice {

struct ScanOptions {
  JobOptions job;                   // without inputs or outputs
  std::vector<std::string> varied;  // LINE.PARAMETER=FROM:TO:STEPS
  std::vector<std::filesystem::path> signal, background;
  std::optional<double> most_khz;  // of a line
};

// As docs/trigger.md describes it. Throws as a Job does.
nlohmann::ordered_json scan_lines(const ScanOptions& options, const JobContext& context);

}  // namespace sluice
