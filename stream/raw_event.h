// An event as the host sees it: a run of raw banks in LHCb's framing, whatever the detector.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace sluice {

using Bytes = std::span<const std::byte>;

// Readers refuse larger events, as stored or after inflation.
inline constexpr size_t max_event_bytes = size_t{32} << 20;

struct RawBank {
  uint8_t type = 0;
  uint8_t version = 0;
  uint16_t source = 0;
  Bytes payload;
};

struct BankHeader {
  static constexpr uint16_t expected_magic = 0xCBCB;
  uint16_t magic;
  uint16_t length;  // with this header, without padding
  uint8_t type;
  uint8_t version;
  uint16_t source;
};

inline constexpr size_t max_bank_payload = 0xFFFF - sizeof(BankHeader);

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// Visits the banks of an event. Returns the offset at which the framing breaks, if it does.
template <class Visit>
std::optional<size_t> for_each_bank(Bytes banks, Visit&& visit) {
  for (size_t at = 0; at < banks.size();) {
    BankHeader header{};
    if (banks.size() - at < sizeof header) return at;
    std::memcpy(&header, banks.data() + at, sizeof header);
    if (header.magic != BankHeader::expected_magic || header.length < sizeof header ||
        header.length > banks.size() - at) {
      return at;
    }
    visit(RawBank{header.type, header.version, header.source,
                  banks.subspan(at + sizeof header, header.length - sizeof header)});
    at += round_up(header.length, 4);
  }
  return std::nullopt;
}

inline void append_bank(std::vector<std::byte>& banks, const RawBank& bank) {
  if (bank.payload.size() > max_bank_payload) throw std::length_error("a bank holds at most 65,535 bytes");
  const BankHeader header{BankHeader::expected_magic,
                          static_cast<uint16_t>(sizeof(BankHeader) + bank.payload.size()), bank.type,
                          bank.version, bank.source};
  const size_t at = banks.size();
  banks.resize(at + round_up(header.length, 4));
  std::memcpy(&banks[at], &header, sizeof header);
  if (!bank.payload.empty())
    std::memcpy(&banks[at + sizeof header], bank.payload.data(), bank.payload.size());
}

// LHCb's readers know no type above 94, and pass over a DAQ status bank of a version that is not theirs. In
// their files, Sluice's own types therefore travel as the version of such a bank.
inline constexpr uint8_t wrapper_type = 15;

constexpr bool is_own_type(uint8_t type) { return type >= 200 && type < 239; }
constexpr uint8_t unwrapped_type(uint8_t type, uint8_t version) {
  return type == wrapper_type && is_own_type(version) ? version : type;
}
// The source's top five bits name a detector, so they stay clear.
constexpr RawBank wrapped(const RawBank& bank) {
  if (!is_own_type(bank.type) || bank.version > 7 || bank.source > 0xFF) return bank;
  return {wrapper_type, bank.type, static_cast<uint16_t>(bank.version << 8 | bank.source), bank.payload};
}
constexpr RawBank unwrapped(const RawBank& bank) {
  if (unwrapped_type(bank.type, bank.version) == bank.type) return bank;
  return {bank.version, static_cast<uint8_t>(bank.source >> 8), static_cast<uint16_t>(bank.source & 0xFF),
          bank.payload};
}

// As for_each_bank, with Sluice's own banks as they are in either form.
template <class Visit>
std::optional<size_t> for_each_unwrapped(Bytes banks, Visit&& visit) {
  return for_each_bank(banks, [&](const RawBank& bank) { visit(unwrapped(bank)); });
}

// Banks of one type and version that follow each other. An event has a dozen runs for its thousand banks.
struct BankRun {
  uint8_t type, version;
  int32_t banks;
  uint32_t begin, end;  // within the event, with the last bank's padding
};

