// Starts VELO tracks: each free hit of a module pair gets its straightest triplet with the pairs on both
// sides.
#pragma once

#include "device/common/claims.h"
#include "device/common/search.h"
#include "device/velo/azimuth.h"
#include "device/velo/geometry.h"

namespace sluice::velo {

// By hit: the first confirmed track that has it.
using Owners = Claims<int>;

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
  int candidates;  // a multiple of eight
};

// A hit's azimuth above its row, so that the hits of a pair rise by it.
SLUICE_DEVICE Int hit_label(Int azimuth, Int row) { return azimuth << 16 | row; }
template <class I>
SLUICE_DEVICE I row_of(I label) {
  return label & 0xFFFF;
}

SLUICE_ROW(FreeHit, (float, x), (float, y), (float, z), (int32_t, label));
// Rows of hits. `outer` has the highest z.
SLUICE_ROW(Triplet, (int32_t, outer), (int32_t, middle), (int32_t, inner), (float, cost));
SLUICE_ROW(Slopes, (float, tx), (float, ty));

// The free hits of three module pairs. The outer and the inner list go on round the circle at both ends, so
// that the candidates about any azimuth are consecutive.
struct FreeHits : Scratch {
  int outer_hits, middle_hits, inner_hits, candidates;
  Table<FreeHit> outer = take(outer_hits + candidates);
  Table<FreeHit> inner = take(inner_hits + candidates);
  int* middle = take(middle_hits);  // counted from their pair's first hit
};

struct Seeding {
  // A thread has the registers for the slopes of eight outer hits.
  static constexpr int octet = 8, max_candidates = 64;

  const EventHits& hits;
  const SeedCuts& cuts;
  const int* labels;
  Owners owners;

  static void declare(Declaration& d, Size clusters, int candidates) {
    const Size past_shared_memory{clusters.typical / 4, clusters.limit};
    d.scratch<FreeHits>(past_shared_memory, past_shared_memory, past_shared_memory, candidates);
    d.scratch(scratch_of<FreeHits>(0, 0, 0, candidates) * pairs);
  }

  // Lists the triplets whose inner hit is in `pair`, and returns how many there are. Ask block.failed()
  // afterwards.
  SLUICE_DEVICE int run(Block& block, int pair, const Table<Triplet>& triplets) const {
    const Range outer = hits.of_pair(pair + 2), middle = hits.of_pair(pair + 1), inner = hits.of_pair(pair);
    int found = 0;
    block.with_shared<FreeHits>(outer.size(), middle.size(), inner.size(),
                                cuts.candidates)([&](const FreeHits& free) {
      const int outers = list_free(block, outer, free.outer), inners = list_free(block, inner, free.inner);
      if (outers == 0 || inners == 0) return;
      const int middles = block.select(middle.size(), free.middle,
                                       [&](Lanes at) { return is_free(at.moved_by(middle.begin)); });
      found = block.collect(middles, triplets, [&](Lanes at) {
        const Int hit = at.load(free.middle) + middle.begin;
        return best_triplet(at, free, hit, first_candidate(at, free.outer, outers, hit),
                            first_candidate(at, free.inner, inners, hit));
      });
    });
    return found;
  }

 private:
  [[nodiscard]] SLUICE_DEVICE Mask is_free(Lanes at) const {
    return at.load(owners.best) == int{Owners::none};
  }

  [[nodiscard]] SLUICE_DEVICE int list_free(const Block& block, Range pair,
                                            const Table<FreeHit>& list) const {
    const int margin = cuts.candidates / 2;
    const int n = block.collect(pair.size(), list + margin, [&](Lanes lanes) {
      const Lanes at = lanes.moved_by(pair.begin);
      const auto hit = at.load(hits.rows);
      return Sifted<FreeHit>{is_free(at), {hit.x, hit.y, hit.z, at.load(labels)}};
    });
    block.for_each(n > 0 ? margin : 0, [&](int k) {
      put(list, k, list[margin + max(n - margin + k, 0)]);
      put(list, margin + n + k, list[margin + min(k, n - 1)]);
    });
    return n;
  }

