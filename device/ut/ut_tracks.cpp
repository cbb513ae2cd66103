// Continues VELO tracks into the UT, which gives them a momentum.
#include "device/ut/matcher.h"
#include "device/ut/momentum.h"
#include "stream/kernel.h"

namespace sluice {

struct UtTracking {
  // Each step deals some hundreds of (track, hit) pairs out to the lanes of one warp.
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 96};

  Input<VeloTracks> velo_tracks;
  Input<TrackHits> velo_hits;
  Input<UtHits> ut_hits;
  Input<UtIndex> index;
  Constants<UtGeometry> geometry;
  LookupTable<ut::SectorTable> sector_table;
  Constants<UtField> field;
  Output<UtTracks> tracks;
  Output<TrackHits> hits;
  Counter narrowed;
  float min_p, min_pt;
  ut::SearchCuts search_cuts;
  ut::MatchCuts cuts;

  void declare(Declaration& d) {
    d.parameter(min_p, "min_p", 1250, {100, 1e6}, "MeV", "The lowest momentum sought.");
    d.parameter(min_pt, "min_pt", 250, {1, 1e6}, "MeV", "The lowest transverse momentum sought.");
    d.parameter(search_cuts.groups, "sectors", 2, {1, 8},
                "Sector groups searched in each layer, the nearest first.");
    d.parameter(search_cuts.candidates, "candidates", 8, {1, ut::Combination::max_candidates},
                "The most hits that a track keeps in a layer. Where more fit, its reach narrows.");
    d.parameter(cuts.missing_hit_cost, "missing_hit_cost", 5, {0, 100}, "",
                "What a match with three hits costs more than one with four.");
    d.parameter(cuts.max_cost, "max_cost", 12, {0, 100}, "",
                "A match that costs more is dropped. The cost is minus a log-likelihood.");
    d.input(velo_tracks, "tracks");
    d.input(velo_hits, velo_tracks);
    d.input(ut_hits, "hits");
    d.input(index, ut_hits);
    d.constants(geometry);
    sector_table.declare(d, geometry);
    d.constants(field);
    d.output(tracks, "tracks", {velo_tracks.size.typical / 2, velo_tracks.size.limit});
    d.histogram(tracks, {100, 0, 1000});
    d.output(hits, "hits",
             {velo_hits.size.typical, velo_hits.size.limit + ut::layers * velo_tracks.size.limit});
    d.counter(narrowed, "narrowed", "Layers in which a track had more hits than `candidates`.");
    const Size reaching{velo_tracks.size.typical / 3, velo_tracks.size.limit};
    d.scratch<int>(velo_tracks.size);
    d.scratch<ut::Tracks>(reaching, search_cuts);
    d.scratch<ut::Matching>(reaching, ut_hits.size);
  }

  template <class F>
  SLUICE_DEVICE static ut::Probe<F> probe_of(const VeloTracks::Row<F>& track) {
    const F step = ut::middle_z - velo::end_z;
    return {fma(track.end_tx, step, track.end_x), fma(track.end_ty, step, track.end_y), track.end_tx,
            track.end_ty};
  }

  // Forward tracks that cross the UT outside its hole for the beam pipe.
  SLUICE_DEVICE static Mask reaches_ut(const VeloTracks::Row<Float>& track) {
    const ut::Probe<Float> probe = probe_of(track);
    return track.backward == 0 && abs(probe.tx) <= 0.35F && abs(probe.ty) <= 0.3F &&
           norm2(probe.x, probe.y) > square(28.F);
  }

