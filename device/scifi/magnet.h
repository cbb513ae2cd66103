// How a VELO track's line and a SciFi track go together, and the momentum that the turn between them gives.
//
// There is no map of the field. The coefficients are fits to the tracks of LHCb's full simulation, and hold
// for both polarities.
#pragma once

#include "device/scifi/curve.h"
#include "device/velo/collections.h"

namespace sluice::scifi {

// What the field adds to a straight line's x at magnet_z and to its y at middle_z, beyond the one kick.
template <class F>
SLUICE_DEVICE F x_shift(F tx, F turn) {
  return turn * (square(tx) * 600.F - turn * fma(tx, F(700.F), turn * 470.F));
}
template <class F>
SLUICE_DEVICE F y_shift(F tx, F ty, F turn) {
  return ty * turn * fma(tx, F(5800.F), turn * -130.F);
}

// Scattering grows with the turn, as both go with one over the momentum. This is the square of its scale.
template <class F>
SLUICE_DEVICE F scale2_of(F turn) {
  return fma(turn, turn, F(square(0.06F)));
}
// Over that, this is the chi2 of the misses.
template <class F>
SLUICE_DEVICE F scaled_miss2(F x_miss, F y_miss) {
  return norm2(x_miss * (1 / 21.F), y_miss * (1 / 35.F));
}

template <class F>
struct Crossing {
  F tx, ty;  // before the magnet
  F turn;
  F x_miss, y_miss, ty_miss;  // of the SciFi track

  SLUICE_DEVICE Crossing(const VeloTracks::Row<F>& before, const ScifiTracks::Row<F>& after)
      : tx(before.end_tx),
        ty(before.end_ty),
        turn(after.tx - tx),
        x_miss(fma(after.tx, F(magnet_z - middle_z), after.x) -
               fma(tx, F(magnet_z - velo::end_z), before.end_x) - x_shift(tx, turn)),
        y_miss(after.y - fma(ty, F(middle_z - velo::end_z), before.end_y) - y_shift(tx, ty, turn)),
        ty_miss(after.ty - ty - ty * turn * fma(tx, F(0.8F), turn * -0.6F) - y_miss * 1.3e-4F) {}

  // One over the momentum, with the sign of the turn. The miss in x tells how much of that was scattering.
  [[nodiscard]] SLUICE_DEVICE F per_momentum() const {
    const F ty2 = square(ty);
    const auto sine = [&](F slope) { return slope / sqrt(fma(slope, slope, ty2 + 1.F)); };
    const F change = sine(tx + turn) - sine(tx);
    const F height = min(ty2, F(0.08F));
    const F field =
        fma(fma(height, F(-10.7F), F(1.85F)), height, F(0.9984F)) - tx * fma(tx, F(0.35F), change * 0.164F);
    return change / (max(field + x_miss * turn * 1.9e-4F / fma(turn, turn, F(3e-4F)), F(0.5F)) * usual_kick);
  }
};

// The field's irregularities and scattering, and the errors of the two slopes.
template <class F>
SLUICE_DEVICE F variance_of(F qop) {
  return norm2(qop * 0.005F, F(1.4e-7F));
}

}  // namespace sluice::scifi
