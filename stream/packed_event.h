// An event as kernels see it: the banks that the sequence consumes, sorted by type and source.
//
//   PackedHeader | a TypeEntry per type | a BankEntry per bank | the payloads, each padded to 4 bytes
#pragma once

#include <cstddef>
#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {

struct PackedHeader {
  int32_t banks, types;
};

// It spares every warp a search through the banks.
struct TypeEntry {
  uint32_t type : 8;
  uint32_t banks : 24;
};

struct BankEntry {
  uint8_t type;
  uint8_t version;
  uint16_t source;
  uint32_t end;  // of the payload, counted from the first payload
};

// Some events of a packet, as they go to the device:
//
//   SliceHeader | a TypeEntry per type | a SliceBlock per block | 16-bit sizes by block and event | the
//   fragments
struct SliceBlock {
  uint8_t type;
  uint8_t version;
  uint16_t source;
  uint32_t offset;  // of its first fragment in the slice
};

struct SliceHeader {
  int32_t events, blocks, types;

  [[nodiscard]] SLUICE_ANYWHERE size_t blocks_at() const {
    return sizeof(SliceHeader) + types * sizeof(TypeEntry);
  }
  [[nodiscard]] SLUICE_ANYWHERE size_t sizes_at() const { return blocks_at() + blocks * sizeof(SliceBlock); }
  [[nodiscard]] SLUICE_ANYWHERE size_t fragments_at() const {
    return (sizes_at() + sizeof(uint16_t) * blocks * events + 3) / 4 * 4;
  }
};

struct Bank {
  int type, version, source;
  int bytes;
  const int32_t* words;
};

// The banks of one type. No source comes twice.
struct BankList {
  const BankEntry* entries;
  const std::byte* payloads;
  int first;
  int size;
  int type;

  SLUICE_ANYWHERE Bank operator[](int i) const {
    const BankEntry entry = entries[first + i];
    const uint32_t begin = first + i == 0 ? 0 : (entries[first + i - 1].end + 3) & ~3U;
    return {entry.type, entry.version, entry.source, static_cast<int>(entry.end - begin),
            reinterpret_cast<const int32_t*>(payloads + begin)};
  }
};

// What an event with so many types of bank takes beside them.
SLUICE_ANYWHERE constexpr int directory_bytes(int types) {
  return static_cast<int>(sizeof(PackedHeader) + types * sizeof(TypeEntry));
}

SLUICE_ANYWHERE BankList find_banks(const std::byte* event, int type) {
  const PackedHeader header = *reinterpret_cast<const PackedHeader*>(event);
  const auto* types = reinterpret_cast<const TypeEntry*>(event + sizeof header);
  const auto* entries = reinterpret_cast<const BankEntry*>(types + header.types);
  BankList found{entries, reinterpret_cast<const std::byte*>(entries + header.banks), 0, 0, type};
  SLUICE_SHORT_LOOP
  for (int t = 0; t < header.types; ++t) {
    const auto other = static_cast<int>(types[t].type), banks = static_cast<int>(types[t].banks);
    found.first += other < type ? banks : 0;
    found.size += other == type ? banks : 0;
  }
  return found;
}

}  // namespace sluice
