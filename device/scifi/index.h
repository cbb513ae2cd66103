// Finds SciFi hits by x. The 24 zones, each the lower or upper half of a layer, lie end to end on one axis.
#pragma once

#include "device/scifi/geometry.h"
#include "stream/backend/bit_map.h"
#include "stream/backend/block.h"

namespace sluice {

// An Index, array after array.
SLUICE_COLLECTION(ScifiIndex, "scifi_index", (int32_t, word));

namespace scifi {

// The axis counts 128 steps to a millimetre. Between zones there is a gap wider than any tolerance.
inline constexpr int zones = 2 * layers, zone_mm = 6656, step_bits = 7, bin_bits = step_bits + 5;
inline constexpr int bins = zones * zone_mm >> (bin_bits - step_bits);
// The map has a bit for each half millimetre.
inline constexpr int cell_bits = step_bits - 1, zone_cells = 2 * zone_mm, map_cells = zones * zone_cells;
inline constexpr int map_words = BitMap<int>::words_for(map_cells);

// A stretch round some x, of up to 4 mm each way, in the map's terms.
struct Tolerance {
  Float first_cell;  // where x is 0
  Int cells;         // a bit for each

  SLUICE_DEVICE explicit Tolerance(Float reach) {
    const Int more = to_int(fma(reach, Float(4.F), Float(0.5F)), 0, 16);
    first_cell = fma(to_float(more), Float(-0.5F), Float(zone_mm));
    cells = Int(INT32_MAX) >> (30 - more);
  }
  // Within a zone.
  [[nodiscard]] SLUICE_DEVICE Int lowest_cell(Float x) const {
    return to_int(fma(x, Float(2.F), first_cell), 0, zone_cells - 1);
  }
};

template <class I, class F>
SLUICE_DEVICE I place_of(I zone, F x) {
  constexpr float steps = 1 << step_bits;
  return zone * (zone_mm << step_bits) +
         to_int(fma(x, F(steps), F(steps * zone_mm / 2)), 0, steps * zone_mm - 1);
}

template <class I>
SLUICE_DEVICE auto x_of(I zone, I place) {
  return to_float(place - (zone * (zone_mm << step_bits) + (zone_mm / 2 << step_bits))) *
         (1.F / (1 << step_bits));
}

template <class Word>
struct IndexOf {
  static constexpr int words_without_hits = map_words + bins + 3;

  Word* map;
  Word* first = map + map_words;   // the first hit of each bin, and the end
  Word* place = first + bins + 2;  // by hit, odd for a wide cluster. Before and after them lie far ones

  // Whether the zone has a hit that near, or up to half a millimetre farther.
  template <class Zone>
  [[nodiscard]] SLUICE_DEVICE Mask has_hit(Lanes at, Zone zone, Float x, const Tolerance& tolerance) const {
    return (BitMap(map).from(at, tolerance.lowest_cell(x) + zone * zone_cells) & tolerance.cells) != 0;
  }
  // The same where x is mostly within 470 mm above `least_x`.
  [[nodiscard]] SLUICE_DEVICE Mask has_hit_above(Lanes at, int zone, float least_x, Float x,
                                                 const Tolerance& tolerance) const {
    const int least = to_int(fma(least_x, 2.F, zone_mm - 8.F), 0, zone_cells - 1);
    return (BitMap(map).from(at, least + zone * zone_cells, tolerance.lowest_cell(x) + zone * zone_cells) &
            tolerance.cells) != 0;
  }

  struct Near {
    Int hit;
    Float miss;  // the hit's x less the one asked for
    Mask is_wide;
  };
  [[nodiscard]] SLUICE_DEVICE Near nearest(Lanes at, Int zone, Float x) const {
    const Int wanted = place_of(zone, x);
    const auto [hit, below, above] = Bracket::from(at, place, at.gather(first, wanted >> bin_bits), wanted);
    const Mask is_below = wanted - below < above - wanted;
    const Int found = choose(is_below, below, above);
    return {hit - ones(is_below), to_float(found - wanted) * (1.F / (1 << step_bits)), (found & 1) != 0};
  }

  // The hits of whole bins, from one x to another.
  [[nodiscard]] SLUICE_DEVICE Ranges between(Lanes at, Int zone, Float low, Float high) const {
    const Int begin = at.gather(first, place_of(zone, low) >> bin_bits);
    return {begin, max(at.gather(first + 1, place_of(zone, high) >> bin_bits), begin)};
  }
  [[nodiscard]] SLUICE_DEVICE int first_of_zone(int zone) const {
    return first[ptrdiff_t{zone} * (bins / zones)];
  }
};

using Index = IndexOf<const int>;

}  // namespace scifi
}  // namespace sluice
