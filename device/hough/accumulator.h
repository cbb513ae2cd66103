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

  [[nodiscard]] SLUICE_ANYWHERE int words() const { return max_voters * curvature_bins; }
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

// One pivot per CUDA thread or vector lane.
class Accumulator {
 public:
  // `own` counts from 0. A lane's words begin at `words + lane`, and are `stride` apart. Hits that are `used`
  // do not vote.
  SLUICE_DEVICE Accumulator(const PointIndex& index, const Round& round, const Binning& binning,
                            const uint16_t* used, int* words, int stride, Lanes own, const Points& pivot)
      : index_(index),
        round_(round),
        binning_(binning),
        used_(used),
        words_(words),
        stride_(stride),
        own_(own),
        pivot_(pivot),
        secant_(sqrt(1.F + square(pivot.z / pivot.r))),
        lengthening_(sqrt(secant_)) {}

  // Calls take(lane, point, layer) for the hits that stand for a local maximum: its voters in the nearest
  // layer. Returns how many hits it tried.
  template <class Take>
  SLUICE_DEVICE Int find_maxima(Take take) const {
    const int needed = min(max(binning_.min_votes - 1 - index_.extra_holes, 2), round_.voter_count);
    for (int row = 0; row < binning_.words(); ++row) store(0, row, 0);
    Int tried = 0;
    for (int v = 0; v < round_.voter_count; ++v) {
      // The last layer cannot make up for two.
      const Mask is_open = v == max_voters - 1 && needed > 2 ? has_a_pair() : own_.valid();
      tried = tried +
              list_votes(is_open, v, [words = words_, stride = stride_](int lane, int /*point*/, int packed) {
                const Box box(packed);
                const auto word = [&](int l, int row) -> int& { return words[row * stride + l]; };
                word(lane, box.first_row) |= box.cells;
                word(lane, box.last_row) |= box.cells;
                for (int row = box.first_row + 1; row < box.last_row; ++row) word(lane, row) |= box.cells;
              });
    }

    const Int planes = keep_maxima(needed);
    for (int v = 0; any((planes >> v) != 0); ++v) {
      const Mask has_maxima = (planes >> v & 1) != 0;
      if (!any(has_maxima)) continue;
      tried = tried + list_votes(has_maxima, v, [&](int lane, int point, int packed) {
                const Box box(packed);
                int maxima = word(lane, box.first_row) | word(lane, box.last_row);
                for (int row = box.first_row + 1; row < box.last_row; ++row) maxima |= word(lane, row);
                if ((maxima & box.cells) != 0) take(lane, point, round_.voters[v].layer);
              });
    }
    return tried;
  }

 private:
  // From the pivot to another hit. The first is over its length and that hit's radius, which the next two
  // lack.
  struct Chord {
    Float per_lengths, area, rise, sag;
  };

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

  [[nodiscard]] SLUICE_DEVICE int& word(int lane, int row) const { return words_[row * stride_ + lane]; }
  [[nodiscard]] SLUICE_DEVICE Int load(int plane, int row) const {
    return own_.load(&word(0, plane * binning_.curvature_bins + row));
  }
  SLUICE_DEVICE void store(int plane, int row, Int cells) const {
    own_.store(&word(0, plane * binning_.curvature_bins + row), cells);
  }

