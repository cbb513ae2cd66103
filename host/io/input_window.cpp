#include "host/io/input_window.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/io/byte_cursor.h"
#include "host/io/interruption.h"

namespace sluice {
namespace {

// Enough records of 200 kB to keep the checksum's lanes busy.
constexpr size_t read_ahead = size_t{4} << 20;
constexpr size_t stored_chunk = size_t{64} << 10;

// An MDF length can look like gzip's magic number, but then it is repeated.
bool is_gzip(Bytes start) {
  if (start.size() < 2 || load_unaligned<uint16_t>(start) != 0x8B1F) return false;
  return start.size() < 8 || load_unaligned<uint32_t>(start) != load_unaligned<uint32_t>(start, 4);
}

// False if the run is interrupted first. A pipe may stay silent for ever.
bool await_input(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || S_ISREG(status.st_mode)) return true;
  for (pollfd input{descriptor, POLLIN, 0}; !Interruption::requested;) {
    const int ready = poll(&input, 1, 100);
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
  }
  return false;
}

}  // namespace

// Only a packet of many events can make the window grow.
InputWindow::InputWindow() : window_(max_event_bytes + read_ahead), stored_(stored_chunk) {}

void InputWindow::open(const std::filesystem::path& path) {
  buffered_ = pending_ = {};
  offset_ = stored_bytes_ = 0;
  fault_.clear();
  file_.reset();
  file_.reset(std::fopen(path.c_str(), "rb"));
  ended_ = !file_;
  if (ended_) {
    fault_ = fmt::format("the file cannot be opened: {}", std::strerror(errno));
    return;
  }
  pending_ = stored_.bytes().first(read_stored(stored_.bytes()));
  gzipped_ = is_gzip(pending_);
  inside_member_ = false;
}

Bytes InputWindow::view(size_t size) {
  if (buffered_.size() >= size || ended_) return buffered_;
  if (!buffered_.empty()) std::memmove(window_.bytes().data(), buffered_.data(), buffered_.size());
  window_.grow_to(size);
  const auto window = window_.bytes().first(std::max(size, read_ahead));
  const auto room = window.subspan(buffered_.size());
  const size_t added = gzipped_ ? read_gzip(room) : read_plain(room);
  ended_ = added < room.size() || !fault_.empty();
  buffered_ = window.first(buffered_.size() + added);
  return buffered_;
}

double InputWindow::stored_offset() const {
  if (offset_ == 0) return 0;
  const double share = static_cast<double>(offset_) / static_cast<double>(offset_ + buffered_.size());
  return share * static_cast<double>(stored_bytes_ - pending_.size());
}

size_t InputWindow::read_stored(std::span<std::byte> into) {
  const int descriptor = fileno(file_.get());
  size_t size = 0;
  while (size < into.size() && await_input(descriptor)) {
    const ssize_t got = ::read(descriptor, into.data() + size, into.size() - size);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fault_ = fmt::format("reading failed: {}", std::strerror(errno));
    if (got <= 0) break;
    size += got;
  }
  stored_bytes_ += size;
  return size;
}

size_t InputWindow::read_plain(std::span<std::byte> into) {
  const size_t held = std::min(pending_.size(), into.size());
  std::copy_n(pending_.begin(), held, into.begin());
  pending_ = pending_.subspan(held);
  return held + read_stored(into.subspan(held));
}

size_t InputWindow::read_gzip(std::span<std::byte> into) {
  std::span<std::byte> room = into;
  while (!room.empty() && fault_.empty()) {
    if (pending_.empty()) pending_ = stored_.bytes().first(read_stored(stored_.bytes()));
    if (!inside_member_) {  // gzip files may be concatenated
      if (pending_.empty()) break;
      gzip_.restart();
    }
    const int status = gzip_.run(pending_, room, Z_NO_FLUSH);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || !fault_.empty()) continue;
    fault_ = status == Z_BUF_ERROR ? "the gzip stream is cut short"
                                   : fmt::format("the gzip stream is corrupt: {}", gzip_.message());
  }
  return into.size() - room.size();
}

}  // namespace sluice
