#include "host/io/mdf/event_files.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <utility>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/odin.h"
#include "host/io/muted.h"

namespace sluice {

EventFiles::EventFiles(std::vector<std::filesystem::path> paths,
                       std::function<void(const std::string&)> on_damage,
                       std::function<void(uint64_t)> on_skipped_bytes, const std::atomic<bool>* stop)
    : paths_(std::move(paths)),
      on_damage_(std::move(on_damage)),
      on_skipped_bytes_(std::move(on_skipped_bytes)),
      records_(
          [this](uint64_t offset, std::string_view cause, uint64_t skipped_bytes) {
            report(offset, cause);
            if (on_skipped_bytes_ && !is_skipping_) on_skipped_bytes_(skipped_bytes);
          },
          stop) {}

ReadAhead* EventFiles::read_ahead(const ReadAheadOptions& options) {
  bank_runs_.reserve(64);
  assembled_.reserve(max_event_bytes);
  pieces_ = std::make_unique<RecordPieces>(paths_, options, [this] {
    return RecordPieces::Position{
        {file_, file_open_ ? records_.offset() : 0}, has_event(), file_open_ && records_.descriptor() >= 0};
  });
  return pieces_.get();
}

std::optional<RawEvent> EventFiles::next() {
  while (!has_event()) {
    if (!read_record()) return std::nullopt;
  }
  file_of_last_event_ = file_;
  std::optional<RawEvent> event = held_ ? std::exchange(held_, std::nullopt) : next_of_packet();
  if (const auto found = in_force_.find(event->run); found != in_force_.end())
    event->recorded = found->second.get();
  return event;
}

bool EventFiles::skip() {
  const Muted muted(on_damage_);
  while (!has_event()) {
    if (!read_record(false)) return false;
  }
  return next().has_value();
}

// A record need not hold an event, so only reading it tells.
bool EventFiles::is_ready_by(std::chrono::steady_clock::time_point deadline) {
  if (progress() >= 0) return true;  // all inputs are regular files
  while (!has_event()) {
    const bool is_there =
        (pieces_ && pieces_->has_more()) || (file_open_ && records_.has_record_by(deadline));
    if (!is_there || !read_record()) return false;
  }
  return true;
}

bool EventFiles::read_record(bool is_wanted) {
  std::optional<MdfRecord> record;
  std::optional<uint64_t> start;
  RawEvent content;
  if (std::exchange(has_job_ended_, false)) in_force_.clear();
  try {
    record = next_record(is_wanted);
    if (!record) return false;
    start = record_offset_ = record->offset;
    if (prepared_ != nullptr && prepared_->sound) {
      content = *prepared_->sound;
    } else if (!record->is_skipped) {
      content = unpack(*record);
    }
    if (record->header.is_packet()) open_packet(content);
  } catch (const std::bad_alloc&) {
    // Not damage: which events a run gives must not depend on the memory that it has.
    throw std::runtime_error(fmt::format("{}: byte {}: out of memory for this record, which is held whole",
                                         paths_[file_].string(), start.value_or(records_.offset())));
  }
  if (record->header.is_packet()) return true;
  content.frames_run = record->header.mark == MdfHeader::run_mark;
  const bool is_event = !is_run_record(content);
  if (content.frames_run || !is_event) take_run_banks(content.banks);
  if (is_event || hands_out_run_records_) held_ = content;
  return true;
}

double EventFiles::progress() const {
  return paths_.progress(file_, file_open_ ? records_.stored_offset() : 0);
}

const std::filesystem::path& EventFiles::current_file() const {
  static const std::filesystem::path none;
  return file_of_last_event_ ? paths_[*file_of_last_event_] : none;
}

std::optional<MdfRecord> EventFiles::next_record(bool is_wanted) {
  is_skipping_ = !is_wanted;
  for (; file_ < paths_.size(); ++file_) {
    if (!file_open_) records_.open(paths_[file_]);
    prepared_ = pieces_ ? pieces_->record_at({file_, records_.offset()}, records_.descriptor()) : nullptr;
    if (prepared_ != nullptr) {
      file_open_ = true;
      records_.jump_to(prepared_->stored.offset + prepared_->stored.header.length[0]);
      return prepared_->stored;
    }
    const std::optional<MdfRecord> record = is_wanted ? records_.next() : records_.skip();
    file_open_ = record.has_value();
    if (record) return record;
    expect_no_open_run(records_.offset());
    in_force_.clear();
  }
  return std::nullopt;
}

// The record's body, inflated if it can be. Only its first fault is reported, as the rest follow from it.
RawEvent EventFiles::unpack(const MdfRecord& record) {
  const MdfHeader& header = record.header;
  RawEvent content{.banks = record.body, .run = header.run, .checksum = header.checksum};
  const auto flag = [&](Damage damage, std::string_view cause) {
    if (content.damage != Damage::none) return;
    content.damage = damage;
    report(record.offset, cause);
  };
  if (record.checksum_fails) flag(Damage::checksum, "the record does not match its checksum");
  if (!header.has_known_layout()) {
    flag(Damage::framing, fmt::format("unknown record header: version {} with {} words", header.layout >> 4,
                                      header.layout & 0xF));
  }
  if (!header.has_known_kind()) flag(Damage::framing, fmt::format("unknown kind of record {}", header.kind));
  if (header.is_compressed()) {
    try {
      content.banks = inflater_.inflate_body(record.body, header.max_body());
    } catch (const CompressionError& error) {
      flag(Damage::compression, error.what());
      if (header.is_packet()) content.banks = {};
    }
  }
  if (header.is_packet()) return content;
  bank_runs_.clear();
  if (const auto runs = index_banks(content.banks, bank_runs_)) {
    content.runs = *runs;
  } else {
    flag(Damage::framing, fmt::format("the bank framing breaks at byte {} of the event",
                                      for_each_bank(content.banks, [](const RawBank&) {}).value_or(0)));
  }
  return content;
}

bool is_run_record(const RawEvent& content) {
  if (content.damage != Damage::none || content.banks.empty()) return false;
  if (!content.frames_run && !is_run_bank(load_unaligned<BankHeader>(content.banks).type)) return false;
  bool is_alone = true;
  for_each_unwrapped(content.banks,
                     [&](const RawBank& one) { is_alone = is_alone && is_run_bank(one.type); });
  return is_alone;
}

void EventFiles::take_run_banks(Bytes banks) {
  std::optional<std::string> configuration;
  Bytes ending;
  bool is_in_front = true;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    is_in_front = is_in_front && is_run_bank(one.type);
    if (!is_in_front) return;
    if (one.type == bank::end_of_run) ending = one.payload;
    if (one.type != bank::configuration) return;
    if (!configuration) configuration.emplace();
    configuration->append(reinterpret_cast<const char*>(one.payload.data()), one.payload.size());
  });
  has_job_ended_ = !ending.empty();
  if (configuration && !has_job_ended_) in_force_.clear();
  take_conditions(banks);
  if (configuration) {
    expect_no_open_run(record_offset_);
    is_run_open_ = true;
    ++runs_.begun;
    runs_.configuration = std::move(*configuration);
  }
  if (ending.size() < sizeof(EndOfRun) || !std::exchange(is_run_open_, false)) return;
  const auto end = load_unaligned<EndOfRun>(ending);
  ++runs_.ended;
  for (const auto count : {&EndOfRun::read, &EndOfRun::accepted, &EndOfRun::rejected, &EndOfRun::flagged,
                           &EndOfRun::interrupted})
    runs_.totals.*count += end.*count;
  if (ending.size() < sizeof(EndOfRun) + sizeof(InputOfRun)) return;
  const auto input = load_unaligned<InputOfRun>(ending, sizeof(EndOfRun));
  runs_.input = {runs_.input.faults + input.faults, runs_.input.skipped_bytes + input.skipped_bytes,
                 input.geometry};
}

