// Fits a track that may lack any of the layers, by the barrel's Kalman filter from the outside in.
#pragma once

#include "device/common/fit_status.h"
#include "device/common/helix_guide.h"
#include "device/hough/collections.h"
#include "device/hough/point_index.h"

namespace sluice::hough {

// One track per CUDA thread or vector lane. point(l) gives its point in a layer, or -1. It has at least
// three.
template <class PointOf>
SLUICE_DEVICE void fit_tracks(Lanes at, const PointIndex& index, const HelixModel& model, PointOf point,
                              const HoughTracks::MutableView& out) {
  using Filter = HelixFilter<Float>;
  const PointBarrel& geometry = index.geometry;
  const Barrel& barrel = geometry.barrel;
  // On the plane that touches the layer there.
  const auto hit = [&](Int p, int l) -> PlaneHit<Float> {
    const Float r = at.gather(index.points.r, p);
    return {{{at.gather(index.points.x, p) / r, at.gather(index.points.y, p) / r}, r},
            0.F,
            at.gather(index.points.z, p),
            square(geometry.error_u[l]),
            square(geometry.error_z[l]),
            0.F};
  };

  Int first = -1, middle = -1, last = -1;
  for (int l = 0; l < barrel.layer_count; ++l) {
    first = choose(first < 0, point(l), first);
    last = choose(point(l) >= 0, point(l), last);
  }
  const auto position = [&](Int p) { return HelixGuide::position(hit(p, 0)); };

  // Where a soft track grazes a layer the filter cannot follow it, so the fit ends before that.
  constexpr float max_sine = 0.75F;
  const auto inner = position(first), outer = position(last);
  const Float diameter =
      sqrt(norm2(inner.x, inner.y) * norm2(outer.x, outer.y) * norm2(outer.x - inner.x, outer.y - inner.y)) /
      (abs(inner.x * outer.y - inner.y * outer.x) + 1e-6F);
  Int fitted = 0, end = 0, seen = 0;
  for (int l = 0; l < barrel.layer_count; ++l) {
    const Mask is_fitted = point(l) >= 0 && (fitted < 3 || barrel.layers[l].radius < max_sine * diameter);
    last = choose(is_fitted, point(l), last);
    end = choose(is_fitted, Int(l + 1), end);
    fitted = fitted + ones(is_fitted);
  }
  for (int l = 0; l < barrel.layer_count; ++l) {
    middle = choose(point(l) >= 0 && seen == fitted >> 1, point(l), middle);
    seen = seen + ones(point(l) >= 0);
  }
  const HelixGuide guide(model, inner, position(middle), position(last));

  // In a layer without a hit the filter stays where it is, and takes its last hit again with no weight.
  Filter filter = guide.start(hit(last, 0), -1);
  for (int l = barrel.layer_count - 1; l >= 0; --l) {
    const Int p = choose(end > l, point(l), Int(-1));
    last = choose(p >= 0, p, last);
    const PlaneHit<Float> measured = hit(last, l);
    if (l + 1 < barrel.layer_count)
      guide.cross(filter, measured.plane, where(end > l + 1, barrel.layers[l + 1].thickness), -1);
    filter.add_hit(measured, choose(p >= 0, 1.F, 1e14F));
  }
  guide.go_to(filter, barrel, 0.F, 0.F);

  // The beam line is one more hit, unless the track clearly misses it.
  const Float* x = filter.state.x;
  const Float d0 = x[Filter::u], beam_variance = square(geometry.beam_width) + 1e-8F;
  const Mask is_prompt = square(d0) < 16.F * (filter.state.variance(Filter::u) + beam_variance);
  filter.state.measure({1.F, 0.F, 0.F, 0.F, 0.F}, -d0, beam_variance * choose(is_prompt, 1.F, 1e14F));

  // A failed fit gives zeros, so that no NaN reaches a selection.
  const Mask is_sound = HelixGuide::is_sound(filter);
  const auto put = [&](float* column, Float value) { at.store(column, where(is_sound, value)); };
  const Direction<Float> normal = filter.plane.normal;
  const Float sine = x[Filter::sine], cosine = sqrt(1.F - square(sine));
  const Float ux = cosine * normal.cosine - sine * normal.sine,
              uy = cosine * normal.sine + sine * normal.cosine;
  const Float pt = 1.F / max(abs(x[Filter::q_over_pt]), Float(1e-7F));
  const Int charge = choose(x[Filter::q_over_pt] < 0.F, -1, 1);
  const Float to_the_right = to_float(charge) * pt / (curvature_per_tesla * barrel.tesla);
  at.store(out.status, choose(is_sound, int{fit_good}, int{fit_failed}));
  at.store(out.charge, unless(!is_sound, charge));
  put(out.chi2, filter.chi2);
  put(out.pt, pt);
  put(out.phi, azimuth_of(ux, uy));
  put(out.tan_lambda, x[Filter::tan_lambda]);
  put(out.z0, x[Filter::z]);
  put(out.d0, d0);
  put(out.a, to_the_right * uy - x[Filter::u] * normal.sine);
  put(out.b, x[Filter::u] * normal.cosine - to_the_right * ux);
  put(out.radius, abs(to_the_right));
}

}  // namespace sluice::hough
