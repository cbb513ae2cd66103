#pragma once

#include "host/io/output_names.h"
#include "stream/results.h"

namespace sluice {

// How the run ended that wrote an output.
enum class Ending : uint8_t {
  whole,
  damaged,    // its input had faults
  fruitless,  // and gave no sound event
  interrupted
};

inline bool may_replace_older(Ending ending) { return ending <= Ending::damaged; }
inline Ending ending_of(const RunSummary& summary) {
  if (summary.interrupted) return Ending::interrupted;
  if (summary.input_faults == 0) return Ending::whole;
  return summary.accepted + summary.rejected > 0 ? Ending::damaged : Ending::fruitless;
}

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
  // After the file is closed. An interrupted or fruitless one keeps its partial name rather than replace a
  // file.
  void complete(Ending ending);
  // In place of that: it keeps its partial name.
  void leave_partial();

 private:
  std::filesystem::path target_, path_;
  bool is_pending_ = false, is_kept_ = false;
};

// Waits until a file, or the names in a folder, would outlast a power cut.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace sluice
