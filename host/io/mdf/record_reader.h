#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "host/io/input_window.h"
#include "host/io/mdf/mdf_header.h"
#include "host/io/mdf/strided_records.h"

namespace sluice {

struct MdfRecord {
  uint64_t offset = 0;
  MdfHeader header{};
  Bytes body;  // as stored
  bool checksum_fails = false;
  bool is_skipped = false;  // an event, whose body was left alone
};

// Cuts a file into records, checks their checksums, and finds its way past broken headers.
class RecordReader {
 public:
  using Report = std::function<void(uint64_t offset, std::string_view cause, uint64_t skipped_bytes)>;

  // `report` hears of all that is wrong between records. What is wrong inside one is left to the caller.
  RecordReader(Report report, const std::atomic<bool>* stop);

  void open(const std::filesystem::path& path);
  // Valid until the following call. After it has returned nothing, open another file.
  std::optional<MdfRecord> next();
  // Whether next() can return a record without waiting past that time. It ends the last record's life too.
  bool has_record_by(InputWindow::Deadline deadline);
  // The same, but in a plain file it seeks past a record that can only be one event.
  std::optional<MdfRecord> skip();

  // Of a plain, regular file. Negative for any other.
  int descriptor() { return input_.seekable_descriptor(); }
  // In such a file, past records that were read elsewhere.
  void jump_to(uint64_t offset) { strided_offset_ = offset; }

  [[nodiscard]] uint64_t offset() const { return strided_offset_.value_or(input_.offset()); }
  [[nodiscard]] double stored_offset() const {
    return strided_offset_ ? static_cast<double>(*strided_offset_) : input_.stored_offset();
  }

 private:
  std::optional<MdfRecord> next_strided(bool is_wanted);
  std::optional<MdfRecord> next_in_window();
  MdfRecord take(const MdfHeader& header, size_t length);
  void checksum_ahead(size_t first_length);
  bool skip_to_header();

  Report report_;
  InputWindow input_;
  std::array<uint32_t, 128> sums_{};  // of the records that come next
  size_t sums_known_ = 0, sums_used_ = 0;
  StridedRecords strided_;
  std::optional<uint64_t> strided_offset_;  // while the window is left behind
};

}  // namespace sluice
