// The UT's fixed numbers: its channels, its banks and the names of its hits.
#pragma once

#include <cstdint>

#include "stream/backend/target.h"

namespace sluice::ut {

inline constexpr int layers = 4;
inline constexpr int boards = 240;
inline constexpr int slots_per_board = 6;
inline constexpr int sectors = 1048;
inline constexpr int strips = 512;  // per sector

inline constexpr uint8_t bank = 66;
inline constexpr uint8_t bank_version = 3;
// As recorded, a bank holds strips and not clusters.
inline constexpr uint8_t recorded_version = 4;
inline constexpr int recorded_source_bits = 0x4FF;
constexpr int recorded_source(int board) { return (board / 2 + 1) | board % 2 << 10; }
// Which 16-bit word of such a bank holds a slot's strip i.
template <class I>
SLUICE_ANYWHERE I recorded_place(I slot, I i) {
  return (i >> 1) * 16 + 14 - slot * 2 + (i & 1);
}

inline constexpr uint32_t lhcb_id_prefix = 0x30000000;

inline constexpr float middle_z = 2484.6F;
// A particle of momentum p is 1 / (kick_scale * p) mm off its straight line at middle_z.
inline constexpr float kick_scale = 4.0212e-5F;

}  // namespace sluice::ut
