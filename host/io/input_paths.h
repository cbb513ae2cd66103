#pragma once

#include <filesystem>
#include <vector>

namespace sluice {

// The files that a reader goes through, checked before it starts.
class InputPaths {
 public:
  // Throws ConfigurationError if a path is missing, unreadable or a folder.
  explicit InputPaths(std::vector<std::filesystem::path> paths);

  [[nodiscard]] size_t size() const { return paths_.size(); }
  const std::filesystem::path& operator[](size_t file) const { return paths_[file]; }
  // The share of all bytes that lie before `offset` in `file`, or -1 if an input is a pipe.
  [[nodiscard]] double progress(size_t file, double offset) const;

 private:
  std::vector<std::filesystem::path> paths_;
  std::vector<double> bytes_before_{0};  // each file, and the end
  bool sizes_known_ = true;
};

}  // namespace sluice
