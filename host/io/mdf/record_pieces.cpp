#include "host/io/mdf/record_pieces.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/checksum.h"

namespace sluice {
namespace {

// A piece has enough records to fill the checksum's lanes twice, and should stay in the cache.
constexpr size_t enough_records = 32, most_records = 4096;
constexpr size_t enough_piece_bytes = size_t{1} << 20, most_piece_bytes = size_t{8} << 20;

bool read_whole(int descriptor, uint64_t offset, std::span<std::byte> to) {
  return pread(descriptor, to.data(), to.size(), static_cast<off_t>(offset)) == std::ssize(to);
}

}  // namespace

std::optional<std::span<const BankRun>> index_banks(Bytes banks, std::vector<BankRun>& runs) {
  const size_t before = runs.size();
  bool fits = true;
  const auto broken = for_each_run(banks, [&](const BankRun& run) {
    fits = fits && runs.size() < runs.capacity();
    if (fits) runs.push_back(run);
  });
  if (broken || !fits) runs.resize(before);
  return broken ? std::nullopt : std::optional(std::span<const BankRun>(runs).subspan(before));
}

struct RecordPieces::OpenFile {
  // Only a regular file is opened, since opening a named pipe starts its writer.
  explicit OpenFile(const std::filesystem::path& path) : name(path) {
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) fstat(descriptor, &status);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }

  std::string name;
  int descriptor = -1;
  struct stat status{};
};

RecordPieces::Piece::Piece() : stored(most_piece_bytes), inflated(max_event_bytes) {
  records.reserve(most_records);
  runs.reserve(16 * most_records);
}

RecordPieces::RecordPieces(const InputPaths& paths, ReadAheadOptions options,
                           std::function<Position()> position)
    : paths_(paths), options_(std::move(options)), position_(std::move(position)), pieces_(options_.readers) {
  if (paths.size() > 0) file_ = std::make_shared<OpenFile>(paths[0]);
}

std::optional<MdfHeader> RecordPieces::header_at(uint64_t offset) {
  if (offset < probe_offset_ || offset + sizeof(MdfHeader) > probe_offset_ + probe_size_) {
    probe_offset_ = offset;
    probe_size_ = std::max<ssize_t>(
        pread(file_->descriptor, probe_.data(), probe_.size(), static_cast<off_t>(offset)), 0);
    if (probe_size_ < sizeof(MdfHeader)) return std::nullopt;
  }
  const auto header = load_unaligned<MdfHeader>(probe_, offset - probe_offset_);
  if (!header.is_flawless() || std::cmp_greater(offset + header.length[0], file_->status.st_size))
    return std::nullopt;
  return header;
}

bool RecordPieces::claim(int reader) {
  if (pieces_.empty() || !file_) return false;
  Piece& piece = pieces_[reader];
  piece.records.clear();
  if (file_->descriptor >= 0 && std::cmp_equal(next_.offset, file_->status.st_size) &&
      next_.file + 1 < paths_.size()) {
    next_ = {next_.file + 1, 0};
    file_ = std::make_shared<OpenFile>(paths_[next_.file]);
    probe_size_ = 0;
  }
  piece.file = file_;
  piece.begin = next_;
  for (size_t bytes = 0; file_->descriptor >= 0 && piece.records.size() < most_records &&
                         (piece.records.size() < enough_records || bytes < enough_piece_bytes);) {
    const std::optional<MdfHeader> header = header_at(next_.offset);
    if (!header) break;
    bytes += header->length[0];
    // A packet is a piece by itself.
    if (header->is_packet() ? !piece.records.empty() || header->is_compressed() || !options_.takes_packet
                            : bytes > most_piece_bytes)
      break;
    piece.records.push_back({{next_.offset, *header, {}}});
    next_.offset += header->length[0];
    if (header->is_packet()) break;
  }
  piece.end = next_;
  return !piece.records.empty();
}

void RecordPieces::prepare(int reader, const std::function<void(const RawEvent&)>& visit) {
  Piece& piece = pieces_[reader];
  if (!piece.records[0].stored.header.is_packet()) return prepare_events(piece, visit);
  try {
    if (prepare_packet(reader, piece)) return;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the ordinary reader says where
  }
  piece.records.clear();
}

