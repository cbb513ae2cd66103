// Collects the hits of a Hough candidate, layer by layer inwards and then outwards.
//
// A track's score is the logarithm of how much likelier its hits are on a helix than by chance at the local
// density of hits. So one threshold serves a sparse event and a crowded one, a short track and a long one.
#pragma once

#include "device/common/helix_filter.h"
#include "device/hough/point_index.h"

namespace sluice::hough {

struct CollectCuts {
  float mass;
  float max_d0;
  float max_pull;
  float hole_cost;
  float min_score;
  int min_hits;
};

// One candidate per CUDA thread or vector lane.
class Collector {
 public:
  static constexpr float no_track = -1e30F;

  // `own` counts from 0. `path[layer * stride + lane]` receives a point, or -1.
  SLUICE_DEVICE Collector(const PointIndex& index, const CollectCuts& cuts, const uint16_t* used, int* path,
                          int stride, Lanes own)
      : index_(index),
        barrel_(index.geometry.barrel),
        cuts_(cuts),
        used_(used),
        path_(path),
        stride_(stride),
        own_(own) {}

  // From two points, the inner one first. Returns the score.
  SLUICE_DEVICE Float collect(Int inner, Int inner_layer, Int outer, Int outer_layer) {
    const PointBarrel& geometry = index_.geometry;
    hits_ = 2;
    tried_ = 0;
    score_ = chi2_ = 0.F;
    for (int l = 0; l < Barrel::max_layers; ++l) {
      own_.store(path_at(l), choose(inner_layer == l, inner, choose(outer_layer == l, outer, Int(-1))));
      const Mask is_between = inner_layer < l && outer_layer > l;
      if (any(is_between) && index_.is_live(l)) score_ = score_ - where(is_between, Float(cuts_.hole_cost));
    }
    const Points a = index_.point(own_, inner), b = index_.point(own_, outer);
    const Float chord = sqrt(norm2(b.x - a.x, b.y - a.y)), thickness = thickness_of(inner_layer);
    curvature_ = 2.F * (a.x * b.y - a.y * b.x) / (a.r * b.r * chord);
    const Float arc = chord * arc_over_chord(0.5F * curvature_ * chord), slope = (b.z - a.z) / arc;
    set_scattering(slope, thickness);
    // The beam line is the third point, but scattering on the way and a small d0 blur it.
    curvature_variance_ = 4.F *
                          (turn_variance_ * thickness * (1.F + 0.3F * to_float(inner_layer)) +
                           square(cuts_.max_d0 / 3.F / a.r) +
                           2.F * square(own_.gather(geometry.error_u, inner_layer) / chord)) /
                          square(b.r);
    Mask is_alive = own_.valid();
    for (int way = -1; way <= 1 && any(is_alive); way += 2) {
      const bool is_out = way > 0;
      const Int from = is_out ? inner_layer : outer_layer, to = is_out ? outer_layer : inner_layer;
      const Float near = square(own_.gather(geometry.error_z, to)),
                  far = square(own_.gather(geometry.error_z, from));
      // Read again, so that a and b need no registers on the way in.
      const Points before = index_.point(own_, is_out ? inner : outer),
                   last = index_.point(own_, is_out ? outer : inner);
      End end{before.x,
              before.y,
              last.x,
              last.y,
              last.r,
              own_.gather(geometry.error_u, to),
              {last.z, slope * to_float(way), near, near / arc, (near + far) / square(arc)}};
      is_alive = follow(is_alive, end, to, way);
    }
    return choose(is_alive && hits_ >= min(cuts_.min_hits, barrel_.layer_count) && score_ >= cuts_.min_score,
                  score_, Float(no_track));
  }
  // How many hits that took.
  [[nodiscard]] SLUICE_DEVICE Int tried() const { return tried_; }

 private:
  // z against the path seen along the beam.
  struct Line {
    Float z, slope;
    Float var_z, covariance, var_slope;
  };

  // The last two hits on the way in or out.
  struct End {
    Float before_x, before_y;
    Float x, y, r, error_u;
    Line line;
  };

  // Where the circle meets a layer.
  struct Crossing {
    Float x, y;
    Float ux, uy;  // the direction
    Float arc, arc_before;
    Float cosine;  // to the layer's normal, or 0 if it does not get there
  };

  struct Miss {
    Float u, v;  // across the track, and along the beam
  };

  // The track near a crossing.
  struct Helix {
    Float x, y, z, ux, uy, slope, half_bend;

    [[nodiscard]] SLUICE_DEVICE Miss miss(Float hit_x, Float hit_y, Float hit_z) const {
      const Float along = (hit_x - x) * ux + (hit_y - y) * uy;
      return {(hit_y - y) * ux - (hit_x - x) * uy - half_bend * square(along), hit_z - z - slope * along};
    }
  };

  [[nodiscard]] SLUICE_DEVICE int* path_at(int l) const {
    const int first = l * stride_;
    return path_ + first;
  }

  [[nodiscard]] SLUICE_DEVICE Float thickness_of(Int l) const {
    return field_of(own_, barrel_, l, offsetof(Barrel::Layer, thickness));
  }

