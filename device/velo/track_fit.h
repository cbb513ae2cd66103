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

// Hit h of track t is at [h * tracks + t], so that neighbouring lanes read neighbouring words.
struct FitInput {
  int tracks;
  float *x, *y, *z;

  static constexpr Size scratch(Size tracks) {
    return tracks * 3 * pairs * sizeof(float) + 3 * int64_t{scratch_padding};
  }

  SLUICE_DEVICE FitInput(Block& block, int n)
      : tracks(n),
        x(block.scratch<float>(n * pairs)),
        y(block.scratch<float>(n * pairs)),
        z(block.scratch<float>(n * pairs)) {}

  // A track's hits are `size` entries of `lists`, from `first` on.
  SLUICE_DEVICE void collect(Lanes at, const VeloClusters::View& hits, const int* lists, Int first,
                             Int size) const {
    const int longest = -least(-size);
    for (int h = 0; h < longest; ++h) {
      const Int hit = at.gather(lists, first + min(size - 1, Int(h)));
      const int row = h * tracks;
      at.store(x + row, at.gather(hits.x, hit));
      at.store(y + row, at.gather(hits.y, hit));
      at.store(z + row, at.gather(hits.z, hit));
    }
  }
};

SLUICE_DEVICE void fit_tracks(Lanes at, const FitInput& in, Int size, FitModel model, Beamline beam,
                              const VeloTracks::MutableView& out) {
  const int longest = -least(-size);
  const int last = (longest - 1) * in.tracks;  // shorter tracks repeat their last hit up to there
  const Float high_x = at.load(in.x), high_y = at.load(in.y), high_z = at.load(in.z);
  const Float low_x = at.load(in.x + last), low_y = at.load(in.y + last), low_z = at.load(in.z + last);
  const Float tx = (high_x - low_x) / (high_z - low_z);
  const Float ty = (high_y - low_y) / (high_z - low_z);
  const Float scattering = fma(norm2(tx, ty), Float(square(model.scattering)), Float(1e-8F));

  LineFilter<Float> down{high_x, high_y, high_z, tx, ty};
  LineFilter<Float> up{low_x, low_y, low_z, tx, ty};
  const auto add = [&](LineFilter<Float>& filter, int h) {
    const int row = h * in.tracks;
    filter.add_hit(size > h, at.load(in.x + row), at.load(in.y + row), at.load(in.z + row),
                   square(model.hit_error), scattering);
  };
  for (int h = 0; h < longest; ++h) {
    add(down, h);
    add(up, longest - 1 - h);
  }
  down.scatter(scattering);
  up.scatter(scattering);

  const auto closest_z = [&](const LineFilter<Float>& line) {
    // A track parallel to the beam has no such point, and gets a distant one.
    constexpr float farthest = 1e4F;
    const Float step =
        fma(beam.x - line.x, line.tx, (beam.y - line.y) * line.ty) / (norm2(line.tx, line.ty) + 1e-12F);
    return line.z + min(max(step, Float(-farthest)), Float(farthest));
  };
  const Mask backward = closest_z(down) > high_z;
  const auto pick = [&](Float LineFilter<Float>::* member) {
    return choose(backward, up.*member, down.*member);
  };
  using Line = LineFilter<Float>;
  Line near{pick(&Line::x),          pick(&Line::y),        pick(&Line::z),
            pick(&Line::tx),         pick(&Line::ty),       pick(&Line::var_position),
            pick(&Line::covariance), pick(&Line::var_slope)};
  near.move_to(closest_z(near));
  up.move_to(end_z);

  at.store(out.backward, ones(backward));
  at.store(out.x, near.x);
  at.store(out.y, near.y);
  at.store(out.z, near.z);
  at.store(out.tx, near.tx);
  at.store(out.ty, near.ty);
  at.store(out.var_position, near.var_position);
  at.store(out.covariance, near.covariance);
  at.store(out.var_slope, near.var_slope);
  at.store(out.chi2, down.chi2);
  at.store(out.end_x, up.x);
  at.store(out.end_y, up.y);
  at.store(out.end_tx, up.tx);
  at.store(out.end_ty, up.ty);
}

}  // namespace sluice::velo
