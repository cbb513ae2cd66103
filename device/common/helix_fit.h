// Fits a track in a barrel: a forward filter, a backward filter, and their combination as the smoother.
#pragma once

#include "device/common/fit_status.h"
#include "device/common/helix_guide.h"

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
      : barrel_(barrel),
        guide_(model, HelixGuide::position(hit(0)), HelixGuide::position(hit(n / 2)),
               HelixGuide::position(hit(n - 1))) {
    // Lanes without an outlier repeat the same sums, so no track depends on its neighbours.
    for (bool is_first = true;; is_first = false) {
      result = run_inwards(outlier, hit, [](int, const Filter&) {});
      // No hit adds more than the whole chi2, so most tracks need no smoother.
      const Mask is_suspect = result.chi2 > max_hit_chi2;
      if (!is_first || !any(is_suspect)) break;
      outlier = choose(is_suspect, worst_hit(max_hit_chi2, hit), Int(-1));
    }
    guide_.go_to(result, barrel, x, y);

    Mask is_sound = HelixGuide::is_sound(result);
    // Errors that are no covariance would give a negative chi2 or variance.
    for (int l = 0; l < n; ++l)
      is_sound = is_sound && hit(l).var_u > 0.F && hit(l).var_u * hit(l).var_z > square(hit(l).cov_uz);
    status = choose(is_sound, choose(outlier >= 0, int{fit_dropped_a_hit}, int{fit_good}), Int(fit_failed));
  }

  Filter result;
  Int outlier = -1;  // the layer left out
  Int status = fit_failed;

 private:
  // The layer whose hit the others put farthest off, or -1 if none is past `worst`.
  template <class Hit>
  [[nodiscard]] SLUICE_DEVICE Int worst_hit(Float worst, Hit hit) const {
    decltype(Filter::state) forward[n];  // each before its layer's hit
    Filter running = guide_.start(hit(0), 1);
    for (int l = 0; l < n; ++l) {
      forward[l] = running.state;
      if (l + 1 == n) break;
      running.add_hit(hit(l), 1.F);
      guide_.cross(running, hit(l + 1).plane, barrel_.layers[l].thickness, 1);
    }
    Int layer = -1;
    run_inwards(-1, hit, [&](int l, Filter others) {
      // The forward state is before the scattering in this layer, so the backward one must pass it too.
      guide_.cross(others, others.plane, barrel_.layers[l].thickness, -1);
      others.state.combine(forward[l]);
      const Float chi2 = others.add_hit(hit(l), 1.F);
      layer = choose(chi2 > worst, Int(l), layer);
      worst = max(chi2, worst);
    });
    return layer;
  }

  template <class Hit, class BeforeHit>
  SLUICE_DEVICE Filter run_inwards(Int left_out, Hit hit, BeforeHit before_hit) const {
    Filter filter = guide_.start(hit(n - 1), -1);
    for (int l = n - 1; l >= 0; --l) {
      before_hit(l, filter);
      filter.add_hit(hit(l), choose(left_out == l, 1e14F, 1.F));
      if (l > 0) guide_.cross(filter, hit(l - 1).plane, barrel_.layers[l].thickness, -1);
    }
    return filter;
  }

  const Barrel& barrel_;
  HelixGuide guide_;
};

}  // namespace sluice
