// Follows a cluster of the outermost layer inwards, to the likeliest track from a vertex that ends in it.
//
// Scattering outweighs the clusters' errors, so a track is judged by its kinks: at each layer, the angle by
// which it leaves a helix. The layers not yet reached count as one kink, on the way to the vertex. That makes
// the windows as narrow as the track's momentum allows, and its chi2 a sum that grows layer by layer.
//
// Its score is the logarithm of how much likelier its clusters are on a track than by chance. In a crowded
// event the wide windows of a soft track are always filled, and the score then ends the search early.
#pragma once

#include "device/common/helix_filter.h"
#include "device/its/paths.h"

namespace sluice::its {

struct FollowCuts {
  float min_pt;
  float hit_error, vertex_error;
  float max_pull;
  float max_chi2;  // for each degree of freedom, and three more
  float min_score, min_holed_score;
};

// The model for a PathSearch. A path ends in b, and a is the cluster that it tries.
class TrackModel {
 public:
  enum Word : uint8_t {
    // Of the seed. The variances are per radiation length, of the azimuth and of dz over the arc.
    curvature,
    turn_variance,
    dip_variance,
    // The Segment that begins in b, and the Kinks outside b.
    ux,
    uy,
    arc,
    slope,
    constant,
    linear,
    quadratic,
    // With the kink on the way to the vertex too.
    half_curvature,
    all_quadratic,
    chi2,
    // The score of a perfect fit, the degrees of freedom, and 1 once it has a hole.
    best_score,
    freedom,
    has_hole,
    // The radiation lengths that make the kink in b, and those that a hole adds to the next.
    b_thickness,
    hole_thickness,
    carried,
    // Of the search: the helix through the vertex and b, and how far from it a cluster may be.
    b_arc = carried,
    tan_lambda,
    turn_reach,
    slope_reach,
    gain,
    words
  };
  using Layer = Paths<words>;
  static constexpr bool may_skip = true;

  // What all searches share in one layer.
  struct Stage {
    // The thickness which, all in this layer, would bend a track about the vertex as it and those inside it
    // do.
    float inner_thickness;
    float half_depth;  // as seen from the vertices
    float density;     // of free clusters, in azimuth and eta
  };
  // `off_axis` is the largest distance of a vertex from the barrel's axis. The windows allow for 0.2 mm
  // anyway.
  SLUICE_DEVICE static Stage stage(const Barrel& barrel, float off_axis, int free_clusters, int l) {
    float sum = barrel.pipe_thickness * square(barrel.pipe_radius);
    for (int j = 0; j <= l; ++j) sum += barrel.layers[j].thickness * square(barrel.layers[j].radius);
    const Barrel::Layer& layer = barrel.layers[l];
    const float slope = layer.half_length / layer.radius,
                etas = 2.F * rough_log(slope + sqrt(1.F + square(slope)));
    return {sum / square(layer.radius), layer.half_depth + max(off_axis - 0.2F, 0.F),
            to_float(free_clusters + 1) / (6.2831853F * etas)};
  }

  // `scattering` multiplies the expected angles. Clusters that are `used` are passed over.
  SLUICE_DEVICE TrackModel(const IndexTable& index, const Barrel& barrel, const Stage* stages,
                           const FollowCuts& cuts, float mass, float scattering, const int* used, Holes holes)
      : index_(index),
        barrel_(barrel),
        stages_(stages),
        cuts_(cuts),
        mass_(mass),
        scattering_(scattering),
        used_(used),
        holes_(holes) {}

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Region<Float> aim(int layer, Lanes at, Layer& paths) const {
    return is_first ? aim_blindly(layer, at, paths) : aim_along_helix(layer, at, paths);
  }

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Mask test(int /*layer*/, const Layer& paths, int p, Lanes at) const {
    const Point b = paths.point(p);
    const auto word = [&](Word which) { return paths.state[which][p]; };
    const Points a = index_.points(at);
    const Float cross = a.y * b.x - a.x * b.y;
    if constexpr (is_first) {
      // A stiffer pair has scattered less.
      const Float widest = a.r * word(turn_reach);
      return abs(cross) < widest &&
             (abs(a.z - a.r * word(tan_lambda)) - least_reach()) * widest <
                 word(slope_reach) * 1.4F * abs(cross) &&
             abs(a.z - a.r * word(tan_lambda)) < word(slope_reach);
    } else {
      const Float a_arc = a.r * arc_over_chord(a.r * word(half_curvature));
      const Float turn = (a_arc - word(b_arc)) * word(half_curvature);
      return abs(a.z - a_arc * word(tan_lambda)) < a.r * word(slope_reach) &&
             abs(cross - a.r * b.r * turn * (1.F - square(turn) * (1.F / 6))) < a.r * word(turn_reach);
    }
  }

