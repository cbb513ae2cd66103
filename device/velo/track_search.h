// Finds straight tracks in the VELO. A window of three module pairs slides towards lower z. At each position
// live tracks are followed into the new pair, and then the hits still free seed new tracks.
#pragma once

#include "device/common/math.h"
#include "device/common/search.h"
#include "device/velo/collections.h"
#include "device/velo/geometry.h"
#include "stream/backend/block.h"

namespace sluice::velo {

struct SearchCuts {
  float max_scatter;
  float max_seed_scatter;
  float azimuth_window;
  int outer_candidates;
  int inner_candidates;
  int max_missed_pairs;
  int max_combinations;
  float p0, p1, p2, p3;
};

// A track while it grows.
struct Trail {
  float x, y, z, tx, ty;  // its last hit, and its direction there
  float seed_scatter;
  int size;
  int missed;  // pairs since the last hit
  uint16_t hits[pairs];
};

class TrackSearch {
 public:
  // Shorter tracks may be chance alignments, so they leave their hits free for others.
  static constexpr int confirmed_size = 4;
  static constexpr int max_candidates = 32;

  static constexpr Size scratch(Size clusters) {
    return clusters * (sizeof(Trail) + 14 * sizeof(int)) + 32 * int64_t{scratch_padding + 8 * max_candidates};
  }

  // Ask block.failed() before run().
  SLUICE_DEVICE TrackSearch(Block& block, const VeloClusters::View& hits, const int* index,
                            const VeloGeometry& geometry, Beamline beam, const SearchCuts& cuts)
      : used(block.scratch<uint16_t>(hits.size)),
        hits_(hits),
        index_(index),
        geometry_(geometry),
        beam_(beam),
        cuts_(cuts) {
    int widest = 0;
    for (int pair = 0; pair < pairs; ++pair) widest = max(widest, rows_of(pair).size());
    // A seed's middle hit starts no other track, and at most every hit of a pair does.
    middle_ = block.scratch<int>(widest);
    outer_ = FreeHits(block, widest);
    inner_ = FreeHits(block, widest);
    seed_ = block.scratch<int>(widest);
    chosen_ = block.scratch<int>(hits.size);
    live_ = block.scratch<int>(hits.size);
    next_ = block.scratch<int>(hits.size);
    trails = block.scratch<Trail>(hits.size);
  }

  // Ask block.failed() afterwards.
  SLUICE_DEVICE void run(Block& block) {
    block.fill(used, hits_.size, uint16_t{0});
    for (int pair = pairs - 3; pair >= 0; --pair) {
      follow(block, pair);
      seed(block, pair);
      if (block.failed()) return;
    }
  }

  uint16_t* used;  // by hit: whether a confirmed track has it
  Trail* trails;
  int size = 0;

 private:
  // The free hits of a pair. The list goes on round the circle at both ends, so no window has to wrap.
  struct FreeHits {
    int* hit = nullptr;
    float *x = nullptr, *y = nullptr, *z = nullptr, *azimuth = nullptr;
    int size = 0;

    FreeHits() = default;
    SLUICE_DEVICE FreeHits(Block& block, int n)
        : hit(block.scratch<int>(n + max_candidates)),
          x(block.scratch<float>(n + max_candidates)),
          y(block.scratch<float>(n + max_candidates)),
          z(block.scratch<float>(n + max_candidates)),
          azimuth(block.scratch<float>(n + max_candidates)) {}
  };

  [[nodiscard]] SLUICE_DEVICE Range rows_of(int pair) const {
    return {index_[pair * azimuth_bins], index_[(pair + 1) * azimuth_bins]};
  }

  // The hit of `pair` nearest the trail's line, or -1.
  SLUICE_DEVICE int nearest_hit(const Trail& trail, int pair) const {
    const float step = geometry_.pair_z[pair] - trail.z;
    const float azimuth =
        pseudo_azimuth(fma(trail.tx, step, trail.x) - beam_.x, fma(trail.ty, step, trail.y) - beam_.y);
    const auto bin_at = [&](float offset) {
      return to_int((azimuth + offset + 4.F) * bins_per_pseudo_azimuth, 0, 3 * azimuth_bins) % azimuth_bins;
    };
    const int low = bin_at(-cuts_.azimuth_window);
    const int high = bin_at(cuts_.azimuth_window) + 1;
    const int* first = index_ + pair * azimuth_bins;

    Cheapest best(cuts_.max_scatter * max(1.F, square(step * cuts_.p0)));
    const auto offer = [&](Lanes at) {
      const Float dz = at.load(hits_.z) - trail.z;
      const Float dx = fma(dz, Float(trail.tx), trail.x - at.load(hits_.x));
      const Float dy = fma(dz, Float(trail.ty), trail.y - at.load(hits_.y));
      best.offer(at.valid(), norm2(dx, dy), at.index() - first[0]);
    };
    if (low < high) {
      for_window(first[low], first[high], offer);
    } else {
      for_window(first[low], first[azimuth_bins], offer);
      for_window(first[0], first[high], offer);
    }
    const int winner = best.winner();
    return (first[0] + winner) | (winner >> 31);
  }

  SLUICE_DEVICE void extend(Trail& trail, int hit) const {
    const float per_z = 1.F / (hits_.z[hit] - trail.z);
    trail.tx = (hits_.x[hit] - trail.x) * per_z;
    trail.ty = (hits_.y[hit] - trail.y) * per_z;
    trail.x = hits_.x[hit];
    trail.y = hits_.y[hit];
    trail.z = hits_.z[hit];
    trail.hits[trail.size++] = static_cast<uint16_t>(hit);
    trail.missed = 0;
  }

