// CLUE's parameters, and the tiles and cuts that follow from them.
#pragma once

#include <algorithm>
#include <cmath>

#include "device/clue/layer.h"

namespace sluice::clue {

// Cuts are defined on distances. This one on squares passes exactly the same points.
inline float squared_cut(float distance) {
  float cut = distance * distance;
  while (std::sqrt(cut) > distance) cut = std::nextafter(cut, 0.F);
  while (std::sqrt(std::nextafter(cut, INFINITY)) <= distance) cut = std::nextafter(cut, INFINITY);
  return cut;
}

inline Settings declare_settings(Declaration& d, int& is_x_across) {
  constexpr Bounds lengths{1e-12, 1e12};
  constexpr const char* length = "input units";
  Settings s{};
  float dc = 0;
  float odf = 0;
  float ds = 0;
  int periodic = 0;
  d.parameter(dc, "dc", 1.3, lengths, length, "Points within this distance add to a point's density.");
  d.parameter(s.rhoc, "rhoc", 0.11, {0, 1e30}, "input units", "The least density of a seed.");
  d.parameter(odf, "odf", 2, {0, 100}, "", "A point looks for a higher one up to this many times dc.");
  d.parameter(ds, "seed_distance", 0, {0, 1e12}, length,
              "A dense point is a seed if no higher one is this near. With 0, that is dc or odf times dc, "
              "whichever is less.");
  d.choice(s.kernel, "kernel", {"flat", "gaussian", "exponential"},
           "How a neighbour's share of the density falls with its distance d.");
  d.parameter(s.amplitude, "amplitude", 0.5, {0, 1000}, "",
              "A neighbour's share at d = 0. A point's own weight always counts in full.");
  d.parameter(s.sigma, "sigma", 1, lengths, length, "The Gaussian kernel is exp(-d^2 / (2 sigma^2)).");
  d.parameter(s.decay, "decay", 1, {0, 1e12}, "", "The exponential kernel is exp(-decay d).");
  d.choice(periodic, "periodic", {"none", "x", "y"}, "The coordinate that wraps round, as an azimuth does.");
  d.parameter(s.period, "period", 6.2831855, lengths, length,
              "The period of the coordinate that wraps round.");
  d.require(s.period == 6.2831855F || periodic != 0, "period needs periodic=x or periodic=y");
  d.require(s.sigma == 1 || s.kernel == Settings::gaussian, "sigma needs kernel=gaussian");
  d.require(s.decay == 1 || s.kernel == Settings::exponential, "decay needs kernel=exponential");
  d.require(ds <= 100 * dc, "seed_distance is at most 100 times dc");

  is_x_across = periodic == 1 ? 1 : 0;
  if (periodic == 0) s.period = 0;
  s.seed_distance = ds > 0 ? ds : dc;
  const float reach = std::max(odf * dc, ds);
  s.dc2 = squared_cut(dc);
  s.reach2 = squared_cut(odf * dc);
  s.dense_reach2 = squared_cut(reach);
  // The usual odf of 2 then needs one look at three strips. The margins are for rounding.
  s.covered = std::clamp(reach, dc, 2 * dc) * 1.0001F;
  const double width = 1.001 * s.covered + 1e-6 * s.period;
  s.density_tiles = reach >= 2 * dc ? 1 : 2;
  s.strips = periodic == 0 ? 0 : std::max(1, static_cast<int>(s.period / width));
  s.per_strip = periodic == 0 ? 1 / width : s.strips / double{s.period};
  s.per_tile = 2 / width;
  return s;
}

}  // namespace sluice::clue
