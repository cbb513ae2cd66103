#include "host/io/output_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "host/io/output_names.h"
#include "stream/error.h"

namespace sluice {

OutputLock::OutputLock(const std::filesystem::path& output) : path_(hidden_name(".lock.", output)) {
  if (output.empty() || is_written_directly(output)) return;
  // Where the lock cannot be made, neither can the output, and that has the better message.
  while ((descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor_);
      throw ConfigurationError(fmt::format("{}: another run is still writing it", output.string()));
    }
    // Its last holder may have removed the file since it was opened.
    struct stat held{};
    struct stat named{};
    if (fstat(descriptor_, &held) != 0 || (stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino))
      return;
    close(descriptor_);
  }
}

OutputLock::~OutputLock() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace sluice