  // Calls take(lane, point, packed Box) for the votes of a layer's hits. Returns how many hits it tried.
  template <class Take>
  [[nodiscard]] SLUICE_DEVICE Int list_votes(Mask wanted, int v, Take take) const {
    const Round::Voter& voter = round_.voters[v];
    const Points& p = pivot_;
    const auto [cosine, sine] = voter.wedge;
    const Float max_z0 = round_.max_z0, near = voter.near, far = voter.far;
    const Float z_a = fma(p.z - max_z0, near, max_z0), z_b = fma(p.z - max_z0, far, max_z0);
    const Float z_c = fma(p.z + max_z0, near, -max_z0), z_d = fma(p.z + max_z0, far, -max_z0);
    const Window<Float> window{pseudo_azimuth(p.x * cosine + p.y * sine, p.y * cosine - p.x * sine),
                               pseudo_azimuth(p.x * cosine - p.y * sine, p.y * cosine + p.x * sine),
                               min(min(z_a, z_b), min(z_c, z_d)), max(max(z_a, z_b), max(z_c, z_d))};
    // The curvature is in rows from the middle one, and z0 in cells from the middle one.
    const float half_rows = 0.5F * to_float(binning_.curvature_bins),
                half_cells = 0.5F * to_float(binning_.z0_bins);
    const float rows = half_rows / round_.max_curvature, cells = half_cells / round_.max_z0;
    const float way = voter.layer > round_.layer ? 1.F : -1.F;
    const Float per_area = 2.F * way * rows / p.r;
    const EachLane px(p.x), py(p.y), pz(p.z), across_x(-p.y * per_area), across_y(p.x * per_area);
    const EachLane own_z(p.z * cells), lever(-way * p.r * cells), r2(square(p.r));
    const EachLane per_k(voter.per_k * lengthening_),
        z_per_k(voter.z_per_k * secant_ * lengthening_ * cells / rows);
    const Float sagging = 1.F / (24.F * square(rows)), fixed = voter.fixed * rows,
                z_fixed = voter.z_fixed * cells;
    const Int planes_before = Box::pack(v * binning_.curvature_bins, v * binning_.curvature_bins, 0, 0);
    const auto measure = [&, points = index_.points](int lane, Lanes at) {
      const Float x = at.load(points.x), y = at.load(points.y), r = at.load(points.r);
      const Float chord2 = norm2(x - px[lane], y - py[lane]);
      return Chord{1.F / (r * sqrt(chord2)), fma(x, across_x[lane], y * across_y[lane]),
                   (at.load(points.z) - pz[lane]) * lever[lane] * r, (r2[lane] - chord2) * sagging};
    };
    const auto vote = [&, used = used_](int lane, Lanes at, const Chord& chord) {
      const Float k = chord.area * chord.per_lengths;
      // Arcs over chords, to first order.
      const Float arcs = fma(square(k), chord.sag, Float(1.F));
      const Float z0 = fma(chord.rise * chord.per_lengths, arcs, own_z[lane]);
      const Float k_width = fma(abs(k), per_k[lane], fixed), z_width = fma(abs(k), z_per_k[lane], z_fixed);
      const Mask is_inside =
          at.load(used) == 0 && abs(k) - k_width < half_rows && abs(z0) - z_width < half_cells;
      const auto row = [&](Float value) { return to_int(value, 0, 2 * half_rows - 1); };
      const auto cell = [&](Float value) { return to_int(value, 0, 2 * half_cells - 1); };
      const Float middle_row = k + half_rows, middle_cell = z0 + half_cells;
      return Verdict{is_inside,
                     planes_before + Box::pack(row(middle_row - k_width), row(middle_row + k_width),
                                               cell(middle_cell - z_width), cell(middle_cell + z_width))};
    };
    return index_.search(wanted, voter.layer, window, measure, vote, take);
  }

  // Whether two of the first three planes share a cell.
  [[nodiscard]] SLUICE_DEVICE Mask has_a_pair() const {
    Int shared = 0;
    for (int row = 0; row < binning_.curvature_bins; ++row) {
      const Int a = load(0, row), b = load(1, row);
      shared = shared | (a & b) | ((a | b) & load(2, row));
    }
    return shared != 0;
  }

  // A maximum has enough layers, and no neighbour with more unless it has more itself. Each stays in the
  // nearest plane that voted for it, which cannot be the last. Returns a bit for each plane that has any.
  [[nodiscard]] SLUICE_DEVICE Int keep_maxima(int needed) const {
    constexpr int higher = max_voters - 1;
    const int rows = binning_.curvature_bins;
    Int all = 0;
    for (int row = 0; row < rows; ++row) {
      const Int a = load(0, row), b = load(1, row), c = load(2, row), d = load(3, row);
      const Int two = (a & b) | (c & d) | ((a | b) & (c | d)), three = (a & b & (c | d)) | (c & d & (a | b));
      const Int four = a & b & c & d, enough = needed > 3 ? four : (needed == 3 ? three : two);
      store(0, row, enough & a);
      store(1, row, enough & b & ~a);
      store(2, row, enough & c & ~(a | b));
      store(higher, row, needed > 2 ? four : three);
      all = all | enough;
    }
    Int planes = 0;
    for (int row = 0; row < rows && any(all != 0); ++row) {
      const Int here = load(higher, row);
      const Int around = load(higher, max(row - 1, 0)) | here | load(higher, min(row + 1, rows - 1));
      const Int slopes = (around | around << 1 | (around >> 1 & INT32_MAX)) & ~here;
      for (int v = 0; v < higher; ++v) {
        const Int maxima = load(v, row) & ~slopes;
        store(v, row, maxima);
        planes = planes | ones(maxima != 0) << v;
      }
    }
    return planes;
  }

  const PointIndex& index_;
  const Round& round_;
  const Binning& binning_;
  const uint16_t* used_;
  int* words_;
  int stride_;
  Lanes own_;
  Points pivot_;
  Float secant_, lengthening_;
};

}  // namespace sluice::hough
