// Fits a track through any surfaces about a beam: a Kalman filter from the outside in, and a smoother that
// looks for an outlier.
#pragma once

#include "device/common/fit_status.h"
#include "device/common/helix_filter.h"
#include "device/common/point.h"

namespace sluice {

// Where a track crosses a surface.
struct Stop {
  PlaneHit<Float> hit;  // of a hole, only the plane counts
  Mask is_hole;
  Crossed<Float> material;
  Solenoid<Float> field;
};

// One track per CUDA thread or vector lane. `Stops` has a `size` of type Int, and gives stop(Int), from the
// inside out, and is_hole(Int) and position(Int) more cheaply. At least three are no holes.
template <class Stops>
class HelixFit {
 public:
  using Filter = HelixFilter<Float>;
  static constexpr int state_words = 20;

  SLUICE_DEVICE HelixFit(const Stops& stops, const HelixModel& model)
      : stops_(stops), model_(model), most_(-least(-stops.size)) {
    Int first = -1, last = 0, middle = 0;
    for (int i = 0; i < most_; ++i) {
      const Mask is_hit = stops.size > i && !stops.is_hole(own(i));
      first = choose(is_hit && first < 0, Int(i), first);
      last = choose(is_hit, Int(i), last);
      hits = hits + ones(is_hit);
    }
    first_ = stops.position(max(first, Int(0))), last_ = stops.position(last);
    Float nearest = 1e30F;
    for (int step = -1; step <= 1; ++step) {
      const Int i = max(min(((first + last) >> 1) + step, last - 1), first + 1);
      const Float off = abs(2.F * stops.position(i).r - first_.r - last_.r);
      const Mask is_nearer = !stops.is_hole(i) && off < nearest;
      middle = choose(is_nearer, i, middle), nearest = choose(is_nearer, off, nearest);
    }
    middle_ = stops.position(middle);
    curvature_ =
        2.F *
        ((middle_.x - first_.x) * (last_.y - first_.y) - (middle_.y - first_.y) * (last_.x - first_.x)) /
        (apart(first_, middle_) * apart(middle_, last_) * apart(first_, last_));
    if (model.momentum > 0) return;
    const Solenoid<Float> field = stops.stop(middle).field;
    const Float slope = (last_.z - first_.z) / apart(first_, last_);
    q_over_pt_ = curvature_ / (-curvature_per_tesla * (field.axial - slope * field.radial));
    pt_ = 1.F / max(abs(q_over_pt_), Float(1e-7F));
  }

  // The result is on the first stop's plane, before the material there. `left_out` is a stop, or negative.
  SLUICE_DEVICE void filter(Int left_out) {
    hits = hits - ones(left_out >= 0);
    run_inwards(left_out, [](int, const Stop&) {});
  }

  // Whether the smoother is worth running. No hit adds more than the whole chi2, and an outlier shows in one
  // of the next three at the latest.
  [[nodiscard]] SLUICE_DEVICE Mask may_have_outlier(float max_hit_chi2) const {
    return result.chi2 > max_hit_chi2 &&
           3.F * largest_step_ > bound(max_hit_chi2, min(3.F * largest_step_, result.chi2));
  }

