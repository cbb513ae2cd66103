// Hands a Hough track to the fit, and writes what that gives.
#pragma once

#include "device/common/helix_fit.h"
#include "device/hough/collections.h"
#include "device/hough/layout.h"

namespace sluice::hough {

// A stop for each hit, on the plane through it that faces the beam. The material of holes goes to the hit
// inside them.
class TrackStops {
 public:
  // `rows` are those of all tracks' hits.
  SLUICE_DEVICE TrackStops(Lanes at, const Layout& layout, const BarrelHits::View& hits, const int* rows,
                           Ranges own)
      : size(own.size()),
        at_(at),
        layout_(layout),
        hits_(hits),
        rows_(rows),
        first_(own.begin),
        all_(own.size()) {
    if (layout.is_telescope()) return;
    // Where a soft track grazes a cylinder the filter cannot follow it, so the fit ends before that.
    constexpr float max_sine = 0.75F;
    const Points inner = position(0), outer = position(size - 1);
    const Float reach = max_sine * inner.r * outer.r * sqrt(norm2(outer.x - inner.x, outer.y - inner.y)) /
                        (abs(inner.x * outer.y - inner.y * outer.x) + 1e-6F);
    for (Mask grazes = outer.r > reach; any(grazes);) {
      grazes = size > 3 && position(size - 1).r > reach;
      size = size - ones(grazes);
    }
  }

  [[nodiscard]] SLUICE_DEVICE static Mask is_hole(Int /*i*/) { return false; }
  [[nodiscard]] SLUICE_DEVICE Int surface(Int i) const { return at_.gather(hits_.layer, row(i)); }
  [[nodiscard]] SLUICE_DEVICE Points position(Int i) const {
    const auto hit = at_.gather(hits_, row(i));
    return layout_.seen(hit.x, hit.y, hit.z);
  }

  [[nodiscard]] SLUICE_DEVICE Stop stop(Int i) const {
    const Points p = position(i);
    const Int on = surface(i), next = surface(min(i + 1, all_ - 1));
    const Direction<Float> normal = layout_.radial(p);
    const Sheet sheet = layout_.sheet(at_, on);
    const Float var_u = square(layout_.of(at_, on, &Surface::error_u)),
                var_v = square(layout_.of(at_, on, &Surface::error_v));
    const Mask is_disc = sheet.is_disc;
    PlaneHit<Float> hit{{normal, p.r},
                        layout_.is_telescope() ? p.y : Float(0.F),
                        p.z,
                        var_u,
                        where(!is_disc, var_v),
                        0.F,
                        where(is_disc, var_v)};
    if (const Mask is_plane = is_disc && layout_.of(at_, on, &Surface::shape) == int{Surface::plane};
        any(is_plane)) {
      // Its errors are in x and y.
      const Float turned = where(is_plane, (var_v - var_u) * square(normal.cosine));
      hit.var_u = hit.var_u + turned, hit.var_n = hit.var_n - turned;
      hit.cov_un = where(is_plane, (var_v - var_u) * normal.cosine * normal.sine);
    }
    // Overlapping modules share a surface's material, which is counted at the last of them.
    const Float thickness = where(next != on || i == all_ - 1, sheet.thickness);
    return {hit,
            false,
            {where(!is_disc, thickness), where(is_disc, thickness), layout_.between(at_, on, next)},
            layout_.field(at_, p.r, p.z)};
  }

  Int size;

 private:
  [[nodiscard]] SLUICE_DEVICE Int row(Int i) const { return at_.gather(rows_, first_ + i); }

