// Turns a raw event into the form of packed_event.h.
#pragma once

#include <array>
#include <vector>

#include "stream/cabling.h"
#include "stream/packed_event.h"
#include "stream/raw_event.h"
#include "stream/sequence.h"

namespace sluice {

class Packer {
 public:
  explicit Packer(const Sequence& sequence, const Cabling& cabling = {});

  // Picks the banks that the sequence consumes. A flagged event packs as one without banks.
  Flag choose(const RawEvent& event);
  [[nodiscard]] size_t packed_bytes() const;
  // While the chosen event is still valid.
  void write(std::byte* packed) const;

  // Of all events chosen so far.
  [[nodiscard]] const ReadoutFaults& faults() const { return faults_; }

 private:
  struct Expected {
    bool is_cabled = false, is_error = false;
    uint8_t version = 0;
    int first = 0, sources = 0;  // in faults_.missing
  };
  struct Seen {
    int64_t bytes = 0;
    int banks = 0, readable = 0;
    bool has_data = false;
  };

  Flag collect(const RawEvent& event);
  Flag find_missing(uint8_t type, std::optional<uint16_t> source_in_error);

  std::vector<Banks> ports_;
  std::vector<Cabling::Need> needs_;
  std::array<Expected, 256> expected_{};  // by type
  ReadoutFaults faults_;
  std::vector<RawBank> chosen_;
  std::vector<TypeEntry> types_;
};

}  // namespace sluice