  SLUICE_DEVICE void set_scattering(Float slope, Float thickness) {
    const Float secant2 = fma(slope, slope, Float(1.F)), secant = sqrt(secant2);
    const Float p2 = secant2 * square(curvature_per_tesla * barrel_.tesla) / (square(curvature_) + 1e-14F);
    turn_variance_ = secant2 * scattering_variance(thickness * secant, p2, cuts_.mass) / thickness;
    dip_variance_ = turn_variance_ * secant2;
  }

  // `bend` is the curvature along the way taken.
  SLUICE_DEVICE static Crossing cross(const End& b, Float bend, float radius, float way) {
    const Float dx = b.x - b.before_x, dy = b.y - b.before_y, chord2 = norm2(dx, dy);
    // The chord turned by half its angle is the tangent.
    const Float along = sqrt(max(1.F / chord2 - 0.25F * square(bend), Float(0.F))), across = 0.5F * bend;
    const Float tx = dx * along - dy * across, ty = dy * along + dx * across;
    // A quadratic in t = 2 tan(turn / 2) / bend, which for a straight track is the path.
    const Float outward = b.x * tx + b.y * ty, growth = square(radius) - square(b.r);
    const Float root2 =
        square(outward) + growth * (1.F + bend * (b.y * tx - b.x * ty) - growth * square(across));
    const Float t = growth / (outward + way * sqrt(max(root2, Float(0.F))));
    const Float tangent2 = square(across * t), shrink = 1.F / (1.F + tangent2);
    const Float ahead = t * shrink, aside = across * t * ahead;
    const Float turn_cos = (1.F - tangent2) * shrink, turn_sin = bend * ahead;
    Crossing c{b.x + tx * ahead - ty * aside,
               b.y + ty * ahead + tx * aside,
               tx * turn_cos - ty * turn_sin,
               ty * turn_cos + tx * turn_sin,
               t * fma(fma(tangent2, Float(0.2F), Float(-1.F / 3)), tangent2, Float(1.F)),
               sqrt(chord2),
               0.F};
    c.cosine = where(root2 > 0.F && t > 0.F && tangent2 < 0.3F, way * (c.x * c.ux + c.y * c.uy) / radius);
    return c;
  }

  // On from the layer `start`. Returns the candidates that are not hopeless.
  SLUICE_DEVICE Mask follow(Mask is_alive, End& end, Int start, int step) {
    constexpr float least_cosine = 0.35F, hopeless = -3;
    const float way = to_float(step);
    const Mask is_out = step > 0;
    Float thickness = thickness_of(start), cosine = 1.F;
    Int holes = 0;
    Mask goes_on = is_alive;
    const int earliest = least(choose(is_alive, start * step, Int(Barrel::max_layers))) * step;
    for (int l = earliest + step; l >= 0 && l < barrel_.layer_count && any(goes_on); l += step) {
      const Barrel::Layer& layer = barrel_.layers[l];
      const Crossing c = cross(end, curvature_ * way, layer.radius, way);
      const Mask has_begun = goes_on && start * step < l * step,
                 is_here = has_begun && c.cosine > least_cosine;
      const Mask is_taken =
          any(is_here) ? take_best(is_here, end, c, l, thickness / cosine, way) : Mask(false);
      thickness = choose(is_taken, Float(layer.thickness),
                         choose(is_here, thickness + 0.3F * layer.thickness, thickness));
      cosine = choose(is_taken, c.cosine, cosine);
      const Mask is_hole = is_here && !is_taken && Mask(index_.is_live(l)) &&
                           !(abs(fma(end.line.slope, c.arc, end.line.z)) > layer.half_length);
      score_ = score_ - where(is_hole, Float(cuts_.hole_cost));
      holes = unless(is_taken, holes + ones(is_hole));
      // A track from the beam line crosses every layer inside its hits.
      const Mask ends = (has_begun && !is_here) || holes > 1 + index_.extra_holes;
      is_alive = is_alive && (is_out || !ends) && !(is_hole && score_ < hopeless);
      goes_on = goes_on && is_alive && !ends;
    }
    return is_alive;
  }

