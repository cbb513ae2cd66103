// One pass of the search for SciFi tracks. Each step lists what passes, so that the next has full lanes.
// Threads add to those lists in any order, which no result shows.
#pragma once

#include "device/scifi/seeds.h"
#include "device/scifi/stereo.h"

namespace sluice::scifi {

inline constexpr int no_hit = 0xFFFF;

SLUICE_ROW(Seed, (float, x), (float, tx), (float, curvature), (int32_t, ends));
// A seed's hits in the two x layers of each station, and their cost.
SLUICE_ROW(InX, (int32_t, first), (int32_t, second), (int32_t, third), (float, cost));
// Its seed's ends and its first stereo hit tell a candidate from all others. `start` has its top bit set
// after the usual passes, whose ends the others may share.
SLUICE_ROW(Candidate, (float, x), (float, tx), (float, curvature), (float, y), (float, ty), (float, cost),
           (int32_t, ends), (int32_t, start));

// What the passes share.
struct Found : Scratch {
  int hits;
  int* sizes;  // of the candidates, and then of three lists for each pass
  static constexpr int lists = 1 + 3 * SeedLayers::most_passes;
  int capacity = hits + (hits / 128) * (hits / 128) + 256;
  int* is_used = take(hits);  // by a good track of an earlier pass
  Table<Candidate> candidates = take(capacity + 2 * widest_vector);
  int* their_hits = take(layers / 2 * (capacity + 2 * widest_vector));  // two layers to a word

  [[nodiscard]] SLUICE_DEVICE int* hits_in(int k) const {
    return their_hits + ptrdiff_t{k} * (capacity + 2 * widest_vector);
  }
  // Calls body(hit) for each layer of a candidate, with no_hit for a hole.
  template <class Body>
  SLUICE_DEVICE void for_layers(int c, Body body) const {
    for (int station = 0; station < 3; ++station) {
      const int x = hits_in(station)[c], stereo = hits_in(3 + station)[c];
      body(high_of(x)), body(high_of(stereo)), body(low_of(stereo)), body(low_of(x));
    }
  }
  // Calls body(is_hit, hit) instead. A hole repeats a hit, so that the body needs no branch.
  template <class Body>
  SLUICE_DEVICE void for_hits(int c, Body body) const {
    int lowest = no_hit;
    for_layers(c, [&](int hit) { lowest = min(lowest, hit); });
    for_layers(c, [&](int hit) { body(hit != no_hit, choose(hit != no_hit, hit, lowest)); });
  }
};

// Each of `size` items has a window of hits.
struct Windows : Scratch {
  int size;
  int* begin = take(size);
  int* offsets = take(size + 1);

  [[nodiscard]] SLUICE_DEVICE Ranges of(Lanes at, Mask is_wanted) const {
    const Int first = at.load(begin);
    return {first, first + unless(!is_wanted, at.load(offsets + 1) - at.load(offsets))};
  }
};

struct SearchCuts {
  float min_p, slow_p, fast_p, max_x_cost, max_cost;
  int max_pairs;

  // From 0 for no change, to 1 for a twentieth of the channels masked.
  [[nodiscard]] SLUICE_DEVICE SearchCuts lenient(float by) const {
    return {min_p,
            slow_p * (1 - 0.3F * by),
            fast_p * (1 - 0.55F * by),
            max_x_cost + 1.5F * by,
            max_cost + 2 * by,
            max_pairs};
  }

  // Chance combinations grow with a high power of the hits, so a crowded event demands more of its slow
  // tracks.
  [[nodiscard]] SLUICE_DEVICE SearchCuts in_crowd(float crowding) const {
    return {min_p * max(sqrt(crowding), crowding - 0.35F),
            slow_p * max(crowding, 0.6F * square(crowding)),
            fast_p * square(square(crowding)),
            max_x_cost,
            max_cost,
            max_pairs};
  }
};

class Search {
 public:
  static constexpr int most_listed = 400000, most_seeds = 65000;

  SLUICE_DEVICE Search(const ScifiGeometry& detector, const Index& index, const Found& found,
                       const SearchCuts& cuts, int pass)
      : detector_(detector),
        index_(index),
        found_(found),
        cuts_(cuts),
        pass_(pass),
        layers_(detector, index, pass, usual_kick / cuts.min_p) {}

