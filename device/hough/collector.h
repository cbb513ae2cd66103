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

class Collector {
 public:
  static constexpr float no_track = -1e30F;

  // `path` receives a point for each layer, or -1.
  SLUICE_DEVICE Collector(const PointIndex& index, const CollectCuts& cuts, const uint16_t* used, int* path)
      : index_(index), barrel_(index.geometry.barrel), cuts_(cuts), used_(used), path_(path) {}

  // From two points, the inner one first. Returns the score.
  SLUICE_DEVICE float collect(int inner, int inner_layer, int outer, int outer_layer, int& tried) {
    for_window(0, Barrel::max_layers, [&](Lanes at) { at.store(path_, Int(-1)); });
    path_[inner_layer] = inner;
    path_[outer_layer] = outer;
    hits_ = 2;
    score_ = 0;
    for (int l = inner_layer + 1; l < outer_layer; ++l) score_ -= where(index_.is_live(l), cuts_.hole_cost);
    chi2_ = 0;
    const Point a = index_.point(inner), b = index_.point(outer);
    const float chord = sqrt(norm2(b.x - a.x, b.y - a.y));
    curvature_ = 2.F * (a.x * b.y - a.y * b.x) / (a.r * b.r * chord);
    const float arc = chord * arc_over_chord(0.5F * curvature_ * chord), slope = (b.z - a.z) / arc;
    set_scattering(slope, barrel_.layers[inner_layer].thickness);
    // The beam line is the third point, but scattering on the way and a small d0 blur it.
    curvature_variance_ =
        4.F *
        (turn_variance_ * barrel_.layers[inner_layer].thickness * (1.F + 0.3F * to_float(inner_layer)) +
         square(cuts_.max_d0 / 3.F / a.r) + 2.F * square(index_.geometry.error_u[inner_layer] / chord)) /
        square(b.r);
    for (int way = -1; way <= 1; way += 2) {
      const bool is_out = way > 0;
      const int from = is_out ? inner_layer : outer_layer, to = is_out ? outer_layer : inner_layer;
      const float near = square(index_.geometry.error_z[to]), far = square(index_.geometry.error_z[from]);
      // Read again, so that a and b need no registers on the way in.
      const Point last = index_.point(is_out ? outer : inner);
      End end{index_.point(is_out ? inner : outer),
              last,
              to,
              {last.z, slope * to_float(way), near, near / arc, (near + far) / square(arc)}};
      if (!follow(end, way, tried)) return no_track;
    }
    return hits_ >= min(cuts_.min_hits, barrel_.layer_count) && score_ >= cuts_.min_score ? score_ : no_track;
  }

 private:
  // z against the path seen along the beam.
  struct Line {
    float z, slope;
    float var_z, covariance, var_slope;
  };

  // The last two hits on the way in or out.
  struct End {
    Point before, last;
    int layer;
    Line line;
  };

  // Where the circle meets a layer.
  struct Crossing {
    float x, y;
    float ux, uy;  // the direction
    float arc, arc_before;
    float cosine;  // to the layer's normal, or 0 if it does not get there
  };

  SLUICE_DEVICE void set_scattering(float slope, float thickness) {
    const float secant2 = fma(slope, slope, 1.F), secant = sqrt(secant2);
    const float p2 = secant2 * square(curvature_per_tesla * barrel_.tesla) / (square(curvature_) + 1e-14F);
    turn_variance_ = secant2 * scattering_variance(thickness * secant, p2, cuts_.mass) / thickness;
    dip_variance_ = turn_variance_ * secant2;
  }

  // `bend` is the curvature along the way taken.
  SLUICE_DEVICE static Crossing cross(const End& end, float bend, float radius, float way) {
    const Point& b = end.last;
    const float dx = b.x - end.before.x, dy = b.y - end.before.y, chord2 = norm2(dx, dy);
    // The chord turned by half its angle is the tangent.
    const float along = sqrt(max(1.F / chord2 - 0.25F * square(bend), 0.F)), across = 0.5F * bend;
    const float tx = dx * along - dy * across, ty = dy * along + dx * across;
    // A quadratic in t = 2 tan(turn / 2) / bend, which for a straight track is the path.
    const float outward = b.x * tx + b.y * ty, growth = square(radius) - square(b.r);
    const float root2 =
        square(outward) + growth * (1.F + bend * (b.y * tx - b.x * ty) - growth * square(across));
    const float t = growth / (outward + way * sqrt(max(root2, 0.F)));
    const float tangent2 = square(across * t), shrink = 1.F / (1.F + tangent2);
    const float ahead = t * shrink, aside = across * t * ahead;
    const float turn_cos = (1.F - tangent2) * shrink, turn_sin = bend * ahead;
    Crossing c{b.x + tx * ahead - ty * aside,
               b.y + ty * ahead + tx * aside,
               tx * turn_cos - ty * turn_sin,
               ty * turn_cos + tx * turn_sin,
               t * fma(fma(tangent2, 0.2F, -1.F / 3), tangent2, 1.F),
               sqrt(chord2),
               0};
    if (root2 > 0 && t > 0 && tangent2 < 0.3F) c.cosine = way * (c.x * c.ux + c.y * c.uy) / radius;
    return c;
  }

