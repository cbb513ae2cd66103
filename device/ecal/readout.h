// The ECAL's fixed numbers: its cells and its banks.
#pragma once

#include <cstdint>

namespace sluice::ecal {

inline constexpr int cells = 6016;
// Cells are numbered through the outer, middle and inner region, with 1, 2 and 3 across a module.
inline constexpr int first_middle_cell = 2688, first_inner_cell = 4480;
inline constexpr float module_width = 121.9F;
inline constexpr float shower_z = 12650;

inline constexpr uint8_t bank = 21;
inline constexpr uint8_t bank_version = 2;
// As recorded, a bank has three cards of 12-bit values. The HCAL shares the type.
inline constexpr uint8_t recorded_bank = 77, big_endian_version = 4, recorded_version = 5;
inline constexpr int ecal_system = 11, hcal_system = 12;
inline constexpr int cards_per_bank = 3, header_words = 3, words_per_card = 12;

inline constexpr int first_card = 129;  // its code
inline constexpr int cards = 221;
inline constexpr int channels = 32;  // per card
inline constexpr int card_shift = 14;

// A channel is stored short if its count allows, with an offset that makes it positive.
inline constexpr int short_bits = 4, short_offset = 8;
inline constexpr int long_bits = 12, long_offset = 256;

}  // namespace sluice::ecal
