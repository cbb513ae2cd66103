// Turns a raw event into the form of packed_event.h.
#pragma once

#include <array>
#include <vector>

#include "stream/packed_event.h"
#include "stream/raw_event.h"
#include "stream/sequence.h"

namespace sluice {

class Packer {
 public:
  explicit Packer(const Sequence& sequence);

  // Picks the banks that the sequence consumes. A flagged event packs as one without banks.
  Flag choose(const RawEvent& event);
  [[nodiscard]] size_t packed_bytes() const;
  // While the chosen event is still valid.
  void write(std::byte* packed) const;

 private:
  Flag collect(const RawEvent& event);

  std::vector<Banks> ports_;
  std::vector<RawBank> chosen_;
  std::vector<TypeEntry> types_;
};

}  // namespace sluice