  // Ask block.failed() afterwards.
  SLUICE_DEVICE void run(Block& block) const {
    const Range firsts = layers_.first_hits();
    const auto partners = block.global_scratch<Windows>(firsts.size());
    if (block.failed()) return;
    block.for_lanes_once(firsts.size(), [&](Lanes at) {
      const Ranges window = layers_.partners(at.moved_by(firsts.begin));
      at.store(partners.begin, window.begin);
      at.store(partners.offsets, unless(at.load(found_.is_used + firsts.begin) != 0, window.size()));
    });
    const List pairs = list(block, 0, block.exclusive_scan(partners.offsets, partners.size));
    if (block.failed()) return;
    pair_up(block, firsts.begin, partners, pairs);
    if (has_overflowed(block, pairs)) return;

    const List triplets = list(block, 1, pairs.size());
    if (block.failed()) return;
    confirm(block, pairs, triplets);
    if (has_overflowed(block, triplets)) return;
    const int n = triplets.size();

    const auto seeds = block.global_scratch<Seeds>(n);
    if (block.failed()) return;
    fit_seeds(block, triplets, seeds);
    const List heights = list(block, 2, block.exclusive_scan(seeds.starts.offsets, 2 * n));
    if (block.failed()) return;
    find_heights(block, seeds, heights);
    if (!has_overflowed(block, heights)) complete(block, seeds, heights);
  }

  struct Seeds : Scratch {
    int size;
    Table<Seed> rows = take(size);
    Table<InX> in_x = take(size);
    int* holes = take(size);  // that it may have in the stereo layers
    Windows starts =
        take_list<Windows>(2 * size);  // in one stereo layer for all seeds, and then in the other
  };

 private:
  struct List {
    int* items;
    int& length;
    int capacity;

    [[nodiscard]] SLUICE_DEVICE int size() const { return length; }
    SLUICE_DEVICE void add(Lanes at, Mask passed, Int item) const {
      OpenList{length, capacity + Lanes::width}.add(at, passed, [&](const Keep& keep) { keep(items, item); });
    }
    SLUICE_DEVICE void add(int item) const {
      if (const int row = Block::atomic_add(length, 1); row < capacity) items[row] = item;
    }
  };
  // For what passes of so many tests.
  SLUICE_DEVICE List list(Block& block, int step, int tested) const {
    if (tested > cuts_.max_pairs) block.flag(Cause::too_many_combinations);
    const int capacity = min(tested, step == 0 ? most_listed : most_seeds);
    return {block.global_scratch<int>(capacity + 2 * widest_vector), found_.sizes[1 + 3 * pass_ + step],
            capacity};
  }
  SLUICE_DEVICE static bool has_overflowed(Block& block, const List& list) {
    if (list.size() > list.capacity) block.flag(Cause::too_many_combinations);
    return list.size() > list.capacity;
  }

  SLUICE_SEARCH void pair_up(const Block& block, int first, const Windows& partners, List pairs) const {
    const SubGroup group = block.sub_group();
    block.for_lanes_together(partners.size, [&](Lanes at, Mask is_own) {
      const auto test = layers_.middle_test(group, at.moved_by(first));
      sift_windows(
          group, at, partners.of(at, is_own),
          [&, is_used = found_.is_used](int lane, Lanes lasts) {
            const Mask is_free = lasts.load(is_used) == 0;
            return test(lane, lasts) && is_free;
          },
          [&](int own, int last) { pairs.add(both(first + own, last)); });
    });
  }

  SLUICE_SEARCH void confirm(const Block& block, List pairs, List triplets) const {
    block.for_lanes_once(pairs.size(), [&](Lanes at) {
      const Int ends = at.load(pairs.items);
      const SeedLayers::Triplet seed = layers_.triplet(at, ends);
      triplets.add(at, seed.is_whole && layers_.more_hits(at, seed) >= choose(is_fast(seed.turn), 1, 2),
                   ends);
    });
  }

  // Most chance combinations look slow, since their windows are wide.
  [[nodiscard]] SLUICE_DEVICE Int min_hits(const Curve<Float>& curve) const {
    const Float turn = abs(turn_of(curve.x, curve.tx));
    return ones(turn > usual_kick / cuts_.slow_p) + ones(!is_fast(turn)) + 9;
  }
  [[nodiscard]] SLUICE_DEVICE Mask is_fast(Float turn) const { return abs(turn) < usual_kick / cuts_.fast_p; }

  template <bool stereo>
  SLUICE_DEVICE static Int hit_words(const NearHits<stereo>& hits, int station) {
    const auto one = [&](int k) { return choose(hits.weight[k] > 0.F, hits.hit[k], Int(no_hit)); };
    return both(one(2 * station), one(2 * station + 1));
  }