void RecordPieces::prepare_events(Piece& piece, const std::function<void(const RawEvent&)>& visit) const {
  const auto memory = piece.stored.bytes().first(piece.end.offset - piece.begin.offset);
  if (!read_whole(piece.file->descriptor, piece.begin.offset, memory)) return piece.records.clear();
  piece.runs.clear();
  std::span<std::byte> room = piece.inflated.bytes();
  for (std::span<Record> rest = piece.records; !rest.empty();) {
    const std::span<Record> some = rest.first(std::min(rest.size(), most_summed));
    rest = rest.subspan(some.size());
    std::array<Bytes, most_summed> covered;
    std::array<uint32_t, most_summed> sums{};
    for (size_t i = 0; i < some.size(); ++i) {
      MdfRecord& record = some[i].stored;
      const Bytes whole = memory.subspan(record.offset - piece.begin.offset, record.header.length[0]);
      record.body = whole.subspan(sizeof(MdfHeader));
      if (record.header.checksum != 0) covered[i] = whole.subspan(MdfHeader::checksum_from);
    }
    mdf_checksums(std::span(covered).first(some.size()), sums);
    for (size_t i = 0; i < some.size(); ++i) {
      MdfRecord& record = some[i].stored;
      record.checksum_fails = record.header.checksum != 0 && record.header.checksum != sums[i];
      if (record.checksum_fails) continue;
      RawEvent event{.banks = record.body, .run = record.header.run, .checksum = record.header.checksum};
      if (record.header.is_compressed()) {
        if (!piece.inflater) piece.inflater = std::make_unique<Inflater>();
        try {
          event.banks = piece.inflater->inflate_body(record.body, room);
        } catch (const CompressionError&) {
          continue;
        }
        room = room.subspan(event.banks.size());
      }
      const auto runs = index_banks(event.banks, piece.runs);
      if (!runs) continue;
      event.runs = *runs;
      visit(some[i].sound.emplace(event));
    }
  }
}

bool RecordPieces::prepare_packet(int reader, Piece& piece) {
  Record& record = piece.records[0];
  const MdfHeader& header = record.stored.header;
  const std::shared_ptr<MepPacket> packet = free_packet();
  packet->origin = &piece.file->name;
  if (header.checksum == 0 && !options_.holds_packets) {
    if (!packet
             ->open(piece.file->descriptor, piece.begin.offset + sizeof header,
                    header.length[0] - sizeof header)
             .empty())
      return false;
  } else {
    const std::span<std::byte> whole = packet->room_for(header.length[0]);
    if (!read_whole(piece.file->descriptor, piece.begin.offset, whole)) return false;
    uint32_t sum = 0;
    if (header.checksum != 0)
      mdf_checksums(std::array{Bytes(whole.subspan(MdfHeader::checksum_from))}, {&sum, 1});
    if (sum != header.checksum || !packet->open(whole.subspan(sizeof header)).empty()) return false;
    packet->checksum = packet_checksum(header.checksum, whole.subspan(sizeof header));
  }
  record.packet = packet;
  return packet->load_names() && options_.takes_packet(reader, *packet);
}

std::shared_ptr<MepPacket> RecordPieces::try_packet(Bytes body) {
  if (!options_.takes_packet) return nullptr;
  std::shared_ptr<MepPacket> packet = free_packet();
  if (options_.holds_packets) {
    const std::span<std::byte> own = packet->room_for(body.size());
    std::ranges::copy(body, own.begin());
    body = own;
  }
  if (!packet->open(body).empty() || !packet->load_names() ||
      !options_.takes_packet(options_.readers, *packet))
    return nullptr;
  return packet;
}

std::shared_ptr<MepPacket> RecordPieces::free_packet() {
  const std::scoped_lock lock(packets_mutex_);
  for (const std::shared_ptr<MepPacket>& packet : packets_) {
    if (packet.use_count() == 1) return packet;
  }
  return packets_.emplace_back(std::make_shared<MepPacket>());
}

void RecordPieces::serve(int reader) {
  served_ = reader >= 0 ? &pieces_[reader] : nullptr;
  next_record_ = 0;
}

bool RecordPieces::is_used_up() const {
  const Position position = position_();
  return !position.has_event && position.place >= served_->end;
}

const RecordPieces::Record* RecordPieces::record_at(Place place, int descriptor) {
  if (served_ == nullptr || place.file != served_->begin.file || descriptor < 0) return nullptr;
  // The name may have gone to another file between the two openings.
  if (struct stat status{};
      next_record_ == 0 && (fstat(descriptor, &status) != 0 || status.st_ino != served_->file->status.st_ino))
    return nullptr;
  const std::vector<Record>& records = served_->records;
  while (next_record_ < records.size() && records[next_record_].stored.offset < place.offset) ++next_record_;
  return next_record_ < records.size() && records[next_record_].stored.offset == place.offset
             ? &records[next_record_++]
             : nullptr;
}

bool RecordPieces::catch_up() {
  if (pieces_.empty()) return false;
  const auto [place, has_event, is_plain] = position_();
  // The ordinary reader has read this far ahead, which is not to be done again after every flaw.
  constexpr uint64_t read_anyway = 4 << 20;
  if (has_event || !is_plain || place < Place{next_.file, next_.offset + read_anyway}) return false;
  if (place.file != next_.file) file_ = std::make_shared<OpenFile>(paths_[place.file]);
  next_ = place;
  probe_size_ = 0;
  return true;
}

}  // namespace sluice