  // The stop whose hit the others put farthest off, or -1 if none is too far. `own` counts from 0, and a lane
  // needs state_words for each stop, from `memory + lane` on and `stride` apart.
  SLUICE_DEVICE Int find_outlier(float max_hit_chi2, Lanes own_lanes, float* memory, int stride) {
    const auto for_words = [&](auto& state, int i, auto visit) {
      float* word = memory + ptrdiff_t{i} * state_words * stride;
      for (int row = 0; row < Filter::parameters; ++row) {
        visit(state.x[row], word), visit(state.d[row], word + stride), word += ptrdiff_t{2} * stride;
        for (int column = row + 1; column < Filter::parameters; ++column, word += stride)
          visit(state.u[row][column], word);
      }
    };
    Stop stop = stops_.stop(0);
    Filter outwards = start(stop, 1);
    for (int i = 0; i < most_; ++i) {
      for_words(outwards.state, i, [&](Float value, float* word) { own_lanes.store(word, value); });
      outwards.add_hit(stop.hit, choose(stop.is_hole, no_weight, 1.F));
      const Stop next = stops_.stop(own(i + 1));
      outwards.cross_to(next.hit.plane, stop.material, stop.field, next.field, pt_, 1, model_);
      stop = next;
    }
    Int worst = -1;
    Float worst_chi2 = 0.F;
    run_inwards(-1, [&](int i, const Stop& here) {
      // The state on the way out is before the scattering here, so this one must pass it too.
      Filter others = result;
      others.cross_to(others.plane, here.material, here.field, here.field, pt_, -1, model_);
      auto inside = others.state;
      for_words(inside, i, [&](Float& value, float* word) { value = own_lanes.load(word); });
      others.state.combine(inside);
      const Float chi2 = others.add_hit(here.hit, 1.F);
      const Mask is_worse = stops_.size > i && !here.is_hole && chi2 > worst_chi2;
      worst = choose(is_worse, Int(i), worst), worst_chi2 = choose(is_worse, chi2, worst_chi2);
    });
    return choose(hits > 3 && worst_chi2 > bound(max_hit_chi2, worst_chi2), worst, Int(-1));
  }

  // Through the first surface and the beam pipe, to the plane through (x, y) that faces the first hit.
  SLUICE_DEVICE void go_to_beam(Float x, Float y, float pipe_radius, float pipe_thickness,
                                Float passed = 0.F) {
    const Float length = apart(first_, {x, y, 0.F, 0.F});
    const Direction<Float> normal{(first_.x - x) / length, (first_.y - y) / length};
    const Stop first = stops_.stop(0);
    Crossed<Float> material = first.material;
    material.passed = material.passed + passed;
    const Solenoid<Float> field{first.field.axial, 0.F};
    for (int step = 0; step < 2; ++step) {
      const Float distance = step == 0 ? Float(pipe_radius) : x * normal.cosine + y * normal.sine;
      result.cross_to({normal, distance}, material, field, field, pt_, -1, model_);
      material = {pipe_thickness};
    }
  }

  // Through the first surface, to another plane.
  SLUICE_DEVICE void go_to(const Plane<Float>& plane, Float passed) {
    Stop first = stops_.stop(0);
    first.material.passed = first.material.passed + passed;
    result.cross_to(plane, first.material, first.field, first.field, pt_, -1, model_);
  }

  // False for any NaN.
  [[nodiscard]] SLUICE_DEVICE Mask is_sound() const {
    Mask sound =
        has_errors_ && result.steepest < Filter::max_sine && result.chi2 < 1e30F && abs(curvature_) < 1e30F;
    for (int i = 0; i < Filter::parameters; ++i)
      sound = sound && abs(result.state.x[i]) < 1e30F && result.state.variance(i) < 1e30F;
    return sound;
  }

  [[nodiscard]] SLUICE_DEVICE Int freedom() const { return hits + hits - (model_.momentum > 0 ? 4 : 5); }

  [[nodiscard]] SLUICE_DEVICE const Stops& stops() const { return stops_; }

  Filter result;
  Int hits = 0;

 private:
  using Point = BarrelPoint<Float>;
  static constexpr float no_weight = 1e14F;

  SLUICE_DEVICE static Float apart(const Point& a, const Point& b) {
    return sqrt(norm2(a.x - b.x, a.y - b.y));
  }
  // A lane with fewer stops than its neighbours stays at its last.
  [[nodiscard]] SLUICE_DEVICE Int own(int i) const { return max(min(Int(i), stops_.size - 1), Int(0)); }

