// What the host and the kernels both know about a batch while it runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stream/backend/target.h"
#include "stream/collection.h"

namespace sluice {

// Why an event is flagged.
enum class Cause : uint8_t {
  none,
  checksum,
  compression,
  framing,
  repeated_bank,
  too_many_bytes,
  bank_version,
  bank_source,
  bank_length,
  channel,
  too_many_rows,
  too_much_scratch,
  too_many_combinations,
  missing_bank,
  missing_card,
  readout_error,
  geometry,
  conditions,
};
inline constexpr int cause_count = static_cast<int>(Cause::conditions) + 1;

inline const char* name_of(Cause cause) {
  constexpr const char* names[]{"none",
                                "checksum",
                                "compression",
                                "framing",
                                "repeated_bank",
                                "too_many_bytes",
                                "bank_version",
                                "bank_source",
                                "bank_length",
                                "channel",
                                "too_many_rows",
                                "too_much_scratch",
                                "too_many_combinations",
                                "missing_bank",
                                "missing_card",
                                "readout_error",
                                "geometry",
                                "conditions"};
  static_assert(sizeof names / sizeof names[0] == cause_count);
  return names[static_cast<int>(cause)];
}

// A launch's number is its stage's, times this, plus its place in the stage counted from 1.
inline constexpr int launches_per_stage = 256;

// With a launch but no cause, it marks an event that the cut on busy ones has rejected.
// Fits one word, so that threads which find different faults agree on one by taking the maximum.
struct Flag {
  static constexpr uint32_t every_source = 1 << 16;
  // Where a kernel has found a bank at fault, the detail has this bit and the bank's version above it.
  static constexpr int has_version = 1 << 17, version_shift = 18;

  uint16_t launch = 0;  // 0 if the reader raised it
  Cause cause = Cause::none;
  uint8_t bank_type = 0;
  uint32_t detail = 0;  // the bank's source, the slot of the collection, or the limit in bytes

  explicit operator bool() const { return cause != Cause::none; }
  [[nodiscard]] uint32_t source() const { return detail % has_version; }
  [[nodiscard]] int stage() const { return launch / launches_per_stage; }

  [[nodiscard]] SLUICE_ANYWHERE uint64_t word() const {
    return uint64_t{launch} << 48 | static_cast<uint64_t>(cause) << 40 | uint64_t{bank_type} << 32 | detail;
  }
  static SLUICE_ANYWHERE Flag from(uint64_t word) {
    return {static_cast<uint16_t>(word >> 48), static_cast<Cause>(word >> 40 & 0xFF),
            static_cast<uint8_t>(word >> 32), static_cast<uint32_t>(word)};
  }
};

// Each collection, scratch pool and counter of a sequence has a slot. The state is rows of 64-bit words,
// zeroed before a batch and copied back after it: one row for the batch, then one per event.
class BatchState {
 public:
  BatchState() = default;
  BatchState(std::byte* memory, int slots)
      : words_(reinterpret_cast<uint64_t*>(memory)), stride_(slots + 2) {}

  static size_t bytes(int slots, int events) { return sizeof(uint64_t) * (slots + 2) * (events + 1); }

  // The launch that ran out of room, or 0.
  [[nodiscard]] SLUICE_ANYWHERE uint64_t& overflow() const { return words_[0]; }
  // Rows of a collection, or bytes of a pool, taken by the batch.
  [[nodiscard]] SLUICE_ANYWHERE uint64_t& used(int slot) const { return words_[2 + slot]; }

  [[nodiscard]] SLUICE_ANYWHERE uint64_t& flag(int event) const { return row(event)[0]; }
  [[nodiscard]] SLUICE_ANYWHERE uint64_t& hash(int event) const { return row(event)[1]; }
  [[nodiscard]] SLUICE_ANYWHERE uint64_t& counter(int event, int slot) const { return row(event)[2 + slot]; }

  [[nodiscard]] SLUICE_ANYWHERE Range rows(int event, int slot) const {
    const uint64_t word = row(event)[2 + slot];
    return {static_cast<int32_t>(word >> 32), static_cast<int32_t>(word)};
  }
  SLUICE_ANYWHERE void set_rows(int event, int slot, Range rows) const {
    row(event)[2 + slot] = static_cast<uint64_t>(rows.begin) << 32 | static_cast<uint32_t>(rows.end);
  }

 private:
  [[nodiscard]] SLUICE_ANYWHERE uint64_t* row(int event) const { return words_ + stride_ * (event + 1); }

  uint64_t* words_ = nullptr;
  size_t stride_ = 0;
};

// How much one event needs: `typical` sizes a batch's buffers, and an event past `limit` is flagged.
struct Size {
  int64_t typical = 0;
  int64_t limit = 0;

  friend constexpr Size operator*(Size a, int64_t factor) { return {a.typical * factor, a.limit * factor}; }
  friend constexpr Size operator/(Size a, int64_t part) { return {a.typical / part, a.limit / part + 1}; }
  friend constexpr Size operator+(Size a, Size b) { return {a.typical + b.typical, a.limit + b.limit}; }
  friend constexpr Size operator+(Size a, int64_t more) { return {a.typical + more, a.limit + more}; }
};

// A collection or scratch pool, at the same place in every stream's arena.
struct Buffer {
  Size size;
  size_t offset = 0;
  size_t capacity = 0;  // rows, or bytes of a pool
  int slot = 0;
};

// How devices share the work of one algorithm on the same events. Each runs its share. Device 0 then merges.
struct Division {
  static constexpr int most = 16;

  // What another device has done, in pinned memory.
  struct Other {
    BatchState state;
    std::byte* rows = nullptr;  // of the algorithm's shared output
  };

  int share = 0, shares = 1;
  bool is_merging = false;
  Other others[most - 1]{};
};

// The argument that every kernel gets, beside its algorithm.
struct Launch {
  std::byte* arena = nullptr;
  const std::byte* constants = nullptr;
  const std::byte* raw = nullptr;  // the packed events
  const uint32_t* raw_offsets = nullptr;
  BatchState state;
  int* bins = nullptr;  // of the batch's histograms, which follow its state
  Buffer scratch;
  int events = 0;
  int parts = 1;  // blocks per event
  uint16_t number = 0;
};

}  // namespace sluice
