// Bounds the time of an event whose searches run in many threads.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Threads stop at different moments, but only in an event that is flagged whatever their order.
struct Budget {
  // Far above what the search from one hit of a sound event tries.
  static constexpr int max_tried = 1 << 20;

  int& spent;  // in sixteens, so that it cannot overflow
  int max_combinations;

  [[nodiscard]] SLUICE_DEVICE bool is_spent() const {
    return Block::atomic_load(spent) > max_combinations / 16;
  }
  SLUICE_DEVICE void pay(Block& block, int tried) const {
    const int cost = (tried + 15) / 16;
    if (tried <= max_tried && Block::atomic_add(spent, cost) + cost <= max_combinations / 16) return;
    Block::atomic_max(spent, max_combinations / 16 + 1);
    block.flag(Cause::too_many_combinations);
  }

  static void declare(Declaration& d, int& max_combinations, int preset = 500000000) {
    d.parameter(max_combinations, "max_combinations", preset, {16, 2e9},
                "An event is flagged if its searches try more hits, or one of them a million.");
  }
};

}  // namespace sluice
