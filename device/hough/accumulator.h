// The Hough transform about one hit, the pivot.
//
// The helices through the beam line and the pivot have two parameters left: the curvature, and the z0 at
// which they leave the beam. So each other hit votes for one small box of that plane, not along a whole line,
// and the plane is small enough for shared memory. It has a bit per cell for each of the layers next to the
// pivot's, so layers are counted rather than hits.
#pragma once

#include "device/common/helix_filter.h"
#include "device/hough/point_index.h"

namespace sluice::hough {

inline constexpr int max_voters = 4;

struct Binning {
  int curvature_bins, z0_bins;  // a word for each of the first, and a bit for each of the second
  int min_votes;                // layers, the pivot's among them
  float vote_width;             // half a box, in standard deviations

  // One more stays zero, and keeps neighbouring threads in different banks of shared memory.
  [[nodiscard]] SLUICE_ANYWHERE int words() const { return max_voters * curvature_bins + 1; }
};

// What is the same for all pivots of one layer in one pass.
struct Round {
  struct Voter {
    int layer;
    Direction<float> wedge;  // the largest turn in azimuth from the pivot
    float near, far;         // the range of its path length over the pivot's
    float per_k, fixed;  // a vote's width in curvature: a part that scattering adds, and that of the errors
    float z_per_k, z_fixed;  // the same in z0
  };

  int layer;
  float max_curvature, max_z0;
  int voter_count;
  Voter voters[max_voters];  // the nearest first
};

// The azimuth by which a circle through the beam line has turned at a radius.
SLUICE_DEVICE float turn_at(float radius, float curvature) {
  const float sine = min(0.5F * curvature * radius, 0.95F);
  return azimuth_of(sqrt(1.F - square(sine)), sine);
}

SLUICE_DEVICE void plan_round(Round& round, const PointIndex& index, int layer, float max_curvature,
                              float max_z0, float vote_width) {
  const PointBarrel& geometry = index.geometry;
  const Barrel& barrel = geometry.barrel;
  const Barrel::Layer& own = barrel.layers[layer];
  round.layer = layer;
  round.max_curvature = min(max_curvature, 1.8F / own.radius);
  round.max_z0 = max_z0;
  round.voter_count = 0;
  for (int away = 1; round.voter_count < max_voters && away < 2 * barrel.layer_count; ++away) {
    const int step = away % 2 == 1 ? -(away + 1) / 2 : away / 2, l = layer + step;
    if (l < 0 || l >= barrel.layer_count || !index.is_live(l)) continue;
    const Barrel::Layer& other = barrel.layers[l];
    const float way = step > 0 ? 1.F : -1.F, gap = abs(other.radius - own.radius);
    const float farthest = other.radius + way * other.half_depth, from = own.radius - way * own.half_depth;
    const float turn = turn_at(farthest, round.max_curvature), own_turn = turn_at(from, round.max_curvature);
    const float closest = (other.radius - way * other.half_depth) / (own.radius + way * own.half_depth);
    const float bent = max(turn / own_turn * way, farthest / from * way) * way;

    float thickness = 0;
    for (int j = layer; j != l; j += step > 0 ? 1 : -1) thickness += barrel.layers[j].thickness;
    const float angle_per_k =
        vote_width * sqrt(scattering_variance(thickness, 1.F, 0)) / (curvature_per_tesla * abs(barrel.tesla));
    const float error_u = vote_width * sqrt(norm2(geometry.error_u[l], geometry.error_u[layer]));
    const float error_z = vote_width * sqrt(norm2(geometry.error_z[l], geometry.error_z[layer]));
    round.voters[round.voter_count++] = {l,
                                         direction_of(min(1.1F * abs(turn - own_turn) + 2e-3F, 1.4F)),
                                         min(closest, bent),
                                         max(closest, bent),
                                         2.F * angle_per_k / max(own.radius, other.radius),
                                         2.F * error_u / (gap * min(own.radius, other.radius)),
                                         angle_per_k * own.radius,
                                         error_z * own.radius / gap};
  }
}

class Accumulator {
 public:
  // `words` are this thread's own. Hits that are `used` do not vote.
  SLUICE_DEVICE Accumulator(const PointIndex& index, const Round& round, const Binning& binning,
                            const uint16_t* used, int* words, Point pivot)
      : index_(index),
        round_(round),
        binning_(binning),
        used_(used),
        words_(words),
        pivot_(pivot),
        secant_(sqrt(1.F + square(pivot.z / pivot.r))),
        lengthening_(sqrt(secant_)) {}

