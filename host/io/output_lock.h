#pragma once

#include <filesystem>

namespace sluice {

// Keeps other processes off an output while it lives. The output itself is renamed, so the lock has a file of
// its own. Pipes and devices need none.
class OutputLock {
 public:
  // Throws ConfigurationError if another process holds it.
  explicit OutputLock(const std::filesystem::path& output);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace sluice
