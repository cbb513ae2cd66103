// Turns a raw event into the form of packed_event.h.
#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "stream/cabling.h"
#include "stream/packed_event.h"
#include "stream/raw_event.h"
#include "stream/sequence.h"

namespace sluice {

class Packer {
 public:
  explicit Packer(const Sequence& sequence, const Cabling& cabling = {});
  Packer(const Packer& other);

  // Picks the banks that the sequence consumes. A flagged event packs as one without banks.
  Flag choose(const RawEvent& event);
  [[nodiscard]] size_t packed_bytes() const { return packed_bytes_; }
  // Each chosen bank's type, source and offset in its event, sorted.
  [[nodiscard]] std::span<const uint64_t> choice() const { return chosen_; }
  // `to` has packed_bytes().
  static void write(Bytes banks, std::span<const uint64_t> choice, std::span<std::byte> to);

  // The same choice for all events of a packet at once. False unless they are alike and none is to be
  // flagged.
  bool choose(Packet& packet);

  [[nodiscard]] Weight weigh(const RawEvent& event) const;

  // Of all events chosen so far.
  [[nodiscard]] const ReadoutFaults& faults() const { return faults_; }

 private:
  struct Expected {
    uint8_t type, version;
    uint16_t source_bits;
    int first, sources;  // in faults_.missing
  };
  struct Seen {
    int64_t bytes = 0;
    int banks = 0, readable = 0;
    const Expected* readout = nullptr;  // of the first bank with a known version. Only such are readable

    [[nodiscard]] bool has_data() const { return bytes > bytes_without_data * banks; }
  };
  using SeenTypes = std::array<Seen, 256>;
  using Types = std::bitset<256>;
  // Of a bank with nothing but a count.
  static constexpr int64_t bytes_without_data = sizeof(BankEntry) + sizeof(int32_t);

  void count_banks(Seen& seen, uint8_t type, uint8_t version, int banks) const;
  [[nodiscard]] uint8_t type_for(const Banks& port, const SeenTypes& seen) const;
  [[nodiscard]] Flag check_name(const BankHeader& header) const;
  void weigh_events(Packet& packet) const;
  Flag collect(const RawEvent& event);
  // Once `chosen_` has the banks. `error` is the event's first error bank.
  Flag check(const SeenTypes& seen, Flag error);
  Flag find_missing(const Expected& readout, std::optional<uint16_t> source_in_error);

  size_t most_banks_;
  std::vector<Banks> ports_;
  std::vector<Cabling::Need> needs_;
  std::vector<Expected> expected_;
  Types error_types_, truth_types_;
  uint8_t signal_type_;
  Cabling::Name name_;
  ReadoutFaults faults_;
  std::vector<uint64_t> chosen_;
  std::vector<uint16_t> boards_;  // of one type
  size_t packed_bytes_ = 0;
};

}  // namespace sluice