void EventFiles::take_conditions(Bytes banks) {
  std::map<uint32_t, std::string> texts;
  std::string* text = nullptr;
  bool is_in_front = true;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    is_in_front = is_in_front && is_run_bank(one.type);
    if (!is_in_front || one.type != bank::conditions) return;
    if (one.source == 0) {
      text = one.payload.size() == sizeof(uint32_t) ? &texts[load_unaligned<uint32_t>(one.payload)] : nullptr;
    } else if (text != nullptr) {
      text->append(reinterpret_cast<const char*>(one.payload.data()), one.payload.size());
    }
  });
  for (auto& [run, whole] : texts) {
    const uint64_t hash = XXH3_64bits(whole.data(), whole.size());
    // Runs mostly have those of the one before.
    const auto* last = runs_.conditions.empty() ? nullptr : &runs_.conditions.rbegin()->second;
    in_force_[run] = last != nullptr && (*last)->hash == hash
                         ? *last
                         : std::make_shared<RecordedConditions>(RecordedConditions{whole, hash});
    runs_.conditions[run] = in_force_[run];
  }
}

void EventFiles::expect_no_open_run(uint64_t offset) {
  if (std::exchange(is_run_open_, false))
    report(offset, "the end record is missing: the run that wrote this did not finish, or the file was cut");
}

void EventFiles::open_packet(const RawEvent& packet) {
  packet_run_ = packet.run;
  packet_damage_ = packet.damage;
  in_packet_ = 0;
  packet_ = prepared_ != nullptr ? prepared_->packet : nullptr;
  if (packet_) return;
  if (packet.banks.empty() && packet.damage != Damage::none)
    return report(record_offset_, "the packet cannot be unpacked; its events are lost");
  if (pieces_ && packet.damage == Damage::none) packet_ = pieces_->try_packet(packet.banks);
  if (!packet_) {
    packet_ = own_packet_;
    if (const std::string fault = packet_->open(packet.banks); !fault.empty()) {
      report(record_offset_, fault);
      if (packet_damage_ == Damage::none) packet_damage_ = Damage::framing;
    }
  }
  if (packet_ == own_packet_ || pieces_->holds_packets())
    packet_->checksum = packet_checksum(packet.checksum, packet.banks);
}

RawEvent EventFiles::next_of_packet() {
  const int place = in_packet_++;
  const bool stays = packet_ != own_packet_;
  assembled_.clear();
  const size_t too_large = stays ? 0 : packet_->assemble(place, packet_->all, assembled_);
  const Bytes banks = stays ? packet_->names_of(place) : assembled_;
  // The event builder leaves the run number out of a packet's record header.
  RawEvent event{banks, read_odin(banks).value_or(EventId{packet_run_}).run, packet_damage_};
  event.checksum = packet_->checksum;
  event.packet = stays ? packet_.get() : nullptr;
  event.place = place;
  if (too_large > 0) {
    report(
        record_offset_,
        fmt::format("left out {} of an event's fragments, past the limit of {} bytes each or {} MiB together",
                    too_large, max_bank_payload, max_event_bytes >> 20));
    if (event.damage == Damage::none) event.damage = Damage::framing;
  }
  return event;
}

decltype(StoredRuns::conditions) conditions_in(const std::filesystem::path& file) {
  EventFiles events({file}, ignore_damage);
  for (bool has_more = true; has_more;) has_more = events.skip();
  return events.runs().conditions;
}

void EventFiles::report(uint64_t offset, std::string_view cause) const {
  on_damage_(fmt::format("{}: byte {}: {}", paths_[file_].string(), offset, cause));
}

}  // namespace sluice
