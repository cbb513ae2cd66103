// An event as kernels see it: the banks that the sequence consumes, sorted by type and source.
//
//   u32 number of banks | a BankEntry per bank | the payloads, each padded to 4 bytes
#pragma once

#include <cstddef>
#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {

struct BankEntry {
  uint8_t type;
  uint8_t version;
  uint16_t source;
  uint32_t end;  // of the payload, counted from the first payload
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

SLUICE_ANYWHERE BankList find_banks(const std::byte* event, int type) {
  const int count = *reinterpret_cast<const int32_t*>(event);
  const auto* entries = reinterpret_cast<const BankEntry*>(event + sizeof(int32_t));
  const auto first_of = [&](int wanted) {
    int low = 0;
    for (int high = count; low < high;) {
      const int middle = (low + high) / 2;
      if (entries[middle].type < wanted) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  const int first = first_of(type);
  return {entries, reinterpret_cast<const std::byte*>(entries + count), first, first_of(type + 1) - first,
          type};
}

}  // namespace sluice
