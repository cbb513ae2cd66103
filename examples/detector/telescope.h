// What the host and the kernels both know of a test-beam telescope: a few planes of pixels across the beam.
#pragma once

#include <cstdint>

namespace telescope {

// The constants. They are copied to the device, so they hold no pointers.
struct Geometry {
  static constexpr const char* name = "telescope";
  static constexpr int max_planes = 16;

  int planes;
  float pitch;  // in mm, as is z
  float z[max_planes];
};

// The raw data: an array of these in one bank. Types from 240 up are free for your own use.
struct Pixel {
  int32_t plane, column, row;
};
inline constexpr uint8_t pixel_bank = 240, bank_version = 1;
inline constexpr int max_pixels = 5000;

}  // namespace telescope
