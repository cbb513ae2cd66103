#include "host/io/mdf/mdf_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/output_banks.h"
#include "stream/error.h"
#include "stream/placement.h"

namespace sluice {
namespace {

constexpr size_t flush_bytes = size_t{4} << 20;

// Any other value but 0, which would mean "not checked".
uint32_t spoil(uint32_t checksum) { return checksum == UINT32_MAX ? 1 : checksum + 1; }

// LHCb's tools choose events by the trigger mask without opening them.
void copy_routing_bits(Bytes banks, MdfHeader& header) {
  constexpr size_t bytes = 3 * sizeof(uint32_t);
  for_each_run(banks, [&](const BankRun& run) {
    if (run.type != bank::routing_bits) return;
    for_each_bank(banks.subspan(run.begin, std::min<size_t>(run.end, banks.size()) - run.begin),
                  [&](const RawBank& one) {
                    if (one.source == bank::hlt1_source && one.payload.size() == bytes)
                      std::memcpy(header.trigger_mask.data(), one.payload.data(), bytes);
                  });
  });
}

int last_error() { return errno != 0 ? errno : EIO; }

}  // namespace

MdfWriter::Parcel::Parcel() { bytes.reserve(flush_bytes + sizeof(MdfHeader) + max_event_bytes); }

MdfWriter::MdfWriter(std::filesystem::path path, Codec codec, bool appends)
    : path_(std::move(path)), output_(path_), is_gzipped_(path_.extension() == ".gz") {
  const int helpers = codec == Codec::none ? 1 : std::clamp(granted_cpus(), 1, 8);
  parcels_.resize(helpers + 1);
  for (int i = 0; i < helpers; ++i) deflaters_.emplace_back(codec);
  if (appends) keep();
  // T: no compression or wrapper
  descriptor_ = output_.open(appends);
  if (descriptor_ >= 0) file_ = gzdopen(descriptor_, is_gzipped_ ? "wb1" : "wbT");
  if (file_ == nullptr) {
    const char* cause = std::strerror(errno);
    throw ConfigurationError(fmt::format("cannot write {}: {}", path_.string(), cause));
  }
  gzflush(file_, Z_NO_FLUSH);  // makes zlib allocate its buffers now
  for (Deflater& deflater : deflaters_)
    helpers_.emplace_back([this, &deflater](const std::stop_token& stop) { help(stop, deflater); });
}

MdfWriter::~MdfWriter() {
  helpers_.clear();
  if (file_ != nullptr) gzclose(file_);
}

void MdfWriter::write(const RawEvent& event) {
  if (file_ == nullptr) throw std::logic_error(fmt::format("cannot write {}: it is closed", path_.string()));
  if (event.banks.size() > max_event_bytes) {
    throw std::runtime_error(fmt::format("cannot write {}: an event of {} bytes is past the limit of {} MiB",
                                         path_.string(), event.banks.size(), max_event_bytes >> 20));
  }
  MdfHeader header = MdfHeader::of(MdfHeader::kind_event, event.banks.size(), event.run);
  // An event that did not inflate is still as stored.
  header.compression = event.damage == Damage::compression ? 1 : 0;
  header.mark = event.frames_run ? MdfHeader::run_mark : 0;
  Parcel& parcel = parcels_[sent_ % parcels_.size()];
  append_values(parcel.bytes, header);
  parcel.bytes.insert(parcel.bytes.end(), event.banks.begin(), event.banks.end());
  parcel.is_damaged[parcel.records++] = event.damage != Damage::none;
  if (parcel.records == most_summed || parcel.bytes.size() >= flush_bytes) send(parcels_.size() - 1);
}

void MdfWriter::write_packet(Bytes body, uint32_t run, bool with_checksum) {
  send(0);
  MdfHeader header = MdfHeader::of(MdfHeader::kind_packet, body.size(), run);
  std::vector<std::byte> record;
  append_values(record, header);
  record.insert(record.end(), body.begin(), body.end());
  if (with_checksum)
    mdf_checksums(std::array{Bytes(record).subspan(MdfHeader::checksum_from)}, {&header.checksum, 1});
  std::memcpy(record.data(), &header, sizeof header);
  put(record);
  if (error_ != 0) fail();
}

void MdfWriter::hand_over() {
  if (file_ != nullptr) send(parcels_.size() - 1);
}

bool MdfWriter::take_back() {
  if (is_gzipped_ || is_written_directly(path_)) return false;
  sync();
  const off_t end = lseek(descriptor_, -static_cast<off_t>(last_bytes_), SEEK_END);
  if (end < 0 || ftruncate(descriptor_, end) != 0) error_ = last_error();
  if (error_ != 0) fail();
  return true;
}

void MdfWriter::sync() { flush(Z_SYNC_FLUSH); }
void MdfWriter::end_piece() { flush(Z_FINISH); }

void MdfWriter::flush(int how) {
  if (file_ == nullptr) return;
  send(0);
  if (gzflush(file_, how) != Z_OK) error_ = last_error();
  if (error_ != 0) fail();
}

void MdfWriter::end() {
  if (file_ == nullptr) return;
  send(0);
  if (gzclose(std::exchange(file_, nullptr)) != Z_OK) error_ = last_error();
  if (error_ != 0) fail();
}

void MdfWriter::close(Ending ending) {
  end();
  if (error_ == 0) output_.complete(ending);
}

void MdfWriter::send(size_t most_unwritten) {
  std::unique_lock lock(mutex_);
  if (parcels_[sent_ % parcels_.size()].records > 0) {
    ++sent_;
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return sent_ - written_ <= most_unwritten; });
  if (error_ != 0) fail();
}

