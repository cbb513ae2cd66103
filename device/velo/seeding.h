// Starts VELO tracks: each free hit of a module pair gets its straightest triplet with the pairs on both
// sides.
#pragma once

#include "device/common/search.h"
#include "device/velo/azimuth.h"
#include "device/velo/geometry.h"
#include "stream/backend/block.h"

namespace sluice::velo {

inline constexpr int no_owner = INT32_MAX;

struct EventHits {
  VeloClusters::View rows;
  const int* index;
  const VeloGeometry& geometry;
  Beamline beam;

  [[nodiscard]] SLUICE_DEVICE const int* bins_of(int pair) const {
    return index + ptrdiff_t{pair} * azimuth_bins;
  }
  [[nodiscard]] SLUICE_DEVICE Range of_pair(int pair) const {
    return {bins_of(pair)[0], bins_of(pair)[azimuth_bins]};
  }
};

struct SeedCuts {
  float max_cost;
  float sideways_cost;
  int candidates;  // a multiple of Seeding::candidate_step
};

// `outer` has the highest z.
struct Triplet {
  int outer, middle, inner;
  float cost;
};

class Seeding {
 public:
  static constexpr int max_candidates = 64;
  static constexpr int candidate_step = 8;  // so that vectors are full

  static constexpr Size scratch(Size clusters) {
    return (clusters + max_candidates) * 22 * sizeof(int) + 22 * int64_t{scratch_padding};
  }

  SLUICE_DEVICE Seeding(Block& block, const EventHits& hits, const SeedCuts& cuts)
      : hits_(hits), cuts_(cuts) {
    int widest = 0;
    for (int pair = 0; pair < pairs; ++pair) widest = max(widest, hits.of_pair(pair).size());
    outer_ = FreeHits(block, widest + cuts.candidates);
    middle_ = FreeHits(block, widest);
    inner_ = FreeHits(block, widest + cuts.candidates);
    first_outer_ = block.scratch<int>(widest);
    first_inner_ = block.scratch<int>(widest);
    radial_x_ = block.scratch<float>(widest);
    radial_y_ = block.scratch<float>(widest);
    rank_ = block.scratch<int>(widest);
    seeded_ = block.scratch<int>(widest);
    azimuth_ = block.scratch<int>(hits.rows.size);
  }

  // Once, before run().
  SLUICE_DEVICE void prepare(const Block& block) const {
    block.for_lanes(hits_.rows.size, [&](Lanes at) {
      at.store(azimuth_, fine_azimuth(at.load(hits_.rows.x), at.load(hits_.rows.y), hits_.beam));
    });
  }

  // Finds the triplets whose inner hit is in `pair`, and returns how many there are.
  SLUICE_DEVICE int run(const Block& block, int pair, const int* owner) {
    const int margin = cuts_.candidates / 2;
    const int outer = list_free(block, pair + 2, owner, outer_, margin);
    const int middle = list_free(block, pair + 1, owner, middle_, 0);
    const int inner = list_free(block, pair, owner, inner_, margin);
    if (outer == 0 || inner == 0) return 0;
    block.for_each(cuts_.candidates, [&](int k) {
      wrap(outer_, outer, k);
      wrap(inner_, inner, k);
    });
    block.for_lanes(middle, [&](Lanes at) {
      at.store(first_outer_, count_below(at, outer_.azimuth + margin, outer, at.load(middle_.azimuth)));
      at.store(first_inner_, count_below(at, inner_.azimuth + margin, inner, at.load(middle_.azimuth)));
      const Float x = at.load(middle_.x) - hits_.beam.x, y = at.load(middle_.y) - hits_.beam.y;
      const Float scale = sqrt(cuts_.sideways_cost / (norm2(x, y) + 1.F));
      at.store(radial_x_, x * scale);
      at.store(radial_y_, y * scale);
    });
    // The usual number gets a copy without loops.
    if (cuts_.candidates == candidate_step) {
      block.for_each(middle, [&](int m) { rank_[m] = rank_triplets(m, candidate_step); });
    } else {
      block.for_each(middle, [&](int m) { rank_[m] = rank_triplets(m, cuts_.candidates); });
    }
    return block.select(middle, seeded_,
                        [&](Lanes at) { return Cheapest::cost(at.load(rank_)) < cuts_.max_cost; });
  }