  [[nodiscard]] SLUICE_DEVICE bool is_free(int vertex, int view) const {
    return used_[index_.views.source[view] - vertex * index_.grid.clusters] == 0;
  }

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Mask extend(int layer, Lanes at, const Layer& paths, const Step& step,
                                          Float* state) const {
    const auto old = [&](Word word) { return at.gather(paths.state[word], step.parent); };
    const Points& a = step.to;
    const Points b = paths.points(at, step.parent);
    Mask passed = true;
    Helix helix;
    if constexpr (is_first) {
      helix = helix_of(2.F * (a.x * b.y - a.y * b.x) / (a.r * b.r * sqrt(norm2(b.x - a.x, b.y - a.y))), b);
      passed = abs(helix.curvature) < max_curvature(b);
    } else {
      helix = {old(curvature), old(turn_variance), old(dip_variance)};
    }
    const Segment inner = segment(helix, a, b);
    Kinks kinks;
    if constexpr (!is_first) {
      kinks = with_kink(helix, {old(constant), old(linear), old(quadratic)}, inner,
                        {old(ux), old(uy), old(arc), old(slope)}, old(b_thickness), cuts_.hit_error);
    }
    const Float skipped = is_first ? Float(0.F) : old(hole_thickness);
    const Kinks all = with_kink(helix, kinks, segment(helix, {0.F, 0.F, 0.F, 0.F}, a), inner,
                                stages_[layer].inner_thickness + skipped, cuts_.vertex_error);
    const Float shift = all.linear / all.quadratic;
    Float best;
    if constexpr (is_first) {
      best = -rough_log(doublet_chance(layer, helix, b, b.r - a.r));
    } else {
      best = old(best_score) + old(gain);
    }
    const Float values[carried]{helix.curvature,
                                helix.turn_variance,
                                helix.dip_variance,
                                inner.ux,
                                inner.uy,
                                inner.arc,
                                inner.slope,
                                kinks.constant,
                                kinks.linear,
                                kinks.quadratic,
                                0.5F * (helix.curvature + shift),
                                all.quadratic,
                                max(all.constant - all.linear * shift, Float(0.F)),
                                best,
                                is_first ? Float(1.F) : old(freedom) + 2.F,
                                is_first ? Float(holes_ == Holes::outer ? 1.F : 0.F) : old(has_hole),
                                barrel_.layers[layer].thickness + skipped,
                                0.F};
    for (int word = 0; word < carried; ++word) state[word] = values[word];
    return passed && state[chi2] < cuts_.max_chi2 * (state[freedom] + 3.F) && is_likely(layer, state);
  }

  [[nodiscard]] SLUICE_DEVICE Mask skip(int layer, Lanes at, const Layer& paths, Float* state) const {
    for (int word = 0; word < carried; ++word) state[word] = at.load(paths.state[word]);
    const Mask is_whole = state[has_hole] == 0.F;
    // The layer's material makes a part of the kinks on either side of it.
    const Float outside = at.load(paths.r),
                share = (outside - barrel_.layers[layer].radius) /
                        (outside - (layer > 0 ? barrel_.layers[layer - 1].radius : 0.F));
    state[b_thickness] = fma(square(1.F - share), Float(barrel_.layers[layer].thickness), state[b_thickness]);
    state[hole_thickness] = square(share) * barrel_.layers[layer].thickness;
    state[has_hole] = 1.F;
    return is_whole && is_likely(layer, state);
  }

  // The lower, the better a full path's score. A whole track is preferred to one with a hole.
  [[nodiscard]] SLUICE_DEVICE float cost(const Layer& paths, int p) const {
    constexpr float best = 100, hole_cost = 3;
    const auto word = [&](Word which) { return paths.state[which][p]; };
    return best - score(word(best_score), word(chi2), word(freedom)) + hole_cost * word(has_hole);
  }

