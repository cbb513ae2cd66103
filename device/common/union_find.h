// Sets that any threads may join at once. Each item starts as its own parent.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Shortens the path as it goes, so that a long line of items does not take quadratic time.
SLUICE_DEVICE int find_root(int* parent, int i) {
  for (int up = Block::atomic_load(parent[i]); up != i;) {
    const int above = Block::atomic_load(parent[up]);
    if (above != up) Block::atomic_min(parent[i], above);
    i = up;
    up = above;
  }
  return i;
}

// The lower root wins, so a set ends under its first item in whatever order the links are made.
SLUICE_DEVICE void join_sets(int* parent, int a, int b) {
  while ((a = find_root(parent, a)) != (b = find_root(parent, b))) {
    const int high = max(a, b);
    b = min(a, b);
    a = Block::atomic_min(parent[high], b);
    if (a == high) return;
  }
}

}  // namespace sluice