  [[nodiscard]] SLUICE_DEVICE Float reach_of(const ut::Probe<Float>& probe) const {
    constexpr float resolution = 0.5F;  // of the straight line, at the UT
    const Float per_lowest_p =
        min(Float(1.F / min_p), max(sqrt(norm2(probe.tx, probe.ty)), Float(2e-3F)) * (1.F / min_pt));
    return fma(per_lowest_p, Float(1.F / ut::kick_scale), Float(resolution));
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(velo_tracks);
    const auto in_hits = block.read(ut_hits);
    const UtGeometry& detector = block.read(geometry);
    int* velo_track = block.global_scratch<int>(in.size);
    if (block.failed()) return;
    const int n = block.select(in.size, velo_track, [&](Lanes at) { return reaches_ut(at.load(in)); });
    const auto reaching = block.global_scratch<ut::Tracks>(n, search_cuts);
    const auto matching = block.global_scratch<ut::Matching>(n, in_hits.size);
    if (block.failed()) return;

    const ut::MatchOdds odds(cuts);
    block.for_lanes_once(n, [&](Lanes at) {
      const auto track = at.gather(in, at.load(velo_track));
      at.store(reaching.probes, probe_of(track));
      at.store(reaching.reach, reach_of(probe_of(track)));
      // A VELO track that fits badly is likely slow, and then its true hits are beyond the windows.
      const Float prior_odds = 1.F + track.chi2 / to_float(track.hits.size() * 2 - 4);
      at.store(matching.prior_odds, prior_odds);
      at.store(matching.to_beat, odds.most / prior_odds);
    });
    matching.best.clear(block, n);
    int overfull = 0;
    SLUICE_SHORT_LOOP
    for (int l = 0; l < ut::layers; ++l) {
      overfull += ut::LayerSearch{detector.layers[l],      l,       block.read(sector_table), in_hits,
                                  block.read(index).first, reaching}
                      .run(block);
    }
    block.tally(narrowed, overfull);
    const ut::Matcher search{reaching, matching, 1.F / detector.layers[1].dxdy};
    search.match(block, odds.missing_hit);
    write(block, search, search.settle(block), velo_track);
  }

  SLUICE_DEVICE void write(Block& block, const ut::Matcher& search, int n, const int* velo_track) const {
    const auto in = block.read(velo_tracks);
    const int* kept = search.matching.kept;
    int* first_hit = search.matching.first_hit;
    const auto hits_in_ut = [&](int t) {
      int found = 0;
      search.for_hits(t, [&](int /*hit*/) { ++found; });
      return found;
    };
    block.for_each(n,
                   [&](int k) { first_hit[k] = in.hits[velo_track[kept[k]]].size() + hits_in_ut(kept[k]); });
    const auto out = block.reserve(tracks, n);
    int* ids = block.reserve(hits, block.exclusive_scan(first_hit, n)).id;
    if (block.failed()) return;
    const int *velo_ids = block.read(velo_hits).id, *ut_ids = block.read(ut_hits).lhcb_id;
    block.for_each(n, [&](int k) {
      const int t = kept[k];
      const auto track = in[velo_track[t]];
      const ut::Probe<float> probe = probe_of(track);
      const ut::Deflection<float> deflection = search.of(t).deflection_of(search.combination(t));
      const float qop = ut::charge_over_momentum(block.read(field), probe, track.z, deflection);
      const float slope2 = norm2(track.tx, track.ty);
      put(out, k,
          {.velo_track = velo_track[t],
           .qop = qop,
           .pt = sqrt(slope2 / (1.F + slope2)) / max(abs(qop), 1e-7F),
           .x = probe.x + deflection.dx,
           .tx = probe.tx + deflection.dtx,
           .cost = search.cost(t),
           .ut_hits = hits_in_ut(t),
           .hits = {first_hit[k], first_hit[k + 1]}});
      int* id = ids + first_hit[k];
      for_window(0, track.hits.size(), [&](Lanes at) { at.store(id, at.load(velo_ids + track.hits.begin)); });
      id += track.hits.size();
      search.for_hits(t, [&](int hit) { *id++ = ut_ids[hit]; });
    });
  }
};

SLUICE_ALGORITHM(UtTracking, "ut_tracks", "Continues VELO tracks into the UT and estimates their momenta.");

}  // namespace sluice
