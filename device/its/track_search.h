// Follows a cluster of the outermost layer inwards, to the likeliest track from a vertex that ends in it.
//
// Scattering outweighs the clusters' errors, so a track is judged by its kinks: at each layer, the angle by
// which it leaves a helix. The layers not yet reached count as one kink, on the way to the vertex. That makes
// the windows as narrow as the track's momentum allows, and its chi2 a sum that grows layer by layer.
#pragma once

#include "device/common/helix_filter.h"
#include "device/its/paths.h"

namespace sluice::its {

struct FollowCuts {
  float min_pt;
  float hit_error, vertex_error;
  float max_pull;
  float max_chi2;  // for each degree of freedom, and three more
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
    carried,
    // Of the search: the helix through the vertex and b, and how far from it a cluster may be.
    b_arc = carried,
    tan_lambda,
    turn_reach,
    slope_reach,
    words
  };
  using Layer = Paths<words>;

  // What all searches share in one layer.
  struct Stage {
    // The thickness which, all in this layer, would bend a track about the vertex as it and those inside it
    // do.
    float inner_thickness;
    float max_chi2;
    float half_depth;  // as seen from the vertices
  };
  // `off_axis` is the largest distance of a vertex from the barrel's axis. The windows allow for 0.2 mm
  // anyway.
  SLUICE_DEVICE static Stage stage(const Barrel& barrel, const FollowCuts& cuts, float off_axis, int l) {
    float sum = barrel.pipe_thickness * square(barrel.pipe_radius);
    for (int j = 0; j <= l; ++j) sum += barrel.layers[j].thickness * square(barrel.layers[j].radius);
    return {sum / square(barrel.layers[l].radius), cuts.max_chi2 * to_float(freedom(l) + 3),
            barrel.layers[l].half_depth + max(off_axis - 0.2F, 0.F)};
  }

  // `scattering` multiplies the expected angles. Clusters that are `used` are passed over.
  SLUICE_DEVICE TrackModel(const IndexTable& index, const Barrel& barrel, const Stage* stages,
                           const FollowCuts& cuts, float mass, float scattering, const int* used)
      : index_(index),
        barrel_(barrel),
        stages_(stages),
        cuts_(cuts),
        mass_(mass),
        scattering_(scattering),
        used_(used) {}

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Region<Float> aim(int layer, Lanes at, Layer& paths) const {
    return is_first ? aim_blindly(layer, at, paths) : aim_along_helix(layer, at, paths);
  }

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE auto test(int /*layer*/, const Layer& paths, int p) const {
    return [this, &paths, p, b = paths.point(p)](Lanes at) -> Mask {
      const auto word = [&](Word which) { return paths.state[which][p]; };
      const Points a = index_.points(at);
      const Float cross = a.y * b.x - a.x * b.y;
      if constexpr (is_first) {
        return abs(a.z - a.r * word(tan_lambda)) < word(slope_reach) && abs(cross) < a.r * word(turn_reach);
      } else {
        const Float a_arc = a.r * arc_over_chord(a.r * word(half_curvature));
        const Float turn = (a_arc - word(b_arc)) * word(half_curvature);
        return abs(a.z - a_arc * word(tan_lambda)) < a.r * word(slope_reach) &&
               abs(cross - a.r * b.r * turn * (1.F - square(turn) * (1.F / 6))) < a.r * word(turn_reach);
      }
    };
  }

  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE Mask extend(int layer, Lanes at, const Layer& paths, const Step& step,
                                          Float* state) const {
    const auto old = [&](Word word) { return at.gather(paths.state[word], step.parent); };
    const Points& a = step.to;
    const Points b = paths.points(at, step.parent);
    const Int cluster = at.gather(index_.views.source, step.view) - step.vertex * index_.grid.clusters;
    Mask passed = at.gather(used_, cluster) == 0;
    Helix helix;
    if constexpr (is_first) {
      helix = helix_of(2.F * (a.x * b.y - a.y * b.x) / (a.r * b.r * sqrt(norm2(b.x - a.x, b.y - a.y))), b);
      passed = passed && abs(helix.curvature) < max_curvature(b);
    } else {
      helix = {old(curvature), old(turn_variance), old(dip_variance)};
    }
    const Segment inner = segment(helix, a, b);
    Kinks kinks;
    if constexpr (!is_first) {
      kinks = with_kink(helix, {old(constant), old(linear), old(quadratic)}, inner,
                        {old(ux), old(uy), old(arc), old(slope)}, barrel_.layers[layer + 1].thickness,
                        cuts_.hit_error);
    }
    const Kinks all = with_kink(helix, kinks, segment(helix, {0.F, 0.F, 0.F, 0.F}, a), inner,
                                stages_[layer].inner_thickness, cuts_.vertex_error);
    const Float shift = all.linear / all.quadratic;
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
                                max(all.constant - all.linear * shift, Float(0.F))};
    for (int word = 0; word < carried; ++word) state[word] = values[word];
    return passed && state[chi2] < stages_[layer].max_chi2;
  }

  // Minus the log-likelihood of a full path. It is Student's distribution, for the tails of scattering and
  // for heavier particles. The second term is its width: a slow track has wide windows, and fills them by
  // chance more easily.
  [[nodiscard]] SLUICE_DEVICE float cost(const Layer& paths, int p) const {
    constexpr float tails = 8, narrowest = 3e-4F;
    return 0.5F * (freedom(0) + tails) * rough_log(1.F + paths.state[chi2][p] * square(scattering_) / tails) +
           0.5F * freedom(0) *
               rough_log(1.F + paths.state[turn_variance][p] / (square(scattering_) * narrowest));
  }

 private:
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

  // Of a track that has come as far as this layer.
  SLUICE_DEVICE static constexpr int freedom(int layer) { return 2 * (layers - 1 - layer) - 1; }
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
    const Float most = max_curvature(b);
    const Float step = b.r - barrel_.layers[layer].radius + stages_[layer].half_depth;
    const Float turn = 0.6F * most * step;
    const Float reach =
        cuts_.max_pull * sqrt(helix_of(most, b).dip_variance * stages_[layer].inner_thickness) * step +
        0.03F * most * step * abs(b.z) + 0.1F;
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
    const Float lever = cuts_.max_pull * (b.r - radius + depth) / b.r;
    const Float thickness = stages_[layer].inner_thickness;
    const Float unsure =
        square(cuts_.vertex_error / radius) + 2.F * square(cuts_.hit_error / (radius * (b.r - radius) / b.r));
    const Float sideways =
        lever * sqrt(fma(word(turn_variance), thickness, unsure + 0.25F * square(b.r) / word(all_quadratic)));
    const Float spread = lever * sqrt(fma(word(dip_variance), thickness, unsure * (1.F + square(dip))));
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
};

}  // namespace sluice::its