  // Returns the candidates that took a hit.
  SLUICE_DEVICE Mask take_best(Mask wanted, End& end, const Crossing& c, int l, Float thickness, float way) {
    const PointBarrel& geometry = index_.geometry;
    const Barrel::Layer& layer = barrel_.layers[l];
    // A particle that has scattered more than a pion so far is likely heavier, and will go on doing so.
    const Float scale = (4.F + chi2_) / (2.F * to_float(hits_));
    const Float lever = c.arc / c.arc_before, sag = 0.5F * c.arc * (c.arc + c.arc_before);
    // The energy lost in a layer changes the curvature a little.
    const Float var_k = curvature_variance_ + square(0.3F * thickness * curvature_);
    const Float var_u = turn_variance_ * thickness * square(c.arc) + var_k * square(sag) +
                        square(geometry.error_u[l]) + square(end.error_u) * norm2(1.F + lever, lever);
    Line line = end.line;
    line.var_slope = line.var_slope + dip_variance_ * thickness;
    line.z = fma(line.slope, c.arc, line.z);
    line.var_z = line.var_z + c.arc * (2.F * line.covariance + c.arc * line.var_slope);
    line.covariance = line.covariance + c.arc * line.var_slope;
    const Float var_z = line.var_z + square(geometry.error_z[l]);

    const Float tangent = sqrt(1.F - min(square(c.cosine), Float(1.F))) / c.cosine;
    const Float max_pull = cuts_.max_pull * sqrt(max(scale, Float(1.F)));
    const Float reach_u = max_pull * sqrt(var_u) / c.cosine + layer.half_depth * tangent;
    const Float reach_z =
        max_pull * sqrt(var_z) + abs(line.slope) * (layer.half_depth / c.cosine + reach_u * tangent);
    const Float azimuth = pseudo_azimuth(c.x, c.y), turn = min(reach_u / layer.radius, Float(0.5F));
    const Float per_u = 1.F / var_u, per_z = 1.F / var_z;
    const Helix helix{c.x, c.y, line.z, c.ux, c.uy, line.slope, 0.5F * way * curvature_};
    const EachLane x(c.x), y(c.y), z(line.z), ux(c.ux), uy(c.uy), slope(line.slope),
        half_bend(helix.half_bend);
    const EachLane each_per_u(per_u), each_per_z(per_z), most(square(max_pull));

    const auto points = index_.points;
    PerLane<int> best(Int(-1));
    PerLane<float> least_cost(Float(0.F));
    const auto take = [&](int lane, int p, int cost_bits) {
      const float cost = as_float(cost_bits);
      if (best[lane] >= 0 &&
          (cost > least_cost[lane] || (cost == least_cost[lane] && points.row[p] > points.row[best[lane]])))
        return;
      best[lane] = p;
      least_cost[lane] = cost;
    };
    const Window<Float> window{azimuth - turn, azimuth + turn, line.z - reach_z, line.z + reach_z};
    const auto measure = [&](int lane, Lanes at) {
      const Helix one{x[lane], y[lane], z[lane], ux[lane], uy[lane], slope[lane], half_bend[lane]};
      const auto [u, v] = one.miss(at.load(points.x), at.load(points.y), at.load(points.z));
      return square(u) * each_per_u[lane] + square(v) * each_per_z[lane];
    };
    const auto judge = [&, used = used_](int lane, Lanes at, Float cost) {
      return Verdict{at.load(used) == 0 && cost < most[lane], as_int(cost)};
    };
    tried_ = tried_ + ones(wanted) * 16 + index_.search(wanted, l, window, measure, judge, take);
    const Int point = best.all();
    if (!any(point >= 0)) return false;

    // Student's distribution, for the tails of scattering.
    constexpr float tail = 6, least_gain = -1, most_chi2 = 12;
    const Float chi2 = least_cost.all();
    const Float chance =
        6.2831853F * scale * sqrt(var_u * var_z) * index_.density(own_, l, line.z) / c.cosine;
    const Float gain = -rough_log(chance) - (0.5F * tail + 1.F) * rough_log(1.F + chi2 / (scale * tail));
    const Mask is_taken = point >= 0 && !(gain < least_gain);
    if (!any(is_taken)) return false;

    const Points hit = index_.point(own_, max(point, Int(0)));
    const auto [u, v] = helix.miss(hit.x, hit.y, hit.z);
    const Float kept = 1.F - line.var_z * per_z;
    const auto set = [&](Float& value, Float to) { value = choose(is_taken, to, value); };
    set(curvature_, curvature_ + way * var_k * sag * u * per_u);
    set(curvature_variance_, var_k * (1.F - var_k * square(sag) * per_u));
    set(end.before_x, end.x);
    set(end.before_y, end.y);
    set(end.x, hit.x);
    set(end.y, hit.y);
    set(end.r, hit.r);
    set(end.error_u, geometry.error_u[l]);
    set(end.line.z, hit.z - kept * v);
    set(end.line.slope, line.slope + line.covariance * per_z * v);
    set(end.line.var_z, line.var_z * kept);
    set(end.line.covariance, line.covariance * kept);
    set(end.line.var_slope, line.var_slope - square(line.covariance) * per_z);
    set(score_, score_ + gain);
    set(chi2_, chi2_ + min(chi2, most_chi2 * scale));
    hits_ = hits_ + ones(is_taken);
    own_.store(path_at(l), choose(is_taken, point, own_.load(path_at(l))));
    return is_taken;
  }

  const PointIndex& index_;
  const Barrel& barrel_;
  const CollectCuts& cuts_;
  const uint16_t* used_;
  int* path_;
  int stride_;
  Lanes own_;
  Int hits_ = 0, tried_ = 0;
  Float score_ = 0.F, chi2_ = 0.F;
  Float curvature_ = 0.F, curvature_variance_ = 0.F;  // on the way out
  Float turn_variance_ = 0.F, dip_variance_ = 0.F;    // per radiation length
};

}  // namespace sluice::hough
