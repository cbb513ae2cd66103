// Reads pieces of plain MDF and MEP files ahead, on several threads. It only ever spares work: whatever is
// unusual is left to the ordinary reader, and a piece is used only where that reader has arrived at one of
// its records.
#pragma once

#include <deque>
#include <mutex>

#include "host/io/input_paths.h"
#include "host/io/mdf/inflater.h"
#include "host/io/mdf/mep_packet.h"
#include "host/io/mdf/record_reader.h"
#include "stream/read_ahead.h"

namespace sluice {

// Appends the runs of an event's banks and returns them, or nothing if its framing breaks. Where there are
// too many for the room that `runs` has, it returns none.
std::optional<std::span<const BankRun>> index_banks(Bytes banks, std::vector<BankRun>& runs);

class RecordPieces final : public ReadAhead {
 public:
  struct Place {
    size_t file = 0;
    uint64_t offset = 0;
    auto operator<=>(const Place&) const = default;
  };
  // How far the ordinary reader has got.
  struct Position {
    Place place;
    bool has_event, is_plain;  // still to hand out; the file that it is in
  };
  struct Record {
    MdfRecord stored;
    std::optional<RawEvent> sound{};      // its content, if nothing is wrong with it
    std::shared_ptr<MepPacket> packet{};  // whose events stay in it
  };

  RecordPieces(const InputPaths& paths, ReadAheadOptions options, std::function<Position()> position);

  bool claim(int reader) override;
  void prepare(int reader, const std::function<void(const RawEvent&)>& visit) override;
  void serve(int reader) override;
  [[nodiscard]] bool is_used_up() const override;
  // Whether the piece that is being served has another record.
  [[nodiscard]] bool has_more() const { return served_ != nullptr && next_record_ < served_->records.size(); }
  bool catch_up() override;

  // The record of the piece being served that starts there, if any. `descriptor` is the ordinary reader's.
  const Record* record_at(Place place, int descriptor);
  // A packet that the ordinary reader has found, if its events can stay in it.
  std::shared_ptr<MepPacket> try_packet(Bytes body);
  // Only where whole events are kept, as it takes a pass over the packet.
  [[nodiscard]] bool holds_packets() const { return options_.holds_packets; }

 private:
  struct OpenFile;
  struct Piece {
    Piece();
    std::shared_ptr<OpenFile> file;
    Place begin, end;
    std::vector<Record> records;
    std::vector<BankRun> runs;
    ReservedMemory stored, inflated;
    std::unique_ptr<Inflater> inflater;
  };

  std::optional<MdfHeader> header_at(uint64_t offset);
  void prepare_events(Piece& piece, const std::function<void(const RawEvent&)>& visit) const;
  bool prepare_packet(int reader, Piece& piece);
  std::shared_ptr<MepPacket> free_packet();

  const InputPaths& paths_;
  ReadAheadOptions options_;
  std::function<Position()> position_;
  std::deque<Piece> pieces_;

  // For claims.
  Place next_;
  std::shared_ptr<OpenFile> file_;
  std::array<std::byte, 2048> probe_{};
  uint64_t probe_offset_ = 0, probe_size_ = 0;

  const Piece* served_ = nullptr;
  size_t next_record_ = 0;

  std::mutex packets_mutex_;
  std::vector<std::shared_ptr<MepPacket>> packets_;
};

}  // namespace sluice
