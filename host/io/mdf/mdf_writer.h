#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "host/io/mdf/deflater.h"
#include "host/io/pending_file.h"
#include "stream/raw_event.h"

namespace sluice {

// Writes one checksummed MDF record per event, without allocating. The file is gzipped if its name ends in
// ".gz". A failed write throws std::runtime_error naming the file, from a later write() or from close().
class MdfWriter {
 public:
  // Throws ConfigurationError if the file cannot be created. `codec` compresses each sound record.
  // With `appends`, it goes on with a partial file that ends as end_piece() left it, and keeps that file.
  explicit MdfWriter(std::filesystem::path path, Codec codec = Codec::none, bool appends = false);
  MdfWriter(const MdfWriter&) = delete;
  MdfWriter& operator=(const MdfWriter&) = delete;
  // Without close() there is no file.
  ~MdfWriter();

  // A damaged event gets a wrong checksum, so that no reader takes it for sound.
  void write(const RawEvent& event);
  // Hands all records so far to the operating system, so that they outlive the process.
  void sync();
  // The same, and ends gzip's member, so that the file can be cut here and continued.
  void end_piece();
  // Closes the file, but leaves it its partial name.
  void end();
  void close(Ending ending = Ending::whole);
  // Leaves the partial file behind if there is no close().
  void keep() { output_.keep(); }

  [[nodiscard]] bool is_gzipped() const { return is_gzipped_; }

 private:
  static constexpr size_t max_pending = 128;

  bool flush() noexcept;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  PendingFile output_;
  bool is_gzipped_;
  Deflater deflater_;
  gzFile file_ = nullptr;
  int descriptor_ = -1;  // of file_
  // Records wait here until there are enough to checksum side by side.
  std::vector<std::byte> pending_;
  std::array<Bytes, max_pending> records_;
  std::array<bool, max_pending> damaged_{};
  size_t count_ = 0;
  int error_ = 0;  // errno of the first failure
};

}  // namespace sluice
