// Picks, among a VELO track's candidate hits, the three or four that most likely continue it.
//
// Scattering before the UT is nearly half the magnetic deflection, so a track's place there is known only
// loosely. But its hits in the UT lie on one line to a few hundredths of a millimetre. The two x layers fix
// that line, and a hit in one stereo layer fixes y: the hit in the other then has only one place.
#pragma once

#include "device/common/claims.h"
#include "device/common/search.h"
#include "device/ut/windows.h"

namespace sluice::ut {

// One over the likelihood of Student's distribution with four degrees of freedom, in one or two dimensions.
// The search compares such odds, so that only its result needs a logarithm.
template <int dimensions, class F>
SLUICE_DEVICE F student_odds(F chi2) {
  const F base = fma(chi2, F(0.25F), F(1.F));
  return square(base) * (dimensions == 1 ? sqrt(base) : base);
}

struct MatchCuts {
  float missing_hit_cost;
  float max_cost;
};

// The same as odds.
struct MatchOdds {
  float missing_hit, most;

  SLUICE_DEVICE explicit MatchOdds(const MatchCuts& cuts)
      : missing_hit(1.F / exp_of_minus(cuts.missing_hit_cost)), most(1.F / exp_of_minus(cuts.max_cost)) {}
};

// A line through the UT, as its difference from the VELO track's straight line at the middle of the UT.
template <class F>
struct Deflection {
  // Spreads, as shares of the deflection. The field is the same for all tracks and scattering goes as 1/p,
  // so they hold at any momentum.
  static constexpr float pointing_spread = 0.33F;
  static constexpr float y_spread = 0.45F;
  static constexpr float velo_resolution2 = 0.8F;  // mm^2 of deflection that the VELO's errors can mimic

  F dx, dtx, dy;

  // The square of the deflection, from both the offset and the slope.
  [[nodiscard]] SLUICE_DEVICE F scale2() const {
    return fma(norm2(dx, dtx * (1.F / kick_slope)), F(0.5F), F(velo_resolution2));
  }
  // Zero if offset and slope are those of a bend in the field alone.
  [[nodiscard]] SLUICE_DEVICE F pointing2() const {
    return square((dtx * (1.F / kick_slope) - dx) * (1.F / pointing_spread));
  }
  [[nodiscard]] SLUICE_DEVICE auto points_back() const { return pointing2() < scale2() * square(5.F); }

  // Against this being the track, with the long tails of scattering. The larger the deflection, the more
  // chance matches there are, so that counts too.
  [[nodiscard]] SLUICE_DEVICE F odds() const {
    const F chi2 = (pointing2() + square(dy * (1.F / y_spread))) / scale2();
    return student_odds<2>(chi2) * (scale2() * (1.F / velo_resolution2));
  }
};

// A track's candidate in each layer, or -1.
struct Combination {
  static constexpr int bits = 7, max_candidates = 64;

  int of[layers];

  // Of combinations with the same odds, that with the lower number wins.
  [[nodiscard]] SLUICE_DEVICE int number() const {
    return (((of[0] + 1) << bits | (of[3] + 1)) << bits | (of[1] + 1)) << bits | (of[2] + 1);
  }
  SLUICE_DEVICE static Combination from(int number) {
    const auto part = [&](int place) { return (number >> place * bits & ((1 << bits) - 1)) - 1; };
    return {{part(3), part(1), part(0), part(2)}};
  }
};

// By track: its likeliest combination, ranked by the bits of its odds.
using BestMatches = Claims<uint64_t>;

// The combinations of one track. Any threads may try some, and offer them to `best`.
class MatchSearch {
 public:
  // `per_dxdy` is one over the tilt of layer 1. Layer 2 leans the other way.
  SLUICE_DEVICE MatchSearch(const Tracks& tracks, int track, float per_dxdy, BestMatches best)
      : tracks_(tracks), track_(track), per_dxdy_(per_dxdy), best_(best) {}

  [[nodiscard]] SLUICE_DEVICE int size(int l) const {
    return tracks_.candidates.sizes[l * tracks_.size + track_];
  }
  [[nodiscard]] SLUICE_DEVICE Table<Candidate> layer(int l) const {
    return tracks_.candidates[l * tracks_.size + track_];
  }

  // A pair of hits in the x layers, with the two stereo hits that agree best.
  SLUICE_DEVICE void try_four(int first, int last, float to_beat) const {
    Deflection<float> line = through(point(0, first), point(3, last));
    // The stereo hits can only raise the odds against the line through the x layers.
    if (!(line.points_back() && line.odds() < to_beat)) return;
    const float scale2 = line.scale2();
    const float line_weight = 1.F / fma(scale2, square(straightness), square(hit_resolution));
    const float y_weight = square(per_dxdy_ / Deflection<float>::y_spread) / scale2;
    const int us = size(1);
    Cheapest straightest;
    for_window(0, size(2), [&](Lanes at) {
      const Float v_offset = offset(line, points(2, at));
      const Float y_chi2 = square(v_offset) * y_weight;
      SLUICE_SHORT_LOOP
      for (int u = 0; u < us; ++u) {
        const Float miss = v_offset + offset(line, point(1, u));
        straightest.offer(at.valid(), fma(square(miss), Float(line_weight), y_chi2),
                          at.index() + u * Combination::max_candidates);
      }
    });
    const int rank = straightest.rank();
    if (!(Cheapest::cost(rank) < max_stereo_chi2)) return;
    const int u = Cheapest::number(rank) / Combination::max_candidates;
    const int v = Cheapest::number(rank) % Combination::max_candidates;
    const float u_offset = offset(line, point(1, u)), v_offset = offset(line, point(2, v));
    line.dy = shift_in_y(u_offset, v_offset);
    offer(line.odds() * student_odds<1>(square(u_offset + v_offset) * line_weight), to_beat,
          {{first, u, v, last}});
  }

