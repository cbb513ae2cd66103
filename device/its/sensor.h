// Where a barrel's flat sensors and their pixels are. The simulation and the decoder share this.
#pragma once

#include <cmath>

#include "device/common/barrel.h"
#include "device/its/readout.h"
#include "stream/packed_event.h"

namespace sluice::its {

// Pixels are read out in the order of this number. The next column is 1 << 16 away.
SLUICE_ANYWHERE int64_t key(Pixel p) {
  return static_cast<int64_t>(uint64_t{p.layer} << 48 | uint64_t{p.sensor} << 32 | uint64_t{p.column} << 16 |
                              p.row);
}

struct SensorPlace {
  float radius, azimuth;  // of its middle
  float alpha;            // the azimuth of its outward normal, within half a turn of 0
};

SLUICE_ANYWHERE SensorPlace place_of(const Barrel& barrel, int layer, int sensor) {
  constexpr float turn = 6.2831853F;
  const Barrel::Sensors& all = barrel.sensors[layer];
  const float azimuth = turn * static_cast<float>(sensor) / static_cast<float>(all.count);
  const float alpha = azimuth + all.tilt;
  return {barrel.layers[layer].radius + (sensor % 2 == 0 ? all.stagger : -all.stagger), azimuth,
          alpha > turn / 2 ? alpha - turn : alpha};
}

// Conditions and monitoring call stave s of layer l the source 100 l + s, and cut each into 1000 channels
// along z.
inline constexpr int sources_per_layer = 100, channels_per_source = 1000;

// More sensors than that share their sources.
SLUICE_ANYWHERE int source_of(const Barrel& barrel, int layer, int sensor) {
  const int all = barrel.sensors[layer].count;
  return sources_per_layer * layer + (all > sources_per_layer ? sensor * sources_per_layer / all : sensor);
}

SLUICE_ANYWHERE int sensor_facing(const Barrel& barrel, int layer, float alpha) {
  const Barrel::Sensors& all = barrel.sensors[layer];
  const float turns = (alpha - all.tilt) * (1 / 6.2831853F);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
  const auto sensor = static_cast<int>((turns - floorf(turns)) * static_cast<float>(all.count) + 0.5F);
  return sensor < all.count ? sensor : 0;
}

SLUICE_ANYWHERE int channel_of(const Barrel& barrel, int layer, int source, float z) {
  const float place = (0.5F + 0.5F * z / barrel.layers[layer].half_length) * channels_per_source;
  return channels_per_source * source + static_cast<int>(fminf(fmaxf(place, 0), channels_per_source - 1));
}

}  // namespace sluice::its
