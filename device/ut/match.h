// Picks, among a VELO track's candidate hits, the three or four that most likely continue it.
//
// Scattering before the UT is nearly half the magnetic deflection, so a track's place there is known only
// loosely. But its hits in the UT lie on one line to a few hundredths of a millimetre. The two x layers fix
// that line, and a hit in one stereo layer fixes y: the hit in the other then has only one place.
#pragma once

#include "device/ut/windows.h"

namespace sluice::ut {

struct MatchModel {
  float p0, p1, p2, p3, p4, p5, p6, p7;
  float missing_hit_cost;
  float max_cost;
};

// A line through the UT, as its difference from the VELO track's straight line at the middle of the UT.
template <class F>
struct Deflection {
  F dx, dtx, dy;

  // Roughly the deflection that the track's momentum gives, squared, with a floor for the VELO's resolution.
  [[nodiscard]] SLUICE_DEVICE F scale2(const MatchModel& m) const {
    return fma(norm2(dx, dtx * (1.F / kick_slope)), F(0.5F), F(m.p0));
  }
  [[nodiscard]] SLUICE_DEVICE F slope_chi2(const MatchModel& m, F scale2) const {
    return square(dtx * (1.F / kick_slope) - dx) / (scale2 * square(m.p1));
  }

  // Minus the logarithm of the likelihood, with the long tails of scattering. Wide windows hold more chance
  // matches, so a large deflection costs too.
  [[nodiscard]] SLUICE_DEVICE F cost(const MatchModel& m) const {
    const F scale = scale2(m);
    const F chi2 = slope_chi2(m, scale) + square(dy) / (scale * square(m.p2));
    return fma(rough_log(fma(chi2, F(0.25F), F(1.F))), F(m.p3), rough_log(scale * (1.F / m.p0)) * m.p4);
  }
};

struct Match {
  Deflection<float> deflection;
  float cost;
  int hits[layers];  // -1 where it has none
};

class MatchSearch {
 public:
  SLUICE_DEVICE MatchSearch(const Candidates* candidates, float dxdy, const MatchModel& model, float base)
      : best{{0, 0, 0}, model.max_cost - base, {-1, -1, -1, -1}},
        layer_(candidates),
        per_dxdy_(1.F / dxdy),
        model_(model) {
    for (int first = 0; first < layer_[0].size; ++first) {
      for (int last = 0; last < layer_[3].size; ++last) try_outer_pair(first, last);
    }
    if (best.cost > model.missing_hit_cost) {
      for (int u = 0; u < layer_[1].size; ++u) {
        for (int v = 0; v < layer_[2].size; ++v) {
          try_stereo_pair<0>(u, v);
          try_stereo_pair<3>(u, v);
        }
      }
    }
    best.cost += base;
  }

  Match best;

 private:
  // The field is not quite zero inside the UT: the stereo layers lie this much of the deflection off the
  // chord.
  static constexpr float sagitta = -0.012F;

  template <class F>
  SLUICE_DEVICE static F load(Lanes at, const float* array) {
    return at.load(array);
  }

  [[nodiscard]] SLUICE_DEVICE int hit(int l, int candidate) const {
    return candidate < 0 ? -1 : layer_[l].hit[candidate];
  }

  SLUICE_DEVICE void keep(Deflection<float> deflection, float cost, int c0, int c1, int c2, int c3) {
    if (cost < best.cost) best = {deflection, cost, {hit(0, c0), hit(1, c1), hit(2, c2), hit(3, c3)}};
  }

  SLUICE_DEVICE void try_outer_pair(int first, int last) {
    const float dtx = (layer_[3].dx[last] - layer_[0].dx[first]) / (layer_[3].dz[last] - layer_[0].dz[first]);
    Deflection<float> line{fma(-dtx, layer_[0].dz[first], layer_[0].dx[first]), dtx, 0};
    const float scale2 = line.scale2(model_);
    if (line.slope_chi2(model_, scale2) > model_.p5) return;
    const float inner_dx = line.dx * (1.F + sagitta);
    const float per_variance = 1.F / fma(scale2, square(model_.p6), square(model_.p7));
    // How far a stereo hit is off the line, which a shift in y explains.
    const auto offset = [&](auto dx, auto dz) { return dx - inner_dx - dz * dtx; };

    for (int u = 0; u < layer_[1].size; ++u) {
      const float u_offset = offset(layer_[1].dx[u], layer_[1].dz[u]);
      line.dy = -u_offset * per_dxdy_;
      if (square(line.dy) > 9.F * scale2) continue;
      Cheapest nearest(40.F);
      for_window(0, layer_[2].size, [&](Lanes at) {
        const Float miss = offset(at.load(layer_[2].dx), at.load(layer_[2].dz)) + u_offset;
        nearest.offer(at.valid(), square(miss) * per_variance, at.index());
      });
      keep(line, line.cost(model_) + model_.missing_hit_cost, first, u, -1, last);
      if (const int v = nearest.winner(); v >= 0) {
        line.dy = 0.5F * (offset(layer_[2].dx[v], layer_[2].dz[v]) - u_offset) * per_dxdy_;
        keep(line, line.cost(model_) + 2.5F * rough_log(fma(nearest.cost(), 0.25F, 1.F)), first, u, v, last);
      }
    }
    for (int v = 0; v < layer_[2].size && best.cost > model_.missing_hit_cost; ++v) {
      line.dy = offset(layer_[2].dx[v], layer_[2].dz[v]) * per_dxdy_;
      if (square(line.dy) < 9.F * scale2)
        keep(line, line.cost(model_) + model_.missing_hit_cost, first, -1, v, last);
    }
  }

  // Both stereo layers and one x layer: three hits for three unknowns.
  template <int outer>
  SLUICE_DEVICE void try_stereo_pair(int u, int v) {
    const float mean_dx = 0.5F * (layer_[1].dx[u] + layer_[2].dx[v]) * (1.F - sagitta);
    const float mean_dz = 0.5F * (layer_[1].dz[u] + layer_[2].dz[v]);
    const float half_step = 0.5F * (layer_[2].dx[v] - layer_[1].dx[u]);
    const float half_gap = 0.5F * (layer_[2].dz[v] - layer_[1].dz[u]);
    const auto through = [&](auto dx, auto dz) {
      const auto dtx = (dx - mean_dx) / (dz - mean_dz);
      return Deflection<decltype(dx)>{mean_dx - dtx * mean_dz, dtx, (half_step - dtx * half_gap) * per_dxdy_};
    };
    Cheapest cheapest(max(best.cost - model_.missing_hit_cost, 0.F));
    for_window(0, layer_[outer].size, [&](Lanes at) {
      cheapest.offer(at.valid(), through(at.load(layer_[outer].dx), at.load(layer_[outer].dz)).cost(model_),
                     at.index());
    });
    if (const int x = cheapest.winner(); x >= 0) {
      keep(through(layer_[outer].dx[x], layer_[outer].dz[x]), cheapest.cost() + model_.missing_hit_cost,
           outer == 0 ? x : -1, u, v, outer == 0 ? -1 : x);
    }
  }

  const Candidates* layer_;
  float per_dxdy_;
  const MatchModel& model_;
};

}  // namespace sluice::ut
