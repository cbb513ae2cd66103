// Finds tracks in the SciFi alone.
#include "device/common/claims.h"
#include "device/scifi/search.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct ScifiTracking {
  static constexpr LaunchShape shape{.threads = 64, .shared_bytes = 256, .registers = 128};
  static constexpr int sort_shift = 5;  // from a hit to its bin in the sort of the tracks

  struct Choice : Scratch {
    int candidates, hits;
    Claims<uint64_t> owners{take(hits)};
    int* own_hit = take(candidates);  // the first that it holds, or -1 if it holds too few
    int* kept = take(candidates);
    int* sorted = take(candidates);
    int* first_hit = take(candidates + 1);
  };

  Input<ScifiHits> scifi_hits;
  Input<ScifiIndex> index;
  Constants<ScifiGeometry> geometry;
  Constants<ScifiLoss> loss;
  Output<ScifiTracks> tracks;
  Output<TrackHits> hits;
  scifi::SearchCuts cuts;
  Counter crowded;
  int crowded_hits, min_own_hits;

  void declare(Declaration& d) {
    d.parameter(cuts.min_p, "min_p", 2100, {1000, 1e6}, "MeV", "About the lowest momentum sought.");
    d.parameter(cuts.max_x_cost, "max_x_cost", 6.5, {0, 100}, "",
                "The most that a track may cost in the six x layers.");
    d.parameter(
        cuts.max_cost, "max_cost", 16, {0, 100}, "",
        "The most that it may cost in all layers. A hole costs 3.5, and a hit that is two errors off 1.7.");
    d.parameter(cuts.slow_p, "slow_p", 3000, {1, 1e9}, "MeV",
                "A slower track needs 11 hits, and a faster one 10.");
    d.parameter(cuts.fast_p, "fast_p", 7000, {1, 1e9}, "MeV",
                "One that is faster still needs only 9, and may miss two x layers and not just one.");
    d.parameter(crowded_hits, "crowded_hits", 6500, {1, 1e6},
                "In an event with more hits, those three momenta rise.");
    d.counter(crowded, "crowded", "Events with more than `crowded_hits`.");
    d.parameter(min_own_hits, "min_own_hits", 6, {1, 12},
                "A track is dropped if cheaper ones leave it fewer hits.");
    d.parameter(cuts.max_pairs, "max_pairs", 3000000, {1, 1e8},
                "An event is flagged if a step has more pairs of hits to try.");
    d.input(scifi_hits, "hits");
    d.input(index, scifi_hits);
    d.constants(geometry);
    d.constants(loss);
    const Size n = scifi_hits.size, candidates{400, n.limit + (n.limit / 128) * (n.limit / 128) + 256};
    d.output(tracks, "tracks", {200, n.limit / min_own_hits + 1});
    d.histogram(tracks, {100, 0, 1000});
    d.output(hits, "hits", tracks.size * scifi::layers);
    d.scratch(scratch_of<int>(scifi::Found::lists));
    d.scratch<scifi::Found>(n, nullptr);
    for (int pass = 0; pass < 2; ++pass) {
      d.scratch<scifi::Windows>(Size{n.typical / 12, n.limit});
      using scifi::Search;
      d.scratch<int>(Size{16000, Search::most_listed + 2 * widest_vector});
      for (const int typical : {4000, 16000})
        d.scratch<int>(Size{typical, Search::most_seeds + 2 * widest_vector});
      d.scratch<Search::Seeds>(Size{600, Search::most_seeds});
    }
    d.scratch<Choice>(candidates, n);
    d.scratch<Sort>(candidates, n / (1 << sort_shift) + 1);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const scifi::Index lookup{block.read(index).word};
    const auto found = block.global_scratch<scifi::Found>(block.read(scifi_hits).size,
                                                          block.scratch<int>(scifi::Found::lists));
    if (block.failed()) return;
    block.fill(found.sizes, scifi::Found::lists, 0);
    // No bin has more hits than fibres. Repeated channels would make each search there long.
    block.for_lanes(scifi::bins, [&](Lanes at) {
      if (any(at.load(lookup.first + 1) - at.load(lookup.first) > 128))
        block.flag(Cause::too_many_combinations);
    });
    block.for_lanes(found.hits, [&](Lanes at) { at.store(found.is_used, Int(0)); });
    const float crowding = max(to_float(found.hits) / to_float(crowded_hits), 1.F);
    // Masked channels leave more holes. Allowing for those lets in more chance combinations, so a crowd ends
    // that.
    const float leniency = min(block.read(loss).share * 20.F, 1.F) * max(3.F - 2.F * crowding, 0.F);
    const scifi::SearchCuts own_cuts = cuts.lenient(leniency).in_crowd(crowding);
    const int passes = leniency > 0.3F ? scifi::SeedLayers::most_passes : scifi::SeedLayers::usual_passes;
    block.tally(crowded, ones(block.thread() == 0 && found.hits > crowded_hits));
    SLUICE_SHORT_LOOP
    for (int pass = 0; pass < passes && !block.failed(); ++pass) {
      if (pass > 0) mark_used(block, found);
      scifi::Search(block.read(geometry), lookup, found, own_cuts, pass).run(block);
    }
    if (block.failed()) return;
    const auto choice = block.global_scratch<Choice>(found.sizes[0], found.hits);
    if (block.failed()) return;
    const auto sort =
        block.global_scratch<Sort>(settle(block, found, choice), (found.hits >> sort_shift) + 1);
    if (block.failed()) return;
    const auto key = [&](int k) { return choice.own_hit[choice.kept[k]]; };
    sort.by_key(
        block, [&](int k) { return key(k) >> sort_shift; }, key,
        [&](int k, int row) { choice.sorted[row] = choice.kept[k]; });
    write(block, found, choice, sort.items);
  }

  // Later passes leave out the ends that tracks beyond doubt have.
  SLUICE_DEVICE static void mark_used(const Block& block, const scifi::Found& found) {
    constexpr float sure_cost = 8;
    block.for_each(found.sizes[0], [&](int c) {
      if (!(found.candidates[c].cost < sure_cost)) return;
      for (const int hit : {scifi::low_of(found.hits_in(0)[c]), scifi::high_of(found.hits_in(2)[c]),
                            scifi::high_of(found.hits_in(0)[c]), scifi::low_of(found.hits_in(2)[c])}) {
        if (hit != scifi::no_hit) Block::atomic_store(found.is_used[hit], 1);
      }
    });
  }

  // Where candidates want the same hit, the cheaper has it. Returns how many keep enough.
  [[nodiscard]] SLUICE_DEVICE int settle(const Block& block, const scifi::Found& found,
                                         const Choice& choice) const {
    const auto bid = [&](int c) {
      const scifi::Candidate<float> track = found.candidates[c];
      const auto rank = static_cast<uint64_t>(scifi::both(to_int(track.cost * 256.F, 0, 32767), track.start));
      return rank << 32 | static_cast<uint32_t>(track.ends);
    };
    choice.owners.clear(block, found.hits);
    block.for_each(choice.candidates, [&](int c) {
      found.for_hits(c, [&, own = bid(c)](bool /*is_hit*/, int hit) { choice.owners.claim(hit, own); });
    });
    block.for_each(choice.candidates, [&](int c) {
      int held = 0, first = scifi::no_hit;
      found.for_hits(c, [&, own = bid(c)](bool is_hit, int hit) {
        const bool holds = choice.owners.holds(hit, own);
        held += ones(holds) & ones(is_hit);
        first = min(first, hit | unless(holds, scifi::no_hit));
      });
      choice.own_hit[c] = held >= min_own_hits ? first : -1;
    });
    return block.select(choice.candidates, choice.kept,
                        [&](Lanes at) { return at.load(choice.own_hit) >= 0; });
  }

  SLUICE_DEVICE void write(Block& block, const scifi::Found& found, const Choice& choice, int n) const {
    block.for_each(n, [&](int row) {
      int size = 0;
      found.for_layers(choice.sorted[row], [&](int hit) { size += ones(hit != scifi::no_hit); });
      choice.first_hit[row] = size;
    });
    const auto out = block.reserve(tracks, n);
    int* ids = block.reserve(hits, block.exclusive_scan(choice.first_hit, n)).id;
    if (block.failed()) return;
    const int* names = block.read(scifi_hits).lhcb_id;
    const float dzdy = block.read(geometry).dzdy;
    block.for_each(n, [&](int row) {
      const scifi::Candidate<float> track = found.candidates[choice.sorted[row]];
      // The layers lean, so the track met them this much farther on.
      const float beyond = dzdy * track.y, shorter = 1.F - dzdy * track.ty;
      put(out, row,
          {.x = track.x - beyond * track.tx,
           .y = track.y - beyond * track.ty,
           .tx = (track.tx - 2.F * beyond * track.curvature) * shorter,
           .ty = track.ty * shorter,
           .curvature = track.curvature,
           .cost = track.cost,
           .hits = {choice.first_hit[row], choice.first_hit[row + 1]}});
      int* id = ids + choice.first_hit[row];
      found.for_layers(choice.sorted[row], [&](int hit) {
        if (hit != scifi::no_hit) *id++ = names[hit];
      });
    });
  }
};

SLUICE_ALGORITHM(ScifiTracking, "scifi_tracks",
                 "Finds tracks in the SciFi that may have come from the VELO.");

}  // namespace sluice
