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

 public:
  static constexpr float no_track = 1e30F;

  // A thread's scratch. Six nested searches need more than a GPU's registers hold.
  struct Trail {
    Candidate best;
    int views[layers];
    // By the layer being searched: the segment that ends next to it, and the kinks outside that one.
    Segment outer[layers - 2];
    Kinks kinks[layers - 2];
    int unused;  // an odd number of words keeps neighbouring threads in different banks of shared memory
  };

  // What all searches share in one layer.
  struct Stage {
    // The thickness which, all in this layer, would bend a track about the vertex as it and those inside it
    // do.
    float inner_thickness;
    float max_chi2;
  };
  SLUICE_DEVICE static Stage stage(const Barrel& barrel, const FollowCuts& cuts, int l) {
    float sum = barrel.pipe_thickness * square(barrel.pipe_radius);
    for (int j = 0; j <= l; ++j) sum += barrel.layers[j].thickness * square(barrel.layers[j].radius);
    return {sum / square(barrel.layers[l].radius), cuts.max_chi2 * to_float(freedom(l) + 3)};
  }

  // `scattering` multiplies the expected angles. Clusters that are `used` are passed over.
  SLUICE_DEVICE TrackSearch(const IndexTable& index, const Barrel& barrel, const Stage* stages,
                            const FollowCuts& cuts, float mass, float scattering, const int* used, int vertex,
                            Trail& trail)
      : index_(index),
        barrel_(barrel),
        stages_(stages),
        cuts_(cuts),
        mass_(mass),
        scattering_(scattering),
        used_(used),
        vertex_(vertex),
        trail_(trail) {}

  // Leaves the best track in the trail, and returns how many clusters it tried.
  SLUICE_DEVICE int run(int outermost) {
    constexpr int next = layers - 2;
    trail_.best = {{}, no_track};
    trail_.views[layers - 1] = outermost;
    const Point b = index_.point(outermost);
    const float most = min(field() / cuts_.min_pt, 1.F / b.r);
    set_helix(most, b);
    // The curvature is unknown but for its bound, and the arc's length with it.
    const float step = b.r - barrel_.layers[next].radius + barrel_.layers[next].half_depth;
    const float turn = 0.6F * most * step;
    const float reach = cuts_.max_pull * sqrt(dip_variance_ * stages_[next].inner_thickness) * step +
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
                    take<next>(view);
                  });
    return tried_;
  }

 private:
  // Of a track that has come as far as this layer.
  SLUICE_DEVICE static constexpr int freedom(int layer) { return 2 * (layers - 1 - layer) - 1; }
  [[nodiscard]] SLUICE_DEVICE float field() const { return curvature_per_tesla * abs(barrel_.tesla); }
  [[nodiscard]] SLUICE_DEVICE int cluster(int view) const {
    return index_.views.source[view] - vertex_ * index_.grid.clusters;
  }
  [[nodiscard]] SLUICE_DEVICE Float cross(Lanes at, Point b) const {
    return at.load(index_.views.y) * b.x - at.load(index_.views.x) * b.y;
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

  // The path reaches b, in `layer` + 1. `all` has the kinks outside b, and the way to the vertex.
  template <int layer>
  SLUICE_DEVICE void grow(Point b, Kinks all) {
    const float half_curvature = 0.5F * (curvature_ + all.shift());
    const float b_arc = b.r * arc_over_chord(half_curvature * b.r);
    const float tan_lambda = b.z / b_arc;
    const float radius = barrel_.layers[layer].radius, depth = barrel_.layers[layer].half_depth + 0.2F;
    // How far the cluster can be from the helix through the vertex and b, over its radius.
    const float lever = cuts_.max_pull * (b.r - radius + depth) / b.r;
    const float thickness = stages_[layer].inner_thickness;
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
                  tried_, max_tried, is_near, [&](int view) { take<layer>(view); });
  }

  template <int layer>
  SLUICE_DEVICE void take(int view) {
    if (used_[cluster(view)] != 0) return;
    trail_.views[layer] = view;
    // Otherwise nvcc keeps a copy of the trail in registers, and spills that.
    if constexpr (!Block::is_serial) asm volatile("" ::: "memory");
    const Point a = index_.point(view), b = index_.point(trail_.views[layer + 1]);
    const Segment inner = segment(a, b);
    Kinks kinks;
    if constexpr (layer < layers - 2) {
      kinks = with_kink(trail_.kinks[layer], inner, trail_.outer[layer], barrel_.layers[layer + 1].thickness,
                        cuts_.hit_error);
    }
    const Kinks all =
        with_kink(kinks, segment({}, a), inner, stages_[layer].inner_thickness, cuts_.vertex_error);
    if (!(all.chi2() < stages_[layer].max_chi2)) return;
    if constexpr (layer > 0) {
      trail_.outer[layer - 1] = inner;
      trail_.kinks[layer - 1] = kinks;
      grow<layer - 1>(a, all);
    } else {
      // Student's distribution, for the tails of scattering and for heavier particles. The second term is its
      // width: a slow track has wide windows, and fills them by chance more easily.
      constexpr float tails = 8, narrowest = 3e-4F;
      keep(0.5F * (freedom(0) + tails) * rough_log(1.F + all.chi2() * square(scattering_) / tails) +
           0.5F * freedom(0) * rough_log(1.F + turn_variance_ / (square(scattering_) * narrowest)));
    }
  }

  // Equal costs are settled by the clusters' numbers, since the order of the search is left to chance.
  SLUICE_DEVICE void keep(float cost) {
    Candidate& best = trail_.best;
    if (!(cost <= best.cost)) return;
    Candidate found{{}, cost};
    bool is_better = false;
    for (int l = 0; l < layers; ++l) {
      found.clusters[l] = cluster(trail_.views[l]);
      if (found.clusters[l] != best.clusters[l]) is_better = found.clusters[l] < best.clusters[l];
    }
    if (cost < best.cost || is_better) best = found;
  }

  const IndexTable& index_;
  const Barrel& barrel_;
  const Stage* stages_;  // by layer
  const FollowCuts& cuts_;
  float mass_, scattering_;
  const int* used_;
  int vertex_;
  Trail& trail_;
  int tried_ = 0;
  // Of the seed. The variances are per radiation length, of the azimuth and of dz over the arc.
  float curvature_ = 0, turn_variance_ = 0, dip_variance_ = 0;
};

}  // namespace sluice::its
