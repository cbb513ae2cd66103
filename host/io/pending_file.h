#pragma once

#include "host/io/output_names.h"

namespace sluice {

// How the run ended that wrote an output.
enum class Ending : bool { whole, interrupted };

// An output that gets its name only once it is complete. A run that is refused, fails or is killed so leaves
// an older file of that name as it was. Pipes, devices and given descriptors are written directly.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& target);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // A descriptor to write to, which the caller closes. -1 with errno if there is none.
  [[nodiscard]] int open(bool appends) const;
  // Leaves the partial file behind if it is never completed.
  void keep() { is_kept_ = true; }
  // After the file is closed. An interrupted one keeps its partial name rather than replace a file.
  void complete(Ending ending);
  // In place of that: it keeps its partial name, and the user is told.
  void leave_partial();

 private:
  std::filesystem::path target_, path_;
  bool is_pending_ = false, is_kept_ = false;
};

// Waits until a file, or the names in a folder, would outlast a power cut.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace sluice
