#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "host/io/pending_file.h"
#include "stream/raw_event.h"

struct gzFile_s;

namespace sluice {

// Writes one checksummed MDF record per event, without allocating. The file is gzipped if its name ends in
// ".gz". A failed write throws std::runtime_error naming the file, from a later write() or from close().
class MdfWriter {
 public:
  // Throws ConfigurationError if the file cannot be created.
  explicit MdfWriter(std::filesystem::path path);
  MdfWriter(const MdfWriter&) = delete;
  MdfWriter& operator=(const MdfWriter&) = delete;
  // Without close() there is no file.
  ~MdfWriter();

  // A damaged event gets a wrong checksum, so that no reader takes it for sound.
  void write(const RawEvent& event);
  void close();

 private:
  static constexpr size_t max_pending = 128;

  bool flush() noexcept;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  PendingFile output_;
  gzFile_s* file_ = nullptr;
  // Records wait here until there are enough to checksum side by side.
  std::vector<std::byte> pending_;
  std::array<Bytes, max_pending> records_;
  std::array<bool, max_pending> damaged_{};
  size_t count_ = 0;
  int error_ = 0;  // errno of the first failure
};

}  // namespace sluice
