#include "host/io/mdf/record_reader.h"

#include <fmt/format.h>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/checksum.h"

namespace sluice {
namespace {

constexpr size_t header_bytes = sizeof(MdfHeader);

// The record's length, or 0 if too much of the header is wrong to believe it. One fault is forgiven.
size_t believed_length(const MdfHeader& header) {
  const int faults = !header.lengths_agree() + !header.has_known_layout() + !header.has_known_kind();
  const auto [a, b, c] = header.length;
  const size_t majority = a == b || a == c ? a : b == c ? b : 0;
  return faults <= 1 && majority >= header_bytes ? majority : 0;
}

}  // namespace

RecordReader::RecordReader(Report report, const std::atomic<bool>* stop)
    : report_(std::move(report)), input_(stop) {}

void RecordReader::open(const std::filesystem::path& path) {
  input_.open(path);
  strided_.forget();
  strided_offset_.reset();
  sums_known_ = sums_used_ = 0;
}

std::optional<MdfRecord> RecordReader::next() {
  return strided_offset_ ? next_strided(true) : next_in_window();
}

std::optional<MdfRecord> RecordReader::skip() {
  return input_.seekable_descriptor() >= 0 ? next_strided(false) : next_in_window();
}

std::optional<MdfRecord> RecordReader::next_strided(bool is_wanted) {
  if (const auto record = strided_.take(input_.seekable_descriptor(), offset(), is_wanted)) {
    const MdfHeader& header = record->header;
    strided_offset_ = record->offset + header.length[0];
    if (!is_wanted && record->is_event) return MdfRecord{record->offset, header, {}, false, true};
    return MdfRecord{record->offset, header, record->bytes.subspan(header_bytes),
                     header.checksum != 0 && header.checksum != record->sum};
  }
  // Whatever is unusual takes the usual way, so that damage gives the same records as without skipping.
  if (strided_offset_) {
    input_.seek(*strided_offset_);
    strided_offset_.reset();
    sums_known_ = sums_used_ = 0;
  }
  return next_in_window();
}

std::optional<MdfRecord> RecordReader::next_in_window() {
  for (Bytes ahead; !(ahead = input_.view(header_bytes)).empty();) {
    const uint64_t offset = input_.offset();
    const bool whole_header = ahead.size() >= header_bytes;
    const auto header = whole_header ? load_unaligned<MdfHeader>(ahead) : MdfHeader{};
    const size_t length = believed_length(header);

    std::string cause;
    if (!whole_header) {
      cause = offset == 0 ? "not an MDF or MEP file, or one cut short in its first header"
                          : "the file is cut short in a record header";
    } else if (length == 0) {
      cause = "the record header is broken";
    } else if (length - header_bytes > header.max_body()) {
      cause = fmt::format("a record of {} bytes is past the limit of {} MiB for {}", length,
                          header.max_body() >> 20, header.is_packet() ? "a packet" : "an event");
    } else if (input_.view(length).size() < length) {
      cause = fmt::format("the file is cut short in a record of {} bytes", length);
    } else {
      return take(header, length);
    }

    // A length that cannot be used may well be wrong, so look for a header rather than jump by it.
    const bool found = skip_to_header();
    if (!found && offset == 0 && whole_header && length == 0) cause = "not an MDF or MEP file";
    const bool gave_up = !found && !input_.view(1).empty();
    report_(offset,
            fmt::format("{}; skipped {} bytes {}", cause, input_.offset() - offset,
                        found     ? "to the next record"
                        : gave_up ? "without finding a record, and left the rest unread"
                                  : "to the end"),
            input_.offset() - offset);
    if (!found) break;
  }
  if (!input_.fault().empty()) report_(input_.offset(), input_.fault(), 0);
  return std::nullopt;
}

bool RecordReader::has_record_by(InputWindow::Deadline deadline) {
  if (strided_offset_) return false;
  const Bytes ahead = input_.view_by(header_bytes, deadline);
  if (ahead.size() < header_bytes) return false;
  const auto header = load_unaligned<MdfHeader>(ahead);
  const size_t length = believed_length(header);
  // The search for the next header may take any time, and a large packet more memory than there is.
  if (length == 0 || length - header_bytes > max_event_bytes) return false;
  return input_.view_by(length, deadline).size() >= length;
}

MdfRecord RecordReader::take(const MdfHeader& header, size_t length) {
  if (!header.lengths_agree()) {
    report_(input_.offset(),
            fmt::format("the record's three lengths differ ({}, {}, {}); took {}", header.length[0],
                        header.length[1], header.length[2], length),
            0);
  }
  if (sums_used_ == sums_known_) checksum_ahead(length);
  const uint32_t sum = sums_[sums_used_++];
  const MdfRecord record{input_.offset(), header, input_.view(length).first(length).subspan(header_bytes),
                         header.checksum != 0 && header.checksum != sum};
  input_.consume(length);
  return record;
}

// Covers the next record, and those behind it that are buffered and certain to be taken as they stand.
void RecordReader::checksum_ahead(size_t first_length) {
  std::array<Bytes, std::tuple_size_v<decltype(sums_)>> covered;
  sums_known_ = sums_used_ = 0;
  Bytes rest = input_.view(first_length);
  for (size_t length = first_length; length <= rest.size() && sums_known_ < covered.size();) {
    const bool has_checksum = load_unaligned<MdfHeader>(rest).checksum != 0;
    covered[sums_known_++] = has_checksum ? rest.first(length).subspan(MdfHeader::checksum_from) : Bytes{};
    rest = rest.subspan(length);
    if (rest.size() < header_bytes) break;
    const auto header = load_unaligned<MdfHeader>(rest);
    if (!header.is_flawless()) break;
    length = header.length[0];
  }
  mdf_checksums(std::span(covered).first(sums_known_), sums_);
}

// Gives up after the length of the largest record, so that endless rubbish cannot hold up a run.
bool RecordReader::skip_to_header() {
  input_.consume(1);
  for (const uint64_t give_up = input_.offset() + max_packet_bytes + header_bytes;
       input_.offset() < give_up;) {
    const Bytes ahead = input_.view(header_bytes);
    if (ahead.size() < header_bytes) {
      input_.consume(ahead.size());
      return false;
    }
    const size_t places = ahead.size() - header_bytes + 1;
    for (size_t at = 0; at < places; ++at) {
      // One byte rules out nearly every place.
      const auto layout = static_cast<uint8_t>(ahead[at + offsetof(MdfHeader, layout)]);
      if (layout != MdfHeader::layout_v1 && layout != MdfHeader::layout_v3) continue;
      if (load_unaligned<MdfHeader>(ahead, at).is_flawless()) {
        input_.consume(at);
        return true;
      }
    }
    input_.consume(places);
  }
  return false;
}

}  // namespace sluice
