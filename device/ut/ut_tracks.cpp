// Continues VELO tracks into the UT, which gives them a momentum.
#include "device/ut/momentum.h"
#include "stream/kernel.h"

namespace sluice {

struct UtTracking {
  Input<VeloTracks> velo_tracks;
  Input<TrackHits> velo_hits;
  Input<UtHits> ut_hits;
  Input<UtIndex> index;
  Constants<UtGeometry> geometry;
  Constants<UtField> field;
  Output<UtTracks> tracks;
  Output<TrackHits> hits;
  Counter narrowed;
  float min_p, min_pt;
  int sectors, candidates;
  ut::MatchCuts cuts;

  void declare(Declaration& d) {
    d.parameter(min_p, "min_p", 1250, {100, 1e6}, "MeV", "The lowest momentum sought.");
    d.parameter(min_pt, "min_pt", 250, {1, 1e6}, "MeV", "The lowest transverse momentum sought.");
    d.parameter(sectors, "sectors", 2, {1, 8}, "Sector groups searched in each layer, the nearest first.");
    d.parameter(candidates, "candidates", 8, {1, ut::MatchSearch::max_candidates},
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
    d.constants(field);
    d.output(tracks, "tracks", {velo_tracks.size.typical / 2, velo_tracks.size.limit});
    d.output(hits, "hits",
             {velo_hits.size.typical, velo_hits.size.limit + ut::layers * velo_tracks.size.limit});
    d.counter(narrowed, "narrowed", "Layers in which a track had more hits than `candidates`.");
    const size_t per_track =
        sizeof(ut::Match) + 4 * sizeof(int) + sizeof(ut::Probe<float>) +
        ut::layers * (sizeof(int) + 2 * sizeof(uint16_t) * sectors + 3 * sizeof(int) * stride());
    d.scratch(Size{velo_tracks.size.typical / 2, velo_tracks.size.limit} * static_cast<int64_t>(per_track) +
              ut_hits.size * sizeof(int) + 4096);
  }

  [[nodiscard]] SLUICE_ANYWHERE int stride() const { return candidates + ut::Candidates::spare; }

  // Forward tracks that cross the UT outside its hole for the beam pipe.
  SLUICE_DEVICE static Mask reaches_ut(const VeloTracks::View& in, Lanes at) {
    const Float tx = at.load(in.end_tx);
    const Float ty = at.load(in.end_ty);
    const Float step = ut::middle_z - velo::end_z;
    const Float radius2 = norm2(fma(tx, step, at.load(in.end_x)), fma(ty, step, at.load(in.end_y)));
    return at.load(in.backward) == 0 && abs(tx) <= 0.35F && abs(ty) <= 0.3F && radius2 > square(28.F);
  }

  // `read` takes a track's value from a column.
  template <class Read>
  [[nodiscard]] SLUICE_DEVICE auto probe_of(const VeloTracks::View& in, Read read) const {
    using F = decltype(read(in.end_tx));
    const F tx = read(in.end_tx);
    const F ty = read(in.end_ty);
    const F per_lowest_p = min(F(1.F / min_p), max(sqrt(norm2(tx, ty)), F(2e-3F)) * (1.F / min_pt));
    const F step = ut::middle_z - velo::end_z;
    constexpr float resolution = 0.5F;  // of the straight line, at the UT
    return ut::Probe<F>{fma(tx, step, read(in.end_x)), fma(ty, step, read(in.end_y)), tx, ty,
                        fma(per_lowest_p, F(1.F / ut::kick_scale), F(resolution))};
  }
  [[nodiscard]] SLUICE_DEVICE ut::Probe<float> probe_of(const VeloTracks::View& in, int t) const {
    return probe_of(in, [&](const float* column) { return column[t]; });
  }

  // The VELO tracks that reach the UT, and what is known of each in each layer.
  struct Work {
    int n;
    int* velo_track;
    uint16_t* bounds;
    int* sizes;  // [layer * n + track]: the hits in its windows, and later its candidates
    int* hits;
    float* residuals;
    ut::Probe<float*> probes;
  };

  [[nodiscard]] SLUICE_DEVICE ut::Windows windows_of(const Work& work, int l) const {
    return {work.bounds + ptrdiff_t{2} * l * sectors * work.n, work.n, sectors};
  }
  [[nodiscard]] SLUICE_DEVICE ut::Candidates candidates_of(const Work& work, int t, int l) const {
    const ptrdiff_t first = ptrdiff_t{l * work.n + t} * stride();
    return {work.hits + first, work.residuals + 2 * first, work.residuals + 2 * first + stride(),
            work.sizes[l * work.n + t]};
  }

  SLUICE_DEVICE Work allocate(Block& block, const VeloTracks::View& in) const {
    int* velo_track = block.scratch<int>(in.size);
    const int n =
        block.failed() ? 0 : block.select(in.size, velo_track, [&](Lanes at) { return reaches_ut(in, at); });
    const int cells = n * ut::layers;
    return {n,
            velo_track,
            block.scratch<uint16_t>(2 * cells * sectors),
            block.scratch<int>(cells),
            block.scratch<int>(cells * stride()),
            block.scratch<float>(2 * cells * stride()),
            {block.scratch<float>(n), block.scratch<float>(n), block.scratch<float>(n),
             block.scratch<float>(n), block.scratch<float>(n)}};
  }

  // Keeps the tracks with hits in three layers, so that no thread of the next step idles on a hopeless one.
  SLUICE_DEVICE static int filter(const Block& block, const Work& work, int* list) {
    return block.select(work.n, list, [&](Lanes at) {
      Int layers = 0;
      for (int first = 0; first < ut::layers * work.n; first += work.n)
        layers = layers + min(at.load(work.sizes + first), Int(1));
      return layers >= ut::layers - 1;
    });
  }

  // Lists the tracks that have candidates in three layers, and returns how many there are.
  SLUICE_DEVICE int collect(const Block& block, const VeloTracks::View& in, const Work& work,
                            int* list) const {
    const UtGeometry& detector = block.read(geometry);
    const int* first_hit = block.read(index).first;
    block.for_lanes(work.n, [&](Lanes at) {
      const auto probe =
          probe_of(in, [&](const float* column) { return at.gather(column, at.load(work.velo_track)); });
      at.store(work.probes.x, probe.x);
      at.store(work.probes.y, probe.y);
      at.store(work.probes.tx, probe.tx);
      at.store(work.probes.ty, probe.ty);
      at.store(work.probes.reach, probe.reach);
      for (int l = 0; l < ut::layers; ++l) {
        at.store(work.sizes + ptrdiff_t{l} * work.n,
                 ut::find_windows(at, detector, detector.layers[l], first_hit, probe, windows_of(work, l)));
      }
    });
    const auto in_hits = block.read(ut_hits);
    int overfull = 0;
    const int hopeful = filter(block, work, list);
    for (int l = 0; l < ut::layers; ++l) {
      block.for_each(hopeful, [&](int k) {
        const int t = list[k];
        const auto& [x, y, tx, ty, reach] = work.probes;
        ut::Candidates found = candidates_of(work, t, l);
        overfull +=
            count(ut::find_candidates(in_hits, detector.layers[l], {x[t], y[t], tx[t], ty[t], reach[t]},
                                      windows_of(work, l), t, candidates, found));
        work.sizes[l * work.n + t] = found.size;
      });
    }
    block.tally(narrowed, overfull);
    return filter(block, work, list);
  }

  // Where tracks want the same hits, the cheaper match has them. A match may lose one hit that way.
  SLUICE_DEVICE static void settle(const Block& block, const ut::Match* matches, int n, int* owner,
                                   int hit_count, int* sizes) {
    const auto claim = [&](int m) { return to_int(matches[m].cost * 256.F + 4096.F, 0, 32767) << 16 | m; };
    block.fill(owner, hit_count, INT32_MAX);
    block.for_each(n, [&](int m) {
      for (const int hit : matches[m].hits) {
        if (hit >= 0) Block::atomic_min(owner[hit], claim(m));
      }
    });
    block.for_each(n, [&](int m) {
      int has = 0;
      int lost = 0;
      for (const int hit : matches[m].hits) {
        has += hit >= 0 ? 1 : 0;
        lost += hit >= 0 && owner[hit] != claim(m) ? 1 : 0;
      }
      sizes[m] = has - lost >= 3 ? has : 0;
    });
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(velo_tracks);
    const auto in_hits = block.read(ut_hits);
    const UtGeometry& detector = block.read(geometry);
    const Work work = allocate(block, in);
    int* list = block.scratch<int>(work.n);
    int* offsets = block.scratch<int>(work.n + 1);
    int* kept = block.scratch<int>(work.n);
    auto* matches = block.scratch<ut::Match>(work.n);
    int* owner = block.scratch<int>(in_hits.size);
    if (block.failed()) return;

    const int n = collect(block, in, work, list);
    const ut::MatchOdds odds(cuts);
    block.for_each(n, [&](int m) {
      const int t = list[m];
      const ut::Candidates layers[]{candidates_of(work, t, 0), candidates_of(work, t, 1),
                                    candidates_of(work, t, 2), candidates_of(work, t, 3)};
      // A VELO track that fits badly is likely slow, and then its true hits are beyond the windows.
      const int velo_track = work.velo_track[t];
      const float prior_odds = 1.F + in.chi2[velo_track] / to_float(2 * in.hits[velo_track].size() - 4);
      matches[m] = ut::MatchSearch(layers, detector.layers[1].dxdy, odds, prior_odds).best;
    });
    settle(block, matches, n, owner, in_hits.size, offsets);

    const auto out =
        block.reserve(tracks, block.select(n, kept, [&](Lanes at) { return at.load(offsets) > 0; }));
    if (block.failed()) return;
    block.for_each(out.size, [&](int t) {
      out.ut_hits[t] = offsets[kept[t]];
      out.velo_track[t] = work.velo_track[list[kept[t]]];
    });
    block.for_each(out.size, [&](int t) { offsets[t] = in.hits[out.velo_track[t]].size() + out.ut_hits[t]; });
    const auto out_hits = block.reserve(hits, block.exclusive_scan(offsets, out.size));
    if (block.failed()) return;
    const int* velo_ids = block.read(velo_hits).id;
    block.for_each(out.size, [&](int t) {
      const ut::Match& match = matches[kept[t]];
      const int velo_track = out.velo_track[t];
      const ut::Probe<float> probe = probe_of(in, velo_track);
      const float qop =
          ut::charge_over_momentum(block.read(field), probe, in.z[velo_track], match.deflection);
      const float slope2 = norm2(in.tx[velo_track], in.ty[velo_track]);
      out.qop[t] = qop;
      out.pt[t] = sqrt(slope2 / (1.F + slope2)) / max(abs(qop), 1e-7F);
      out.x[t] = probe.x + match.deflection.dx;
      out.tx[t] = probe.tx + match.deflection.dtx;
      out.cost[t] = match.cost;
      out.hits[t] = {offsets[t], offsets[t + 1]};
      int* id = out_hits.id + offsets[t];
      for (int h = in.hits[velo_track].begin; h < in.hits[velo_track].end; ++h) *id++ = velo_ids[h];
      for (const int hit : match.hits) {
        if (hit >= 0) *id++ = in_hits.lhcb_id[hit];
      }
    });
  }
};

SLUICE_ALGORITHM(UtTracking, "ut_tracks", "Continues VELO tracks into the UT and estimates their momenta.");

}  // namespace sluice
