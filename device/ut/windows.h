// Where in the UT the hits of a VELO track can be.
#pragma once

#include "device/common/math.h"
#include "device/common/search.h"
#include "device/ut/collections.h"
#include "device/ut/geometry.h"

namespace sluice::ut {

// A VELO track's straight line at the middle of the UT, and how far the field may have moved it from there.
struct Probe {
  float x, y, tx, ty;
  float reach;
};

// The displacement at z over that at the middle of the UT: past the field, tracks point back to about 1770
// mm.
inline constexpr float kick_slope = 1.4e-3F;
SLUICE_DEVICE float kick_at(float z) { return fma(z - middle_z, kick_slope, 1.F); }

// Scattering, which moves a track in y too, grows with the deflection.
template <class F>
SLUICE_DEVICE F y_tolerance(F dx) {
  return fma(abs(dx), F(0.35F), F(0.8F));
}

struct Window {
  uint16_t begin, end;
};

// Fills one window for each of the `groups` sector groups nearest the track. Returns the hits in them.
SLUICE_DEVICE int find_windows(const UtGeometry& geometry, const int* index, const Probe& probe, int l,
                               int groups, Window* windows) {
  const UtGeometry::Layer& layer = geometry.layers[l];
  const float dz = layer.z - middle_z;
  const float y = fma(probe.ty, dz, probe.y);
  const float x = fma(probe.tx, dz, probe.x) - layer.dxdy * y;
  const float reach = probe.reach * kick_at(layer.z);
  const float x_reach = fma(abs(probe.tx), layer.half_depth, reach);
  const float y_reach = fma(abs(probe.ty), layer.half_depth, y_tolerance(reach));

  int first = count_below(layer.x_high, layer.groups, x - x_reach);
  int end = first;
  while (end < layer.groups && layer.x_low[end] < x + x_reach) ++end;
  while (end - first > groups) {
    if (x - layer.x_high[first] > layer.x_low[end - 1] - x) {
      ++first;
    } else {
      --end;
    }
  }

  int hits = 0;
  for (int group = first; group < end; ++group) {
    const int sector = layer.first_sector[group];
    const int n = layer.first_sector[group + 1] - sector;
    const int begin = index[sector + count_below(geometry.y_high + sector, n, y - y_reach)];
    const int stop = index[sector + count_below(geometry.y_low + sector, n, y + y_reach)];
    *windows++ = {static_cast<uint16_t>(begin), static_cast<uint16_t>(stop)};
    hits += stop - begin;
  }
  for (int unused = end - first; unused < groups; ++unused) *windows++ = {0, 0};
  return hits;
}

// A hit's distance in x from the track's straight line, and the hit's z from the middle of the UT.
template <class F>
struct Residual {
  F dx, dz;

  SLUICE_DEVICE Residual(const Probe& probe, float dxdy, F x_at_y0, F z) : dx(0.F), dz(z - middle_z) {
    dx = fma(fma(dz, F(probe.ty), F(probe.y)), F(dxdy), x_at_y0) - fma(dz, F(probe.tx), F(probe.x));
  }
};

// The hits of one layer that a track may have made.
struct Candidates {
  int* hit;
  float *dx, *dz;
  int size;
};

// Takes the hits of the windows that fit the track in x and y, at most `most` of them. Where there are more,
// it narrows the reach, which gives up the lowest momenta first, and returns true.
// `out.hit` has room for a vector more than `most`.
SLUICE_DEVICE bool find_candidates(const UtHits::View& hits, const UtGeometry::Layer& layer,
                                   const Probe& probe, const Window* windows, int groups, int most,
                                   Candidates& out) {
  constexpr int max_rounds = 12;
  float reach = probe.reach * kick_at(layer.z);
  int round = 0;
  for (; round < max_rounds; ++round, reach *= 0.75F) {
    out.size = 0;
    for (int g = 0; g < groups; ++g) {
      if (windows[g].begin == windows[g].end) continue;
      for_window(windows[g].begin, windows[g].end, [&](Lanes at) {
        const Residual<Float> r(probe, layer.dxdy, at.load(hits.xAtYEq0), at.load(hits.zAtYEq0));
        const Float y = fma(r.dz, Float(probe.ty), Float(probe.y));
        const Float outside = max(at.load(hits.yBegin) - y, y - at.load(hits.yEnd));
        out.size +=
            at.compress(abs(r.dx) < reach && outside < y_tolerance(r.dx), out.hit + min(out.size, most));
      });
    }
    if (out.size <= most) break;
  }
  out.size = min(out.size, most);
  for (int c = 0; c < out.size; ++c) {
    const Residual<float> r(probe, layer.dxdy, hits.xAtYEq0[out.hit[c]], hits.zAtYEq0[out.hit[c]]);
    out.dx[c] = r.dx;
    out.dz[c] = r.dz;
  }
  return round > 0;
}

}  // namespace sluice::ut
