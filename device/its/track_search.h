// Follows a cluster of the outermost layer inwards, to the likeliest track from a vertex that ends in it.
//
// Scattering outweighs the clusters' errors, so a track is judged by its kinks: at each layer, the angle by
// which it leaves a helix. The layers not yet reached count as one kink, on the way to the vertex. That makes
// the windows as narrow as the track's momentum allows, and its chi2 a sum that grows layer by layer.
#pragma once

#include "device/common/helix_filter.h"
#include "device/its/index_table.h"

namespace sluice::its {

struct FollowCuts {
  float min_pt;
  float hit_error, vertex_error;
  float max_pull;
  float max_chi2;  // for each degree of freedom, and three more
};

struct Candidate {
  int clusters[layers];
  float cost;  // minus a log-likelihood
};

class TrackSearch {
 public:
  static constexpr float no_track = 1e30F;

  // `scattering` multiplies the expected angles. Clusters that are `used` are passed over.
  SLUICE_DEVICE TrackSearch(const IndexTable& index, const Barrel& barrel, const FollowCuts& cuts, float mass,
                            float scattering, const int* used, int vertex)
      : index_(index),
        barrel_(barrel),
        cuts_(cuts),
        mass_(mass),
        scattering_(scattering),
        used_(used),
        vertex_(vertex) {}

  // Returns how many clusters it tried.
  SLUICE_DEVICE int run(int outermost) {
    constexpr int next = layers - 2;
    path_[layers - 1] = cluster(outermost);
    const Point b = index_.point(outermost);
    const float most = min(field() / cuts_.min_pt, 1.F / b.r);
    set_helix(most, b);
    // The curvature is unknown but for its bound, and the arc's length with it.
    const float step = b.r - barrel_.layers[next].radius + barrel_.layers[next].half_depth;
    const float turn = 0.6F * most * step;
    const float reach = cuts_.max_pull * sqrt(dip_variance_ * inner_thickness(next)) * step +
                        0.03F * most * step * abs(b.z) + 0.1F;
    const float slope = b.z / b.r;
    const auto is_near = [&](Lanes at) {
      const Float r = at.load(index_.views.r);
      return abs(at.load(index_.views.z) - r * slope) < reach && abs(cross(at, b)) < r * (b.r * turn);
    };
    const float spread = reach / (b.r - step);
    index_.search(next, vertex_, b, {-turn, turn, slope - spread, slope + spread}, tried_, max_tried, is_near,
                  [&](int view) {
                    const Point a = index_.point(view);
                    const float curvature =
                        2.F * (a.x * b.y - a.y * b.x) / (a.r * b.r * sqrt(norm2(b.x - a.x, b.y - a.y)));
                    if (!(abs(curvature) < most)) return;
                    set_helix(curvature, b);
                    take<next>(view, b, {}, {});
                  });
    return tried_;
  }

  Candidate best{{}, no_track};

 private:
  struct Segment {
    float ux, uy;  // the chord's direction
    float arc, slope;
  };

  // The chi2 of the kinks, as a parabola in the difference of the curvature from the seed's.
  struct Kinks {
    float constant = 0, linear = 0, quadratic = 0;

    [[nodiscard]] SLUICE_DEVICE float shift() const { return linear / quadratic; }
    [[nodiscard]] SLUICE_DEVICE float chi2() const { return max(constant - linear * shift(), 0.F); }
  };

  [[nodiscard]] SLUICE_DEVICE float field() const { return curvature_per_tesla * abs(barrel_.tesla); }
  [[nodiscard]] SLUICE_DEVICE int cluster(int view) const {
    return index_.views.source[view] - vertex_ * index_.grid.clusters;
  }
  [[nodiscard]] SLUICE_DEVICE Float cross(Lanes at, Point b) const {
    return at.load(index_.views.y) * b.x - at.load(index_.views.x) * b.y;
  }

  // The thickness which, all at layer l, would bend a track about the vertex as it and those inside it do.
  [[nodiscard]] SLUICE_DEVICE float inner_thickness(int l) const {
    float sum = barrel_.pipe_thickness * square(barrel_.pipe_radius);
    for (int j = 0; j <= l; ++j) sum += barrel_.layers[j].thickness * square(barrel_.layers[j].radius);
    return sum / square(barrel_.layers[l].radius);
  }

  SLUICE_DEVICE void set_helix(float curvature, Point outermost) {
    constexpr float typical_thickness = 0.01F;  // for the logarithm in the scattering angle
    curvature_ = curvature;
    const float secant2 = 1.F + square(outermost.z / outermost.r);
    const float p2 = secant2 * square(field()) / (square(curvature) + 1e-14F);
    const float angle2 = square(scattering_) / typical_thickness *
                         scattering_variance(typical_thickness * sqrt(secant2), p2, mass_);
    turn_variance_ = angle2 * secant2;
    dip_variance_ = turn_variance_ * secant2;
  }

  [[nodiscard]] SLUICE_DEVICE Segment segment(Point from, Point to) const {
    const float dx = to.x - from.x, dy = to.y - from.y;
    const float chord = sqrt(norm2(dx, dy));
    const float arc = chord * arc_over_chord(0.5F * curvature_ * chord);
    return {dx / chord, dy / chord, arc, (to.z - from.z) / arc};
  }

