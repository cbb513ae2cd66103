#include "host/io/input_paths.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "stream/error.h"

namespace sluice {

InputPaths::InputPaths(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {
  for (const auto& path : paths_) {
    // Nothing is opened yet: opening a named pipe waits for its writer, and closing it ends the writer.
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
      const char* cause = std::strerror(errno);
      throw ConfigurationError(fmt::format("cannot read {}: {}", path.string(), cause));
    }
    if (S_ISDIR(status.st_mode))
      throw ConfigurationError(fmt::format("cannot read {}: it is a folder", path.string()));
    sizes_known_ = sizes_known_ && S_ISREG(status.st_mode);
    bytes_before_.push_back(bytes_before_.back() + static_cast<double>(status.st_size));
  }
}

double InputPaths::progress(size_t file, double offset) const {
  if (!sizes_known_) return -1;
  if (bytes_before_.back() == 0) return 1;
  return std::min((bytes_before_[file] + offset) / bytes_before_.back(), 1.0);
}

}  // namespace sluice
