// Finds straight tracks in the VELO. A window of three module pairs slides towards lower z. At each position
// live tracks are followed into the new pair, and then the hits still free seed new tracks.
#pragma once

#include "device/velo/seeding.h"

namespace sluice::velo {

struct FollowCuts {
  float stiff_scatter;
  float scatter_growth;
  float max_scatter;
  float azimuth_window;
  int max_missed_pairs;
  int max_combinations;
};

// Every track ever seeded, in the order of seeding.
struct Trails {
  int* hits;  // `pairs` places for each, in falling z
  int* size;
  float* seed_cost;
  int count = 0;

  [[nodiscard]] SLUICE_DEVICE int* hits_of(int trail) const { return hits + ptrdiff_t{trail} * pairs; }
};

class TrackSearch {
 public:
  // Shorter tracks may be chance alignments, so they leave their hits free for others.
  static constexpr int confirmed_size = 4;

  static constexpr Size scratch(Size clusters) {
    return Seeding::scratch(clusters) + clusters * (pairs + 22) * sizeof(int) + 26 * int64_t{scratch_padding};
  }

  // Ask block.failed() before run().
  SLUICE_DEVICE TrackSearch(Block& block, const EventHits& hits, const FollowCuts& cuts,
                            const SeedCuts& seed_cuts)
      : owner(block.scratch<int>(hits.rows.size)),
        hits_(hits),
        cuts_(cuts),
        seeding_(block, hits, seed_cuts) {
    // Only a middle hit starts a track, and only one.
    const int most = hits.rows.size;
    live_ = Live(block, most);
    spare_ = Live(block, most);
    begin_ = block.scratch<int>(most);
    end_ = block.scratch<int>(most);
    found_ = block.scratch<int>(most);
    trails = {block.scratch<int>(most * pairs), block.scratch<int>(most), block.scratch<float>(most)};
  }

  // Ask block.failed() afterwards.
  SLUICE_DEVICE void run(Block& block) {
    block.fill(owner, hits_.rows.size, no_owner);
    seeding_.prepare(block);
    for (int pair = pairs - 3; pair >= 0; --pair) {
      if (!find_windows(block, pair)) return block.flag(Cause::too_many_combinations);
      follow(block, pair);
      seed(block, pair);
    }
  }

  int* owner;  // by hit: the first confirmed trail that has it
  Trails trails;

 private:
  // The trails that may still grow: their last hit, and their direction there.
  struct Live {
    float *x = nullptr, *y = nullptr, *z = nullptr, *tx = nullptr, *ty = nullptr;
    float* scatter = nullptr;  // a running mean
    int* trail = nullptr;
    int* missed = nullptr;  // pairs since the last hit
    int size = 0;

    Live() = default;
    SLUICE_DEVICE Live(Block& block, int n)
        : x(block.scratch<float>(n)),
          y(block.scratch<float>(n)),
          z(block.scratch<float>(n)),
          tx(block.scratch<float>(n)),
          ty(block.scratch<float>(n)),
          scatter(block.scratch<float>(n)),
          trail(block.scratch<int>(n)),
          missed(block.scratch<int>(n)) {}
  };

  // A window that crosses the seam in azimuth runs on past the pair's last hit. False if there are too many.
  SLUICE_DEVICE bool find_windows(const Block& block, int pair) {
    const int* first = hits_.bins_of(pair);
    const int in_pair = hits_.of_pair(pair).size();
    block.for_lanes(live_.size, [&](Lanes at) {
      const Float step = hits_.geometry.pair_z[pair] - at.load(live_.z);
      const Float azimuth = pseudo_azimuth(fma(at.load(live_.tx), step, at.load(live_.x) - hits_.beam.x),
                                           fma(at.load(live_.ty), step, at.load(live_.y) - hits_.beam.y));
      const auto bin_at = [&](float offset) {
        return to_int((azimuth + (4.F + offset)) * bins_per_pseudo_azimuth, 0, 3 * azimuth_bins) &
               (azimuth_bins - 1);
      };
      const Int low = bin_at(-cuts_.azimuth_window);
      const Int high = bin_at(cuts_.azimuth_window);
      at.store(begin_, at.gather(first, low));
      at.store(end_, at.gather(first + 1, high) + choose(high < low, in_pair, 0));
    });
    if (in_pair > Cheapest::max_candidates) return false;
    // Ordinary events are so far below the limit that they need not be counted.
    if (live_.size * in_pair <= cuts_.max_combinations) return true;
    block.for_each(live_.size, [&](int l) { found_[l] = end_[l] - begin_[l]; });
    return block.exclusive_scan(found_, live_.size) <= cuts_.max_combinations;
  }

  // Ranks the hits of a window by their squared distance from a track's line.
  [[nodiscard]] SLUICE_DEVICE int nearest_hit(int l, Range in_pair) const {
    Cheapest best;
    const auto offer = [&](Lanes at) {
      const Float dz = at.load(hits_.rows.z) - live_.z[l];
      const Float dx = fma(dz, Float(live_.tx[l]), live_.x[l] - at.load(hits_.rows.x));
      const Float dy = fma(dz, Float(live_.ty[l]), live_.y[l] - at.load(hits_.rows.y));
      best.offer(at.valid(), norm2(dx, dy), at.index() - in_pair.begin);
    };
    for_window(begin_[l], min(end_[l], in_pair.end), offer);
    if (end_[l] > in_pair.end) for_window(in_pair.begin, end_[l] - in_pair.size(), offer);
    return best.rank();
  }

