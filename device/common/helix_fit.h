// Fits a track in a barrel: a forward filter, a backward filter, and their combination as the smoother.
#pragma once

#include "device/common/fit_status.h"
#include "device/common/helix_filter.h"

namespace sluice {

// One track per CUDA thread or vector lane, with a hit in each of the barrel's first n layers.
template <int n>
class HelixFit {
 public:
  using Filter = HelixFilter<Float>;

  // hit(l) gives the PlaneHit<Float> of layer l. The worst hit is left out if the other hits put it farther
  // off than `max_hit_chi2`. The result is on the plane through the point (x, y) that faces the first hit.
  template <class Hit>
  SLUICE_DEVICE HelixFit(const Barrel& barrel, const HelixModel& model, float max_hit_chi2, Float x, Float y,
                         Hit hit)
      : barrel_(barrel), model_(model) {
    const Position first = position(hit(0)), middle = position(hit(n / 2)), last = position(hit(n - 1));
    curvature_ = 2.F *
                 ((middle.x - first.x) * (last.y - first.y) - (middle.y - first.y) * (last.x - first.x)) /
                 (apart(first, middle) * apart(middle, last) * apart(first, last));
    pt_ = abs(per_q_over_pt()) / max(abs(curvature_), Float(1e-7F));

    Filter forward[n];  // each before its layer's hit
    Filter running = start(hit(0), first, middle, 1);
    for (int l = 0; l < n; ++l) {
      forward[l] = running;
      if (l + 1 == n) break;
      running.add_hit(hit(l), 1.F);
      running.cross_to(hit(l + 1).plane, barrel.layers[l].thickness, pt_, 1, model);
    }

    Float worst = max_hit_chi2;
    const auto smooth = [&](int l, Filter others) {
      // The forward state is before the scattering in this layer, so the backward one must pass it too.
      others.cross_to(others.plane, barrel.layers[l].thickness, pt_, -1, model);
      others.state.combine(forward[l].state);
      const Float chi2 = others.add_hit(hit(l), 1.F);
      outlier = choose(chi2 > worst, Int(l), outlier);
      worst = max(chi2, worst);
    };
    const Filter outermost = start(hit(n - 1), last, middle, -1);
    result = run_inwards(outermost, -1, hit, smooth);
    // Lanes without an outlier repeat the same sums, so no track depends on its neighbours.
    if (any(outlier >= 0)) result = run_inwards(outermost, outlier, hit, [](int, const Filter&) {});
    go_to(x, y, first);

    Mask is_sound = result.steepest < Filter::max_sine && result.chi2 < 1e30F;
    for (int i = 0; i < Filter::parameters; ++i)
      is_sound = is_sound && abs(result.state.x[i]) < 1e30F && result.state.variance(i) < 1e30F;
    // Errors that are no covariance would give a negative chi2 or variance.
    for (int l = 0; l < n; ++l)
      is_sound = is_sound && hit(l).var_u > 0.F && hit(l).var_u * hit(l).var_z > square(hit(l).cov_uz);
    status = choose(is_sound, choose(outlier >= 0, int{fit_dropped_a_hit}, int{fit_good}), Int(fit_failed));
  }

  Filter result;
  Int outlier = -1;  // the layer left out
  Int status = fit_failed;

 private:
  struct Position {
    Float x, y, z;
  };

  SLUICE_DEVICE static Position position(const PlaneHit<Float>& hit) {
    const auto& [normal, distance] = hit.plane;
    return {distance * normal.cosine - hit.u * normal.sine, distance * normal.sine + hit.u * normal.cosine,
            hit.z};
  }
  SLUICE_DEVICE static Float apart(const Position& a, const Position& b) {
    return sqrt(norm2(a.x - b.x, a.y - b.y));
  }
  [[nodiscard]] SLUICE_DEVICE float per_q_over_pt() const { return -curvature_per_tesla * model_.tesla; }

  // A loose first guess at one end of the track, from the chord to its middle.
  [[nodiscard]] SLUICE_DEVICE Filter start(const PlaneHit<Float>& hit, const Position& end,
                                           const Position& middle, float way) const {
    const Float chord = apart(end, middle) * way;
    const Float dx = (middle.x - end.x) / chord, dy = (middle.y - end.y) / chord;
    const Float chord_cos = dx * hit.plane.normal.cosine + dy * hit.plane.normal.sine;
    const Float chord_sin = dy * hit.plane.normal.cosine - dx * hit.plane.normal.sine;
    const Float half_turn = min(max(0.5F * curvature_ * chord, Float(-1.F)), Float(1.F));
    const Float q_over_pt = curvature_ / per_q_over_pt();
    const Float values[]{hit.u, hit.z, chord_sin * sqrt(1.F - square(half_turn)) - chord_cos * half_turn,
                         (middle.z - end.z) / (chord * arc_over_chord(half_turn)), q_over_pt};
    const Float variances[]{100.F, 100.F, 0.04F, 0.25F, square(0.3F * q_over_pt) + 1e-8F};
    return {{values, variances}, hit.plane};
  }

  template <class Hit, class BeforeHit>
  SLUICE_DEVICE Filter run_inwards(Filter filter, Int left_out, Hit hit, BeforeHit before_hit) const {
    for (int l = n - 1; l >= 0; --l) {
      before_hit(l, filter);
      filter.add_hit(hit(l), choose(left_out == l, 1e14F, 1.F));
      if (l > 0) filter.cross_to(hit(l - 1).plane, barrel_.layers[l].thickness, pt_, -1, model_);
    }
    return filter;
  }

  // Through the first layer and the beam pipe.
  SLUICE_DEVICE void go_to(Float x, Float y, const Position& first) {
    const Float length = apart(first, {x, y, 0.F});
    const Direction<Float> normal{(first.x - x) / length, (first.y - y) / length};
    result.cross_to({normal, barrel_.pipe_radius}, barrel_.layers[0].thickness, pt_, -1, model_);
    result.cross_to({normal, x * normal.cosine + y * normal.sine}, barrel_.pipe_thickness, pt_, -1, model_);
  }

  const Barrel& barrel_;
  HelixModel model_;
  Float curvature_ = 0.F, pt_ = 0.F;
};

}  // namespace sluice
