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

  [[nodiscard]] SLUICE_DEVICE int bin_of(int strip, int tile) const {
    return static_cast<int>(static_cast<unsigned>(strip) * stride + tile) & (bins - 1);
  }

  // How many bins the lanes' points span, with `margin` more on each side.
  [[nodiscard]] SLUICE_DEVICE int span(Lanes at, int margin) const {
    return bin[min(at.last(), points - 1)] - bin[at.first()] + 2 * margin + 1;
  }

  // Calls visit(Range) in rising order for the points `step` strips on from any of the lanes, and at most
  // `margin` tiles to the side. All lanes meet the same points, so each can add up as a single thread would.
  template <class Visit>
  SLUICE_DEVICE void for_ranges(Lanes at, int step, int margin, Visit visit) const {
    const int length = span(at, margin);
    const int from = length < bins ? bin_of(step, bin[at.first()] - margin) : 0;
    const int to = from + min(length, bins);
    Range part{0, to > bins ? offsets[to - bins] : 0};
    const Range last{offsets[from], offsets[min(to, bins)]};
    for (bool is_last = to <= bins;; is_last = true) {
      if (is_last) part = last;
      visit(part);
      if (is_last) break;
    }
  }

  // How many ordered pairs of points are at most so many strips and tiles apart. All threads call it, and
  // thread 0 gets the answer.
  [[nodiscard]] SLUICE_DEVICE uint64_t pairs_within(const Block& block, int reach, int margin) const {
    uint64_t mine = 0;
    block.for_each(points, [&](int i) {
      if (offsets[bin[i]] != i) return;
      for (int step = -reach; step <= reach; ++step) {
        const int from = bin_of(step, bin[i] - margin), to = from + 2 * margin + 1;
        const int others = offsets[min(to, bins)] - offsets[from] + offsets[max(to - bins, 0)];
        mine += static_cast<uint64_t>(offsets[bin[i] + 1] - i) * others;
      }
    });
    return block.sum(mine);
  }

  // Calls meet(j) for each of those points.
  template <class Meet>
  SLUICE_DEVICE void for_strip(Lanes at, int step, int margin, Meet meet) const {
    for_ranges(at, step, margin, [&](Range part) {
      for (int j = part.begin; j < part.end; ++j) meet(j);
    });
  }

  // The same for only those that pass test(Lanes).
  template <class Test, class Meet>
  SLUICE_DEVICE void for_strip_if(Lanes at, int step, int margin, Test test, Meet meet) const {
    for_ranges(at, step, margin, [&](Range part) { for_window_if(part.begin, part.end, test, meet); });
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

// The closest candidate so far, known by its priority. That is above 0, and decides between equal distances.
struct Nearest {
  Int distance2;  // the bits of a float, which order as it does
  Int priority = 0;

  // Returns the lanes in which it is now the closest.
  SLUICE_DEVICE Mask offer(Mask valid, Float its_distance2, int its_priority) {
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
