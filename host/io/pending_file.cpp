#include "host/io/pending_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <utility>

namespace sluice {

void sync_to_disk(const std::filesystem::path& path) {
  // A folder may let us write without letting us read it.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0 && error != EINVAL)  // which means that this file system cannot sync it
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), std::strerror(error)));
}

PendingFile::PendingFile(const std::filesystem::path& target) : target_(target), path_(target) {
  std::error_code missing;
  if (is_written_directly(target)) return;
  if (is_symlink(target, missing)) target_ = weakly_canonical(target);
  path_ = partial_name(target_);
  is_pending_ = true;
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  if (is_pending_ && !is_kept_) remove(path_, ignored);
}

int PendingFile::open(bool appends) const {
  // Opening its name would truncate a file that the shell appends to, and fail for a socket.
  if (const auto given = given_descriptor(path_)) return fcntl(*given, F_DUPFD_CLOEXEC, 0);
  return ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC), 0666);
}

void PendingFile::complete(Ending ending) {
  if (!is_pending_) return;
  if (!may_replace_older(ending) && exists(target_)) return leave_partial();
  is_pending_ = false;
  sync_to_disk(path_);
  rename(path_, target_);
  sync_to_disk(absolute(target_).parent_path());
}

void PendingFile::leave_partial() {
  if (!std::exchange(is_pending_, false)) return;
  sync_to_disk(path_);
}

}  // namespace sluice