 private:
  static constexpr float tails = 8;

  struct Helix {
    Float curvature, turn_variance, dip_variance;
  };
  struct Segment {
    Float ux, uy;  // the chord's direction
    Float arc, slope;
  };
  // The chi2 of the kinks, as a parabola in the difference of the curvature from the seed's.
  struct Kinks {
    Float constant = 0.F, linear = 0.F, quadratic = 0.F;
  };

  // By Student's distribution, for the tails of scattering and for heavier particles.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F score(F best, F kinks, F degrees) const {
    return best - 0.5F * (degrees + tails) * rough_log(1.F + kinks * (square(scattering_) / tails));
  }
  [[nodiscard]] SLUICE_DEVICE Mask is_likely(int layer, const Float* state) const {
    return score(state[best_score], state[chi2], state[freedom]) > least_score(layer);
  }
  // A track with a hole must end far above chance, but each cluster still to come may add to its score.
  [[nodiscard]] SLUICE_DEVICE float least_score(int layer) const {
    return holes_ == Holes::none ? cuts_.min_score : cuts_.min_holed_score - 1.75F * to_float(layer);
  }
  // How many second clusters fit as well by chance, with any vertex and any usual curvature.
  [[nodiscard]] SLUICE_DEVICE Float doublet_chance(int layer, const Helix& helix, const Points& b,
                                                   Float step) const {
    constexpr float usual_curvatures = 2e-3F;  // twice their range
    const Float dip_width =
        sqrt(helix.dip_variance * stages_[layer].inner_thickness + square(cuts_.vertex_error / b.r)) * step /
        b.r;
    return 2.5F * dip_width * step * usual_curvatures * density(layer, b) * to_float(index_.grid.vertices);
  }
  // Of a layer's free clusters, in the azimuth and z / r of a point.
  [[nodiscard]] SLUICE_DEVICE Float density(int layer, const Points& b) const {
    return stages_[layer].density * b.r / sqrt(norm2(b.r, b.z));
  }
  // In z, of a first step.
  [[nodiscard]] SLUICE_DEVICE float least_reach() const {
    return 0.08F + 1.4F * cuts_.max_pull * cuts_.hit_error;
  }
  [[nodiscard]] SLUICE_DEVICE float field() const { return curvature_per_tesla * abs(barrel_.tesla); }
  [[nodiscard]] SLUICE_DEVICE Float max_curvature(const Points& outermost) const {
    return min(Float(field() / cuts_.min_pt), 1.F / outermost.r);
  }

  [[nodiscard]] SLUICE_DEVICE Helix helix_of(Float bend, const Points& outermost) const {
    constexpr float typical_thickness = 0.01F;  // for the logarithm in the scattering angle
    const Float secant2 = 1.F + square(outermost.z / outermost.r);
    const Float p2 = secant2 * square(field()) / (square(bend) + 1e-14F);
    const Float angle2 = square(scattering_) / typical_thickness *
                         scattering_variance(typical_thickness * sqrt(secant2), p2, mass_);
    return {bend, angle2 * secant2, angle2 * secant2 * secant2};
  }

  SLUICE_DEVICE static Segment segment(const Helix& helix, const Points& from, const Points& to) {
    const Float dx = to.x - from.x, dy = to.y - from.y;
    const Float chord = sqrt(norm2(dx, dy));
    const Float length = chord * arc_over_chord(0.5F * helix.curvature * chord);
    return {dx / chord, dy / chord, length, (to.z - from.z) / length};
  }

  // `error` is that of the inner segment's first point.
  [[nodiscard]] SLUICE_DEVICE Kinks with_kink(const Helix& helix, const Kinks& kinks, const Segment& inner,
                                              const Segment& outer, Float thickness, float error) const {
    const Float per_inner = 1.F / inner.arc, per_outer = 1.F / outer.arc;
    const Float measured =
        square(error * per_inner) + square(cuts_.hit_error) * norm2(per_inner + per_outer, per_outer);
    const Float sine = inner.ux * outer.uy - inner.uy * outer.ux;
    const Float length = 0.5F * (inner.arc + outer.arc);
    const Float kink = sine * arc_over_chord(sine) - helix.curvature * length;
    const Float weight = 1.F / fma(helix.turn_variance, thickness, measured);
    const Float dip_chi2 = square(outer.slope - inner.slope) /
                           fma(helix.dip_variance, thickness, measured * (1.F + square(outer.slope)));
    return {kinks.constant + (square(kink) * weight + dip_chi2), kinks.linear + kink * length * weight,
            kinks.quadratic + square(length) * weight};
  }

