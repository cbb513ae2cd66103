// The bank that says why an event was kept.
#pragma once

#include "host/io/mdf/output_banks.h"
#include "stream/results.h"

namespace sluice {

inline constexpr int max_stored_candidates = 16;

class DecisionStamper {
 public:
  DecisionStamper(const Sequence& sequence, uint64_t configuration_hash);

  // Allocates nothing if `banks` has room.
  void append(std::vector<std::byte>& banks, const EventResult& result);

 private:
  void encode(const EventResult& result);
  void encode_candidates(const EventResult& result, int slot);

  const Sequence& sequence_;
  uint64_t configuration_hash_;
  std::string reason_;
  std::vector<uint32_t> words_;
};

struct StoredDecision {
  struct FiredLine {
    size_t line;
    bool passed;
    uint32_t candidates;
    std::vector<std::vector<uint32_t>> rows;  // the first candidates, a word for each column
  };

  DecisionHeader header;
  std::string reason;  // of its flag
  std::vector<FiredLine> fired;
};

// Nothing if the event has no decision. Throws std::runtime_error if it is malformed or of another version.
std::optional<StoredDecision> read_decision(Bytes banks);

// Allocates and throws nothing.
std::optional<DecisionHeader> read_decision_header(Bytes banks);

}  // namespace sluice
