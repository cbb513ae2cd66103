// The VELO's fixed numbers: its channels, its banks and the names of its hits.
#pragma once

#include <cstdint>

namespace sluice::velo {

inline constexpr int modules = 52;
inline constexpr int pairs = modules / 2;  // two modules that together surround the beam
inline constexpr int sensors = 4 * modules;
inline constexpr int sensor_columns = 768;
inline constexpr int sensor_rows = 256;
inline constexpr float pixel_size = 0.055F;

inline constexpr uint8_t pixel_bank = 63;
inline constexpr uint8_t pixel_version = 2;
inline constexpr uint8_t retina_bank = 73;
inline constexpr uint8_t retina_version = 3;
// As recorded, a bank has two sensors. Some bits of its source number the bank, and one of each word the
// sensor.
inline constexpr uint8_t recorded_version = 4;
inline constexpr int recorded_source_bits = 0x1FF, second_sensor_bit = 22;

inline constexpr uint32_t lhcb_id_prefix = 0x20000000;
inline constexpr int32_t channel_bits =
    ~(3 << 26);  // of an LHCbID, whose others tell of a fraction of a pixel

}  // namespace sluice::velo
