// Where a barrel's flat sensors and their pixels are. The simulation and the decoder share this.
#pragma once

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

}  // namespace sluice::its
