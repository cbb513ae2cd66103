// How a fit in a barrel begins and ends.
#pragma once

#include "device/common/helix_filter.h"

namespace sluice {

// A rough helix through three of a track's hits, which starts the filters and sets their scattering.
class HelixGuide {
 public:
  using Filter = HelixFilter<Float>;

  struct Position {
    Float x, y, z;
  };

  SLUICE_DEVICE HelixGuide(const HelixModel& model, const Position& first, const Position& middle,
                           const Position& last)
      : model_(model),
        first_(first),
        middle_(middle),
        last_(last),
        curvature_(2.F *
                   ((middle.x - first.x) * (last.y - first.y) - (middle.y - first.y) * (last.x - first.x)) /
                   (apart(first, middle) * apart(middle, last) * apart(first, last))),
        pt_(abs(per_q_over_pt()) / max(abs(curvature_), Float(1e-7F))) {}

  SLUICE_DEVICE static Position position(const PlaneHit<Float>& hit) {
    const auto& [normal, distance] = hit.plane;
    return {distance * normal.cosine - hit.u * normal.sine, distance * normal.sine + hit.u * normal.cosine,
            hit.z};
  }

  // A loose first guess from the chord to the middle: at the first hit for `way` 1, and at the last for -1.
  [[nodiscard]] SLUICE_DEVICE Filter start(const PlaneHit<Float>& hit, float way) const {
    const Position& end = way > 0 ? first_ : last_;
    const Float chord = apart(end, middle_) * way;
    const Float dx = (middle_.x - end.x) / chord, dy = (middle_.y - end.y) / chord;
    const Float chord_cos = dx * hit.plane.normal.cosine + dy * hit.plane.normal.sine;
    const Float chord_sin = dy * hit.plane.normal.cosine - dx * hit.plane.normal.sine;
    const Float half_turn = min(max(0.5F * curvature_ * chord, Float(-1.F)), Float(1.F));
    const Float q_over_pt = curvature_ / per_q_over_pt();
    const Float values[]{hit.u, hit.z, chord_sin * sqrt(1.F - square(half_turn)) - chord_cos * half_turn,
                         (middle_.z - end.z) / (chord * arc_over_chord(half_turn)), q_over_pt};
    const Float variances[]{100.F, 100.F, 0.04F, 0.25F, square(0.3F * q_over_pt) + 1e-8F};
    return {{values, variances}, hit.plane};
  }

  SLUICE_DEVICE void cross(Filter& filter, const Plane<Float>& next, Float thickness, float way) const {
    filter.cross_to(next, thickness, pt_, way, model_);
  }

  // Through the first layer and the beam pipe, to the plane through (x, y) that faces the first hit.
  SLUICE_DEVICE void go_to(Filter& filter, const Barrel& barrel, Float x, Float y) const {
    const Float length = apart(first_, {x, y, 0.F});
    const Direction<Float> normal{(first_.x - x) / length, (first_.y - y) / length};
    cross(filter, {normal, barrel.pipe_radius}, barrel.layers[0].thickness, -1);
    cross(filter, {normal, x * normal.cosine + y * normal.sine}, barrel.pipe_thickness, -1);
  }

  // False for any NaN.
  SLUICE_DEVICE static Mask is_sound(const Filter& filter) {
    Mask sound = filter.steepest < Filter::max_sine && filter.chi2 < 1e30F;
    for (int i = 0; i < Filter::parameters; ++i)
      sound = sound && abs(filter.state.x[i]) < 1e30F && filter.state.variance(i) < 1e30F;
    return sound;
  }

 private:
  SLUICE_DEVICE static Float apart(const Position& a, const Position& b) {
    return sqrt(norm2(a.x - b.x, a.y - b.y));
  }
  [[nodiscard]] SLUICE_DEVICE float per_q_over_pt() const { return -curvature_per_tesla * model_.tesla; }

  HelixModel model_;
  Position first_, middle_, last_;
  Float curvature_, pt_;
};

}  // namespace sluice
