// A track's momentum, from its kink in the fringe field between the VELO and the UT.
#pragma once

#include "device/ut/match.h"
#include "device/velo/collections.h"

namespace sluice::ut {

// Bilinear, and constant beyond the table.
SLUICE_DEVICE float field_integral(const UtField& field, float ty, float origin_z) {
  const float slope = min(max((ty - UtField::first_slope) / UtField::slope_step, 0.F), UtField::slopes - 1.F);
  const float origin =
      min(max((origin_z - UtField::first_origin) / UtField::origin_step, 0.F), UtField::origins - 1.F);
  const int i = to_int(slope, 0, UtField::slopes - 2);
  const int j = to_int(origin, 0, UtField::origins - 2);
  const auto between = [](float a, float b, float share) { return fma(b - a, share, a); };
  const auto along = [&](const float* row) { return between(row[i], row[i + 1], slope - to_float(i)); };
  return between(along(field.integral[j]), along(field.integral[j + 1]), origin - to_float(j));
}

// In 1/MeV.
SLUICE_DEVICE float charge_over_momentum(const UtField& field, const Probe<float>& probe, float origin_z,
                                         const Deflection<float>& deflection) {
  constexpr float per_tesla_metre = 3.3356e-3F;  // 1/MeV per radian
  const float ty2 = square(probe.ty);
  const float kink_z = fma(fma(71330.F, ty2, 2240.F), ty2, 2010.F);
  // The two lines miss each other at the kink. Half of that is put down to scattering in the VELO.
  const float miss = fma(deflection.dtx, kink_z - middle_z, deflection.dx);
  const float tx_in = probe.tx + 0.5F * miss / (kink_z - velo::end_z);
  const float tx_out = probe.tx + deflection.dtx;
  const auto stretched = [&](float tx) { return tx * sqrt(fma(tx, tx, 1.F + ty2)); };
  // The integral passes through zero at the edge of the acceptance, where no momentum can be had.
  const float integral = field_integral(field, probe.ty, origin_z);
  const float bounded = integral < 0.F ? min(integral, -1e-3F) : max(integral, 1e-3F);
  return per_tesla_metre * (stretched(tx_out) - stretched(tx_in)) / bounded;
}

}  // namespace sluice::ut
