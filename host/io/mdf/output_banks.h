// The banks that a sequence with lines adds to its output. docs/formats.md has their layouts.
#pragma once

#include <cstdint>

namespace sluice {

namespace bank {
inline constexpr uint8_t decision = 219;
// These come before and after the events, in records of their own or, for LHCb, in the first and the last.
inline constexpr uint8_t configuration = 220;
inline constexpr uint8_t end_of_run = 222;
// Likewise, before the first event of a run: its number under source 0, and then its conditions as text.
inline constexpr uint8_t conditions = 225;
// In place of the data of an event that could not be kept: where it is in the input, as text.
inline constexpr uint8_t place = 223;
inline constexpr uint8_t output_version = 1, end_of_run_version = 2;
// LHCb's own.
inline constexpr uint8_t decision_reports = 17, routing_bits = 53;
inline constexpr uint16_t hlt1_source = 256;
}  // namespace bank

constexpr bool is_run_bank(uint8_t type) {
  return type == bank::configuration || type == bank::end_of_run || type == bank::conditions;
}

// How a decision bank starts.
struct DecisionHeader {
  uint64_t configuration;  // its hash
  uint64_t position;       // in the run's input
  uint64_t number;         // with `run`, what the prescales went by
  uint32_t run;
  uint16_t lines;
  uint8_t cause;
  uint8_t is_busy;
};
static_assert(sizeof(DecisionHeader) == 32);

struct EndOfRun {
  uint64_t read = 0, accepted = 0, rejected = 0, flagged = 0;
  uint64_t interrupted = 0;
};

// Follows EndOfRun in its bank, from version 2 on.
struct InputOfRun {
  uint64_t faults = 0, skipped_bytes = 0;
  uint64_t geometry = 0;  // its fingerprint, or 0 if the detector has none
};

}  // namespace sluice
