// A build of Sluice, run as a process of its own: so any two can be compared, and each run has its own
// memory.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/io/scratch_folder.h"

namespace sluice {

class Executable {
 public:
  Executable(const std::filesystem::path& file, std::filesystem::path folder)
      : file_(absolute(file)), folder_(std::move(folder)) {}

  // Runs it in `folder`, and returns its standard output. If it fails, this throws what it said: as a
  // ConfigurationError for status 2.
  std::string operator()(const std::vector<std::string>& arguments) const;

 private:
  std::filesystem::path file_, folder_;
  ScratchFolder scratch_;
};

}  // namespace sluice
