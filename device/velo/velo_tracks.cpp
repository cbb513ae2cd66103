// VELO clusters into fitted tracks.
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
  velo::SearchCuts cuts;
  float max_triplet_scatter;
  velo::FitModel model;

  void declare(Declaration& d) {
    constexpr int most = velo::TrackSearch::max_candidates;
    int max_tracks = 0;
    d.parameter(cuts.max_scatter, "max_scatter", 0.08, {0, 10}, "mm^2",
                "The largest squared distance of a further hit from a track's line.");
    d.parameter(cuts.max_seed_scatter, "max_seed_scatter", 0.08, {0, 10}, "mm^2",
                "The same for the third hit of a seed.");
    d.parameter(max_triplet_scatter, "max_triplet_scatter", 0.035, {0, 10}, "mm^2",
                "The same for a track that gets no fourth hit.");
    d.parameter(cuts.azimuth_window, "azimuth_window", 0.045, {0, 1}, "rad",
                "A track is followed within at least this azimuth of its line.");
    d.parameter(cuts.outer_candidates, "outer_candidates", 4, {1, most},
                "Free hits tried as a seed's first, the nearest in azimuth.");
    d.parameter(cuts.inner_candidates, "inner_candidates", 8, {1, most},
                "Free hits tried as a seed's third.");
    d.parameter(cuts.max_missed_pairs, "max_missed_pairs", 1, {0, 5},
                "Module pairs in a row that a track may cross without a hit.");
    d.parameter(cuts.p0, "p0", 0, {-100, 100}, "", "");
    d.parameter(cuts.p1, "p1", 0, {-100, 100}, "", "");
    d.parameter(cuts.p2, "p2", 0, {-100, 100}, "", "");
    d.parameter(cuts.p3, "p3", 0, {-100, 100}, "", "");
    d.parameter(model.hit_error, "hit_error", 0.0125, {1e-3, 1}, "mm",
                "A cluster's resolution in x and in y.");
    d.parameter(model.scattering, "scattering", 0.00265, {0, 1}, "",
                "The scattering angle at each hit, over the track's slope.");
    d.parameter(max_tracks, "max_tracks", 10000, {1, 65535}, "An event with more tracks is flagged.");
    d.input(clusters, "clusters");
    d.input(index, "index");
    d.constants(geometry);
    d.constants(beamline);
    d.output(tracks, "tracks", {clusters.size.typical / 6, max_tracks});
    d.output(hits, "hits", {clusters.size.typical, int64_t{max_tracks} * velo::pairs});
    d.scratch(velo::TrackSearch::scratch(clusters.size) + velo::FitInput::scratch(tracks.size) +
              clusters.size * 2 * sizeof(int) + 1024);
  }

  [[nodiscard]] SLUICE_DEVICE bool is_kept(const velo::Trail& trail, const uint16_t* used) const {
    const bool is_shared = (used[trail.hits[0]] | used[trail.hits[1]] | used[trail.hits[2]]) != 0;
    return trail.size >= velo::TrackSearch::confirmed_size ||
           (!is_shared && trail.seed_scatter < max_triplet_scatter);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(clusters);
    const Beamline beam = block.read(beamline);
    velo::TrackSearch search(block, in, block.read(index).first, block.read(geometry), beam, cuts);
    if (block.failed()) return;
    search.run(block);
    int* offsets = block.scratch<int>(search.size + 1);
    int* kept = block.scratch<int>(search.size);
    if (block.failed()) return;

    block.for_each(search.size, [&](int t) {
      offsets[t] = is_kept(search.trails[t], search.used) ? search.trails[t].size : 0;
    });
    const int n = block.select(search.size, kept, [&](Lanes at) { return at.load(offsets) > 0; });
    const auto out = block.reserve(tracks, n);
    if (block.failed()) return;
    const auto out_hits = block.reserve(hits, block.exclusive_scan(offsets, search.size));
    const velo::FitInput fit(block, n);
    if (block.failed()) return;

    block.for_each(n, [&](int t) {
      const velo::Trail& trail = search.trails[kept[t]];
      const int first = offsets[kept[t]];
      out.hits[t] = {first, first + trail.size};
      fit.size[t] = trail.size;
      for (int h = 0; h < trail.size; ++h) {
        const int hit = trail.hits[h];
        out_hits.id[first + h] = in.lhcb_id[hit];
        fit.x[h * n + t] = in.x[hit];
        fit.y[h * n + t] = in.y[hit];
        fit.z[h * n + t] = in.z[hit];
      }
    });
    block.for_lanes(n, [&](Lanes at) { velo::fit_tracks(at, fit, model, beam, out); });
  }
};

SLUICE_ALGORITHM(VeloTracking, "velo_tracks",
                 "Finds straight tracks in the VELO and fits them with a Kalman filter.");

}  // namespace sluice
