// Every VELO track ever seeded, and the choice of those that are kept.
#pragma once

#include "device/velo/seeding.h"

namespace sluice::velo {

struct KeepCuts {
  float max_triplet_cost;
  float max_shared;
};

// In the order of seeding. Only a middle hit starts a trail, and only one.
struct Trails : Scratch {
  // Shorter ones may be chance alignments, so they leave their hits free for others.
  static constexpr int confirmed_size = 4;
  static constexpr int place_bits = 5, places = 1 << place_bits;
  static_assert(places >= pairs);

  int clusters;
  Owners owners{take(clusters)};
  Table<Triplet> seeds = take(clusters);
  int* size = take(clusters);
  uint16_t* hits = take(clusters * places);  // `places` for each trail, in falling z
  int count = 0;

  [[nodiscard]] SLUICE_DEVICE uint16_t* hits_of(int trail) const { return hits + ptrdiff_t{trail} * places; }

  // Gives the trail the hits of its seed. Returns the place in `hits` for the next.
  [[nodiscard]] SLUICE_DEVICE int start(int trail, const Triplet<float>& seed) const {
    hits_of(trail)[0] = static_cast<uint16_t>(seed.outer);
    hits_of(trail)[1] = static_cast<uint16_t>(seed.middle);
    hits_of(trail)[2] = static_cast<uint16_t>(seed.inner);
    size[trail] = 3;
    return trail * places + 3;
  }

  SLUICE_DEVICE void append(int place, int hit) const {
    const int trail = place >> place_bits;
    hits[place] = static_cast<uint16_t>(hit);
    size[trail] = (place & (places - 1)) + 1;
    owners.claim(hit, Owners::bid(0, trail));
  }

  SLUICE_DEVICE void claim_seed(int trail, int rank) const {
    const Triplet<float> seed = seeds[trail];
    owners.claim(seed.outer, Owners::bid(rank, trail));
    owners.claim(seed.middle, Owners::bid(rank, trail));
    owners.claim(seed.inner, Owners::bid(rank, trail));
  }
};

// The trails that become tracks: the confirmed ones but for clones, and the bare triplets that own all their
// hits.
struct KeptTrails : Scratch {
  int most;
  int* free_triplets = take(most);
  int* trail = take(most);

  // Returns how many there are.
  [[nodiscard]] SLUICE_DEVICE int list(const Block& block, const Trails& trails, const KeepCuts& cuts) const {
    const auto is_confirmed = [&](Lanes at) { return at.load(trails.size) >= int{Trails::confirmed_size}; };
    const int triplets = block.select(trails.count, free_triplets, [&](Lanes at) {
      const Triplet<Float> seed = at.load(trails.seeds);
      const auto is_free = [&](Int hit) { return at.gather(trails.owners.best, hit) == int{Owners::none}; };
      return !is_confirmed(at) && seed.cost < cuts.max_triplet_cost && is_free(seed.outer) &&
             is_free(seed.middle) && is_free(seed.inner);
    });
    // Of triplets that want the same hit, the straightest has it.
    block.for_each(triplets, [&](int k) {
      trails.claim_seed(free_triplets[k], as_int(trails.seeds[free_triplets[k]].cost) >> 16);
    });
    return block.select(trails.count, trail, [&](Lanes at) {
      const Int lost = for_each_lane(at, [&](int t) { return hits_of_others(trails, t); }, at.index());
      return to_float(lost) <=
             to_float(at.load(trails.size)) * choose(is_confirmed(at), cuts.max_shared, 0.F);
    });
  }

 private:
  SLUICE_DEVICE static int hits_of_others(const Trails& trails, int t) {
    int others = 0;
    for_window(0, trails.size[t], [&](Lanes at) {
      others +=
          count(at.valid() && Owners::who_of(at.gather(trails.owners.best, at.load(trails.hits_of(t)))) != t);
    });
    return others;
  }
};

}  // namespace sluice::velo
