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

  // Calls meet(j) in rising order for the points `step` strips on from any of the lanes, and at most `margin`
  // tiles to the side. All lanes meet the same points, so each can add up as a single thread would.
  template <class Meet>
  SLUICE_DEVICE void for_strip(Lanes at, int step, int margin, Meet meet) const {
    const int first = bin[at.first()];
    const int length = bin[min(at.first() + Lanes::width, points) - 1] - first + 2 * margin + 1;
    const int from = length < bins ? bin_of(step, first - margin) : 0;
    const int to = from + min(length, bins);
    Range part{0, to > bins ? offsets[to - bins] : 0};
    const Range last{offsets[from], offsets[min(to, bins)]};
    for (bool is_last = to <= bins;; is_last = true) {
      if (is_last) part = last;
      for (int j = part.begin; j < part.end; ++j) meet(j);
      if (is_last) break;
    }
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

  // With min and max, the next candidate need not wait for a chain of comparisons.
  SLUICE_DEVICE void offer(Mask valid, Float its_distance2, int its_priority) {
    const Int bits = as_int(its_distance2) | unless(valid, Int(INT32_MAX));
    priority = max(unless(bits < distance2, priority), unless(bits > distance2, Int(its_priority)));
    distance2 = min(distance2, bits);
  }

  [[nodiscard]] SLUICE_DEVICE Float distance() const {
    return choose(priority == 0, Float(as_float(0x7F800000)), sqrt(as_float(distance2)));
  }
};

}  // namespace sluice::clue
