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
  // The lowest, counted through both halves of a layer. Well outside the detector, an x meets the other
  // half's far edge.
  [[nodiscard]] SLUICE_DEVICE Float cell_of(Int half, Float x) const {
    return fma(x, Float(2.F), fma(to_float(half), Float(zone_cells), first_cell));
  }
};

template <class I, class F>
SLUICE_DEVICE I place_of(I zone, F x) {
  constexpr float steps = 1 << step_bits;
  return zone * (zone_mm << step_bits) +
         to_int(fma(x, F(steps), F(steps * zone_mm / 2)), 0, steps * zone_mm - 1);
}

inline constexpr float mm_per_step = 1.F / (1 << step_bits);

// The place of x = 0.
template <class I>
SLUICE_DEVICE I origin_of(I zone) {
  return zone * (zone_mm << step_bits) + (zone_mm / 2 << step_bits);
}

template <class I>
SLUICE_DEVICE auto x_of(I zone, I place) {
  return to_float(place - origin_of(zone)) * mm_per_step;
}

template <class Word>
struct IndexOf {
  static constexpr int words_without_hits = map_words + bins + 3;

  Word* map;
  Word* first = map + map_words;   // the first hit of each bin, and the end
  Word* place = first + bins + 2;  // by hit, odd for a wide cluster. Before and after them lie far ones

  // Whether a layer has a hit in these `cells` of a Tolerance, or up to half a millimetre farther. It is
  // quicker with `below`, where the lanes are mostly within the 490 mm that start so many cells below the
  // first.
  template <class... Below>
  [[nodiscard]] SLUICE_DEVICE Mask has_hit(Lanes at, int layer, Float cell, Int cells, Below... below) const {
    return ((BitMap(map) + 2 * layer * zone_cells).from(at, to_int(cell, 0, 2 * zone_cells - 1), below...) &
            cells) != 0;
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
    return {hit - ones(is_below), to_float(found - wanted) * mm_per_step, (found & 1) != 0};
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
