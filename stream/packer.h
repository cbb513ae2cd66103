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

// Set if the event cannot be reconstructed with what the job has.
inline Flag flag_of_setup(const RawEvent& event) {
  return {0, event.lacks_conditions ? Cause::conditions
                                    : (event.has_other_geometry ? Cause::geometry : Cause::none)};
}

class Packer {
 public:
  // Only one that `counts_faults` has any to show. One that `tolerates_gaps` flags no missing board.
  Packer(const Sequence& sequence, const Cabling& cabling, bool counts_faults = true,
         bool tolerates_gaps = false);

  // For the next events. The cabling must outlive its use, and may differ only in its boards.
  void use(const Cabling& cabling);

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
  // The flag for which that last failed, if any.
  [[nodiscard]] Flag packet_fault() const { return packet_fault_; }

  [[nodiscard]] Weight weigh(const RawEvent& event) const;

  // Of all events chosen so far.
  [[nodiscard]] const ReadoutFaults& faults() const { return faults_; }

 private:
  struct Seen {
    int64_t bytes = 0;
    int banks = 0, readable = 0;
    const Cabling::Readout* readout =
        nullptr;  // of the first bank with a known version. Only such are readable

    [[nodiscard]] bool has_data() const { return bytes > bytes_without_data * banks; }
  };
  using SeenTypes = std::array<Seen, 256>;
  using Types = std::bitset<256>;
  // Of a bank with nothing but a count.
  static constexpr int64_t bytes_without_data = sizeof(BankEntry) + sizeof(int32_t);

  // With a type of 0, in any type.
  [[nodiscard]] bool is_masked(uint8_t type, uint16_t source) const;
  void count_banks(Seen& seen, uint8_t type, uint8_t version, int banks) const;
  [[nodiscard]] uint8_t type_for(const Banks& port, const SeenTypes& seen) const;
  [[nodiscard]] Flag check_name(const BankHeader& header) const;
  // False if the framing is broken.
  bool survey(const RawEvent& event, SeenTypes& seen) const;
  void weigh_events(Packet& packet) const;
  Flag collect(const RawEvent& event);
  // Once `chosen_` has the banks. `error` is the event's first error bank.
  Flag check(const SeenTypes& seen, Flag error);
  Flag find_missing(const Cabling::Readout& readout, std::optional<uint16_t> source_in_error);

  size_t most_banks_;
  std::vector<Banks> ports_;
  std::vector<Cabling::Need> needs_;
  const Cabling* cabling_ = nullptr;
  Types error_types_, truth_types_, masked_types_;
  bool counts_faults_, tolerates_gaps_;
  Flag packet_fault_;
  uint8_t signal_type_;
  Cabling::Name name_;
  ReadoutFaults faults_;
  std::vector<uint64_t> chosen_;
  std::vector<uint16_t> boards_;  // of one type
  size_t packed_bytes_ = 0;
};

}  // namespace sluice
