// Grows a seed into the circle of all the free axial cells that fit it.
#pragma once

#include "device/stt/cells.h"
#include "stream/backend/lane_windows.h"

namespace sluice::stt {

// A free axial cell is on a track if its isochrone touches the circle, where that is known well enough to
// tell.
SLUICE_DEVICE Mask is_on_circle(Lanes at, const Cells& cells, const Cuts& cuts, const Track& track,
                                const BeamSide& side) {
  const Float x = at.load(cells.x), y = at.load(cells.y), r = at.load(cells.isochrone);
  const Lifted<Float> wire = track.circle.lifted(x, y, r);
  const Float leverage = track.covariance.between(wire);
  const Float off = abs(wire.distance) - r, error2 = track.variance * (1.F + leverage);
  return at.load(cells.owner) == Cells::free_axial && square(off) < square(cuts.max_pull) * error2 &&
         (error2 < square(0.5F * cells.straws.tube_radius) || leverage < 1.5F) && side.holds(x, y);
}

// Fits, takes the cells on the new circle and decides their sides anew, until no more come. It leaves in
// `axial_hits` how many there are, or 0 if they make no circle. for_cells(test, take) calls take(cell) for
// those that pass test(Lanes), in rising order.
template <class ForCells>
SLUICE_DEVICE void grow_circle(Track& track, const Cells& cells, const Cuts& cuts, ForCells for_cells) {
  constexpr int most_steps = 6;
  for (int step = 0; step < most_steps; ++step) {
    CircleFit fit;
    int hits = 0, open = 0;
    float squares = 0;
    const BeamSide side(track.circle);
    for_cells(
        [&](Lanes at) { return is_on_circle(at, cells, cuts, track, side); },
        [&](int c) {
          const Lifted<float> wire = track.circle.lifted(cells.x[c], cells.y[c], cells.isochrone[c]);
          const float r = cells.isochrone[c], off2 = square(abs(wire.distance) - r);
          // While the circle is too vague there to tell the side, the cell counts as its wire.
          const bool is_open = r * abs(wire.distance) < 1.F * track.variance * track.covariance.between(wire);
          const float target = is_open ? 0 : (wire.distance < 0 ? -r : r);
          fit.add(wire, target, track.variance / (track.variance + (is_open ? square(r) : 0.1F * off2)));
          open += ones(is_open && square(r) > track.variance);
          squares += off2;
          ++hits;
        });
    const bool is_settled = hits <= track.axial_hits && open == 0;
    track.axial_hits = hits;
    if (hits < 3) break;
    track.rms = sqrt(squares / to_float(hits));
    track.circle = fit.solve(track.circle, track.covariance);
    track.variance = cuts.variance(track.circle.curvature, 4.F * cells.straws.tube_radius * to_float(hits));
    if (is_settled) break;
  }
  // False for a NaN too.
  if (!(abs(track.circle.curvature) < 1.F / cells.straws.tube_radius && track.covariance.one > 0))
    track.axial_hits = 0;
}

}  // namespace sluice::stt