// As for_each_bank.
template <class Visit>
std::optional<size_t> for_each_run(Bytes banks, Visit&& visit) {
  // Each header waits for the one before it, so the loop does as little else as it can.
  for (size_t at = 0; at < banks.size();) {
    const size_t begin = at;
    uint64_t first = 0;
    int32_t count = 0;
    for (; at + sizeof(BankHeader) <= banks.size(); ++count) {
      uint64_t header = 0;
      uint16_t length = 0;
      std::memcpy(&header, banks.data() + at, sizeof header);
      std::memcpy(&length, banks.data() + at + offsetof(BankHeader, length), sizeof length);
      __builtin_prefetch(banks.data() + at + 1024);
      constexpr uint64_t magic_type_and_version = 0x0000'FFFF'0000'FFFF;
      if (count == 0) first = header;
      if (((header ^ first) & magic_type_and_version) != 0 || length < sizeof header ||
          length > banks.size() - at)
        break;
      at = (at + length + 3) & ~size_t{3};
    }
    if (count == 0 || static_cast<uint16_t>(first) != BankHeader::expected_magic) return begin;
    visit(BankRun{static_cast<uint8_t>(first >> 32), static_cast<uint8_t>(first >> 40), count,
                  static_cast<uint32_t>(begin), static_cast<uint32_t>(at)});
  }
  return std::nullopt;
}

class Packet;
class ReadAhead;
struct ReadAheadOptions;
struct RunConditions;

// The conditions that an output holds for one of its runs.
struct RecordedConditions {
  std::string text;
  uint64_t hash = 0;
};

// What a reader found wrong with an event that it could still delimit.
enum class Damage : uint8_t { none, checksum, compression, framing, size };

struct RawEvent {
  Bytes banks;  // as stored, if they could not be inflated
  uint32_t run = 0;
  Damage damage = Damage::none;
  std::optional<uint64_t> number{};  // within its run, for prescales. Without one, its position counts
  bool has_other_geometry = false;
  uint32_t checksum = 0;    // of its record or its packet, if that has one
  bool frames_run = false;  // it also carries the configuration, conditions or end of the job that wrote it
  uint64_t suspects = 0;    // so many events before this one have turned out to come from damaged input

  std::optional<uint32_t> record_run{};  // that of its record's header, once `run` is what its banks say
  const RecordedConditions* recorded = nullptr;  // valid as long as its banks
  const RunConditions* conditions = nullptr;     // null for those that the engine was started with
  bool lacks_conditions = false;

  // Only from a source that was asked to read ahead. The runs spare another walk over the banks.
  std::span<const BankRun> runs{};
  // If it is left at this place in its packet, `banks` has only those that name it.
  Packet* packet = nullptr;
  int place = 0;
};

template <class Visit>
std::optional<size_t> for_each_run(const RawEvent& event, Visit&& visit) {
  if (event.runs.empty()) return for_each_run(event.banks, visit);
  for (const BankRun& run : event.runs) visit(run);
  return std::nullopt;
}

// Part of the event's banks: all of this type, and perhaps others between them.
inline Bytes banks_with(const RawEvent& event, uint8_t type) {
  if (event.runs.empty()) return event.banks;
  size_t begin = event.banks.size(), end = 0;
  for (const BankRun& run : event.runs) {
    if (unwrapped_type(run.type, run.version) != type) continue;
    begin = std::min<size_t>(begin, run.begin);
    end = std::min<size_t>(run.end, event.banks.size());
  }
  return begin < end ? event.banks.subspan(begin, end - begin) : Bytes();
}

// What an event counts for in rates and bandwidths.
struct Weight {
  uint32_t bytes = 0, truth_bytes = 0;  // of all its banks, and of those that only a simulation has
  bool has_signal = false;
};

class EventSource {
 public:
  virtual ~EventSource() = default;
  // The next event, valid until the following call, or nothing at the end.
  virtual std::optional<RawEvent> next() = 0;
  // The share of the input consumed so far, or a negative number if unknown.
  [[nodiscard]] virtual double progress() const { return -1; }
  // Where the last event is, for a message.
  [[nodiscard]] virtual std::string place() const { return "the input"; }
  // Passes over an event, as cheaply as it can and without reporting its damage. False at the end.
  virtual bool skip() { return next().has_value(); }
  // For live input: false if next() would still be waiting at that time. The last event ends here too.
  virtual bool is_ready_by(std::chrono::steady_clock::time_point /*deadline*/) { return true; }
  // Before the first event. Null if it can only be read one event after another.
  virtual ReadAhead* read_ahead(const ReadAheadOptions& /*options*/) { return nullptr; }
};

}  // namespace sluice
