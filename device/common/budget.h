// Bounds the time of an event whose searches run in many threads.
#pragma once

#include <string>

#include "stream/backend/block.h"

namespace sluice {

// How many steps an event may take: so many for each of its hits, and so many at most.
struct Allowance {
  float most, per_hit;

  // `steps` names the parameters, as in max_pairs and max_pairs_per_hit.
  void declare(Declaration& d, const char* steps, double usual_most, double usual_per_hit,
               const char* meaning) {
    const std::string name = std::string("max_") + steps;
    d.parameter(most, name.c_str(), usual_most, {1, 1e15}, "", meaning);
    d.parameter(per_hit, (name + "_per_hit").c_str(), usual_per_hit, {1, 1e15}, "",
                "That limit for each of the event's hits. A smaller event counts as 250 hits.");
  }
  [[nodiscard]] SLUICE_DEVICE float for_hits(int hits) const {
    return min(most, per_hit * to_float(max(hits, 250)));
  }
};

// What an event's blocks have spent together, for a search in which a block pays for all its threads at once.
struct Purse {
  static constexpr int words = 2;

  int* spent;  // `words` of them, aligned to their size and 0 at first
  float allowed;

  // Flags the event and returns false if that is too much. All threads call it.
  SLUICE_DEVICE bool pay(Block& block, uint64_t mine) const {
    const uint64_t cost = block.sum(mine);
    const bool is_over =
        block.thread() == 0 &&
        Block::atomic_add(*reinterpret_cast<uint64_t*>(spent), cost) + cost > static_cast<uint64_t>(allowed);
    if (is_over) block.flag(Cause::too_many_combinations);
    return !block.vote(is_over);
  }
};

// Threads stop at different moments, but only in an event that is flagged whatever their order.
struct Budget {
  // Far above what the search from one hit of a sound event tries.
  static constexpr int max_tried = 1 << 20;

  int& spent;  // in sixteens, so that it cannot overflow
  int max_combinations;

  SLUICE_DEVICE Budget(int& counter, float allowed)
      : spent(counter), max_combinations(to_int(allowed, 0, 2e9F)) {}

  [[nodiscard]] SLUICE_DEVICE bool is_spent() const {
    return Block::atomic_load(spent) > max_combinations / 16;
  }
  // Many searches run side by side before any has paid, so each has a limit of its own.
  [[nodiscard]] SLUICE_DEVICE int most_for_one() const {
    return min(max(max_combinations / 16, 4096), max_tried);
  }
  SLUICE_DEVICE void pay(Block& block, int tried) const {
    const int cost = (tried + 15) / 16;
    if (tried <= most_for_one() && Block::atomic_add(spent, cost) + cost <= max_combinations / 16) return;
    Block::atomic_max(spent, max_combinations / 16 + 1);
    block.flag(Cause::too_many_combinations);
  }

  static void declare(Declaration& d, Allowance& allowance, double most, double per_hit) {
    allowance.declare(d, "combinations", most, per_hit,
                      "An event is flagged if its searches try more hits in all. A single search may try a "
                      "sixteenth of that, and a million at most.");
  }
};

}  // namespace sluice
