// Picks, among a VELO track's candidate hits, the three or four that most likely continue it.
//
// Scattering before the UT is nearly half the magnetic deflection, so a track's place there is known only
// loosely. But its hits in the UT lie on one line to a few hundredths of a millimetre. The two x layers fix
// that line, and a hit in one stereo layer fixes y: the hit in the other then has only one place.
#pragma once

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

struct Match {
  Deflection<float> deflection;
  float cost;
  int hits[layers];  // -1 where it has none
};

class MatchSearch {
 public:
  static constexpr int max_candidates = 64;  // per layer, so that two of them number one Cheapest candidate

  // `dxdy` is the tilt of layer 1. Layer 2 leans the other way. `prior_odds` multiply any match's.
  SLUICE_DEVICE MatchSearch(const Candidates* candidates, float dxdy, const MatchOdds& cuts, float prior_odds)
      : best{{0, 0, 0}, 0, {-1, -1, -1, -1}},
        layer_(candidates),
        per_dxdy_(1.F / dxdy),
        missing_hit_(cuts.missing_hit),
        best_odds_(cuts.most / prior_odds) {
    for_outer_pairs(1, [&](int first, int last) { try_four(first, last); });
    if (best_odds_ > missing_hit_) {
      for_outer_pairs(missing_hit_, [&](int first, int last) {
        try_three<0, 3, 1>(first, last);
        try_three<0, 3, 2>(first, last);
      });
      for_stereo_pairs([&](int u, int v) {
        try_three<1, 2, 0>(u, v);
        try_three<1, 2, 3>(u, v);
      });
    }
    best.cost = rough_log(best_odds_ * prior_odds);
  }

  Match best;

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
    return {layer_[l].dx[c], layer_[l].dz[c]};
  }
  [[nodiscard]] SLUICE_DEVICE Point<Float> points(int l, Lanes at) const {
    return {at.load(layer_[l].dx), at.load(layer_[l].dz)};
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

  // Visits the pairs of candidates from layers a and b that pass a test, which a vector makes for many at
  // once.
  template <int a, int b, class Test, class Visit>
  SLUICE_DEVICE void for_pairs(Test test, Visit visit) const {
    for (int i = 0; i < layer_[a].size; ++i) {
      const float to_beat = best_odds_;  // held for the whole row, or the vector width would matter
      for_window(0, layer_[b].size, [&](Lanes at) {
        for (int left = bits(at.valid() && test(point(a, i), points(b, at), to_beat)); left != 0;
             left &= left - 1) {
          visit(i, at.first() + lowest_bit(left));
        }
      });
    }
  }

  // The stereo hits can only raise the odds against the line through the x layers.
  template <class Visit>
  SLUICE_DEVICE void for_outer_pairs(float least_factor, Visit visit) const {
    for_pairs<0, 3>(
        [&](Point<float> a, Point<Float> b, float to_beat) {
          const Deflection<Float> line = through(a, b);
          return line.points_back() && line.odds() * least_factor < to_beat;
        },
        visit);
  }

  // Looser, since a shift in y tilts the line through these two.
  template <class Visit>
  SLUICE_DEVICE void for_stereo_pairs(Visit visit) const {
    for_pairs<1, 2>(
        [](Point<float> a, Point<Float> b, float /*to_beat*/) {
          const Float mean = (b.dx + a.dx) * 0.5F;
          return abs(b.dx - a.dx - mean * (b.dz - a.dz) * kick_slope) <
                 fma(abs(mean), Float(0.3F), Float(0.4F));
        },
        visit);
  }

  SLUICE_DEVICE void try_four(int first, int last) {
    Deflection<float> line = through(point(0, first), point(3, last));
    const float scale2 = line.scale2();
    const float line_weight = 1.F / fma(scale2, square(straightness), square(hit_resolution));
    const float y_weight = square(per_dxdy_ / Deflection<float>::y_spread) / scale2;
    Cheapest straightest;
    for_window(0, layer_[2].size, [&](Lanes at) {
      const Float v_offset = offset(line, points(2, at));
      const Float y_chi2 = square(v_offset) * y_weight;
      for (int u = 0; u < layer_[1].size; ++u) {
        const Float miss = v_offset + offset(line, point(1, u));
        straightest.offer(at.valid(), fma(square(miss), Float(line_weight), y_chi2),
                          at.index() + u * max_candidates);
      }
    });
    const int rank = straightest.rank();
    if (!(Cheapest::cost(rank) < max_stereo_chi2)) return;
    const int u = Cheapest::number(rank) / max_candidates;
    const int v = Cheapest::number(rank) % max_candidates;
    const float u_offset = offset(line, point(1, u));
    const float v_offset = offset(line, point(2, v));
    line.dy = 0.5F * (v_offset - u_offset) * per_dxdy_;
    const float odds = line.odds() * student_odds<1>(square(u_offset + v_offset) * line_weight);
    if (!(odds < best_odds_)) return;
    best_odds_ = odds;
    best = {line, 0, {layer_[0].hit[first], layer_[1].hit[u], layer_[2].hit[v], layer_[3].hit[last]}};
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
  SLUICE_DEVICE void try_three(int i, int j) {
    Cheapest cheapest;
    for_window(0, layer_[c].size, [&](Lanes at) {
      const Deflection<Float> lines = solve<c>(point(a, i), point(b, j), points(c, at));
      const Mask is_possible = at.valid() && lines.points_back() && square(lines.dy) < lines.scale2() * 4.F;
      cheapest.offer(is_possible, lines.odds(), at.index());
    });
    const float odds = Cheapest::cost(cheapest.rank()) * missing_hit_;
    if (!(odds < best_odds_)) return;
    best_odds_ = odds;
    const int k = Cheapest::number(cheapest.rank());
    best = {solve<c>(point(a, i), point(b, j), point(c, k)), 0, {-1, -1, -1, -1}};
    best.hits[a] = layer_[a].hit[i];
    best.hits[b] = layer_[b].hit[j];
    best.hits[c] = layer_[c].hit[k];
  }

  const Candidates* layer_;
  float per_dxdy_;
  float missing_hit_;
  float best_odds_;
};

}  // namespace sluice::ut
