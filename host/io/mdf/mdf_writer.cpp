#include "host/io/mdf/mdf_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/checksum.h"
#include "host/io/mdf/mdf_header.h"
#include "stream/error.h"

namespace sluice {
namespace {

constexpr size_t flush_bytes = size_t{4} << 20;

// Any other value but 0, which would mean "not checked".
uint32_t spoil(uint32_t checksum) { return checksum == UINT32_MAX ? 1 : checksum + 1; }

int last_error() { return errno != 0 ? errno : EIO; }

}  // namespace

MdfWriter::MdfWriter(std::filesystem::path path, Codec codec, bool appends)
    : path_(std::move(path)), output_(path_), is_gzipped_(path_.extension() == ".gz"), deflater_(codec) {
  pending_.reserve(flush_bytes + sizeof(MdfHeader) + max_event_bytes);
  if (appends) keep();
  // T: no compression or wrapper
  descriptor_ = output_.open(appends);
  if (descriptor_ >= 0) file_ = gzdopen(descriptor_, is_gzipped_ ? "wb1" : "wbT");
  if (file_ == nullptr) {
    const char* cause = std::strerror(errno);
    throw ConfigurationError(fmt::format("cannot write {}: {}", path_.string(), cause));
  }
  gzflush(file_, Z_NO_FLUSH);  // makes zlib allocate its buffers now
}

MdfWriter::~MdfWriter() {
  if (file_ != nullptr) gzclose(file_);
}

void MdfWriter::write(const RawEvent& event) {
  if (file_ == nullptr) throw std::logic_error(fmt::format("cannot write {}: it is closed", path_.string()));
  if (event.banks.size() > max_event_bytes) {
    throw std::runtime_error(fmt::format("cannot write {}: an event of {} bytes is past the limit of {} MiB",
                                         path_.string(), event.banks.size(), max_event_bytes >> 20));
  }
  const auto deflated = event.damage == Damage::none ? deflater_.deflate_body(event.banks) : std::nullopt;
  const Bytes body = deflated.value_or(event.banks);
  const auto length = static_cast<uint32_t>(sizeof(MdfHeader) + body.size());
  MdfHeader header{};
  header.length.fill(length);
  // An event that did not inflate is still as stored.
  header.compression = deflated || event.damage == Damage::compression ? 1 : 0;
  header.layout = MdfHeader::layout_v3;
  header.kind = MdfHeader::kind_event;
  header.trigger_mask.fill(UINT32_MAX);
  header.run = event.run;
  append_values(pending_, header);
  pending_.insert(pending_.end(), body.begin(), body.end());

  records_[count_] = Bytes(pending_).last(length - MdfHeader::checksum_from);
  damaged_[count_++] = event.damage != Damage::none;
  if ((count_ == max_pending || pending_.size() >= flush_bytes) && !flush()) fail();
}

void MdfWriter::sync() {
  if (file_ == nullptr) return;
  if (flush() && gzflush(file_, Z_SYNC_FLUSH) != Z_OK) error_ = last_error();
  if (error_ != 0) fail();
}

void MdfWriter::end_piece() {
  if (file_ == nullptr) return;
  if (flush() && gzflush(file_, Z_FINISH) != Z_OK) error_ = last_error();
  if (error_ != 0) fail();
}

void MdfWriter::end() {
  if (file_ == nullptr) return;
  flush();
  if (gzclose(std::exchange(file_, nullptr)) != Z_OK && error_ == 0) error_ = last_error();
  if (error_ != 0) fail();
}

void MdfWriter::close(Ending ending) {
  end();
  if (error_ == 0) output_.complete(ending);
}

bool MdfWriter::flush() noexcept {
  std::array<uint32_t, max_pending> sums{};
  mdf_checksums(std::span(records_).first(count_), sums);
  for (size_t i = 0, at = 0; i < count_; at += MdfHeader::checksum_from + records_[i++].size()) {
    const uint32_t sum = damaged_[i] ? spoil(sums[i]) : sums[i];
    std::memcpy(&pending_[at + offsetof(MdfHeader, checksum)], &sum, sizeof sum);
  }
  if (error_ == 0 && gzfwrite(pending_.data(), 1, pending_.size(), file_) != pending_.size())
    error_ = last_error();
  // The disk starts now, so that a checkpoint has little to wait for. A pipe ignores this.
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  pending_.clear();
  count_ = 0;
  return error_ == 0;
}

void MdfWriter::fail() const {
  throw std::runtime_error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(error_)));
}

}  // namespace sluice
