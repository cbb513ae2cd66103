// VELO clusters into fitted tracks.
#include "device/common/bin_sort.h"
#include "device/velo/track_fit.h"
#include "device/velo/track_search.h"
#include "stream/kernel.h"

namespace sluice {

struct VeloTracking {
  Input<VeloClusters> clusters;
  Input<VeloIndex> index;
  Constants<VeloGeometry> geometry;
  Constants<Beamline> beamline;
  Output<VeloTracks> tracks;
  Output<TrackHits> hits;
  Output<VeloTrackClusters> hit_clusters;
  velo::SeedCuts seed_cuts;
  velo::FollowCuts cuts;
  float max_triplet_cost;
  float max_shared;
  velo::FitModel model;

  void declare(Declaration& d) {
    constexpr int step = velo::Seeding::candidate_step;
    int max_tracks = 0;
    d.parameter(
        seed_cuts.candidates, "candidates", 8, {step, velo::Seeding::max_candidates},
        "Free hits tried in each pair next to a seed's middle hit, the nearest in azimuth. In eights.");
    seed_cuts.candidates = (seed_cuts.candidates + step - 1) / step * step;
    d.parameter(seed_cuts.max_cost, "max_seed_scatter", 0.1, {0, 10}, "mm^2",
                "The largest squared distance of a seed's third hit from the line through the others.");
    d.parameter(seed_cuts.sideways_cost, "sideways_cost", 0.0005, {0, 10}, "",
                "The share of a seed's squared step round the beam that is added to its scatter.");
    d.parameter(max_triplet_cost, "max_triplet_scatter", 0.1, {0, 10}, "mm^2",
                "The largest scatter of a track that gets no fourth hit.");
    d.parameter(cuts.stiff_scatter, "stiff_scatter", 0.025, {0, 10}, "mm^2",
                "The largest squared distance of a further hit from a perfectly straight track.");
    d.parameter(cuts.scatter_growth, "scatter_growth", 5, {0, 100}, "",
                "That limit grows by this many times the track's mean scatter so far.");
    d.parameter(cuts.max_scatter, "max_scatter", 0.2, {0, 10}, "mm^2", "It never grows beyond this.");
    d.parameter(cuts.azimuth_window, "azimuth_window", 0.04, {0, 1}, "rad",
                "A track is followed within at least this azimuth of its line.");
    d.parameter(cuts.max_missed_pairs, "max_missed_pairs", 1, {0, 5},
                "Module pairs in a row that a track may cross without a hit.");
    d.parameter(max_shared, "max_shared", 0.5, {0, 1}, "",
                "A track is a clone if earlier ones have a larger share of its hits.");
    d.parameter(model.hit_error, "hit_error", 0.0125, {1e-3, 1}, "mm",
                "A cluster's resolution in x and in y.");
    d.parameter(model.scattering, "scattering", 0.003, {0, 1}, "",
                "The scattering angle at each hit, over the track's slope.");
    d.parameter(cuts.max_combinations, "max_combinations", 1000000, {1, 1e9},
                "An event is flagged if following its tracks into one module pair tries more hits, or if a "
                "pair has over 8192.");
    d.parameter(max_tracks, "max_tracks", 10000, {1, 65535}, "An event with more tracks is flagged.");
    d.input(clusters, "clusters");
    d.input(index, clusters);
    d.constants(geometry);
    d.constants(beamline);
    d.output(tracks, "tracks", {clusters.size.typical / 6, max_tracks});
    d.output(hits, "hits", {clusters.size.typical, int64_t{max_tracks} * velo::pairs});
    d.auxiliary(hit_clusters, "hit_clusters", hits.size);
    d.scratch(velo::TrackSearch::scratch(clusters.size) + velo::FitInput::scratch(tracks.size) +
              BinSort::scratch(tracks.size, velo::pairs) + clusters.size * 2 * sizeof(int) + 1024);
  }