  // A pair of hits in the x layers, with one stereo hit. A missing hit multiplies the odds by `missing`.
  SLUICE_DEVICE void try_outer_pair(int first, int last, float missing, float to_beat) const {
    const Deflection<float> line = through(point(0, first), point(3, last));
    if (!(line.points_back() && line.odds() * missing < to_beat)) return;
    try_three<0, 3, 1>(first, last, missing, to_beat);
    try_three<0, 3, 2>(first, last, missing, to_beat);
  }

  // A pair of stereo hits, with one in an x layer. The test is looser, since a shift in y tilts their line.
  SLUICE_DEVICE void try_stereo_pair(int u, int v, float missing, float to_beat) const {
    const Point<float> a = point(1, u), b = point(2, v);
    const float mean = (b.dx + a.dx) * 0.5F;
    if (!(abs(b.dx - a.dx - mean * (b.dz - a.dz) * kick_slope) < fma(abs(mean), 0.3F, 0.4F))) return;
    try_three<1, 2, 0>(u, v, missing, to_beat);
    try_three<1, 2, 3>(u, v, missing, to_beat);
  }

  [[nodiscard]] SLUICE_DEVICE Deflection<float> deflection_of(const Combination& hits) const {
    const auto& [first, u, v, last] = hits.of;
    if (first >= 0 && last >= 0) return through(point(0, first), point(3, last));
    return solve<0>(point(1, u), point(2, v), first >= 0 ? point(0, first) : point(3, last));
  }

 private:
  // The field is not quite zero inside the UT: the stereo layers lie this much of the deflection off the
  // chord.
  static constexpr float sagitta = -0.012F;
  // The spread of the sum of the two stereo hits' offsets: a share of the deflection, and a floor in mm.
  static constexpr float straightness = 0.013F;
  static constexpr float hit_resolution = 0.08F;
  static constexpr float max_stereo_chi2 = 60;

  template <class F>
  struct Point {
    F dx, dz;
  };

  [[nodiscard]] SLUICE_DEVICE Point<float> point(int l, int c) const {
    const Candidate<float> hit = layer(l)[c];
    return {hit.dx, hit.dz};
  }
  [[nodiscard]] SLUICE_DEVICE Point<Float> points(int l, Lanes at) const {
    const Candidate<Float> hit = at.load(layer(l));
    return {hit.dx, hit.dz};
  }

  template <class F>
  SLUICE_DEVICE static Deflection<F> through(Point<float> a, Point<F> b) {
    const F dtx = (b.dx - a.dx) / (b.dz - a.dz);
    return {a.dx - dtx * a.dz, dtx, 0.F};
  }

  // How far a stereo hit is off a line through the x layers, which a shift in y explains.
  template <class F>
  SLUICE_DEVICE static F offset(const Deflection<float>& line, Point<F> hit) {
    return hit.dx - fma(hit.dz, F(line.dtx), F(line.dx * (1.F + sagitta)));
  }

  [[nodiscard]] SLUICE_DEVICE float shift_in_y(float u_offset, float v_offset) const {
    return 0.5F * (v_offset - u_offset) * per_dxdy_;
  }

  // Odds are positive, so they order as their bits do.
  SLUICE_DEVICE void offer(float odds, float to_beat, const Combination& hits) const {
    if (odds < to_beat) best_.claim(track_, BestMatches::bid(as_int(odds), hits.number()));
  }

  // Three hits for three unknowns: both x layers and a stereo layer `c`, or both stereo layers and an x
  // layer.
  template <int c, class F>
  [[nodiscard]] SLUICE_DEVICE Deflection<F> solve(Point<float> a, Point<float> b, Point<F> third) const {
    if constexpr (c == 1 || c == 2) {
      const Deflection<float> line = through(a, b);
      return {line.dx, line.dtx, offset(line, third) * (c == 1 ? -per_dxdy_ : per_dxdy_)};
    } else {
      Deflection<F> line = through({0.5F * (1.F - sagitta) * (a.dx + b.dx), 0.5F * (a.dz + b.dz)}, third);
      line.dy = (b.dx - a.dx - line.dtx * (b.dz - a.dz)) * (0.5F * per_dxdy_);
      return line;
    }
  }

  template <int a, int b, int c>
  SLUICE_DEVICE void try_three(int i, int j, float missing, float to_beat) const {
    const Point<float> one = point(a, i), other = point(b, j);
    Cheapest cheapest;
    for_window(0, size(c), [&](Lanes at) {
      const Deflection<Float> lines = solve<c>(one, other, points(c, at));
      const Mask is_possible = at.valid() && lines.points_back() && square(lines.dy) < lines.scale2() * 4.F;
      cheapest.offer(is_possible, lines.odds(), at.index());
    });
    const int rank = cheapest.rank();
    Combination hits{{-1, -1, -1, -1}};
    hits.of[a] = i;
    hits.of[b] = j;
    hits.of[c] = Cheapest::number(rank);
    offer(Cheapest::cost(rank) * missing, to_beat, hits);
  }

  const Tracks& tracks_;
  int track_;
  float per_dxdy_;
  BestMatches best_;
};

}  // namespace sluice::ut