  // The curvature is unknown but for its bound, and the arc's length with it. Here the reach in z is in mm.
  [[nodiscard]] SLUICE_DEVICE Region<Float> aim_blindly(int layer, Lanes at, Layer& paths) const {
    const Points b = paths.points(at);
    const Float step = b.r - barrel_.layers[layer].radius + stages_[layer].half_depth;
    // A softer track than this would begin with too low a score.
    const float allowed =
        least_score(layer) > 0 ? exp_of_minus(least_score(layer)) : 1.F / exp_of_minus(-least_score(layer));
    const Float most =
        max_curvature(b) *
        min(allowed / doublet_chance(layer, helix_of(max_curvature(b), b), b, step), Float(1.F));
    const Float turn = 0.6F * most * step;
    const Float reach =
        cuts_.max_pull * sqrt(helix_of(most, b).dip_variance * stages_[layer].inner_thickness) * step +
        0.03F * most * step * abs(b.z) + least_reach();
    const Float middle = b.z / b.r, spread = reach / (b.r - step);
    at.store(paths.state[tan_lambda], middle);
    at.store(paths.state[turn_reach], b.r * turn);
    at.store(paths.state[slope_reach], reach);
    return {-turn, turn, middle - spread, middle + spread};
  }

  [[nodiscard]] SLUICE_DEVICE Region<Float> aim_along_helix(int layer, Lanes at, Layer& paths) const {
    const auto word = [&](Word which) { return at.load(paths.state[which]); };
    const Points b = paths.points(at);
    const Float half = word(half_curvature);
    const Float length = b.r * arc_over_chord(half * b.r);
    const Float dip = b.z / length;
    const float radius = barrel_.layers[layer].radius, depth = stages_[layer].half_depth + 0.2F;
    // How far the cluster can be from the helix through the vertex and b, over its radius.
    const Float lever = (b.r - radius + depth) / b.r;
    const Float thickness = stages_[layer].inner_thickness + word(hole_thickness);
    const Float unsure =
        square(cuts_.vertex_error / radius) + 2.F * square(cuts_.hit_error / (radius * (b.r - radius) / b.r));
    Float sideways =
        lever * sqrt(fma(word(turn_variance), thickness, unsure + 0.25F * square(b.r) / word(all_quadratic)));
    Float spread = lever * sqrt(fma(word(dip_variance), thickness, unsure * (1.F + square(dip))));
    const Float best_gain =
        -rough_log(6.2831853F / square(scattering_) * sideways * spread * density(layer, b));
    // No cluster beyond this leaves a good enough score. The series is a little more than exp(x) - 1.
    const Float x =
        (word(best_score) + best_gain - least_score(layer)) / (0.5F * (word(freedom) + 2.F + tails));
    const Float room =
        tails / square(scattering_) * x * fma(fma(x, Float(0.3F), Float(0.5F)), x, Float(1.F)) - word(chi2);
    const Float pull = sqrt(min(max(room, Float(0.F)), Float(square(cuts_.max_pull))));
    sideways = sideways * pull, spread = spread * pull;
    at.store(paths.state[gain], best_gain);
    at.store(paths.state[b_arc], length);
    at.store(paths.state[tan_lambda], dip);
    at.store(paths.state[turn_reach], b.r * sideways);
    at.store(paths.state[slope_reach], spread);

    const Float stretch = arc_over_chord(radius * half);
    const Float angle = (radius * stretch - length) * half;
    const Float turn = angle * (1.F + square(angle) * (1.F / 3));
    const Float turns = 1.1F * (sideways + abs(half) * depth);
    return {turn - turns, turn + turns, dip * stretch - spread, dip * stretch + spread};
  }

  const IndexTable& index_;
  const Barrel& barrel_;
  const Stage* stages_;  // by layer
  const FollowCuts& cuts_;
  float mass_, scattering_;
  const int* used_;
  Holes holes_;
};

}  // namespace sluice::its