  [[nodiscard]] SLUICE_DEVICE Triplet triplet(int s) const {
    const int m = seeded_[s];
    const int number = Cheapest::number(rank_[m]);
    return {outer_.hit[first_outer_[m] + number / max_candidates], middle_.hit[m],
            inner_.hit[first_inner_[m] + number % max_candidates], Cheapest::cost(rank_[m])};
  }

 private:
  struct FreeHits {
    float *x = nullptr, *y = nullptr, *z = nullptr;
    int *azimuth = nullptr, *hit = nullptr;

    FreeHits() = default;
    SLUICE_DEVICE FreeHits(Block& block, int n)
        : x(block.scratch<float>(n)),
          y(block.scratch<float>(n)),
          z(block.scratch<float>(n)),
          azimuth(block.scratch<int>(n)),
          hit(block.scratch<int>(n)) {}
  };

  SLUICE_DEVICE int list_free(const Block& block, int pair, const int* owner, const FreeHits& list,
                              int margin) const {
    const int first = hits_.of_pair(pair).begin;
    return block.compact(
        hits_.of_pair(pair).size(), [&](Lanes at) { return at.load(owner + first) == no_owner; },
        [&](Lanes at, const Keep& keep) {
          keep(list.x + margin, at.load(hits_.rows.x + first));
          keep(list.y + margin, at.load(hits_.rows.y + first));
          keep(list.z + margin, at.load(hits_.rows.z + first));
          keep(list.azimuth + margin, at.load(azimuth_ + first));
          keep(list.hit + margin, at.index() + first);
        });
  }

  // Continues a list of n round the circle at both ends. Then the candidates about its hit i start at row i.
  SLUICE_DEVICE void wrap(const FreeHits& list, int n, int k) const {
    const int margin = cuts_.candidates / 2;
    const int to = k < margin ? k : n + k;
    const int from = margin + (k < margin ? max(n - margin + k, 0) : min(k - margin, n - 1));
    list.x[to] = list.x[from];
    list.y[to] = list.y[from];
    list.z[to] = list.z[from];
    list.hit[to] = list.hit[from];
  }

  // The cost is the squared distance of the inner hit from the line through the other two. Tracks from the
  // beam keep their azimuth, so a little is added for moving sideways.
  [[nodiscard]] SLUICE_DEVICE int rank_triplets(int m, int candidates) const {
    constexpr int vectors = candidate_step / Lanes::width;
    const float x = middle_.x[m], y = middle_.y[m], z = middle_.z[m];
    Cheapest best;
    for (int first_outer = 0; first_outer < candidates; first_outer += candidate_step) {
      EachLane tx[vectors], ty[vectors];
      for (int v = 0; v < vectors; ++v) {
        const int row = first_outer_[m] + first_outer + v;
        const auto load = [&](const float* column) { return Lanes::full(row).load(column); };
        const Float per_z = 1.F / (load(outer_.z) - z);
        tx[v].set((load(outer_.x) - x) * per_z);
        ty[v].set((load(outer_.y) - y) * per_z);
      }
      for (int first_inner = 0; first_inner < candidates; first_inner += Lanes::width) {
        const Lanes inner = Lanes::full(first_inner_[m] + first_inner);
        const Float dx = inner.load(inner_.x) - x, dy = inner.load(inner_.y) - y,
                    dz = inner.load(inner_.z) - z;
        const Float per_z = 1.F / dz;
        // An inner hit's best partner is the one with the nearest slopes, which takes the fewest operations.
        Cheapest nearest;
        for (int k = 0; k < candidate_step; ++k) {
          nearest.offer(norm2(dx * per_z - tx[k / Lanes::width][k % Lanes::width],
                              dy * per_z - ty[k / Lanes::width][k % Lanes::width]),
                        k * max_candidates);
        }
        const Int rank = nearest.rank_by_lane();
        best.offer(fma(Cheapest::cost(rank), square(dz), square(dx * radial_y_[m] - dy * radial_x_[m])),
                   Cheapest::number(rank) + Lanes::full(first_outer * max_candidates + first_inner).index());
      }
    }
    return best.rank();
  }

  const EventHits& hits_;
  const SeedCuts& cuts_;
  FreeHits outer_, middle_, inner_;
  int *first_outer_, *first_inner_, *rank_;  // by free middle hit
  float *radial_x_, *radial_y_;  // its direction from the beam, times the root of the sideways cost
  int* seeded_;
  int* azimuth_;  // by hit
};

}  // namespace sluice::velo