  Lanes at_;
  const Layout& layout_;
  const BarrelHits::View& hits_;
  const int* rows_;
  Int first_, all_;
};

using TrackFit = HelixFit<TrackStops>;

// A failed fit gives zeros, so that no NaN reaches a selection.
SLUICE_DEVICE void write_helix(Lanes at, const Layout& layout, TrackFit& fit, Float passed,
                               const HoughTracks::MutableView& out) {
  using Filter = TrackFit::Filter;
  const Tracker& tracker = layout.tracker;
  fit.go_to_beam(0.F, 0.F, tracker.pipe_radius, tracker.pipe_thickness, passed);
  auto& state = fit.result.state;
  const Float* x = state.x;
  // On the plane that faces the first hit, a miss looks larger by one over this.
  const Float facing = sqrt(1.F - square(x[Filter::sine]));
  const Float d0 = x[Filter::u] * facing, var_d0 = state.variance(Filter::u) * square(facing);
  // The beam line is one more hit, unless the track clearly misses it.
  const Float beam_variance = square(tracker.beam_width) + 1e-8F;
  const Mask is_prompt = square(d0) < 16.F * (var_d0 + beam_variance);
  state.measure({Float(1.F)}, -x[Filter::u], beam_variance * choose(is_prompt, 1.F, 1e14F));

  const Mask is_sound = fit.is_sound();
  const auto put = [&](float* column, Float value) { at.store(column, where(is_sound, value)); };
  const Direction<Float> normal = fit.result.plane.normal;
  const Float sine = x[Filter::sine], cosine = sqrt(1.F - square(sine));
  const Float ux = cosine * normal.cosine - sine * normal.sine,
              uy = cosine * normal.sine + sine * normal.cosine;
  const bool has_field = tracker.tesla != 0;
  const Float pt = 1.F / max(abs(x[Filter::q_over_pt]), Float(1e-7F));
  const Int charge = choose(x[Filter::q_over_pt] < 0.F, -1, 1);
  const Float to_the_right =
      has_field ? to_float(charge) * pt / (curvature_per_tesla * tracker.tesla) : Float(0.F);
  // From that plane to the point nearest the beam line.
  const Float ahead = -x[Filter::u] * sine;
  at.store(out.status, choose(is_sound, int{fit_good}, int{fit_failed}));
  at.store(out.charge, unless(!is_sound || Mask(!has_field), charge));
  put(out.pt, pt);
  put(out.phi, has_field ? azimuth_of(ux + uy * ahead / to_the_right, uy - ux * ahead / to_the_right)
                         : azimuth_of(ux, uy));
  put(out.tan_lambda, x[Filter::tan_lambda]);
  put(out.z0, fma(ahead, x[Filter::tan_lambda], x[Filter::z]));
  put(out.d0, d0);
  put(out.a, where(Mask(has_field), to_the_right * uy - x[Filter::u] * normal.sine));
  put(out.b, where(Mask(has_field), x[Filter::u] * normal.cosine - to_the_right * ux));
  put(out.radius, abs(to_the_right));
  put(out.var_d0, var_d0);
  put(out.var_z0, state.variance(Filter::z));
  put(out.var_phi, state.variance(Filter::sine) / square(cosine));
  put(out.var_tan_lambda, state.variance(Filter::tan_lambda));
  put(out.var_q_over_pt, where(Mask(has_field), state.variance(Filter::q_over_pt)));
}

// A telescope's track, before its first plane.
SLUICE_DEVICE void write_line(Lanes at, const Layout& layout, TrackFit& fit, Float passed,
                              const HoughTracks::MutableView& out, const StraightTracks::MutableView& lines) {
  using Filter = TrackFit::Filter;
  fit.go_to({{1.F, 0.F}, layout.routes.first_position}, passed);
  const auto& state = fit.result.state;
  const Mask is_sound = fit.is_sound();
  const auto put = [&](float* column, Float value) { at.store(column, where(is_sound, value)); };
  const Float secant2 = 1.F / (1.F - square(state.x[Filter::sine])), secant = sqrt(secant2);
  put(lines.x, state.x[Filter::u]);
  put(lines.y, state.x[Filter::z]);
  put(lines.z, layout.routes.first_position);
  put(lines.tx, state.x[Filter::sine] * secant);
  put(lines.ty, state.x[Filter::tan_lambda] * secant);
  put(lines.var_x, state.variance(Filter::u));
  put(lines.var_y, state.variance(Filter::z));
  put(lines.var_tx, state.variance(Filter::sine) * secant2 * square(secant2));
  put(lines.var_ty, state.variance(Filter::tan_lambda) * secant2);
  at.store(out.status, choose(is_sound, int{fit_good}, int{fit_failed}));
  at.store(out.charge, Int(0));
  for (float* column : {out.pt, out.phi, out.tan_lambda, out.z0, out.d0, out.a, out.b, out.radius, out.var_d0,
                        out.var_z0, out.var_phi, out.var_tan_lambda, out.var_q_over_pt})
    at.store(column, Float(0.F));
}

}  // namespace sluice::hough