  // Calls take(point, layer) for the hits that stand for a local maximum: its voters in the nearest layer.
  template <class Take>
  SLUICE_DEVICE void find_maxima(int& tried, Take take) {
    const int needed = min(binning_.min_votes - 1, round_.voter_count);
    for_window(0, binning_.words(), [&](Lanes at) { at.store(words_, Int(0)); });
    Backlog votes([words = words_](int /*point*/, int packed) {
      const Box box(packed);
      words[box.first_row] |= box.cells;
      words[box.last_row] |= box.cells;
      for (int row = box.first_row + 1; row < box.last_row; ++row) words[row] |= box.cells;
    });
    for (int v = 0; v < round_.voter_count; ++v) tried += list_votes(v, votes);
    votes.flush();

    for (int planes = keep_maxima(needed); planes != 0; planes &= planes - 1) {
      const int v = lowest_bit(planes);
      Backlog voters([&](int point, int packed) {
        const Box box(packed);
        int maxima = words_[box.first_row] | words_[box.last_row];
        for (int row = box.first_row + 1; row < box.last_row; ++row) maxima |= words_[row];
        if ((maxima & box.cells) != 0) take(point, round_.voters[v].layer);
      });
      tried += list_votes(v, voters);
      voters.flush();
    }
  }

 private:
  // A vote. Its rows count through all planes.
  struct Box {
    int first_row, last_row, cells;

    SLUICE_DEVICE explicit Box(int packed)
        : first_row(packed >> 20),
          last_row(packed >> 10 & 1023),
          cells(static_cast<int>((2U << (packed & 31)) - (1U << (packed >> 5 & 31)))) {}
    SLUICE_DEVICE static Int pack(Int first_row, Int last_row, Int first_cell, Int last_cell) {
      return first_row << 20 | last_row << 10 | first_cell << 5 | last_cell;
    }
  };
  [[nodiscard]] SLUICE_DEVICE int* plane(int voter) const {
    const int first = voter * binning_.curvature_bins;
    return words_ + first;
  }

