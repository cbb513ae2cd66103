#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "host/io/reserved_memory.h"
#include "host/io/zlib_stream.h"

namespace sluice {

// A sliding view of a plain or gzipped file or pipe. Offsets count bytes after gunzipping.
//
// It drives inflate itself because gzread drops the good bytes of a read that ends in an error, passes over
// trailing rubbish in silence, and takes a plain record of length 0x8B1F for gzip.
class InputWindow {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Once `stop` is true, a silent pipe counts as ended.
  explicit InputWindow(const std::atomic<bool>* stop = nullptr);

  void open(const std::filesystem::path& path);

  // All that is buffered from offset() on: at least `size` bytes, unless the input ends first.
  // Earlier views stay valid only if that much was already buffered.
  Bytes view(size_t size);
  // The same, but fewer bytes if a pipe has not brought them by then.
  Bytes view_by(size_t size, Deadline deadline);
  [[nodiscard]] Bytes buffered() const { return buffered_; }
  void consume(size_t size) {
    buffered_ = buffered_.subspan(size);
    offset_ += size;
  }

  // For reading at any offset. Negative unless this is a plain, regular file.
  int seekable_descriptor();
  // Only in such a file.
  void seek(uint64_t offset);

  [[nodiscard]] uint64_t offset() const { return offset_; }
  // How many of the file's own bytes lie before offset(). An estimate if it is gzipped.
  [[nodiscard]] double stored_offset() const;
  [[nodiscard]] bool is_gzipped_file() const { return gzipped_ && !is_live_; }
  // Where the gzip member under way begins. Only what lies before has passed its checksum.
  [[nodiscard]] uint64_t member_offset() const { return member_offset_; }
  // Whether that member is known to be corrupt. Its bytes may then be wrong anywhere.
  [[nodiscard]] bool is_corrupt() const { return is_corrupt_; }
  // Why the input ended early, if it did.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[nodiscard]] bool is_stopped() const { return stop_ != nullptr && *stop_; }
  [[nodiscard]] bool await_input(int descriptor, Deadline deadline) const;
  bool learn_kind(Deadline deadline);
  // These wait only for the first byte. They return 0 at the deadline, or at the end.
  size_t read_stored(std::span<std::byte> into, Deadline deadline);
  size_t read_plain(std::span<std::byte> into, Deadline deadline);
  size_t read_gzip(std::span<std::byte> into, Deadline deadline);

  const std::atomic<bool>* stop_;
  ReservedMemory window_, stored_;
  ZlibStream gzip_;
  std::unique_ptr<std::FILE, Close> file_;
  Bytes buffered_;  // in window_
  Bytes pending_;   // in stored_: read from the file, not yet in the window
  uint64_t offset_ = 0, stored_bytes_ = 0;
  uint64_t inflated_ = 0, member_offset_ = 0;
  bool is_corrupt_ = false;
  bool gzipped_ = false, inside_member_ = false, ended_ = true;
  bool is_live_ = false, is_kind_known_ = false;
  bool drained_ = false;  // the file has no more, though pending_ and zlib may
  std::string fault_;
};

}  // namespace sluice
