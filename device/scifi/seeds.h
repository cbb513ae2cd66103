// Finds tracks in the x layers. A hit in the first station and one in the last give the track's turn in the
// magnet, if it came from near the origin. That fixes the curvature, and so a narrow place in the middle
// station.
#pragma once

#include "device/scifi/curve.h"
#include "stream/backend/lane_windows.h"

namespace sluice::scifi {

// Two numbers below 65,536 in one.
template <class I>
SLUICE_DEVICE I both(I high, I low) {
  return high << 16 | low;
}
template <class I>
SLUICE_DEVICE I high_of(I two) {
  return two >> 16 & 0xFFFF;
}
template <class I>
SLUICE_DEVICE I low_of(I two) {
  return two & 0xFFFF;
}

// Three x layers that a track must have hits in. Of the other three it may miss one, so two passes that swap
// the roles find every track with five. Three more, which swap one station each, find the rest of those with
// four.
class SeedLayers {
 public:
  static constexpr int usual_passes = 2, most_passes = 5;

  SLUICE_DEVICE SeedLayers(const ScifiGeometry& detector, const Index& index, int pass, float max_turn)
      : detector_(detector),
        index_(index),
        first_(3 * ones(pass == 1 || pass == 2)),
        middle_(4 + 3 * ones(pass == 1 || pass == 3)),
        last_(11 - 3 * ones(pass == 1 || pass == 4)),
        max_turn_(max_turn),
        per_length_(1 / (dz(last_) - dz(first_))),
        share_(share_of(middle_)),
        sag_(usual_curvature * sagitta(middle_)),
        turn_per_mm_(turn_of(-dz(first_) * per_length_, per_length_)),
        upper_half_(index.first_of_zone(2 * first_ + 1)) {}

  [[nodiscard]] SLUICE_DEVICE Range first_hits() const {
    return {index_.first_of_zone(2 * first_), index_.first_of_zone(2 * first_ + 2)};
  }
  template <class I>
  [[nodiscard]] SLUICE_DEVICE I half_of(I first_hit) const {
    return ones(first_hit >= upper_half_);
  }

  // The hits of the last layer that may go with these of the first.
  [[nodiscard]] SLUICE_DEVICE Ranges partners(Lanes at) const {
    constexpr float max_x_in_magnet = 1750;
    const Int half = half_of(at.index());
    const Float x = x_of(half + 2 * first_, at.load(index_.place));
    const float lever = dz(first_) + middle_z - magnet_z, length = dz(last_) - dz(first_);
    const auto by_turn = [&](float turn) { return (turn - turn_at_rest(x)) * (1 / turn_per_mm_); };
    const auto by_magnet = [&](float there) { return (x - there) * (length / lever); };
    return index_.between(at, half + 2 * last_, x + max(by_turn(-max_turn_), by_magnet(max_x_in_magnet)),
                          x + min(by_turn(max_turn_), by_magnet(-max_x_in_magnet)));
  }

  // The test of these first hits' partners: whether the middle layer has a hit for them.
  [[nodiscard]] SLUICE_DEVICE auto middle_test(const SubGroup& group, Lanes firsts) const {
    const Int half = half_of(firsts.index());
    const Float own_x = x_of(half + 2 * first_, firsts.load(index_.place));
    const auto each = [&](auto value) { return GroupValue(group, value); };
    return [*this, xs = each(own_x), origins = each(origin_of(half + 2 * last_)), halves = each(half)](
               int lane, Lanes at) {
      const Float x = xs[lane],
                  step = fma(to_float(at.load(index_.place) - origins.integer(lane)), Float(mm_per_step), -x);
      const Float turn = fma(step, Float(turn_per_mm_), turn_at_rest(x));
      const Float expected = fma(turn, Float(sag_), fma(step, Float(share_), x));
      const Tolerance near(middle_tolerance(turn, sag_));
      return index_.has_hit(at, middle_, near.cell_of(halves.integer(lane), expected), near.cells, 8) &&
             abs(turn) < max_turn_;
    };
  }

  struct Triplet {
    Mask is_whole;
    Int half;
    Float turn;
    Curve<Float> curve;
  };
  // Through two ends and the hit nearest to where they expect one.
  [[nodiscard]] SLUICE_DEVICE Triplet triplet(Lanes at, Int ends) const {
    const Int half = half_of(high_of(ends));
    const Float x = x_of(half + 2 * first_, at.gather(index_.place, high_of(ends)));
    const Float step = x_of(half + 2 * last_, at.gather(index_.place, low_of(ends))) - x;
    const Float turn = fma(step, Float(turn_per_mm_), turn_at_rest(x));
    const Float miss =
        index_.nearest(at, half + 2 * middle_, fma(turn, Float(sag_), fma(step, Float(share_), x))).miss;
    const Float curvature = fma(miss, Float(usual_curvature / sag_), turn * usual_curvature);
    const Float tx = (step - curvature * (bend(dz(last_)) - bend(dz(first_)))) * per_length_;
    return {abs(miss) < middle_tolerance(turn, sag_),
            half,
            turn,
            {x - tx * dz(first_) - curvature * bend(dz(first_)), tx, curvature}};
  }

  [[nodiscard]] SLUICE_DEVICE static Float tolerance(Float turn) {
    return fma(abs(turn), Float(0.3F), Float(0.4F));
  }

  [[nodiscard]] SLUICE_DEVICE Int more_hits(Lanes at, const Triplet& seed) const {
    const Tolerance near(tolerance(seed.turn));
    const auto has = [&](int layer) {
      return ones(
          index_.has_hit(at, layer, near.cell_of(seed.half, x_at(seed.curve, dz(layer))), near.cells));
    };
    return has(3 - first_) + has(11 - middle_) + has(19 - last_);
  }

 private:
  [[nodiscard]] SLUICE_DEVICE float dz(int layer) const { return detector_.z[layer] - middle_z; }
  [[nodiscard]] SLUICE_DEVICE float share_of(int layer) const {
    return (dz(layer) - dz(first_)) * per_length_;
  }
  // How far a unit curvature moves a layer's hit off the line between the ends.
  [[nodiscard]] SLUICE_DEVICE float sagitta(int layer) const {
    return bend(dz(layer)) - bend(dz(first_)) - share_of(layer) * (bend(dz(last_)) - bend(dz(first_)));
  }
  // The turn is linear in the first hit's x, and in the step in x from there to the last.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE static F turn_at_rest(F x) {
    return x * (-1 / magnet_z);
  }
  // The field is weaker far above and below the beam, and the height is not known yet.
  [[nodiscard]] SLUICE_DEVICE static Float middle_tolerance(Float turn, float sag) {
    return fma(abs(turn), Float(0.3F * abs(sag)), Float(0.5F));
  }

  const ScifiGeometry& detector_;
  Index index_;
  int first_, middle_, last_;
  float max_turn_, per_length_;
  float share_, sag_;  // of the middle layer: its place between the ends, and its sagitta for a unit turn
  float turn_per_mm_;
  int upper_half_;
};

}  // namespace sluice::scifi
