#pragma once

#include <filesystem>
#include <utility>

namespace sluice {

inline bool is_standard_output(const std::filesystem::path& path) { return path == "/dev/stdout"; }

// Under any name or link, and whether or not it exists yet.
inline bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code missing;
  if (equivalent(a, b, missing)) return true;
  const auto resolved = weakly_canonical(absolute(a), missing);
  return !missing && resolved == weakly_canonical(absolute(b), missing);
}

inline bool is_written_directly(const std::filesystem::path& output) {
  std::error_code missing;
  return is_standard_output(output) || (exists(output, missing) && !is_regular_file(output, missing));
}

inline std::filesystem::path hidden_name(const char* prefix, const std::filesystem::path& output) {
  std::error_code missing;
  const auto target = is_symlink(output, missing) ? weakly_canonical(output, missing) : output;
  return target.parent_path() / (prefix + target.filename().string());
}

// Where an output is written until it is complete.
inline std::filesystem::path partial_name(const std::filesystem::path& output) {
  return hidden_name(".partial.", output);
}

// An output that gets its name only once it is complete. A run that is refused, fails or is killed so leaves
// an older file of that name as it was. Pipes and devices are written directly.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& target) : target_(target), path_(target) {
    std::error_code missing;
    if (is_written_directly(target)) return;
    if (is_symlink(target, missing)) target_ = weakly_canonical(target);
    path_ = partial_name(target_);
    is_pending_ = true;
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    std::error_code ignored;
    if (is_pending_ && !is_kept_) remove(path_, ignored);
  }

  // Where to write.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Leaves the partial file behind if it is never completed.
  void keep() { is_kept_ = true; }
  // After the file is closed.
  void complete() {
    if (std::exchange(is_pending_, false)) rename(path_, target_);
  }

 private:
  std::filesystem::path target_, path_;
  bool is_pending_ = false, is_kept_ = false;
};

}  // namespace sluice
