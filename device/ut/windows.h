// Where in the UT the hits of a VELO track can be, and which hits there fit it.
#pragma once

#include "device/common/math.h"
#include "device/ut/collections.h"
#include "device/ut/sector_table.h"

namespace sluice::ut {

// A VELO track's straight line at the middle of the UT.
SLUICE_ROW(Probe, (float, x), (float, y), (float, tx), (float, ty));
// A hit that a track may have made: dx is from the track's straight line, and dz from the middle of the UT.
SLUICE_ROW(Candidate, (float, dx), (float, dz), (int32_t, hit));

// The displacement at z over that at the middle of the UT: bent tracks point back to about z = 1770 mm.
inline constexpr float kick_slope = 1.4e-3F;
SLUICE_DEVICE float kick_at(float z) { return fma(z - middle_z, kick_slope, 1.F); }

// Scattering, which moves a track in y too, grows with the deflection.
SLUICE_DEVICE Float y_tolerance(Float dx) { return fma(abs(dx), Float(0.35F), Float(0.8F)); }

struct SearchCuts {
  int groups;      // searched in each layer
  int candidates;  // kept in each layer
};

// The VELO tracks that reach the UT, and their candidates.
struct Tracks : Scratch {
  int size;
  SearchCuts cuts;
  Table<Probe> probes = take(size);
  float* reach = take(size);                // how far the field may have moved each at the middle of the UT
  int* windows = take(size * cuts.groups);  // of one layer, by group: the end in the high 16 bits
  // Those of track t in layer l are list l * size + t.
  ShortLists<Candidate> candidates{take(ShortLists<Candidate>::rows_for(layers * size, cuts.candidates)),
                                   take(layers* size), cuts.candidates};

  [[nodiscard]] SLUICE_DEVICE int* windows_of(int group) const { return windows + ptrdiff_t{group} * size; }
  [[nodiscard]] SLUICE_DEVICE Range window(int group, int t) const {
    return {windows_of(group)[t] & 0xFFFF, windows_of(group)[t] >> 16 & 0xFFFF};
  }
};

// The search of one layer.
struct LayerSearch {
  const UtGeometry::Layer& layer;
  int number;
  const SectorTable& sectors;
  const UtHits::View& hits;
  const int* first_hit;  // by sector
  const Tracks& tracks;

  // Returns for how many of this thread's tracks it had to narrow the reach.
  [[nodiscard]] SLUICE_DEVICE int run(const Block& block) const {
    const ShortLists<Candidate> found = tracks.candidates + number * tracks.size;
    const float kick = kick_at(layer.z), dxdy = layer.dxdy;
    block.for_lanes_once(tracks.size, [&](Lanes at) {
      find_windows(at, at.load(tracks.probes), at.load(tracks.reach) * kick);
      at.store(found.sizes, Int(0));
    });
    SLUICE_SHORT_LOOP
    for (int g = 0; g < tracks.cuts.groups; ++g) {
      block.sift(
          tracks.size, found, [&](int t) { return tracks.window(g, t); },
          [&](int t) { return Fits{hits, tracks.probes[t], tracks.reach[t] * kick, dxdy}; });
    }
    int narrowed = 0;
    block.for_each(tracks.size, [&](int t) {
      if (found.sizes[t] <= found.most) [[likely]]
        return;
      narrow(found, t, {hits, tracks.probes[t], tracks.reach[t] * kick, dxdy});
      ++narrowed;
    });
    return narrowed;
  }

 private:
  // Whether hits fit a track in x and y.
  struct Fits {
    const UtHits::View& hits;
    Probe<float> probe;
    float reach, dxdy;

    SLUICE_DEVICE Sifted<Candidate> operator()(Lanes at) const {
      const auto hit = at.load(hits);
      const Float dz = hit.zAtYEq0 - middle_z;
      const Float y = fma(dz, Float(probe.ty), Float(probe.y));
      const Float dx = fma(y, Float(dxdy), hit.xAtYEq0) - fma(dz, Float(probe.tx), Float(probe.x));
      const Mask fits_x = abs(dx) < reach, fits_y = max(hit.yBegin - y, y - hit.yEnd) < y_tolerance(dx);
      return {fits_x && fits_y, {dx, dz, at.index()}};
    }
  };

  // Fills the windows of the sector groups nearest each track.
  SLUICE_DEVICE void find_windows(Lanes at, const Probe<Float>& probe, Float reach) const {
    const Float dz = layer.z - middle_z;
    const Float y = fma(probe.ty, dz, probe.y);
    const Float x = fma(probe.tx, dz, probe.x) - y * layer.dxdy;
    const Float x_reach = fma(abs(probe.tx), Float(layer.half_depth), reach);
    const Float y_reach = fma(abs(probe.ty), Float(layer.half_depth), y_tolerance(reach));

    Int first = count_below(layer.groups, [&](int g) { return layer.x_high[g]; }, x - x_reach);
    Int end = count_below(layer.groups, [&](int g) { return layer.x_low[g]; }, x + x_reach);
    for (Mask too_many = end - first > tracks.cuts.groups; any(at.valid() && too_many);
         too_many = end - first > tracks.cuts.groups) {
      const Mask drop_first = x - at.gather(layer.x_high, min(first, Int(layer.groups - 1))) >
                              at.gather(layer.x_low, max(end - 1, Int(0))) - x;
      first = first + ones(too_many && drop_first);
      end = end - ones(too_many && !drop_first);
    }

    const Int bottom = SectorTable::bin_of(y - y_reach), top = SectorTable::bin_of(y + y_reach);
    SLUICE_SHORT_LOOP
    for (int g = 0; g < tracks.cuts.groups; ++g) {
      const Mask is_reached = at.valid() && first + g < end;
      Int window = 0;
      if (any(is_reached)) {
        const Ranges near = sectors.between(at, number, unless(!is_reached, first + g), bottom, top);
        window = unless(!is_reached, at.gather(first_hit, near.begin) | at.gather(first_hit, near.end) << 16);
      }
      at.store(tracks.windows_of(g), window);
    }
  }

  // For a track with too many candidates. A shorter reach gives up the lowest momenta first.
  SLUICE_DEVICE void narrow(const ShortLists<Candidate>& found, int t, Fits fits) const {
    constexpr int max_rounds = 11;
    constexpr float narrowing = 0.75F;
    SLUICE_SHORT_LOOP
    for (int round = 0; round < max_rounds && found.sizes[t] > found.most; ++round) {
      fits.reach *= narrowing;
      found.sizes[t] = 0;
      SLUICE_SHORT_LOOP
      for (int g = 0; g < tracks.cuts.groups; ++g) found.add(t, tracks.window(g, t), fits);
    }
    found.sizes[t] = min(found.sizes[t], found.most);
  }
};

}  // namespace sluice::ut