  // Moves the tracks that found a hit on to it. found_ goes from a rank to the hit, or to -1.
  SLUICE_DEVICE void advance(Lanes at, int pair) const {
    const Float x = at.load(live_.x), y = at.load(live_.y), z = at.load(live_.z);
    const Float scatter = Cheapest::cost(at.load(found_));
    const Float mean_scatter = at.load(live_.scatter);
    // A stiff track gets a narrow road, so it seldom runs on past its origin and takes other tracks' hits.
    const Float cut = min(fma(mean_scatter, Float(cuts_.scatter_growth), Float(cuts_.stiff_scatter)),
                          Float(cuts_.max_scatter));
    const Mask has_hit = scatter < cut;
    const Int hit = choose(has_hit, Cheapest::number(at.load(found_)) + hits_.of_pair(pair).begin, Int(0));
    const Float hit_x = at.gather(hits_.rows.x, hit), hit_y = at.gather(hits_.rows.y, hit),
                hit_z = at.gather(hits_.rows.z, hit);
    const Float per_z = 1.F / (hit_z - z);
    at.store(live_.tx, choose(has_hit, (hit_x - x) * per_z, at.load(live_.tx)));
    at.store(live_.ty, choose(has_hit, (hit_y - y) * per_z, at.load(live_.ty)));
    at.store(live_.x, choose(has_hit, hit_x, x));
    at.store(live_.y, choose(has_hit, hit_y, y));
    at.store(live_.z, choose(has_hit, hit_z, z));
    at.store(live_.scatter, choose(has_hit, (scatter + mean_scatter) * 0.5F, mean_scatter));
    at.store(live_.missed, choose(has_hit, Int(0), at.load(live_.missed) + 1));
    at.store(found_, choose(has_hit, hit, Int(-1)));
  }

  SLUICE_DEVICE void follow(const Block& block, int pair) {
    const Range in_pair = hits_.of_pair(pair);
    block.for_each(live_.size, [&](int l) { found_[l] = nearest_hit(l, in_pair); });
    block.for_lanes(live_.size, [&](Lanes at) { advance(at, pair); });

    int* trail = begin_;
    int* hit = end_;
    const int grown = block.compact(
        live_.size, [&](Lanes at) { return at.load(found_) >= 0; },
        [&](Lanes at, const Keep& keep) {
          keep(trail, at.load(live_.trail));
          keep(hit, at.load(found_));
        });
    block.for_each(grown, [&](int g) {
      const int t = trail[g];
      found_[g] = trails.size[t]++;
      trails.hits_of(t)[found_[g]] = hit[g];
      Block::atomic_min(owner[hit[g]], t);
    });
    const int confirmed = block.compact(
        grown, [&](Lanes at) { return at.load(found_) == confirmed_size - 1; },
        [&](Lanes at, const Keep& keep) { keep(hit, at.load(trail)); });
    block.for_each(confirmed, [&](int c) {
      const int t = hit[c];
      for (int h = 0; h < confirmed_size - 1; ++h) Block::atomic_min(owner[trails.hits_of(t)[h]], t);
    });

    spare_.size = block.compact(
        live_.size, [&](Lanes at) { return at.load(live_.missed) <= cuts_.max_missed_pairs; },
        [&](Lanes at, const Keep& keep) {
          keep(spare_.x, at.load(live_.x));
          keep(spare_.y, at.load(live_.y));
          keep(spare_.z, at.load(live_.z));
          keep(spare_.tx, at.load(live_.tx));
          keep(spare_.ty, at.load(live_.ty));
          keep(spare_.scatter, at.load(live_.scatter));
          keep(spare_.trail, at.load(live_.trail));
          keep(spare_.missed, at.load(live_.missed));
        });
    const Live survivors = spare_;
    spare_ = live_;
    live_ = survivors;
  }

  SLUICE_DEVICE void seed(const Block& block, int pair) {
    const int n = seeding_.run(block, pair, owner);
    block.for_each(n, [&](int s) {
      const Triplet triplet = seeding_.triplet(s);
      const int t = trails.count + s;
      int* list = trails.hits_of(t);
      list[0] = triplet.outer;
      list[1] = triplet.middle;
      list[2] = triplet.inner;
      trails.size[t] = 3;
      trails.seed_cost[t] = triplet.cost;

      const int l = live_.size + s;
      const auto& rows = hits_.rows;
      const float x = rows.x[triplet.inner], y = rows.y[triplet.inner], z = rows.z[triplet.inner];
      const float per_z = 1.F / (z - rows.z[triplet.middle]);
      live_.tx[l] = (x - rows.x[triplet.middle]) * per_z;
      live_.ty[l] = (y - rows.y[triplet.middle]) * per_z;
      live_.x[l] = x;
      live_.y[l] = y;
      live_.z[l] = z;
      live_.scatter[l] = triplet.cost;
      live_.trail[l] = t;
      live_.missed[l] = 0;
    });
    trails.count += n;
    live_.size += n;
  }

  const EventHits& hits_;
  const FollowCuts& cuts_;
  Seeding seeding_;
  Live live_, spare_;
  int *begin_, *end_, *found_;  // by live track
};

}  // namespace sluice::velo
