// An ECAL bank as the detector writes it.
#pragma once

#include "device/common/bank_versions.h"
#include "device/ecal/geometry.h"
#include "stream/backend/block.h"

namespace sluice::ecal {

// Calls found(card, its first word's number) for each card, and returns what is wrong with the bank.
template <class Found>
SLUICE_DEVICE Cause walk_recorded(const Bank& raw, const EcalGeometry& detector, Found found) {
  if (raw.source >> system_shift == hcal_system) return Cause::none;
  if ((raw.version != big_endian_version && raw.version != recorded_version) || detector.slots == 0)
    return Cause::bank_version;
  const int first = cards_per_bank * (raw.source - (ecal_system << system_shift));
  if (first < 0 || first >= detector.slots) return Cause::bank_source;
  if (raw.bytes < 4 * (header_words + cards_per_bank * words_per_card)) return Cause::bank_length;
  for (int j = 0; j < cards_per_bank; ++j) {
    if (detector.card_in_slot[first + j] >= 0)
      found(detector.card_in_slot[first + j], header_words + j * words_per_card);
  }
  return Cause::none;
}

// The two versions differ in nothing else, so a bank with the wrong one would give wrong counts in silence.
SLUICE_DEVICE bool has_other_byte_order(const Bank& raw, const Bank& first) {
  return raw.type == recorded_bank && raw.source >> system_shift == ecal_system &&
         raw.version + first.version == big_endian_version + recorded_version;
}

// Calls keep(channel, count) for a card's channels. False if a fibre that reads cells is dead.
template <class Keep>
SLUICE_DEVICE bool unpack_recorded(int version, const int* card, const int16_t* cell_of, Keep keep) {
  const auto word = [&](int i) {
    const auto w = static_cast<uint32_t>(card[i]);
    return version == big_endian_version ? w << 24 | (w & 0xFF00) << 8 | (w >> 8 & 0xFF00) | w >> 24 : w;
  };
  bool is_alive = true;
  SLUICE_SHORT_LOOP
  for (int fibre = 0; fibre < channels / 8; ++fibre) {
    const uint32_t a = word(3 * fibre), b = word(3 * fibre + 1), c = word(3 * fibre + 2);
    const bool is_dead = a == 0xFFF000FF && b == 0xF000FFF0 && c == 0x00FFF000;
    const uint64_t halves[]{uint64_t{a} << 16 | b >> 16, uint64_t{b} << 32 | c};
    for (int i = 0; i < 8; ++i) {
      if (is_dead && cell_of[8 * fibre + i] >= 0) is_alive = false;
      keep(8 * fibre + i, static_cast<int>(halves[i / 4] >> long_bits * (3 - i % 4) & 0xFFF) - long_offset);
    }
  }
  return is_alive;
}

}  // namespace sluice::ecal