  SLUICE_SEARCH void fit_seeds(const Block& block, List triplets, const Seeds& seeds) const {
    block.for_lanes_once(seeds.size, [&](Lanes at) {
      const Int ends = at.load(triplets.items);
      const SeedLayers::Triplet seed = layers_.triplet(at, ends);
      const Int half = seed.half;
      Curve<Float> curve = seed.curve;
      NearHits<false> hits(at, index_, half, seed.turn, SeedLayers::tolerance(seed.turn) + 0.7F,
                           [&](int layer) { return x_at(curve, detector_.z[layer] - middle_z); });
      fit_x(detector_, hits, curve);
      hits.drop_outlier(hits.found() == hits.size);
      fit_x(detector_, hits, curve);
      const Float cost = hits.cost();
      const Mask is_bad = !(cost < cuts_.max_x_cost + where(is_fast(seed.turn), Float(1.5F)));
      at.store(seeds.in_x, {hit_words(hits, 0), hit_words(hits, 1), hit_words(hits, 2), cost});
      at.store(seeds.rows, {curve.x, curve.tx, curve.curvature, ends});
      const Int holes = min(hits.found() + 6 - min_hits(curve), Int(2));
      at.store(seeds.holes, holes);
      for (int side = 0; side < 2; ++side) {
        const Ranges window = crossed_hits(at, detector_, index_, curve, half, first_start + side);
        at.moved_by(side * seeds.size).store(seeds.starts.begin, window.begin);
        at.moved_by(side * seeds.size)
            .store(seeds.starts.offsets,
                   unless(is_bad || holes < side || hits.found() < 4 + side, window.size()));
      }
    });
  }

  SLUICE_SEARCH void find_heights(const Block& block, const Seeds& seeds, List heights) const {
    const SubGroup group = block.sub_group();
    SLUICE_SHORT_LOOP
    for (int side = 0; side < 2; ++side) {
      block.for_lanes_together(seeds.size, [&](Lanes at, Mask is_own) {
        const Seed<Float> seed = at.load(seeds.rows);
        sift_windows(
            group, at, seeds.starts.of(at.moved_by(side * seeds.size), is_own),
            height_test(group, detector_, index_, {seed.x, seed.tx, seed.curvature},
                        layers_.half_of(high_of(seed.ends)), first_start + side, at.load(seeds.holes)),
            [&](int seed_row, int start) { heights.add(both(seed_row, start)); });
      });
    }
  }

  SLUICE_SEARCH void complete(Block& block, const Seeds& seeds, List heights) const {
    const int second_start = index_.first_of_zone(2 * (first_start + 1));
    block.for_lanes_once(heights.size(), [&](Lanes at) {
      const Seed<Float> seed = at.gather(seeds.rows, high_of(at.load(heights.items)));
      const Int start = low_of(at.load(heights.items)), half = layers_.half_of(high_of(seed.ends));
      const Curve<Float> curve{seed.x, seed.tx, seed.curvature};
      const InX<Float> in_x = at.gather(seeds.in_x, high_of(at.load(heights.items)));
      const Int holes = at.gather(seeds.holes, high_of(at.load(heights.items)));

      const Int place = at.gather(index_.place, start);
      const auto height_in = [&](int layer) {
        return height_at(detector_, curve, layer, x_of(half + 2 * layer, place));
      };
      Float y = choose(start < second_start, height_in(first_start), height_in(first_start + 1));
      Float ty = y * ty_per_y(curve);
      const Float turn = turn_of(curve.x, curve.tx);
      NearHits<true> stereo(
          at, index_, half, turn, stereo_tolerance(turn) + 1.F,
          [&](int layer) { return fibre_at(detector_, curve, y, ty, layer); }, abs(y) < seam);
      fit_y(detector_, stereo, y, ty);
      stereo.drop_outlier(stereo.found() + holes > stereo.size);
      fit_y(detector_, stereo, y, ty);

      const Float cost = in_x.cost + stereo.cost() + pointing_cost(curve, y, ty);
      OpenList{found_.sizes[0], found_.capacity + Lanes::width}.add(
          at, cost < cuts_.max_cost && stereo.found() + holes >= stereo.size, [&](const Keep& keep) {
            keep(found_.candidates, {curve.x, curve.tx, curve.curvature, y, ty, cost, seed.ends,
                                     start | (pass_ < SeedLayers::usual_passes ? 0 : INT32_MIN)});
            keep(found_.hits_in(0), in_x.first);
            keep(found_.hits_in(1), in_x.second);
            keep(found_.hits_in(2), in_x.third);
            SLUICE_UNROLLED
            for (int station = 0; station < 3; ++station)
              keep(found_.hits_in(3 + station), hit_words(stereo, station));
          });
    });
    if (found_.sizes[0] > found_.capacity) block.flag(Cause::too_many_combinations);
  }

  const ScifiGeometry& detector_;
  Index index_;
  const Found& found_;
  SearchCuts cuts_;
  int pass_;
  SeedLayers layers_;
};

}  // namespace sluice::scifi
