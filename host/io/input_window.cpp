#include "host/io/input_window.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/io/byte_cursor.h"

namespace sluice {
namespace {

// Enough records of 200 kB to keep the checksum's lanes busy.
constexpr size_t read_ahead = size_t{4} << 20;
constexpr size_t stored_chunk = size_t{64} << 10;
constexpr size_t telling_bytes = 8;  // whether a file is gzipped

// An MDF length can look like gzip's magic number, but then it is repeated.
bool is_gzip(Bytes start) {
  if (start.size() < 2 || load_unaligned<uint16_t>(start) != 0x8B1F) return false;
  return start.size() < telling_bytes ||
         load_unaligned<uint32_t>(start) != load_unaligned<uint32_t>(start, 4);
}

bool is_regular(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

// It does not wait for a FIFO's writer. Standard input is not opened anew, which a socket refuses.
std::FILE* open_at_once(const std::filesystem::path& path) {
  const int descriptor = path == "/dev/stdin" && !is_regular(STDIN_FILENO)
                             ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return descriptor < 0 ? nullptr : fdopen(descriptor, "rb");
}

}  // namespace

// Only a packet of many events can make the window grow.
InputWindow::InputWindow(const std::atomic<bool>* stop)
    : stop_(stop), window_(max_event_bytes + read_ahead), stored_(stored_chunk) {}

void InputWindow::open(const std::filesystem::path& path) {
  buffered_ = pending_ = {};
  offset_ = stored_bytes_ = inflated_ = member_offset_ = 0;
  is_corrupt_ = false;
  fault_.clear();
  file_.reset();
  file_.reset(open_at_once(path));
  ended_ = !file_;
  if (ended_) {
    fault_ = fmt::format("the file cannot be opened: {}", std::strerror(errno));
    return;
  }
  is_live_ = !is_regular(fileno(file_.get()));
  is_kind_known_ = gzipped_ = inside_member_ = drained_ = false;
}

int InputWindow::seekable_descriptor() {
  return file_ && !is_live_ && learn_kind(Deadline::max()) && !gzipped_ ? fileno(file_.get()) : -1;
}

void InputWindow::seek(uint64_t offset) {
  buffered_ = pending_ = {};
  offset_ = stored_bytes_ = offset;
  ended_ = drained_ = lseek(fileno(file_.get()), static_cast<off_t>(offset), SEEK_SET) < 0;
  fault_ = ended_ ? fmt::format("seeking failed: {}", std::strerror(errno)) : "";
}

Bytes InputWindow::view(size_t size) { return view_by(size, Deadline::max()); }

Bytes InputWindow::view_by(size_t size, Deadline deadline) {
  if (buffered_.size() >= size || ended_ || !learn_kind(deadline)) return buffered_;
  if (!buffered_.empty()) std::memmove(window_.bytes().data(), buffered_.data(), buffered_.size());
  window_.grow_to(size);
  const auto window = window_.bytes().first(std::max(size, read_ahead));
  size_t filled = buffered_.size();
  while (filled < window.size() && !ended_) {
    // Past what was asked for, it takes only what has arrived.
    const Deadline until = filled < size ? deadline : Deadline();
    const auto room = window.subspan(filled);
    const size_t added = gzipped_ ? read_gzip(room, until) : read_plain(room, until);
    filled += added;
    ended_ = (added == 0 && drained_) || !fault_.empty();
    if (added == 0) break;
  }
  buffered_ = window.first(filled);
  return buffered_;
}

double InputWindow::stored_offset() const {
  if (offset_ == 0) return 0;
  const double share = static_cast<double>(offset_) / static_cast<double>(offset_ + buffered_.size());
  return share * static_cast<double>(stored_bytes_ - pending_.size());
}

bool InputWindow::learn_kind(Deadline deadline) {
  if (is_kind_known_) return true;
  while (pending_.size() < telling_bytes && !drained_) {
    const size_t added = read_stored(stored_.bytes().subspan(pending_.size()), deadline);
    if (added == 0 && !drained_) return false;
    pending_ = stored_.bytes().first(pending_.size() + added);
  }
  gzipped_ = is_gzip(pending_);
  is_kind_known_ = true;
  return true;
}

// False if the deadline or a stop comes first. A pipe may stay silent for ever.
bool InputWindow::await_input(int descriptor, Deadline deadline) const {
  for (pollfd input{descriptor, POLLIN, 0}; !is_stopped();) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const int ready = poll(&input, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, 100)));
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
    if (left.count() <= 0) break;
  }
  return false;
}

size_t InputWindow::read_stored(std::span<std::byte> into, Deadline deadline) {
  const int descriptor = fileno(file_.get());
  while (!drained_) {
    if (is_live_ && !await_input(descriptor, deadline)) {
      drained_ = is_stopped();
      break;
    }
    const ssize_t got = ::read(descriptor, into.data(), into.size());
    if (got > 0) {
      stored_bytes_ += got;
      return got;
    }
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (got < 0) fault_ = fmt::format("reading failed: {}", std::strerror(errno));
    drained_ = true;
  }
  return 0;
}

size_t InputWindow::read_plain(std::span<std::byte> into, Deadline deadline) {
  if (pending_.empty()) return read_stored(into, deadline);
  const size_t held = std::min(pending_.size(), into.size());
  std::copy_n(pending_.begin(), held, into.begin());
  pending_ = pending_.subspan(held);
  return held;
}

size_t InputWindow::read_gzip(std::span<std::byte> into, Deadline deadline) {
  std::span<std::byte> room = into;
  while (room.size() == into.size() && fault_.empty()) {
    // Even without more input, zlib may have more to give.
    if (inside_member_ || !pending_.empty()) {
      if (!inside_member_) gzip_.restart();  // gzip files may be concatenated
      const int status = gzip_.run(pending_, room, Z_NO_FLUSH);
      inside_member_ = status != Z_STREAM_END;
      if (!inside_member_) member_offset_ = inflated_ + into.size() - room.size();
      if (status == Z_OK || status == Z_STREAM_END) continue;
      if (status != Z_BUF_ERROR) {
        fault_ = fmt::format("the gzip stream is corrupt: {}", gzip_.message());
        is_corrupt_ = true;
        break;
      }
    }
    pending_ = stored_.bytes().first(read_stored(stored_.bytes(), deadline));
    if (!pending_.empty()) continue;
    if (drained_ && inside_member_ && fault_.empty()) fault_ = "the gzip stream is cut short";
    break;
  }
  inflated_ += into.size() - room.size();
  return into.size() - room.size();
}

}  // namespace sluice
