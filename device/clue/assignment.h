// From links between points to clusters, for CLUE and CLUE3D alike.
#pragma once

#include "stream/backend/block.h"

namespace sluice::clue {

// Leads each point's link to the end of its chain, a point that links to itself. Every round at least halves
// the chains, so their length has no limit.
SLUICE_DEVICE void follow_links(const Block& block, int* link, int n, int* scratch) {
  const int followers = block.select(n, scratch, [&](Lanes at) { return at.load(link) != at.index(); });
  for (int moved = 1; block.vote(moved != 0);) {
    moved = 0;
    block.for_each(followers, [&](int k) {
      const int i = scratch[k];
      const auto next = [&](int point) { return Block::atomic_load(link[point]); };
      const int nearly = next(next(next(i)));
      const int end = next(nearly);
      Block::atomic_store(link[i], end);
      moved |= end ^ nearly;
    });
  }
}

// The same for one point of many that blocks follow at once, where a chain ends at a negative link. Each
// shortens the way for the others, whichever come first.
struct ChainEnd {
  int point, link;

  SLUICE_DEVICE static ChainEnd of(int* links, int i) {
    ChainEnd end{i, Block::atomic_load(links[i])};
    while (end.link >= 0) {
      const int after = Block::atomic_load(links[end.link]);
      if (after >= 0) Block::atomic_store(links[end.point], after);
      end = {end.link, after};
    }
    if (end.point != i) Block::atomic_store(links[i], end.point);
    return end;
  }
};

// A cluster's energy and centre of gravity, added up in fixed point so that the order plays no part.
template <int dimensions>
struct Moments {
  // Leaves room for the 2^24 points of the largest event.
  static constexpr float one = 0x1p38F;

  uint64_t weight;
  uint64_t moment[dimensions];
  int points;

  // What makes a weight of at most `largest` a share of one. As a power of two, it keeps whole numbers exact.
  SLUICE_DEVICE static float unit(float largest) {
    return as_float((as_int(largest) & 0x7F800000) + 0x00800000);
  }

  // Neither the share nor an offset exceeds one.
  SLUICE_DEVICE void add(float share, const float (&offset)[dimensions]) {
    const float scaled = share * one;
    Block::atomic_add(points, 1);
    Block::atomic_add(weight, static_cast<uint64_t>(static_cast<int64_t>(scaled)));
    for (int d = 0; d < dimensions; ++d)
      Block::atomic_add(moment[d], static_cast<uint64_t>(static_cast<int64_t>(scaled * offset[d])));
  }

  [[nodiscard]] SLUICE_DEVICE float total() const { return static_cast<float>(weight) / one; }
  [[nodiscard]] SLUICE_DEVICE float mean(int d) const {
    return weight == 0 ? 0.F
                       : static_cast<float>(static_cast<int64_t>(moment[d])) / static_cast<float>(weight);
  }
};

}  // namespace sluice::clue
