// What the probe algorithms and their tests share. A probe reads banks of plain 32-bit words.
#pragma once

#include "stream/collection.h"

namespace sluice::test {

inline constexpr uint8_t probe_bank = 250;
inline constexpr int max_probe_rows = 20000;
inline constexpr int guard_rows = 8;  // after the results of probe_lanes, which idle lanes must leave alone
inline constexpr int sort_bins = 37;
inline constexpr int probe_shapes = 3, most_sifted = 5, claimed_hits = 41;

SLUICE_COLLECTION(Numbers, "numbers", (int32_t, value));
SLUICE_COLLECTION(Reals, "reals", (float, value));
SLUICE_COLLECTION(Functions, "functions", (float, log), (float, azimuth));
SLUICE_COLLECTION(Lines, "lines", (float, x), (float, y), (float, tx), (float, ty), (float, var_position),
                  (float, covariance), (float, var_slope), (float, chi2));

// For probe_filter, each bank is one track: x, y and z of each hit.
inline constexpr float filter_hit_variance = 1.5e-4F;
inline constexpr float filter_scattering = 2e-7F;

}  // namespace sluice::test