  // Half of a middle hit's candidates have a lower azimuth.
  [[nodiscard]] SLUICE_DEVICE Int first_candidate(Lanes at, const Table<FreeHit>& list, int n,
                                                  Int hit) const {
    const Table<FreeHit> once_round = list + cuts.candidates / 2;
    return count_below(n, [&](int i) { return once_round[i].label; }, at.gather(labels, hit) - hit);
  }

  [[nodiscard]] SLUICE_DEVICE Sifted<Triplet> best_triplet(Lanes at, const FreeHits& free, Int hit,
                                                           Int first_outer, Int first_inner) const {
    const auto place = at.gather(hits.rows, hit);
    const Float x = place.x - hits.beam.x, y = place.y - hits.beam.y;
    const Float scale = sqrt(cuts.sideways_cost / (norm2(x, y) + 1.F));
    const Middle middle{place.x, place.y, place.z, x * scale, y * scale};
    Int rank = INT32_MAX;
    SLUICE_SHORT_LOOP
    for (int skipped = 0; skipped < cuts.candidates; skipped += octet)
      rank = min(rank, rank_triplets(at, free, middle, first_outer + skipped, first_inner) +
                           (skipped << candidate_bits));
    const Int outer = first_outer + (Cheapest::number(rank) >> candidate_bits);
    const Int inner = first_inner + (Cheapest::number(rank) & (max_candidates - 1));
    return {Cheapest::cost(rank) < cuts.max_cost,
            {row_of(at.gather(free.outer, outer).label), hit, row_of(at.gather(free.inner, inner).label),
             Cheapest::cost(rank)}};
  }

  struct Middle {
    Float x, y, z;
    Float radial_x, radial_y;  // its direction from the beam, times the root of the sideways cost

    [[nodiscard]] SLUICE_DEVICE Slopes<Float> slopes_to(const FreeHit<Float>& hit) const {
      const Float per_z = 1.F / (hit.z - z);
      return {(hit.x - x) * per_z, (hit.y - y) * per_z};
    }
    // Tracks from the beam keep their azimuth, so a step round it costs a little.
    [[nodiscard]] SLUICE_DEVICE Float sideways_cost(const FreeHit<Float>& hit) const {
      return square((hit.x - x) * radial_y - (hit.y - y) * radial_x);
    }
  };

  // A triplet costs the squared distance of its inner hit from the line through the other two. So the best
  // partner of an inner hit is the outer one with the nearest slopes.
  [[nodiscard]] SLUICE_DEVICE Int rank_triplets(Lanes at, const FreeHits& free, const Middle& middle,
                                                Int first_outer, Int first_inner) const {
    Slopes<Float> before[octet];
    SLUICE_UNROLLED
    for (int k = 0; k < octet; k += 4) {
      const auto outer = four_rows(at, free.outer, first_outer + k);
      SLUICE_UNROLLED
      for (int i = 0; i < 4; ++i) before[k + i] = middle.slopes_to(outer[i]);
    }
    Cheapest best;
    for_own_window(
        at, free.inner, first_inner, first_inner + cuts.candidates,
        [&](Mask /*is_inside*/, Int inner, const FreeHit<Float>& hit) {
          const Slopes<Float> after = middle.slopes_to(hit);
          Cheapest least_kink;
          SLUICE_UNROLLED
          for (int k = 0; k < octet; ++k)
            least_kink.offer(norm2(after.tx - before[k].tx, after.ty - before[k].ty), k << candidate_bits);
          const Int partner = least_kink.rank_by_lane();
          best.offer(fma(Cheapest::cost(partner), square(hit.z - middle.z), middle.sideways_cost(hit)),
                     Cheapest::number(partner) + (inner - first_inner));
        });
    return best.rank_by_lane();
  }

  // A triplet's number is that of its outer candidate, above that of its inner one.
  static constexpr int candidate_bits = 6;
  static_assert(max_candidates == 1 << candidate_bits);
};

}  // namespace sluice::velo