  // False if the candidate is hopeless.
  SLUICE_DEVICE bool follow(End& end, int step, int& tried) {
    constexpr float least_cosine = 0.35F, hopeless = -3;
    const float way = to_float(step);
    float thickness = barrel_.layers[end.layer].thickness, cosine = 1;
    int holes = 0;
    for (int l = end.layer + step; l >= 0 && l < barrel_.layer_count && holes < 2; l += step) {
      const Barrel::Layer& layer = barrel_.layers[l];
      const Crossing c = cross(end, curvature_ * way, layer.radius, way);
      // A track from the beam line crosses every layer inside its hits.
      if (!(c.cosine > least_cosine)) return step > 0;
      if (take_best(end, c, l, thickness / cosine, way, tried)) {
        thickness = layer.thickness;
        cosine = c.cosine;
        holes = 0;
        continue;
      }
      thickness += 0.3F * layer.thickness;
      if (abs(fma(end.line.slope, c.arc, end.line.z)) > layer.half_length || !index_.is_live(l)) continue;
      score_ -= cuts_.hole_cost;
      ++holes;
      if (score_ < hopeless) return false;
    }
    return step > 0 || holes < 2;
  }

  SLUICE_DEVICE bool take_best(End& end, const Crossing& c, int l, float thickness, float way, int& tried) {
    const PointBarrel& geometry = index_.geometry;
    const Barrel::Layer& layer = barrel_.layers[l];
    // A particle that has scattered more than a pion so far is likely heavier, and will go on doing so.
    const float scale = (4.F + chi2_) / (2.F * to_float(hits_));
    const float lever = c.arc / c.arc_before, sag = 0.5F * c.arc * (c.arc + c.arc_before);
    // The energy lost in a layer changes the curvature a little.
    const float var_k = curvature_variance_ + square(0.3F * thickness * curvature_);
    const float var_u = turn_variance_ * thickness * square(c.arc) + var_k * square(sag) +
                        square(geometry.error_u[l]) +
                        square(geometry.error_u[end.layer]) * norm2(1.F + lever, lever);
    Line line = end.line;
    line.var_slope += dip_variance_ * thickness;
    line.z = fma(line.slope, c.arc, line.z);
    line.var_z += c.arc * (2.F * line.covariance + c.arc * line.var_slope);
    line.covariance += c.arc * line.var_slope;
    const float var_z = line.var_z + square(geometry.error_z[l]);

    const float tangent = sqrt(1.F - min(square(c.cosine), 1.F)) / c.cosine;
    const float max_pull = cuts_.max_pull * sqrt(max(scale, 1.F));
    const float reach_u = max_pull * sqrt(var_u) / c.cosine + layer.half_depth * tangent;
    const float reach_z =
        max_pull * sqrt(var_z) + abs(line.slope) * (layer.half_depth / c.cosine + reach_u * tangent);
    const float azimuth = pseudo_azimuth(c.x, c.y), turn = min(reach_u / layer.radius, 0.5F);
    const float per_u = 1.F / var_u, per_z = 1.F / var_z, half_bend = 0.5F * way * curvature_;
    const auto residuals = [&](auto x, auto y, auto z, auto& along, auto& u, auto& v) {
      along = (x - c.x) * c.ux + (y - c.y) * c.uy;
      u = (y - c.y) * c.ux - (x - c.x) * c.uy - half_bend * square(along);
      v = z - line.z - line.slope * along;
    };
    int best = -1;
    float chi2 = 0;
    const auto& points = index_.points;
    Backlog near([&](int p, int cost_bits) {
      const float cost = as_float(cost_bits);
      if (best >= 0 && (cost > chi2 || (cost == chi2 && points.row[p] > points.row[best]))) return;
      best = p;
      chi2 = cost;
    });
    tried += 16 + index_.search(
                      l, {azimuth - turn, azimuth + turn, line.z - reach_z, line.z + reach_z}, [&](Lanes at) {
                        Float along, u, v;
                        residuals(at.load(points.x), at.load(points.y), at.load(points.z), along, u, v);
                        const Float cost = square(u) * per_u + square(v) * per_z;
                        near.add(at, at.load(used_) == 0 && cost < square(max_pull), as_int(cost));
                      });
    near.flush();
    if (best < 0) return false;

    // Student's distribution, for the tails of scattering.
    constexpr float tail = 6, least_gain = -1, most_chi2 = 12;
    const float chance = 6.2831853F * scale * sqrt(var_u * var_z) * index_.density(l, line.z) / c.cosine;
    const float gain = -rough_log(chance) - (0.5F * tail + 1.F) * rough_log(1.F + chi2 / (scale * tail));
    if (gain < least_gain) return false;

    const Point hit = index_.point(best);
    float along = 0, u = 0, v = 0;
    residuals(hit.x, hit.y, hit.z, along, u, v);
    curvature_ += way * var_k * sag * u * per_u;
    curvature_variance_ = var_k * (1.F - var_k * square(sag) * per_u);
    const float kept = 1.F - line.var_z * per_z;
    end = {end.last,
           hit,
           l,
           {hit.z - kept * v, line.slope + line.covariance * per_z * v, line.var_z * kept,
            line.covariance * kept, line.var_slope - square(line.covariance) * per_z}};
    path_[l] = best;
    ++hits_;
    score_ += gain;
    chi2_ += min(chi2, most_chi2 * scale);
    return true;
  }

  const PointIndex& index_;
  const Barrel& barrel_;
  const CollectCuts& cuts_;
  const uint16_t* used_;
  int* path_;
  int hits_ = 0;
  float score_ = 0, chi2_ = 0;
  float curvature_ = 0, curvature_variance_ = 0;  // on the way out
  float turn_variance_ = 0, dip_variance_ = 0;    // per radiation length
};

}  // namespace sluice::hough
