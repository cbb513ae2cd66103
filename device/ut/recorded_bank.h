// A UT bank as the detector writes it: the strips of six slots, interleaved in rows of 32 bytes.
#pragma once

#include "device/common/bank_versions.h"
#include "device/ut/readout.h"
#include "stream/backend/block.h"

namespace sluice::ut {

struct RecordedBank {
  Bank raw;

  [[nodiscard]] SLUICE_DEVICE int board() const {
    return 2 * ((raw.source & 255) - 1) + (raw.source >> 10 & 1);
  }
  [[nodiscard]] SLUICE_DEVICE int strips_in(int slot) const {
    return reinterpret_cast<const uint8_t*>(raw.words)[(slot + 4) % 8];
  }

  // The number of strips. It flags the event for any fault.
  SLUICE_DEVICE int count(Block& block) const {
    constexpr int least_bytes = 24, overflowed = 255;
    int all = 0;
    bool fits = raw.bytes >= least_bytes;
    for (int slot = 0; fits && slot < slots_per_board; ++slot) {
      const int n = strips_in(slot);
      fits = n < overflowed && (n == 0 || 2 * recorded_place(slot, n - 1) + 2 <= raw.bytes);
      all += n;
    }
    if (raw.version != recorded_version) {
      block.flag(Cause::bank_version, raw);
    } else if (!is_of_system(raw, 5, 6) || board() < 0 || board() >= boards) {
      block.flag(Cause::bank_source, raw);
    } else if (!fits) {
      block.flag(Cause::bank_length, raw);
    }
    return all;
  }

  // Of the strips in these places of the bank: the word that a cluster on just that strip would have.
  [[nodiscard]] SLUICE_DEVICE Int channels(Lanes at) const {
    Int slot = 0, i = at.index();
    for (int s = 0, end = 0; s + 1 < slots_per_board; ++s) {
      end += strips_in(s);
      slot = slot + ones(at.index() >= end);
      i = choose(at.index() >= end, at.index() - end, i);
    }
    const Int word = at.gather(reinterpret_cast<const uint16_t*>(raw.words), recorded_place(slot, i));
    return (slot * strips + (word >> 5 & (strips - 1))) << 2;
  }
};

}  // namespace sluice::ut