  // A heavier particle scatters more at all its hits, so the rest of the chi2 raises the bound on one.
  [[nodiscard]] SLUICE_DEVICE Float bound(float max_hit_chi2, Float worst) const {
    return max_hit_chi2 * max((result.chi2 - worst) / (1.5F * to_float(freedom()) + 3.F), Float(1.F));
  }

  // A loose first guess from the chord to the middle: at the first hit for `way` 1, and at the last for -1.
  [[nodiscard]] SLUICE_DEVICE Filter start(const Stop& stop, float way) const {
    const Point& end = way > 0 ? first_ : last_;
    const auto& [normal, distance] = stop.hit.plane;
    const Float chord = apart(end, middle_) * way;
    const Float dx = (middle_.x - end.x) / chord, dy = (middle_.y - end.y) / chord;
    const Float chord_cos = dx * normal.cosine + dy * normal.sine,
                chord_sin = dy * normal.cosine - dx * normal.sine;
    const Float half_turn =
        model_.momentum > 0 ? Float(0.F) : min(max(0.5F * curvature_ * chord, Float(-1.F)), Float(1.F));
    const Float slope = (middle_.z - end.z) / (chord * arc_over_chord(half_turn)),
                secant2 = fma(slope, slope, Float(1.F));
    const Float values[]{stop.hit.u, stop.hit.z,
                         chord_sin * sqrt(1.F - square(half_turn)) - chord_cos * half_turn, slope,
                         q_over_pt_};
    const Float unsure = 100.F * (1.F + stop.hit.var_u + stop.hit.var_z + stop.hit.var_n);
    const Float variances[]{unsure, unsure * secant2, 0.04F, 0.25F * secant2, square(q_over_pt_) + 1e-6F};
    return {{values, variances}, stop.hit.plane};
  }

  template <class BeforeHit>
  SLUICE_DEVICE void run_inwards(Int left_out, BeforeHit before_hit) {
    Stop stop = stops_.stop(own(most_));
    const Filter loose = start(stop, -1);
    result = loose;
    for (int i = most_ - 1; i >= 0; --i) {
      // No result may depend on the neighbours, so a lane that has waited for them begins afresh.
      if (Lanes::width > 1 && i + 1 < most_ && any(stops_.size == i + 1))
        begin_afresh(stops_.size == i + 1, loose);
      before_hit(i, stop);
      const PlaneHit<Float>& hit = stop.hit;
      const Float added = result.add_hit(hit, choose(stop.is_hole || left_out == i, no_weight, 1.F));
      largest_step_ = max(where(stops_.size > i, added), largest_step_);
      // Errors that are no covariance would give a negative chi2 or variance.
      has_errors_ = has_errors_ && hit.var_u > 0.F &&
                    hit.var_u * (hit.var_z + hit.var_n) > square(hit.cov_uz) && hit.var_u < 1e30F;
      if (i == 0) break;
      const Stop next = stops_.stop(own(i - 1));
      result.cross_to(next.hit.plane, stop.material, stop.field, next.field, pt_, -1, model_);
      stop = next;
    }
  }

  SLUICE_DEVICE void begin_afresh(Mask begins, const Filter& loose) {
    const auto set = [&](Float& value, Float to) { value = choose(begins, to, value); };
    for (int i = 0; i < Filter::parameters; ++i) {
      set(result.state.x[i], loose.state.x[i]), set(result.state.d[i], loose.state.d[i]);
      for (int j = i + 1; j < Filter::parameters; ++j) set(result.state.u[i][j], 0.F);
    }
    set(result.chi2, 0.F), set(result.steepest, 0.F);
  }

  const Stops& stops_;
  HelixModel model_;
  int most_;
  Point first_, middle_, last_;  // of a rough helix, which starts the filters and sets their scattering
  Float curvature_, q_over_pt_ = 0.F, pt_ = 1.F, largest_step_ = 0.F;
  Mask has_errors_ = true;
};

}  // namespace sluice
