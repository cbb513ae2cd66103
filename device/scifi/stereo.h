// Gives a track of the x layers its height. A stereo hit in the middle station fixes y there, and a track
// from near the origin then has only one place in each of the other five stereo layers.
#pragma once

#include "device/scifi/curve.h"
#include "stream/backend/lane_windows.h"

namespace sluice::scifi {

// A search starts from either stereo layer of the middle station.
inline constexpr int first_start = 5;
// The tilted mats of the two halves meet within this of y = 0.
inline constexpr float seam = 22;

SLUICE_DEVICE Float stereo_tolerance(Float turn) { return fma(abs(turn), Float(0.6F), Float(0.6F)); }

// y grows as z does, but for the focusing of the field and the longer path.
template <class F>
SLUICE_DEVICE F ty_per_y(const Curve<F>& curve) {
  const F turn = turn_of(curve.x, curve.tx);
  return fma(turn, fma(curve.tx - turn, F(0.36F), turn * -0.6F), F(1.F)) * (1 / middle_z);
}

// Minus the log-likelihood that a track with this slope came from near the origin.
SLUICE_DEVICE Float pointing_cost(const Curve<Float>& curve, Float y, Float ty) {
  const Float variance = norm2(Float(1.5e-3F), turn_of(curve.x, curve.tx) * 0.012F);
  return rough_log(fma(square(ty - y * ty_per_y(curve)) / variance, Float(0.25F), Float(1.F))) * 2.F;
}

// The y at middle_z at which the curve crosses the fibre with this x at y = 0.
SLUICE_DEVICE Float height_at(const ScifiGeometry& detector, const Curve<Float>& curve, int layer,
                              Float fibre_x) {
  const float dz = detector.z[layer] - middle_z;
  return (x_at(curve, dz) - fibre_x) * (1 / detector.dxdy[layer]) * (1.F - ty_per_y(curve) * dz);
}

SLUICE_DEVICE Float fibre_at(const ScifiGeometry& detector, const Curve<Float>& curve, Float y, Float ty,
                             int layer) {
  const float dz = detector.z[layer] - middle_z;
  return fma(fma(ty, Float(dz), y), Float(-detector.dxdy[layer]), x_at(curve, dz));
}

// The hits of a layer whose fibres the curve crosses.
SLUICE_DEVICE Ranges crossed_hits(Lanes at, const ScifiGeometry& detector, const Index& index,
                                  const Curve<Float>& curve, Int half, int layer) {
  constexpr float highest = 2300;
  const Float side = to_float(half * 2 - 1);
  const Float near = fibre_at(detector, curve, side * -seam, 0.F, layer);
  const Float far = fibre_at(detector, curve, side * highest, 0.F, layer);
  return index.between(at, half + 2 * layer, min(near, far), max(near, far));
}

// The test of the hits that each lane's curve crosses in the layer `start`: whether enough other stereo
// layers agree. It leaves out a track with a hit in the first start, which is found from there.
SLUICE_DEVICE auto height_test(const SubGroup& group, const ScifiGeometry& detector, const Index& index,
                               const Curve<Float>& curve, Int half, int start, Int holes) {
  // Where the curve is in another layer goes with its height, which counts away from the beam.
  struct Crossing {
    int layer;
    GroupValue cell, cells_per_height;
  };
  const auto each = [&](auto value) { return GroupValue(group, value); };
  const Float growth = ty_per_y(curve), side = to_float(half + half - 1);
  const Tolerance near(stereo_tolerance(turn_of(curve.x, curve.tx)));
  const auto in = [&](int layer) {
    const float dz = detector.z[layer] - middle_z;
    return Crossing{layer, each(near.cell_of(half, x_at(curve, dz))),
                    each(fma(growth, Float(dz), Float(1.F)) * side * (-2 * detector.dxdy[layer]))};
  };
  const float start_dz = detector.z[start] - middle_z;
  const Float height_per_x = (growth * start_dz - 1.F) * side / detector.dxdy[start];
  return [index, start,
          others = std::array<Crossing, 5>{in(1), in(9), in(2), in(10), in(2 * first_start + 1 - start)},
          origins = each(origin_of(half + 2 * start)),
          at_origin = each(-x_at(curve, start_dz) * height_per_x),
          per_step = each(height_per_x * mm_per_step),
          needed = each(Int(4) + ones(start != first_start) - holes),
          all_cells = each(near.cells)](int lane, Lanes at) {
    const Float height =
        fma(to_float(at.load(index.place) - origins.integer(lane)), per_step[lane], at_origin[lane]);
    const Int cells = all_cells.integer(lane);
    // The crossed fibres span some 400 cells, whichever way.
    const auto has = [&](int k) {
      return index.has_hit(at, others[k].layer,
                           fma(height, others[k].cells_per_height[lane], others[k].cell[lane]), cells, 480);
    };
    // At the seam, hits may be in the other half.
    const Int spare = ones(height < seam) + ones(has(0)) + ones(has(1)) + ones(has(2)) + ones(has(3)) -
                      needed.integer(lane);
    const Mask has_other = has(4);
    const Mask is_enough = start == first_start ? spare + ones(has_other) > 0 : !has_other;
    return spare >= 0 && is_enough && height > -seam;
  };
}

}  // namespace sluice::scifi
