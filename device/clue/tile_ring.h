// Tiles without borders. The plane is cut into strips and each strip into tiles, and the strips are wound
// round a ring of bins. So a table fits the number of points, however far apart they lie. Distant tiles may
// share a bin, which costs a search some time but changes no result.
#pragma once

#include "stream/backend/block.h"

namespace sluice::clue {

struct TileRing {
  const int* offsets;  // where each bin's points begin, and the last one's end
  const int* bin;      // of each point, rising
  int points;
  int bins;    // a power of two
  int stride;  // from a tile to its neighbour in the next strip
  int strips;  // in one period of the coordinate across them, or 0

  static constexpr int min_bins = 64;
  // The shape for n points, without its tables. It has at least `spread` bins for each.
  SLUICE_DEVICE static TileRing sized_for(int n, int spread) {
    int size = min_bins;
    while (size < n * spread) size *= 2;
    return with_bins(n, size);
  }
  SLUICE_DEVICE static TileRing with_bins(int n, int size) {
    // By the golden ratio, so that any number of strips spread evenly round the ring.
    return {nullptr, nullptr, n, size, to_int(to_float(size) * 0.618034F, 0, 1e9F) | 1, 0};
  }

  template <class I>
  [[nodiscard]] SLUICE_DEVICE I bin_of(I strip, I tile) const {
    return ((low_product(strip, I(stride)) & (bins - 1)) + (tile & (bins - 1))) & (bins - 1);
  }

  // How many bins the lanes' points span, with `margin` more on each side.
  [[nodiscard]] SLUICE_DEVICE int span(Lanes at, int margin) const {
    return bin[min(at.last(), points - 1)] - bin[at.first()] + 2 * margin + 1;
  }

  // Calls meet(j) in rising order for the points `step` strips on from any of the lanes, and at most `margin`
  // tiles to the side. All lanes meet the same points, so each can add up as a single thread would.
  template <class Meet>
  SLUICE_DEVICE void for_strip(Lanes at, int step, int margin, Meet meet) const {
    const int length = span(at, margin);
    const int from = length < bins ? bin_of(step, bin[at.first()] - margin) : 0;
    const int to = from + min(length, bins);
    // A window across the ring's end begins with its second part.
    SLUICE_SHORT_LOOP
    for (bool is_last = to <= bins;; is_last = true) {
      const int end = offsets[is_last ? min(to, bins) : to - bins];
      SLUICE_SHORT_LOOP
      for (int j = offsets[is_last ? from : 0]; j < end; ++j) meet(j);
      if (is_last) break;
    }
  }

  // Calls meet(j, step) in the same way for each strip within `reach` of the lanes' own.
  template <class Meet>
  SLUICE_DEVICE void for_near(Lanes at, Int own, int reach, int margin, Meet meet) const {
    const int length = span(at, margin), middle = bin[at.first()] - margin;
    const int below = (middle - stride) & (bins - 1), above = (middle + stride) & (bins - 1);
    // With a loop for each strip, a warp would take as long over each as the thread in which it is fullest.
    if (Lanes::width == 1 && reach == 1 && strips == 0 && middle >= 0 &&
        max(max(below, above), middle) + length <= bins) {
      const auto from = [&](int first) { return Range{offsets[first], offsets[first + length]}; };
      const Range a = from(below), b = from(middle), c = from(above);
      const int b_end = a.end + b.size(), c_end = b_end + c.size();
      SLUICE_SHORT_LOOP
      for (int i = a.begin; i < c_end; ++i)
        meet(i + (i < a.end ? 0 : (i < b_end ? b.begin - a.end : c.begin - b_end)),
             ones(i >= b_end) - ones(i < a.end));
      return;
    }
    for_steps(at, own, reach, [&](int step) { for_strip(at, step, margin, [&](int j) { meet(j, step); }); });
  }

  // How many points are `step` strips on from a bin, and at most `margin` tiles to the side.
  [[nodiscard]] SLUICE_DEVICE int points_near(int own, int step, int margin) const {
    const int from = bin_of(step, own - margin), to = from + min(2 * margin + 1, bins);
    return offsets[min(to, bins)] - offsets[from] + offsets[max(to - bins, 0)];
  }

  // How many ordered pairs of points are at most so many strips and tiles apart. All threads call it, and
  // each gets a share of them.
  [[nodiscard]] SLUICE_DEVICE uint64_t pairs_within(const Block& block, int reach, int margin) const {
    uint64_t mine = 0;
    block.for_each(points, [&](int i) {
      if (offsets[bin[i]] != i) return;
      for (int step = -reach; step <= reach; ++step)
        mine += static_cast<uint64_t>(offsets[bin[i] + 1] - i) * points_near(bin[i], step, margin);
    });
    return mine;
  }

  // Calls visit(step) for each strip within `reach` of the lanes' own, across the seam too, and once only.
  template <class Visit>
  SLUICE_DEVICE void for_steps(Lanes at, Int own, int reach, Visit visit) const {
    for (int turn = strips > 0 ? -1 : 0; turn <= ones(strips > 0); ++turn) {
      for (int near = -reach; near <= reach; ++near) {
        const int step = near + turn * strips;
        if (turn != 0 && step >= -reach && step <= reach) continue;
        if (strips == 0 || any(at.valid() && own + step >= 0 && own + step < strips)) visit(step);
      }
    }
  }
};

// The closest candidate so far, known by its priority. That is above 0, is its own, and decides between equal
// distances.
struct Nearest {
  Int distance2;  // the bits of a float, which order as it does
  Int priority = 0;

  // Returns the lanes in which it is now the closest.
  SLUICE_DEVICE Mask offer(Mask valid, Float its_distance2, int its_priority) {
    if constexpr (Lanes::width > 1) {
      // In these steps a vector does not wait for the comparisons of the last candidate.
      const Int its = as_int(its_distance2);
      const Mask is_as_close = valid && its <= distance2;
      priority = choose(valid && its < distance2, Int(its_priority), priority);
      priority = choose(is_as_close, max(priority, Int(its_priority)), priority);
      distance2 = choose(valid, min(distance2, its), distance2);
      return priority == its_priority;
    }
    const Mask wins = valid && as_int(its_distance2) - ones(priority < its_priority) < distance2;
    distance2 = choose(wins, as_int(its_distance2), distance2);
    priority = choose(wins, Int(its_priority), priority);
    return wins;
  }

  [[nodiscard]] SLUICE_DEVICE Float distance() const {
    return choose(priority == 0, Float(as_float(0x7F800000)), sqrt(as_float(distance2)));
  }
};

}  // namespace sluice::clue
