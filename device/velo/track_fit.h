// Fits VELO tracks in both directions, one per CUDA thread or vector lane.
#pragma once

#include "device/common/line_filter.h"
#include "device/velo/collections.h"
#include "stream/backend/block.h"

namespace sluice::velo {

struct FitModel {
  float hit_error;
  // Without a field the momentum is unknown, so scattering assumes a typical pT: its angle grows with the
  // slope.
  float scattering;
};

SLUICE_ROW(Position, (float, x), (float, y), (float, z));

// `rows` has the hits of all tracks, and `own` says which are those of each lane's.
SLUICE_DEVICE VeloTracks::Row<Float> fit_tracks(Lanes at, const VeloClusters::View& clusters, const int* rows,
                                                Ranges own, FitModel model, Beamline beam) {
  const Int size = own.size();
  const int longest = -least(-size);
  // Beside longer tracks, a short one repeats its last hit.
  const auto hit = remember<pairs>(longest, [&](int h) {
    const auto cluster = at.gather(clusters, at.gather(rows, own.begin + min(size - 1, Int(h))));
    return Position<Float>{cluster.x, cluster.y, cluster.z};
  });
  const auto high = hit(0), low = hit(longest - 1);
  const Float tx = (high.x - low.x) / (high.z - low.z);
  const Float ty = (high.y - low.y) / (high.z - low.z);
  const Float scattering = fma(norm2(tx, ty), Float(square(model.scattering)), Float(1e-8F));

  FilteredLine both = filter_line(size, longest, hit, tx, ty, model.hit_error, scattering);
  LineFilter<Float>&down = both.onward, &up = both.back;
  down.scatter(scattering);
  up.scatter(scattering);

  const auto closest_z = [&](const LineFilter<Float>& line) {
    // A track parallel to the beam has no such point, and gets a distant one.
    constexpr float farthest = 1e4F;
    const Float step =
        fma(beam.x - line.x, line.tx, (beam.y - line.y) * line.ty) / (norm2(line.tx, line.ty) + 1e-12F);
    return line.z + min(max(step, Float(-farthest)), Float(farthest));
  };
  const Mask backward = closest_z(down) > high.z;
  const auto pick = [&](Float LineFilter<Float>::* member) {
    return choose(backward, up.*member, down.*member);
  };
  using Line = LineFilter<Float>;
  Line near{pick(&Line::x),          pick(&Line::y),        pick(&Line::z),
            pick(&Line::tx),         pick(&Line::ty),       pick(&Line::var_position),
            pick(&Line::covariance), pick(&Line::var_slope)};
  near.move_to(closest_z(near));
  up.move_to(end_z);

  return {.backward = ones(backward),
          .x = near.x,
          .y = near.y,
          .z = near.z,
          .tx = near.tx,
          .ty = near.ty,
          .var_position = near.var_position,
          .covariance = near.covariance,
          .var_slope = near.var_slope,
          .chi2 = down.chi2,
          .end_x = up.x,
          .end_y = up.y,
          .end_tx = up.tx,
          .end_ty = up.ty,
          .hits = own};
}

}  // namespace sluice::velo