  // Adds the votes of a layer's hits to a Backlog. Returns how many hits it tried.
  template <class Votes>
  SLUICE_DEVICE int list_votes(int v, Votes& votes) const {
    const Round::Voter& voter = round_.voters[v];
    const Point p = pivot_;
    const auto [cosine, sine] = voter.wedge;
    const float z_a = fma(p.z - round_.max_z0, voter.near, round_.max_z0);
    const float z_b = fma(p.z - round_.max_z0, voter.far, round_.max_z0);
    const float z_c = fma(p.z + round_.max_z0, voter.near, -round_.max_z0);
    const float z_d = fma(p.z + round_.max_z0, voter.far, -round_.max_z0);
    const Window window{pseudo_azimuth(p.x * cosine + p.y * sine, p.y * cosine - p.x * sine),
                        pseudo_azimuth(p.x * cosine - p.y * sine, p.y * cosine + p.x * sine),
                        min(min(z_a, z_b), min(z_c, z_d)), max(max(z_a, z_b), max(z_c, z_d))};
    // The curvature is in rows from the middle one, and z0 in cells from the middle one.
    const float half_rows = 0.5F * to_float(binning_.curvature_bins),
                half_cells = 0.5F * to_float(binning_.z0_bins);
    const float rows = half_rows / round_.max_curvature, cells = half_cells / round_.max_z0;
    const float way = voter.layer > round_.layer ? 1.F : -1.F, per_area = 2.F * way * rows / p.r;
    const Float px = p.x, py = p.y, pz = p.z, across_x = -p.y * per_area, across_y = p.x * per_area;
    const Float own_z = p.z * cells, lever = -way * p.r * cells, r2 = square(p.r),
                sagging = 1.F / (24.F * square(rows));
    const Float per_k = voter.per_k * lengthening_, fixed = voter.fixed * rows;
    const Float z_per_k = voter.z_per_k * secant_ * lengthening_ * cells / rows,
                z_fixed = voter.z_fixed * cells;
    const Int planes_before = Box::pack(v * binning_.curvature_bins, v * binning_.curvature_bins, 0, 0);
    return index_.search(voter.layer, window, [=, &votes, points = index_.points, used = used_](Lanes at) {
      const Float x = at.load(points.x), y = at.load(points.y), r = at.load(points.r);
      const Float chord2 = norm2(x - px, y - py), per_lengths = 1.F / (r * sqrt(chord2));
      const Float k = fma(x, across_x, y * across_y) * per_lengths;
      // Arcs over chords, to first order.
      const Float arcs = fma(square(k), (r2 - chord2) * sagging, Float(1.F));
      const Float z0 = fma((at.load(points.z) - pz) * lever * r * per_lengths, arcs, own_z);
      const Float k_width = fma(abs(k), per_k, fixed), z_width = fma(abs(k), z_per_k, z_fixed);
      const Mask is_inside =
          at.load(used) == 0 && abs(k) - k_width < half_rows && abs(z0) - z_width < half_cells;
      const auto row = [&](Float value) { return to_int(value, 0, 2 * half_rows - 1); };
      const auto cell = [&](Float value) { return to_int(value, 0, 2 * half_cells - 1); };
      const Float middle_row = k + half_rows, middle_cell = z0 + half_cells;
      votes.add(at, is_inside,
                planes_before + Box::pack(row(middle_row - k_width), row(middle_row + k_width),
                                          cell(middle_cell - z_width), cell(middle_cell + z_width)));
    });
  }

  // A maximum has enough layers, and no neighbour with more unless it has more itself. Each stays in the
  // nearest plane that voted for it, which cannot be the last. Returns a bit for each plane that has any.
  [[nodiscard]] SLUICE_DEVICE int keep_maxima(int needed) const {
    constexpr int last = max_voters - 1;
    int* higher = plane(last);
    Mask has_any = false;
    for_window(0, binning_.curvature_bins, [&](Lanes at) {
      const Int a = at.load(plane(0)), b = at.load(plane(1)), c = at.load(plane(2)), d = at.load(plane(3));
      const Int two = (a & b) | (c & d) | ((a | b) & (c | d)), three = (a & b & (c | d)) | (c & d & (a | b));
      const Int four = a & b & c & d, enough = needed > 3 ? four : (needed == 3 ? three : two);
      at.store(plane(0), enough & a);
      at.store(plane(1), enough & b & ~a);
      at.store(plane(2), enough & c & ~(a | b));
      at.store(higher, needed > 2 ? four : three);
      has_any = has_any || enough != 0;
    });
    if (!any(has_any)) return 0;
    int planes = 0;
    for_window(0, binning_.curvature_bins, [&](Lanes at) {
      const Int rows = unless(at.index() == 0, at.load(higher - 1)) | at.load(higher) | at.load(higher + 1);
      const Int slopes = (rows | rows << 1 | (rows >> 1 & INT32_MAX)) & ~at.load(higher);
      for (int v = 0; v < last; ++v) {
        const Int maxima = at.load(plane(v)) & ~slopes;
        at.store(plane(v), maxima);
        planes |= ones(any(maxima != 0)) << v;
      }
    });
    return planes;
  }

  const PointIndex& index_;
  const Round& round_;
  const Binning& binning_;
  const uint16_t* used_;
  int* words_;
  Point pivot_;
  float secant_, lengthening_;
};

}  // namespace sluice::hough
