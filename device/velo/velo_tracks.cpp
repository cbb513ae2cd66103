// VELO clusters into fitted tracks.
#include "device/velo/track_fit.h"
#include "device/velo/track_search.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct VeloTracking {
  // A module pair has a few dozen free hits and live tracks, which one warp takes without barriers.
  struct Search {
    static constexpr LaunchShape shape{
        .threads = LaunchShape::one_sub_group, .shared_bytes = 6 << 10, .registers = 64};
  };
  struct Fit {
    static constexpr LaunchShape shape{.threads = 64, .shared_bytes = 0, .registers = 80};
  };

  // The longest tracks come first, so that those fitted side by side finish together.
  struct ByLength : Scratch {
    int tracks;
    Sort sort = take_list<Sort>(tracks, velo::pairs);
    int* trail = take(tracks);
    int* first_hit = take(tracks + 1);
  };

  Input<VeloClusters> clusters;
  Input<VeloIndex> index;
  Constants<VeloGeometry> geometry;
  Constants<Beamline> beamline;
  Output<VeloTracks> tracks;
  Output<TrackHits> hits;
  Output<VeloTrackClusters> hit_clusters;
  velo::SeedCuts seed_cuts;
  velo::FollowCuts cuts;
  velo::KeepCuts keep_cuts;
  velo::FitModel model;

  void declare(Declaration& d) {
    constexpr int octet = velo::Seeding::octet;
    int max_tracks = 0;
    d.parameter(seed_cuts.candidates, "candidates", 8, {octet, velo::Seeding::max_candidates},
                "Free hits tried in each pair next to a seed's middle hit, the nearest in azimuth. It is a "
                "multiple of 8.");
    seed_cuts.candidates = (seed_cuts.candidates + octet - 1) / octet * octet;
    d.parameter(seed_cuts.max_cost, "max_seed_scatter", 0.1, {0, 10}, "mm^2",
                "The largest squared distance of a seed's third hit from the line through the others.");
    d.parameter(seed_cuts.sideways_cost, "sideways_cost", 0.0005, {0, 10}, "",
                "The share of a seed's squared step round the beam that is added to its scatter.");
    d.parameter(keep_cuts.max_triplet_cost, "max_triplet_scatter", 0.1, {0, 10}, "mm^2",
                "The largest scatter of a track that gets no fourth hit.");
    d.parameter(cuts.stiff_scatter, "stiff_scatter", 0.025, {0, 10}, "mm^2",
                "The largest squared distance of a further hit from a perfectly straight track.");
    d.parameter(cuts.scatter_growth, "scatter_growth", 5, {0, 100}, "",
                "stiff_scatter grows by this many times the track's mean scatter so far.");
    d.parameter(cuts.max_scatter, "max_scatter", 0.2, {0, 10}, "mm^2",
                "The most that stiff_scatter may grow to.");
    d.parameter(cuts.azimuth_window, "azimuth_window", 0.04, {0, 1}, "rad",
                "A track is followed within at least this azimuth of its line.");
    d.parameter(cuts.max_missed_pairs, "max_missed_pairs", 1, {0, 5},
                "Module pairs in a row that a track may cross without a hit.");
    d.parameter(keep_cuts.max_shared, "max_shared", 0.5, {0, 1}, "",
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
    d.histogram(tracks, {100, 0, 2000});
    d.output(hits, "hits", {clusters.size.typical, int64_t{max_tracks} * velo::pairs});
    d.auxiliary(hit_clusters, "hit_clusters", hits.size);
    d.scratch<velo::SearchMemory>(clusters.size);
    d.scratch<velo::Trails>(clusters.size);
    velo::Seeding::declare(d, clusters.size, seed_cuts.candidates);
    d.scratch<velo::KeptTrails>(Size{tracks.size.typical, clusters.size.limit});
    d.scratch<ByLength>(tracks.size);
  }

  void enqueue(Launcher& launcher) const { launcher.launch_each<Search, Fit>(*this, 1); }

  SLUICE_DEVICE void run(Block& block, Search /*step*/) const {
    const velo::EventHits in{block.read(clusters), block.read(index).first, block.read(geometry),
                             block.read(beamline)};
    const auto memory = block.global_scratch<velo::SearchMemory>(in.rows.size);
    auto trails = block.global_scratch<velo::Trails>(in.rows.size);
    if (block.failed()) return;
    velo::TrackSearch{in, cuts, seed_cuts, memory, trails}.run(block);
    const auto kept = block.global_scratch<velo::KeptTrails>(trails.count);
    if (block.failed()) return;
    const auto out = block.reserve(tracks, kept.list(block, trails, keep_cuts));
    const auto sorted = block.global_scratch<ByLength>(out.size);
    if (block.failed()) return;

    sorted.sort.by_bin(
        block, [&](int k) { return velo::pairs - trails.size[kept.trail[k]]; },
        [&](int k, int t) {
          sorted.trail[t] = kept.trail[k];
          sorted.first_hit[t] = trails.size[kept.trail[k]];
        });
    const int hit_count = block.reserve(hits, block.exclusive_scan(sorted.first_hit, out.size)).size;
    int* rows = block.reserve(hit_clusters, hit_count).cluster;
    if (block.failed()) return;
    block.for_each(out.size, [&](int t) {
      const Range own = out.hits[t] = {sorted.first_hit[t], sorted.first_hit[t + 1]};
      const uint16_t* found = trails.hits_of(sorted.trail[t]);
      for_window(0, own.size(), [&](Lanes at) { at.store(rows + own.begin, at.load(found)); });
    });
  }

  SLUICE_DEVICE void run(Block& block, Fit /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reopen(tracks);
    const auto out_hits = block.reopen(hits);
    const int* rows = block.reopen(hit_clusters).cluster;
    block.for_lanes(out_hits.size,
                    [&](Lanes at) { at.store(out_hits.id, at.gather(in.lhcb_id, at.load(rows))); });
    block.for_lanes_once(out.size, [&](Lanes at) {
      at.store(out, velo::fit_tracks(at, in, rows, at.load(out.hits), model, block.read(beamline)));
    });
  }
};

SLUICE_ALGORITHM(VeloTracking, "velo_tracks",
                 "Finds straight tracks in the VELO and fits them with a Kalman filter.");

}  // namespace sluice