void MdfWriter::help(const std::stop_token& stop, Deflater& deflater) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return taken_ < sent_; })) {
    const uint64_t own = taken_++;
    Parcel& parcel = parcels_[own % parcels_.size()];
    lock.unlock();
    seal(parcel, deflater);
    lock.lock();
    changed_.wait(lock, [&] { return written_ == own; });
    lock.unlock();
    put(parcel.bytes);
    last_bytes_ = parcel.last_bytes;
    parcel.bytes.clear();
    parcel.records = 0;
    lock.lock();
    ++written_;
    changed_.notify_all();
  }
}

// A record only ever shrinks, so all of this is done in place.
void MdfWriter::seal(Parcel& parcel, Deflater& deflater) {
  std::byte* const bytes = parcel.bytes.data();
  std::array<Bytes, most_summed> covered;
  size_t to = 0;
  for (size_t i = 0, from = 0; i < parcel.records; ++i) {
    auto header = load_unaligned<MdfHeader>(parcel.bytes, from);
    Bytes body(bytes + from + sizeof header, header.length[0] - sizeof header);
    from += header.length[0];
    if (!parcel.is_damaged[i]) copy_routing_bits(body, header);
    if (const auto deflated = parcel.is_damaged[i] ? std::nullopt : deflater.deflate_body(body)) {
      // The upper half tells LHCb's readers how much room to make.
      header.compression = 1 | std::min<size_t>(body.size() / deflated->size(), 15) << 4;
      body = *deflated;
      header.length.fill(sizeof header + body.size());
    }
    std::memcpy(bytes + to, &header, sizeof header);
    if (body.data() != bytes + to + sizeof header)
      std::memmove(bytes + to + sizeof header, body.data(), body.size());
    covered[i] = Bytes(bytes + to, header.length[0]).subspan(MdfHeader::checksum_from);
    to += parcel.last_bytes = header.length[0];
  }
  std::array<uint32_t, most_summed> sums{};
  mdf_checksums(std::span(covered).first(parcel.records), sums);
  for (size_t i = 0, at = 0; i < parcel.records; at += MdfHeader::checksum_from + covered[i++].size()) {
    const uint32_t sum = parcel.is_damaged[i] ? spoil(sums[i]) : sums[i];
    std::memcpy(bytes + at + offsetof(MdfHeader, checksum), &sum, sizeof sum);
  }
  parcel.bytes.resize(to);
}

void MdfWriter::put(Bytes bytes) {
  if (error_ != 0) return;
  // A plain file keeps nothing back in zlib's buffer. In a gzipped one, a flush would show.
  if (gzfwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size() ||
      (!is_gzipped_ && gzflush(file_, Z_SYNC_FLUSH) != Z_OK))
    error_ = last_error();
  // The disk starts now, so that a checkpoint has little to wait for. A pipe ignores this.
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void MdfWriter::fail() const {
  throw std::runtime_error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(error_)));
}

}  // namespace sluice
