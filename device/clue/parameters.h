// CLUE's parameters, and the tiles and cuts that follow from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "device/clue/space.h"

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
  s.per_strip = static_cast<float>(periodic == 0 ? 1 / width : s.strips / double{s.period});
  s.per_tile = static_cast<float>(2 / width);
  return s;
}

// Tiles for the first coordinates. In three, a narrow strip saves more pairs than a second look costs.
inline Grid grid_for(const SpaceSettings& space, int coordinates, float covered, int density_tiles) {
  Grid grid{-1, -1, -1, {}, {}, 2 / (1.001F * covered), covered, density_tiles};
  for (int d = 0; d < coordinates; ++d) {
    const float period = space.period[d];
    const double width = 1.001 * covered + 1e-6 * period;
    const int strips = static_cast<int>(std::clamp<double>(period / width, 1, Grid::most_strips));
    const Axis axis = period == 0 ? Axis{0, 0, static_cast<float>(1 / width)}
                                  : Axis{period, strips, static_cast<float>(strips) / period};
    if (period == 0 && grid.along < 0) {
      grid.along = d;
    } else if (grid.across < 0) {
      grid.across = d, grid.across_axis = axis;
    } else if (grid.deep < 0) {
      grid.deep = d, grid.deep_axis = axis;
    }
  }
  return grid;
}

// `has_own_periods` says whether the parameters here give any.
inline SpaceSettings declare_space(Declaration& d, const Settings& s, int is_x_across, int& has_own_periods) {
  SpaceSettings space{};
  for (int c = 0; c < calorimeter::max_dimensions; ++c)
    d.parameter(
        space.period[c], ("period_x" + std::to_string(c)).c_str(), 0, {0, 1e12}, "input units",
        ("The period of the coordinate x" + std::to_string(c) + ", or 0 if it does not wrap round.").c_str());
  has_own_periods = std::ranges::max(space.period) > 0 ? 1 : 0;
  d.require(has_own_periods == 0 || s.period == 0, "periodic does not go with period_x0 and the like");
  if (s.period > 0) space.period[is_x_across != 0 ? 0 : 1] = s.period;
  space.has_periods = std::ranges::max(space.period) > 0 ? 1 : 0;
  space.plane = grid_for(space, 2, s.covered, s.density_tiles);
  space.volume = grid_for(space, 3, std::sqrt(s.dc2) * 1.0001F, 2);
  return space;
}

}  // namespace sluice::clue