  SLUICE_DEVICE void follow(Block& block, int pair) {
    block.for_each(live_size_, [&](int l) { next_[l] = nearest_hit(trails[live_[l]], pair); });
    const int found = block.select(live_size_, chosen_, [&](Lanes at) { return at.load(next_) >= 0; });
    block.for_each(live_size_, [&](int l) { ++trails[live_[l]].missed; });
    block.for_each(found, [&](int f) {
      Trail& trail = trails[live_[chosen_[f]]];
      const int hit = next_[chosen_[f]];
      extend(trail, hit);
      // Marking the seed's hits again costs less than asking whether that is needed.
      for (int h = 0; h < confirmed_size - 1; ++h) Block::atomic_store(used[trail.hits[h]], uint16_t{1});
      Block::atomic_store(used[hit], uint16_t{1});
    });
    block.for_each(live_size_, [&](int l) {
      next_[l] = trails[live_[l]].missed <= cuts_.max_missed_pairs ? live_[l] : -1;
    });
    live_size_ = block.select(live_size_, chosen_, [&](Lanes at) { return at.load(next_) >= 0; });
    block.for_each(live_size_, [&](int l) { live_[l] = next_[chosen_[l]]; });
  }

  SLUICE_DEVICE int select_free(const Block& block, Range rows, int* list) const {
    return block.select(rows.size(), list, [&](Lanes at) { return at.load(used + rows.begin) == 0; });
  }

  // Entry i + candidates / 2 is free hit i, so the candidates round hit i start at entry i.
  SLUICE_DEVICE void list_free(const Block& block, int pair, int candidates, FreeHits& list) const {
    const Range rows = rows_of(pair);
    const int n = list.size = select_free(block, rows, chosen_);
    if (n == 0) return;
    block.for_each(n + candidates, [&](int entry) {
      int i = entry - candidates / 2;
      if (i < 0 || i >= n) i = (i + max_candidates * n) % n;
      const int hit = list.hit[entry] = rows.begin + chosen_[i];
      list.x[entry] = hits_.x[hit];
      list.y[entry] = hits_.y[hit];
      list.z[entry] = hits_.z[hit];
    });
    block.for_lanes(n, [&](Lanes at) {
      at.store(list.azimuth, pseudo_azimuth(at.load(list.x + candidates / 2) - beam_.x,
                                            at.load(list.y + candidates / 2) - beam_.y));
    });
  }

  // The straightest triplet through a middle hit, as its outer hit << 16 | its inner hit, or 0.
  [[nodiscard]] SLUICE_DEVICE int best_triplet(int middle, float cut) const {
    const float x = hits_.x[middle];
    const float y = hits_.y[middle];
    const float z = hits_.z[middle];
    const float azimuth = pseudo_azimuth(x - beam_.x, y - beam_.y);
    const int outer = count_below(outer_.azimuth, outer_.size, azimuth);
    const int inner = count_below(inner_.azimuth, inner_.size, azimuth);
    Cheapest best(cut);
    for_window(0, cuts_.inner_candidates, [&](Lanes at) {
      const Float dx = at.load(inner_.x + inner) - x;
      const Float dy = at.load(inner_.y + inner) - y;
      const Float dz = at.load(inner_.z + inner) - z;
      for (int o = 0; o < cuts_.outer_candidates; ++o) {
        const float per_z = 1.F / (z - outer_.z[outer + o]);
        const float tx = (outer_.x[outer + o] - x) * per_z;
        const float ty = (outer_.y[outer + o] - y) * per_z;
        best.offer(at.valid(), norm2(fma(dz, Float(tx), dx), fma(dz, Float(ty), dy)),
                   at.index() + o * max_candidates);
      }
    });
    const int winner = best.winner();
    if (winner < 0) return 0;
    return outer_.hit[outer + winner / max_candidates] << 16 | inner_.hit[inner + winner % max_candidates];
  }

  SLUICE_DEVICE void seed(Block& block, int pair) {
    list_free(block, pair + 2, cuts_.outer_candidates, outer_);
    list_free(block, pair, cuts_.inner_candidates, inner_);
    if (outer_.size == 0 || inner_.size == 0) return;
    const Range rows = rows_of(pair + 1);
    const int middles = select_free(block, rows, middle_);
    const float cut = cuts_.max_seed_scatter *
                      max(1.F, square((geometry_.pair_z[pair + 1] - geometry_.pair_z[pair]) * cuts_.p1));
    block.for_each(middles, [&](int m) { seed_[m] = best_triplet(rows.begin + middle_[m], cut); });
    const int found = block.select(middles, chosen_, [&](Lanes at) { return at.load(seed_) != 0; });
    block.for_each(found, [&](int f) {
      const int m = chosen_[f];
      const int outer = seed_[m] >> 16 & 0xFFFF;
      Trail& trail = trails[size + f];
      trail.x = hits_.x[outer];
      trail.y = hits_.y[outer];
      trail.z = hits_.z[outer];
      trail.hits[0] = static_cast<uint16_t>(outer);
      trail.size = 1;
      extend(trail, rows.begin + middle_[m]);
      const int inner = seed_[m] & 0xFFFF;
      trail.seed_scatter = norm2(trail.x + trail.tx * (hits_.z[inner] - trail.z) - hits_.x[inner],
                                 trail.y + trail.ty * (hits_.z[inner] - trail.z) - hits_.y[inner]);
      extend(trail, inner);
      live_[live_size_ + f] = size + f;
    });
    size += found;
    live_size_ += found;
  }

  const VeloClusters::View& hits_;
  const int* index_;
  const VeloGeometry& geometry_;
  Beamline beam_;
  const SearchCuts& cuts_;

  int* live_;  // the trails that may still grow
  int live_size_ = 0;
  int* next_;
  int* chosen_;
  int* middle_;
  int* seed_;
  FreeHits outer_, inner_;
};

}  // namespace sluice::velo
