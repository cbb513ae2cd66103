// Hands an ITS track to the fit, and writes what that gives.
#pragma once

#include "device/common/helix_fit.h"
#include "device/its/collections.h"
#include "device/its/readout.h"

namespace sluice::its {

// A stop for each layer up to the last cluster, on its sensor's plane. A hole borrows the next cluster's
// normal.
class TrackStops {
 public:
  SLUICE_DEVICE TrackStops(Lanes at, const Barrel& barrel, const ItsClusters::View& clusters,
                           const ItsTracks::MutableView& tracks, const int* ids, Int track)
      : at_(at),
        barrel_(barrel),
        clusters_(clusters),
        ids_(ids),
        first_(at.gather(tracks.hits, track).begin),
        hole_(at.gather(tracks.hole, track)) {
    size = layers - ones(hole_ == layers - 1);
  }

  [[nodiscard]] SLUICE_DEVICE Mask is_hole(Int l) const { return l == hole_; }
  [[nodiscard]] SLUICE_DEVICE BarrelPoint<Float> position(Int l) const {
    const auto at = at_.gather(clusters_, cluster(l));
    return {at.x, at.y, at.z, sqrt(norm2(at.x, at.y))};
  }

  [[nodiscard]] SLUICE_DEVICE Stop stop(Int l) const {
    const auto of = [&](float Barrel::Layer::* member) {
      return at_.gather(&(barrel_.layers[0].*member), l * int{sizeof(Barrel::Layer) / sizeof(float)});
    };
    const auto c = at_.gather(clusters_, cluster(l));
    const Direction<Float> normal = direction_of(c.alpha);
    const Float distance =
        choose(is_hole(l), of(&Barrel::Layer::radius), c.x * normal.cosine + c.y * normal.sine);
    return {{{normal, distance}, c.y * normal.cosine - c.x * normal.sine, c.z, c.var_u, c.var_z, c.cov_uz},
            is_hole(l),
            {of(&Barrel::Layer::thickness)},
            {barrel_.tesla, 0.F}};
  }

  Int size;

 private:
  [[nodiscard]] SLUICE_DEVICE Int cluster(Int l) const {
    return at_.gather(ids_, first_ + l - ones(hole_ >= 0 && l > hole_));
  }

  Lanes at_;
  const Barrel& barrel_;
  ItsClusters::View clusters_;
  const int* ids_;
  Int first_, hole_;
};

using TrackFit = HelixFit<TrackStops>;

// At the vertex (x, y, z). A failed fit gives zeros, so that no NaN reaches a selection.
SLUICE_DEVICE void write_track(Lanes at, const Barrel& barrel, TrackFit& fit, Int left_out, Float x, Float y,
                               Float z, const ItsTracks::MutableView& out) {
  using Filter = TrackFit::Filter;
  fit.go_to_beam(x, y, barrel.pipe_radius, barrel.pipe_thickness);
  const auto& state = fit.result.state;
  const Direction<Float> normal = fit.result.plane.normal;
  const Mask is_sound = fit.is_sound();
  const auto put = [&](float* column, Float value) { at.store(column, where(is_sound, value)); };
  const Float pt = 1.F / max(abs(state.x[Filter::q_over_pt]), Float(1e-7F));
  const Float sine = state.x[Filter::sine];
  const Float cosine = sqrt(1.F - square(sine));
  at.store(out.status,
           choose(is_sound, choose(left_out >= 0, int{fit_dropped_a_hit}, int{fit_good}), Int(fit_failed)));
  at.store(out.charge, unless(!is_sound, choose(state.x[Filter::q_over_pt] < 0.F, -1, 1)));
  put(out.chi2, fit.result.chi2);
  put(out.pt, pt);
  put(out.px, pt * (cosine * normal.cosine - sine * normal.sine));
  put(out.py, pt * (cosine * normal.sine + sine * normal.cosine));
  put(out.pz, pt * state.x[Filter::tan_lambda]);
  put(out.dca_xy, state.x[Filter::u] - (y * normal.cosine - x * normal.sine));
  put(out.dca_z, state.x[Filter::z] - z);
  put(out.var_xy, state.variance(Filter::u));
  put(out.var_z, state.variance(Filter::z));
  put(out.var_phi, state.variance(Filter::sine) / square(cosine));
  put(out.var_tan_lambda, state.variance(Filter::tan_lambda));
  put(out.var_q_over_pt, state.variance(Filter::q_over_pt));
}

}  // namespace sluice::its
