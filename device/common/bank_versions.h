// What the decoders of LHCb's several bank versions share.
#pragma once

#include "stream/packed_event.h"

namespace sluice {

// The version that all the banks must have. It is that of the middle one, so that a fault in the first or the
// last does not blame all the others.
SLUICE_ANYWHERE int usual_version(const BankList& banks) {
  return banks.size > 0 ? banks.entries[banks.first + banks.size / 2].version : 0;
}

// In recorded data, a source starts with the number of its system. Most detectors have one for each side.
inline constexpr int system_shift = 11;
SLUICE_ANYWHERE bool is_of_system(const Bank& bank, int one, int other) {
  return bank.source >> system_shift == one || bank.source >> system_shift == other;
}

}  // namespace sluice
