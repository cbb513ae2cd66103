// Where in the UT the hits of a VELO track can be.
#pragma once

#include "device/common/math.h"
#include "device/common/search.h"
#include "device/ut/collections.h"
#include "device/ut/geometry.h"

namespace sluice::ut {

// A VELO track's straight line at the middle of the UT, and how far the field may have moved it from there.
template <class F>
struct Probe {
  F x, y, tx, ty;
  F reach;
};

// The displacement at z over that at the middle of the UT: bent tracks point back to about z = 1770 mm.
inline constexpr float kick_slope = 1.4e-3F;
SLUICE_DEVICE float kick_at(float z) { return fma(z - middle_z, kick_slope, 1.F); }

// Scattering, which moves a track in y too, grows with the deflection.
SLUICE_DEVICE Float y_tolerance(Float dx) { return fma(abs(dx), Float(0.35F), Float(0.8F)); }

// The hits to search in one layer: for each sector group in turn, a begin and an end per track.
struct Windows {
  uint16_t* bounds;
  int tracks;
  int groups;

  [[nodiscard]] SLUICE_DEVICE uint16_t* begin(int group) const {
    return bounds + ptrdiff_t{2} * group * tracks;
  }
  [[nodiscard]] SLUICE_DEVICE uint16_t* end(int group) const { return begin(group) + tracks; }
};

// Fills the windows of the sector groups nearest each track. Returns the hits in them.
SLUICE_DEVICE Int find_windows(Lanes at, const UtGeometry& geometry, const UtGeometry::Layer& layer,
                               const int* index, const Probe<Float>& probe, const Windows& windows) {
  const Float dz = layer.z - middle_z;
  const Float y = fma(probe.ty, dz, probe.y);
  const Float x = fma(probe.tx, dz, probe.x) - y * layer.dxdy;
  const Float reach = probe.reach * kick_at(layer.z);
  const Float x_reach = fma(abs(probe.tx), Float(layer.half_depth), reach);
  const Float y_reach = fma(abs(probe.ty), Float(layer.half_depth), y_tolerance(reach));

  Int first = 0;
  Int end = 0;
  for (int g = 0; g < layer.groups; ++g) {
    first = first + ones(x - x_reach > layer.x_high[g]);
    end = end + ones(x + x_reach > layer.x_low[g]);
  }
  for (Mask too_many = end - first > windows.groups; any(at.valid() && too_many);
       too_many = end - first > windows.groups) {
    const Mask drop_first = x - at.gather(layer.x_high, min(first, Int(layer.groups - 1))) >
                            at.gather(layer.x_low, max(end - 1, Int(0))) - x;
    first = first + ones(too_many && drop_first);
    end = end - ones(too_many && !drop_first);
  }

  const int* sectors_at = geometry.sectors_at[&layer - geometry.layers];
  const auto bin_of = [](Float height) {
    return to_int(fma(height, Float(1 / UtGeometry::y_bin_width), Float(0.5F * UtGeometry::y_bins)), 0,
                  UtGeometry::y_bins - 1);
  };
  const Int bottom = bin_of(y - y_reach), top = bin_of(y + y_reach);
  Int hits = 0;
  for (int g = 0; g < windows.groups; ++g) {
    const Mask is_reached = at.valid() && first + g < end;
    Int low = 0;
    Int high = 0;
    if (any(is_reached)) {
      const Int row = choose(is_reached, first + g, Int(0)) * UtGeometry::y_bins;
      low = choose(is_reached, at.gather(index, at.gather(sectors_at, row + bottom) & 0xFFFF), low);
      high = choose(is_reached, at.gather(index, at.gather(sectors_at, row + top) >> 16), high);
    }
    at.store(windows.begin(g), low);
    at.store(windows.end(g), high);
    hits = hits + high - low;
  }
  return hits;
}

// The hits of one layer that a track may have made.
struct Candidates {
  // Rows that each array needs beyond the most candidates: a vector's width, the same on every back end.
  static constexpr int spare = 8;

  int* hit;
  float* dx;  // from the track's straight line
  float* dz;  // from the middle of the UT
  int size;
};

// Takes the hits of a track's windows that fit it in x and y, at most `most` of them. Where there are more,
// it narrows the reach, which gives up the lowest momenta first, and returns true.
SLUICE_DEVICE bool find_candidates(const UtHits::View& hits, const UtGeometry::Layer& layer,
                                   const Probe<float>& probe, const Windows& windows, int track, int most,
                                   Candidates& out) {
  constexpr int max_rounds = 12;
  constexpr float narrowing = 0.75F;
  float reach = probe.reach * kick_at(layer.z);
  const auto test = [&](Lanes at) {
    const Float dz = at.load(hits.zAtYEq0) - middle_z;
    const Float y = fma(dz, Float(probe.ty), Float(probe.y));
    const Float dx =
        fma(y, Float(layer.dxdy), at.load(hits.xAtYEq0)) - fma(dz, Float(probe.tx), Float(probe.x));
    const Float outside = max(at.load(hits.yBegin) - y, y - at.load(hits.yEnd));
    const Keep keep = at.keep(abs(dx) < reach && outside < y_tolerance(dx), min(out.size, most));
    keep(out.hit, at.index());
    keep(out.dx, dx);
    keep(out.dz, dz);
    out.size += keep.size;
  };
  const auto search = [&] {
    out.size = 0;
    for_window(windows.begin(0)[track], windows.end(0)[track], test);
    for (int g = 1; g < windows.groups; ++g) {
      if (windows.end(g)[track] != 0) for_window(windows.begin(g)[track], windows.end(g)[track], test);
    }
  };
  search();
  if (out.size <= most) [[likely]]
    return false;
  for (int round = 1; round < max_rounds && out.size > most; ++round) {
    reach *= narrowing;
    search();
  }
  out.size = min(out.size, most);
  return true;
}

}  // namespace sluice::ut
