// Sluice's bank for the space points of a tracker.
#pragma once

#include <cmath>
#include <cstdint>

#include "device/hough/geometry.h"

namespace sluice::hough {

inline constexpr uint8_t bank_version = 1;

// An array of Hit, which goes on under sources 1, 2 and so on. Every bank but the last is full.
inline constexpr uint8_t hit_bank = 210;
inline constexpr int hits_per_bank = 3200;
inline constexpr int max_hits = 1'000'000;

// The int32 ids of an event's hits that are on no surface, which a submission must list too.
inline constexpr uint8_t other_hit_bank = 213;

struct Hit {
  int32_t id;     // its name in the input
  int32_t layer;  // its surface
  float x, y, z;
};

// How far a hit is along its surface, from 0 to 1.
SLUICE_ANYWHERE float place_along(const Hit& hit, const Tracker& tracker) {
  const Surface& on = tracker.surfaces[hit.layer];
  const float along = on.shape == Surface::cylinder ? hit.z
                      : tracker.is_telescope != 0   ? hit.y
                                                    : sqrtf(hit.x * hit.x + hit.y * hit.y);
  return 0.5F + (along - 0.5F * (on.low + on.high)) / (on.high - on.low);
}

// The space that a surface's hits are in.
struct Bounds {
  float least_r2, most_r2, least_z, most_z;

  // The margin is for the rounding of a hit on a surface of no depth.
  SLUICE_ANYWHERE static Bounds of(const Surface& on) {
    const float depth = on.half_depth + 1e-3F * (on.position > 1    ? on.position
                                                 : on.position < -1 ? -on.position
                                                                    : 1.F);
    const float from = on.position - depth, to = on.position + depth;
    if (on.shape == Surface::cylinder) return {from * from, to * to, on.low, on.high};
    return on.shape == Surface::disc ? Bounds{on.low * on.low, on.high * on.high, from, to}
                                     : Bounds{0, 1e30F, from, to};
  }

  // False for a NaN too.
  [[nodiscard]] SLUICE_ANYWHERE bool hold(const Hit& hit, const Surface& on) const {
    const float r2 = hit.x * hit.x + hit.y * hit.y;
    return r2 >= least_r2 && r2 <= most_r2 && hit.z >= least_z && hit.z <= most_z &&
           (on.shape != Surface::plane ||
            (hit.x >= on.left && hit.x <= on.right && hit.y >= on.bottom && hit.y <= on.top));
  }
};

inline bool is_on_its_layer(const Hit& hit, const Tracker& tracker) {
  return hit.layer >= 0 && hit.layer < tracker.count &&
         Bounds::of(tracker.surfaces[hit.layer]).hold(hit, tracker.surfaces[hit.layer]);
}

// Conditions and monitoring call each surface a source, and cut it into 1000 channels along its extent.
inline constexpr int channels_per_layer = 1000;

SLUICE_ANYWHERE int channel_of(const Hit& hit, const Tracker& tracker) {
  const float place = place_along(hit, tracker) * channels_per_layer;
  return channels_per_layer * hit.layer + static_cast<int>(fminf(fmaxf(place, 0), channels_per_layer - 1));
}

}  // namespace sluice::hough