  // `error` is that of the inner segment's first point.
  [[nodiscard]] SLUICE_DEVICE Kinks with_kink(Kinks kinks, Segment inner, Segment outer, float thickness,
                                              float error) const {
    const float per_inner = 1.F / inner.arc, per_outer = 1.F / outer.arc;
    const float measured =
        square(error * per_inner) + square(cuts_.hit_error) * norm2(per_inner + per_outer, per_outer);
    const float sine = inner.ux * outer.uy - inner.uy * outer.ux;
    const float length = 0.5F * (inner.arc + outer.arc);
    const float kink = sine * arc_over_chord(sine) - curvature_ * length;
    const float weight = 1.F / fma(turn_variance_, thickness, measured);
    kinks.constant +=
        square(kink) * weight + square(outer.slope - inner.slope) /
                                    fma(dip_variance_, thickness, measured * (1.F + square(outer.slope)));
    kinks.linear += kink * length * weight;
    kinks.quadratic += square(length) * weight;
    return kinks;
  }

  // The path reaches b, in `layer` + 1. `kinks` are those outside b, and `all` has the way to the vertex too.
  template <int layer>
  SLUICE_DEVICE void grow(Point b, Segment outer, Kinks kinks, Kinks all) {
    const float half_curvature = 0.5F * (curvature_ + all.shift());
    const float b_arc = b.r * arc_over_chord(half_curvature * b.r);
    const float tan_lambda = b.z / b_arc;
    const float radius = barrel_.layers[layer].radius, depth = barrel_.layers[layer].half_depth + 0.2F;
    // How far the cluster can be from the helix through the vertex and b, over its radius.
    const float lever = cuts_.max_pull * (b.r - radius + depth) / b.r;
    const float thickness = inner_thickness(layer);
    const float unsure =
        square(cuts_.vertex_error / radius) + 2.F * square(cuts_.hit_error / (radius * (b.r - radius) / b.r));
    const float turn_reach =
        lever * sqrt(fma(turn_variance_, thickness, unsure + 0.25F * square(b.r) / all.quadratic));
    const float slope_reach =
        lever * sqrt(fma(dip_variance_, thickness, unsure * (1.F + square(tan_lambda))));

    const auto is_near = [&](Lanes at) {
      const Float r = at.load(index_.views.r);
      const Float arc = r * arc_over_chord(r * half_curvature);
      const Float turn = (arc - b_arc) * half_curvature;
      return abs(at.load(index_.views.z) - arc * tan_lambda) < r * slope_reach &&
             abs(cross(at, b) - r * b.r * turn * (1.F - square(turn) * (1.F / 6))) < r * (b.r * turn_reach);
    };
    const float stretch = arc_over_chord(radius * half_curvature);
    const float angle = (radius * stretch - b_arc) * half_curvature;
    const float turn = angle * (1.F + square(angle) * (1.F / 3));
    const float turns = 1.1F * (turn_reach + abs(half_curvature) * depth);
    const float slope = tan_lambda * stretch;
    index_.search(layer, vertex_, b, {turn - turns, turn + turns, slope - slope_reach, slope + slope_reach},
                  tried_, max_tried, is_near, [&](int view) { take<layer>(view, b, outer, kinks); });
  }

  template <int layer>
  SLUICE_DEVICE void take(int view, Point b, Segment outer, Kinks kinks) {
    path_[layer] = cluster(view);
    if (used_[path_[layer]] != 0) return;
    const Point a = index_.point(view);
    const Segment inner = segment(a, b);
    if constexpr (layer < layers - 2)
      kinks = with_kink(kinks, inner, outer, barrel_.layers[layer + 1].thickness, cuts_.hit_error);
    const Kinks all = with_kink(kinks, segment({}, a), inner, inner_thickness(layer), cuts_.vertex_error);
    constexpr int freedom = 2 * (layers - 1 - layer) - 1;
    if (!(all.chi2() < cuts_.max_chi2 * (freedom + 3))) return;
    if constexpr (layer > 0) {
      grow<layer - 1>(a, inner, kinks, all);
    } else {
      // Student's distribution, for the tails of scattering and for heavier particles. The second term is its
      // width: a slow track has wide windows, and fills them by chance more easily.
      constexpr float tails = 8, narrowest = 3e-4F;
      keep(0.5F * (freedom + tails) * rough_log(1.F + all.chi2() * square(scattering_) / tails) +
           0.5F * freedom * rough_log(1.F + turn_variance_ / (square(scattering_) * narrowest)));
    }
  }

  // Equal costs are settled by the clusters' numbers, since the order of the search is left to chance.
  SLUICE_DEVICE void keep(float cost) {
    bool is_better = false;
    for (int l = 0; l < layers; ++l)
      is_better = path_[l] == best.clusters[l] ? is_better : path_[l] < best.clusters[l];
    if (cost == best.cost ? !is_better : !(cost < best.cost)) return;
    best.cost = cost;
    for (int l = 0; l < layers; ++l) best.clusters[l] = path_[l];
  }

  const IndexTable& index_;
  const Barrel& barrel_;
  const FollowCuts& cuts_;
  float mass_, scattering_;
  const int* used_;
  int vertex_;
  int path_[layers]{};
  int tried_ = 0;
  // Of the seed. The variances are per radiation length, of the azimuth and of dz over the arc.
  float curvature_ = 0, turn_variance_ = 0, dip_variance_ = 0;
};

}  // namespace sluice::its
