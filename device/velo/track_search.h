// Finds straight tracks in the VELO. A window of three module pairs slides towards lower z. At each position
// live tracks are followed into the new pair, and then the hits still free seed new tracks.
#pragma once

#include "device/velo/trails.h"

namespace sluice::velo {

struct FollowCuts {
  float stiff_scatter;
  float scatter_growth;
  float max_scatter;
  float azimuth_window;
  int max_missed_pairs;
  int max_combinations;
};

// A trail that may still grow: its last hit, and its direction there. `scatter` is a running mean, `next` the
// place for its next hit, and `missed` counts the pairs since the last.
SLUICE_ROW(LiveTrack, (float, x), (float, y), (float, z), (float, tx), (float, ty), (float, scatter),
           (int32_t, next), (int32_t, missed));

struct SearchMemory : Scratch {
  int clusters;
  int* labels = take(clusters);
  Table<LiveTrack> live = take(clusters);
};

struct TrackSearch {
  const EventHits& hits;
  const FollowCuts& cuts;
  const SeedCuts& seed_cuts;
  const SearchMemory& memory;
  Trails& trails;

  // Ask block.failed() afterwards.
  SLUICE_DEVICE void run(Block& block) const {
    block.for_lanes(hits.rows.size, [&](Lanes at) {
      const auto hit = at.load(hits.rows);
      at.store(memory.labels, hit_label(fine_azimuth(hit.x, hit.y, hits.beam), at.index()));
      at.store(trails.owners.best, Int(Owners::none));
    });
    const Seeding seeding{hits, seed_cuts, memory.labels, trails.owners};
    int live = 0;
    SLUICE_SHORT_LOOP
    for (int pair = pairs - 3; pair >= 0; --pair) {
      if (is_too_busy(block, pair, live)) return block.flag(Cause::too_many_combinations);
      live = follow(block, pair, live);
      const int seeds = seeding.run(block, pair, trails.seeds + trails.count);
      if (block.failed()) return;
      block.for_each(seeds, [&](int s) { put(memory.live, live + s, start(trails.count + s)); });
      trails.count += seeds;
      live += seeds;
    }
  }

 private:
  // A window that crosses the seam in azimuth runs on past the pair's last hit.
  [[nodiscard]] SLUICE_DEVICE Ranges window_of(Lanes at, const LiveTrack<Float>& track, int pair,
                                               Range in_pair) const {
    const Float step = hits.geometry.pair_z[pair] - track.z;
    const Float azimuth = pseudo_azimuth(fma(track.tx, step, track.x - hits.beam.x),
                                         fma(track.ty, step, track.y - hits.beam.y));
    const auto bin_at = [&](float offset) {
      return to_int((azimuth + (4.F + offset)) * bins_per_pseudo_azimuth, 0, 3 * azimuth_bins) &
             (azimuth_bins - 1);
    };
    const Int low = bin_at(-cuts.azimuth_window), high = bin_at(cuts.azimuth_window);
    const int* first = hits.bins_of(pair);
    return {at.gather(first, low), at.gather(first + 1, high) + choose(high < low, in_pair.size(), 0)};
  }

  [[nodiscard]] SLUICE_DEVICE bool is_too_busy(const Block& block, int pair, int live) const {
    const Range in_pair = hits.of_pair(pair);
    if (in_pair.size() > Cheapest::max_candidates) return true;
    // Ordinary events are so far below the limit that they need not be counted.
    if (live * in_pair.size() <= cuts.max_combinations) return false;
    int mine = 0;
    block.for_lanes_once(live, [&](Lanes at) {
      mine += total(unless(!at.valid(), window_of(at, at.load(memory.live), pair, in_pair).size()));
    });
    return block.total_of(mine) > cuts.max_combinations;
  }

  // Ranks the hits of a window by their squared distance from a track's line.
  [[nodiscard]] SLUICE_DEVICE Int nearest_hit(Lanes at, const LiveTrack<Float>& track, Ranges window,
                                              Range in_pair) const {
    Cheapest best;
    const auto offer = [&](Mask is_inside, Int row, const VeloClusters::Row<Float>& hit) {
      const Float dz = hit.z - track.z;
      best.offer(is_inside, norm2(fma(dz, track.tx, track.x - hit.x), fma(dz, track.ty, track.y - hit.y)),
                 row - in_pair.begin);
    };
    for_own_window(at, hits.rows, window.begin, min(window.end, Int(in_pair.end)), offer);
    if (any(at.valid() && window.end > in_pair.end))
      for_own_window(at, hits.rows, in_pair.begin, window.end - in_pair.size(), offer);
    return best.rank_by_lane();
  }

  // A stiff track gets a narrow road, so it seldom runs on past its origin and takes other tracks' hits.
  [[nodiscard]] SLUICE_DEVICE Float most_scatter(const LiveTrack<Float>& track) const {
    return min(fma(track.scatter, Float(cuts.scatter_growth), Float(cuts.stiff_scatter)),
               Float(cuts.max_scatter));
  }

  SLUICE_DEVICE static LiveTrack<Float> moved_to(const LiveTrack<Float>& track,
                                                 const VeloClusters::Row<Float>& hit, Float scatter) {
    const Float per_z = 1.F / (hit.z - track.z);
    return {hit.x,
            hit.y,
            hit.z,
            (hit.x - track.x) * per_z,
            (hit.y - track.y) * per_z,
            (scatter + track.scatter) * 0.5F,
            track.next + 1,
            0};
  }

  // Returns how many tracks live on.
  [[nodiscard]] SLUICE_DEVICE int follow(const Block& block, int pair, int live) const {
    const Range in_pair = hits.of_pair(pair);
    Backlog grown([&](int place, int hit) { trails.append(place, hit); });
    Backlog confirmed([&](int trail, int rank) { trails.claim_seed(trail, rank); });
    const int survivors = block.collect(live, memory.live, [&](Lanes at) {
      LiveTrack<Float> track = at.load(memory.live);
      const Int nearest = nearest_hit(at, track, window_of(at, track, pair, in_pair), in_pair);
      const Mask has_hit = Cheapest::cost(nearest) < most_scatter(track);
      const Int hit = unless(!has_hit, Cheapest::number(nearest) + in_pair.begin);
      grown.add(at, has_hit, track.next, hit);
      confirmed.add(at, has_hit && (track.next & (Trails::places - 1)) == Trails::confirmed_size - 1,
                    track.next >> Trails::place_bits, 0);
      track.missed = track.missed + 1;
      track = choose_row(has_hit, moved_to(track, at.gather(hits.rows, hit), Cheapest::cost(nearest)), track);
      return Sifted<LiveTrack>{track.missed <= cuts.max_missed_pairs, track};
    });
    grown.flush();
    confirmed.flush();
    return survivors;
  }

  [[nodiscard]] SLUICE_DEVICE LiveTrack<float> start(int trail) const {
    const Triplet<float> seed = trails.seeds[trail];
    const auto middle = hits.rows[seed.middle], inner = hits.rows[seed.inner];
    const float per_z = 1.F / (inner.z - middle.z);
    return {inner.x,
            inner.y,
            inner.z,
            (inner.x - middle.x) * per_z,
            (inner.y - middle.y) * per_z,
            seed.cost,
            trails.start(trail, seed),
            0};
  }
};

}  // namespace sluice::velo
