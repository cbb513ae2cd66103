#include "host/io/mdf/strided_records.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "host/io/mdf/checksum.h"
#include "host/io/mdf/output_banks.h"

namespace sluice {
namespace {

constexpr size_t most_walked = 4096, most_fetched = 128, fetched_bytes = size_t{4} << 20;

std::optional<StridedRecords::Record> peek_record(int descriptor, uint64_t offset, uint64_t file_size) {
  struct {
    MdfHeader header;
    BankHeader first;
  } start{};
  if (pread(descriptor, &start, sizeof start, static_cast<off_t>(offset)) < ssize_t{sizeof(MdfHeader)})
    return std::nullopt;
  const MdfHeader& header = start.header;
  if (!header.is_flawless() || header.is_packet() || offset + header.length[0] > file_size)
    return std::nullopt;
  // Only the whole body tells a run's first and last records from events.
  const bool may_be_of_run =
      header.is_compressed() || header.mark == MdfHeader::run_mark || is_run_bank(start.first.type);
  return StridedRecords::Record{offset, header, !may_be_of_run};
}

}  // namespace

StridedRecords::StridedRecords() : memory_(fetched_bytes + sizeof(MdfHeader) + max_event_bytes) {
  ahead_.reserve(most_walked);
}

std::optional<StridedRecords::Record> StridedRecords::take(int descriptor, uint64_t offset, bool is_wanted) {
  if (is_wanted) gap_ = std::exchange(passed_, 0);
  if (next_ == ahead_.size() || ahead_[next_].offset != offset || (is_wanted && ahead_[next_].bytes.empty()))
    look_ahead(descriptor, offset, is_wanted ? 0 : passed_ < gap_ ? gap_ - passed_ : UINT64_MAX);
  if (!is_wanted) ++passed_;
  if (next_ == ahead_.size()) return std::nullopt;
  return ahead_[next_++];
}

void StridedRecords::look_ahead(int descriptor, uint64_t offset, uint64_t until_wanted) {
  ahead_.clear();
  next_ = 0;
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return;
  std::array<Bytes, most_fetched> covered;
  size_t fetched = 0;
  for (size_t used = 0; ahead_.size() < most_walked && fetched < most_fetched && used < fetched_bytes;) {
    std::optional<Record> record = peek_record(descriptor, offset, status.st_size);
    if (!record) break;
    const size_t length = record->header.length[0];
    if (until_wanted == 0 || !record->is_event) {
      const auto room = memory_.bytes().subspan(used, length);
      if (pread(descriptor, room.data(), length, static_cast<off_t>(offset)) != std::ssize(room)) break;
      record->bytes = room;
      covered[fetched++] = record->header.checksum != 0 ? room.subspan(MdfHeader::checksum_from) : Bytes{};
      used += length;
    }
    until_wanted = until_wanted == 0 ? gap_ : until_wanted - 1;
    offset += length;
    ahead_.push_back(*record);
  }
  std::array<uint32_t, most_fetched> sums{};
  mdf_checksums(std::span(covered).first(fetched), sums);
  fetched = 0;
  for (Record& record : ahead_) {
    if (!record.bytes.empty()) record.sum = sums[fetched++];
  }
}

}  // namespace sluice
