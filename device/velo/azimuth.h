// The order of the clusters within a module pair.
#pragma once

#include "device/common/math.h"
#include "device/velo/collections.h"

namespace sluice::velo {

inline constexpr float bins_per_pseudo_azimuth = azimuth_bins / 4.F;
inline constexpr int fine_bits = 6;

// The bin of the index, followed by `fine_bits` more bits.
SLUICE_DEVICE Int fine_azimuth(Float x, Float y, Beamline beam) {
  constexpr float steps = bins_per_pseudo_azimuth * (1 << fine_bits);
  return to_int(pseudo_azimuth(x - beam.x, y - beam.y) * steps, 0, 4 * steps - 1);
}

}  // namespace sluice::velo