  // Lists the trails that become tracks: the confirmed ones but for clones, and the bare triplets that own
  // all their hits.
  SLUICE_DEVICE int choose_tracks(const Block& block, const velo::TrackSearch& search, int* shared,
                                  int* kept) const {
    const velo::Trails& trails = search.trails;
    const auto is_confirmed = [&](Lanes at) {
      return at.load(trails.size) >= velo::TrackSearch::confirmed_size;
    };
    const int triplets = block.select(trails.count, kept, [&](Lanes at) {
      Mask is_free = !is_confirmed(at) && at.load(trails.seed_cost) < max_triplet_cost;
      for (int h = 0; h < 3; ++h) {
        is_free = is_free && at.gather(search.owner, at.gather(trails.hits + h, at.index() * velo::pairs)) ==
                                 velo::no_owner;
      }
      return is_free;
    });
    // Of triplets that want the same hit, the straightest has it. The trail's number is in the low 16 bits,
    // and no trail is number 65535, which no_owner has there.
    block.for_each(triplets, [&](int k) {
      const int t = kept[k];
      const int claim = (as_int(trails.seed_cost[t]) & ~0xFFFF) | t;
      for (int h = 0; h < 3; ++h) Block::atomic_min(search.owner[trails.hits_of(t)[h]], claim);
    });
    block.for_each(trails.count, [&](int t) {
      int others = 0;
      for_window(0, trails.size[t], [&](Lanes at) {
        others += count(at.valid() && (at.gather(search.owner, at.load(trails.hits_of(t))) & 0xFFFF) != t);
      });
      shared[t] = others;
    });
    return block.select(trails.count, kept, [&](Lanes at) {
      return to_float(at.load(shared)) <=
             to_float(at.load(trails.size)) * choose(is_confirmed(at), max_shared, 0.F);
    });
  }

  SLUICE_DEVICE void run(Block& block) const {
    const velo::EventHits in{block.read(clusters), block.read(index).first, block.read(geometry),
                             block.read(beamline)};
    velo::TrackSearch search(block, in, cuts, seed_cuts);
    if (block.failed()) return;
    search.run(block);
    const velo::Trails& trails = search.trails;
    int* offsets = block.scratch<int>(trails.count + 1);
    int* kept = block.scratch<int>(trails.count);
    if (block.failed()) return;
    const auto out = block.reserve(tracks, choose_tracks(block, search, offsets, kept));
    const BinSort by_length(block, out.size, velo::pairs);
    const velo::FitInput fit(block, out.size);
    if (block.failed()) return;

    // The longest come first, so that tracks fitted side by side finish together.
    block.for_lanes(out.size, [&](Lanes at) {
      at.store(by_length.bin, velo::pairs - at.gather(trails.size, at.load(kept)));
    });
    by_length.group(block);
    int* first_hit = by_length.key;
    block.for_lanes(out.size, [&](Lanes at) {
      const Int trail = at.gather(kept, at.load(by_length.order));
      at.store(first_hit, trail * velo::pairs);
      at.store(offsets, at.gather(trails.size, trail));
    });
    const auto out_hits = block.reserve(hits, block.exclusive_scan(offsets, out.size));
    int* rows = block.reserve(hit_clusters, out_hits.size).cluster;
    if (block.failed()) return;
    block.for_each(out.size, [&](int t) {
      out.hits[t] = {offsets[t], offsets[t + 1]};
      for_window(0, offsets[t + 1] - offsets[t],
                 [&](Lanes at) { at.store(rows + offsets[t], at.load(trails.hits + first_hit[t])); });
    });
    block.for_lanes(out_hits.size,
                    [&](Lanes at) { at.store(out_hits.id, at.gather(in.rows.lhcb_id, at.load(rows))); });
    block.for_lanes(out.size, [&](Lanes at) {
      const Int size = at.load(offsets + 1) - at.load(offsets);
      fit.collect(at, in.rows, trails.hits, at.load(first_hit), size);
      velo::fit_tracks(at, fit, size, model, in.beam, out);
    });
  }
};

SLUICE_ALGORITHM(VeloTracking, "velo_tracks",
                 "Finds straight tracks in the VELO and fits them with a Kalman filter.");

}  // namespace sluice
