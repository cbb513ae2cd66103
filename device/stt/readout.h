// Sluice's banks for straw tubes. An event has one of the two arrays, which goes on under sources 1, 2 and so
// on. Every bank but the last is full. Of a tube that comes twice, the first record counts.
#pragma once

#include <cstdint>

namespace sluice::stt {

inline constexpr uint8_t bank_version = 1;
inline constexpr int max_records = 1'000'000;

inline constexpr uint8_t time_bank = 215;
inline constexpr int times_per_bank = 16000;
inline constexpr float ns_per_tick = 0.125F;

// A time too long for the tube gives its radius.
struct DriftTime {
  uint16_t tube;
  uint16_t ticks;
};

inline constexpr uint8_t isochrone_bank = 216;
inline constexpr int isochrones_per_bank = 8000;

// From 0 to twice the tube's radius, since a measured one may pass the wall.
struct Isochrone {
  int32_t tube;
  float radius;
};

// One float, in tesla. A simulation in another field than the usual one adds it.
inline constexpr uint8_t field_bank = 224;
inline constexpr float usual_tesla = 2;

}  // namespace sluice::stt
