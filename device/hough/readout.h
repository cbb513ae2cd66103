// Sluice's bank for the space points of a barrel.
#pragma once

#include <cmath>
#include <cstdint>

#include "device/common/barrel.h"
#include "stream/backend/target.h"

namespace sluice::hough {

inline constexpr uint8_t bank_version = 1;

// An array of Hit, which goes on under sources 1, 2 and so on. Every bank but the last is full.
inline constexpr uint8_t hit_bank = 210;
inline constexpr int hits_per_bank = 3200;
inline constexpr int max_hits = 1'000'000;

struct Hit {
  int32_t id;  // its name in the input
  int32_t layer;
  float x, y, z;
};

// False for a NaN too. The margin is for the rounding of a hit on a layer of no depth.
SLUICE_ANYWHERE bool is_on_its_layer(const Hit& hit, const Barrel& barrel) {
  if (hit.layer < 0 || hit.layer >= barrel.layer_count) return false;
  const Barrel::Layer& layer = barrel.layers[hit.layer];
  const float depth = layer.half_depth + 1e-3F * layer.radius;
  const float inner = layer.radius - depth, outer = layer.radius + depth, r2 = hit.x * hit.x + hit.y * hit.y;
  return r2 >= inner * inner && r2 <= outer * outer && hit.z >= -layer.half_length &&
         hit.z <= layer.half_length;
}

// Conditions and monitoring call each layer a source, and cut it into 1000 channels along z.
inline constexpr int channels_per_layer = 1000;

SLUICE_ANYWHERE int channel_of(const Hit& hit, const Barrel& barrel) {
  const float place = (0.5F + 0.5F * hit.z / barrel.layers[hit.layer].half_length) * channels_per_layer;
  return channels_per_layer * hit.layer + static_cast<int>(fminf(fmaxf(place, 0), channels_per_layer - 1));
}

}  // namespace sluice::hough
