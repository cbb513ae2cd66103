// Gives every track its likeliest combination of hits, and settles which tracks keep theirs.
#pragma once

#include "device/ut/match.h"

namespace sluice::ut {

// By track that reaches the UT, but for `owners`, which is by hit.
struct Matching : Scratch {
  int tracks, hits;
  float* prior_odds = take(tracks);
  float* to_beat = take(tracks);  // the odds that a combination must be below
  BestMatches best{take(tracks)};
  Claims<int> owners{take(hits)};
  int* matched = take(tracks);        // the tracks that have a match
  int* kept = take(tracks);           // those of them that keep it
  int* first_hit = take(tracks + 1);  // by kept track
};

// One event's matches.
struct Matcher {
  const Tracks& tracks;
  const Matching& matching;
  float per_dxdy;

  [[nodiscard]] SLUICE_DEVICE MatchSearch of(int t) const { return {tracks, t, per_dxdy, matching.best}; }

  // Only where no match of four hits is good are those of three tried.
  SLUICE_DEVICE void match(const Block& block, float missing) const {
    const auto for_pairs = [&](int a, int b, auto is_tried, auto body) {
      block.for_pairs(
          tracks.size, [&](int t) { return is_tried(t) ? of(t).size(a) : 0; },
          [&](int t) { return of(t).size(b); }, body);
    };
    const auto has_both = [&](int t, int a, int b) { return min(of(t).size(a), of(t).size(b)) > 0; };
    const auto has_either = [&](int t, int a, int b) { return of(t).size(a) + of(t).size(b) > 0; };
    for_pairs(
        0, 3, [&](int t) { return has_both(t, 1, 2); },
        [&](int t, int first, int last) { of(t).try_four(first, last, matching.to_beat[t]); });
    block.for_each(tracks.size, [&](int t) { matching.to_beat[t] = min(odds(t), matching.to_beat[t]); });
    for_pairs(
        0, 3, [&](int t) { return matching.to_beat[t] > missing && has_either(t, 1, 2); },
        [&](int t, int first, int last) { of(t).try_outer_pair(first, last, missing, matching.to_beat[t]); });
    for_pairs(
        1, 2, [&](int t) { return matching.to_beat[t] > missing && has_either(t, 0, 3); },
        [&](int t, int u, int v) { of(t).try_stereo_pair(u, v, missing, matching.to_beat[t]); });
  }

  // NaN for a track without a match.
  [[nodiscard]] SLUICE_DEVICE float odds(int t) const {
    return as_float(BestMatches::rank_of(matching.best.best[t]));
  }
  [[nodiscard]] SLUICE_DEVICE float cost(int t) const { return rough_log(odds(t) * matching.prior_odds[t]); }
  [[nodiscard]] SLUICE_DEVICE Combination combination(int t) const {
    return Combination::from(static_cast<int>(BestMatches::who_of(matching.best.best[t])));
  }
  // Calls body(hit) for the hits of a track's match.
  template <class Body>
  SLUICE_DEVICE void for_hits(int t, Body body) const {
    const Combination hits = combination(t);
    for (int l = 0; l < layers; ++l) {
      if (hits.of[l] >= 0) body(of(t).layer(l)[hits.of[l]].hit);
    }
  }

  // Where tracks want the same hits, the cheaper match has them. A match may lose one hit that way. Returns
  // how many tracks are kept.
  [[nodiscard]] SLUICE_DEVICE int settle(const Block& block) const {
    const auto bid = [&](int t) { return Claims<int>::bid(to_int(cost(t) * 256.F + 4096.F, 0, 32767), t); };
    const int matches = block.select(tracks.size, matching.matched, [&](Lanes at) {
      return for_each_lane(
                 at, [&](int t) { return ones(!matching.best.holds(t, BestMatches::none)); }, at.index()) !=
             0;
    });
    matching.owners.clear(block, matching.hits);
    block.for_each(matches, [&](int m) {
      const int t = matching.matched[m], own = bid(t);
      for_hits(t, [&](int hit) { matching.owners.claim(hit, own); });
    });
    const auto hits_held = [&](int t) {
      const int own = bid(t);
      int held = 0;
      for_hits(t, [&](int hit) { held += ones(matching.owners.holds(hit, own)); });
      return held;
    };
    return block.compact(
        matches, [&](Lanes at) { return for_each_lane(at, hits_held, at.load(matching.matched)) >= 3; },
        [&](Lanes at, const Keep& keep) { keep(matching.kept, at.load(matching.matched)); });
  }
};

}  // namespace sluice::ut
