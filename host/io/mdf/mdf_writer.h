#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "host/io/mdf/checksum.h"
#include "host/io/mdf/deflater.h"
#include "host/io/mdf/mdf_header.h"
#include "host/io/pending_file.h"

struct gzFile_s;

namespace sluice {

// Writes one checksummed MDF record per event, without allocating. Threads of its own compress, checksum and
// write the records, while the caller goes on. The file is gzipped if its name ends in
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
  void write_packet(Bytes body, uint32_t run, bool with_checksum);
  // The records so far are to be written now, without waiting for more.
  void hand_over();
  // Removes the last event again. False if the file is gzipped, or not the writer's own.
  bool take_back();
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
  // Records wait in one of these until there are enough to checksum side by side.
  struct Parcel {
    Parcel();
    std::vector<std::byte> bytes;
    std::array<bool, most_summed> is_damaged{};
    size_t records = 0, last_bytes = 0;
  };

  // Gives the helpers the parcel that is being filled, and waits until they have no more than so many.
  void send(size_t most_unwritten);
  void flush(int how);
  void help(const std::stop_token& stop, Deflater& deflater);
  static void seal(Parcel& parcel, Deflater& deflater);
  void put(Bytes bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  PendingFile output_;
  bool is_gzipped_;
  gzFile_s* file_ = nullptr;
  int descriptor_ = -1;         // of file_
  std::atomic<int> error_ = 0;  // errno of a failure
  std::deque<Parcel> parcels_;
  std::deque<Deflater> deflaters_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  uint64_t sent_ = 0, taken_ = 0, written_ = 0;  // parcels so far
  size_t last_bytes_ = 0;                        // of the record that was written last
  std::vector<std::jthread> helpers_;
};

}  // namespace sluice
