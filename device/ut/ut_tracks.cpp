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
  ut::MatchModel model;
  float p8, p9;

  void declare(Declaration& d) {
    d.parameter(min_p, "min_p", 1250, {100, 1e6}, "MeV", "The lowest momentum sought.");
    d.parameter(min_pt, "min_pt", 250, {0, 1e6}, "MeV", "The lowest transverse momentum sought.");
    d.parameter(sectors, "sectors", 2, {1, 8}, "Sector groups searched in each layer, the nearest first.");
    d.parameter(candidates, "candidates", 8, {1, 32},
                "Hits kept in each layer, the nearest to the straight line.");
    d.parameter(model.missing_hit_cost, "missing_hit_cost", 5, {0, 100}, "",
                "What a match with three hits costs more than one with four.");
    d.parameter(model.max_cost, "max_cost", 10, {0, 100}, "",
                "A match that costs more is dropped. The cost is minus a log-likelihood.");
    d.parameter(model.p0, "p0", 0.5, {-100, 100}, "", "");
    d.parameter(model.p1, "p1", 0.33, {-100, 100}, "", "");
    d.parameter(model.p2, "p2", 0.45, {-100, 100}, "", "");
    d.parameter(model.p3, "p3", 3, {-100, 100}, "", "");
    d.parameter(model.p4, "p4", 1, {-100, 100}, "", "");
    d.parameter(model.p5, "p5", 25, {-100, 100}, "", "");
    d.parameter(model.p6, "p6", 0.009, {-100, 100}, "", "");
    d.parameter(model.p7, "p7", 0.07, {-100, 100}, "", "");
    d.parameter(p8, "p8", 0, {-100, 100}, "", "");
    d.parameter(p9, "p9", 0, {-100, 100}, "", "");
    d.input(velo_tracks, "tracks");
    d.input(velo_hits, "track_hits");
    d.input(ut_hits, "hits");
    d.input(index, "index");
    d.constants(geometry);
    d.constants(field);
    d.output(tracks, "tracks", {velo_tracks.size.typical / 2, velo_tracks.size.limit});
    d.output(hits, "hits",
             {velo_hits.size.typical, velo_hits.size.limit + ut::layers * velo_tracks.size.limit});
    d.counter(narrowed, "narrowed", "Layers in which a track had more hits than `candidates`.");
    const int64_t per_track =
        sizeof(ut::Probe) + sizeof(ut::Match) + 4 * sizeof(int) +
        ut::layers * (sizeof(int) + sectors * sizeof(ut::Window) + (3 * candidates + spare) * sizeof(int));
    d.scratch(Size{velo_tracks.size.typical / 2, velo_tracks.size.limit} * per_track +
              ut_hits.size * sizeof(int) + 4096);
  }

  // The widest vector, on every back end so that all count the same scratch.
  static constexpr int spare = 8;

  // Forward tracks that cross the UT outside its hole for the beam pipe.
  SLUICE_DEVICE static Mask reaches_ut(const VeloTracks::View& in, Lanes at) {
    const Float tx = at.load(in.end_tx);
    const Float ty = at.load(in.end_ty);
    const Float step = ut::middle_z - velo::end_z;
    const Float radius2 = norm2(fma(tx, step, at.load(in.end_x)), fma(ty, step, at.load(in.end_y)));
    return at.load(in.backward) == 0 && abs(tx) <= 0.35F && abs(ty) <= 0.3F && radius2 > square(28.F);
  }

  [[nodiscard]] SLUICE_DEVICE ut::Probe probe_of(const VeloTracks::View& in, int t) const {
    const float tx = in.end_tx[t];
    const float ty = in.end_ty[t];
    const float lowest_p = max(min_p, min_pt / max(sqrt(norm2(tx, ty)), 2e-3F));
    constexpr float step = ut::middle_z - velo::end_z;
    return {fma(tx, step, in.end_x[t]), fma(ty, step, in.end_y[t]), tx, ty,
            1.F / (ut::kick_scale * lowest_p) + 0.5F};
  }

  // One track's working arrays are side by side, since one thread uses them all.
  struct Work {
    int* velo_track;
    ut::Probe* probes;
    ut::Window* windows;
    int* sizes;  // by track and layer
    int n;
  };

  SLUICE_DEVICE Work find_windows(Block& block, const VeloTracks::View& in) const {
    Work work{block.scratch<int>(in.size), nullptr, nullptr, nullptr, 0};
    if (block.failed()) return work;
    work.n = block.select(in.size, work.velo_track, [&](Lanes at) { return reaches_ut(in, at); });
    work.probes = block.scratch<ut::Probe>(work.n);
    work.windows = block.scratch<ut::Window>(work.n * ut::layers * sectors);
    work.sizes = block.scratch<int>(work.n * ut::layers);
    if (block.failed()) return work;
    const int* first_hit = block.read(index).first;
    block.for_each(work.n, [&](int t) { work.probes[t] = probe_of(in, work.velo_track[t]); });
    block.for_each(work.n * ut::layers, [&](int i) {
      work.sizes[i] = ut::find_windows(block.read(geometry), first_hit, work.probes[i / ut::layers],
                                       i % ut::layers, sectors, work.windows + i * sectors);
    });
    return work;
  }

  // Keeps the tracks with hits in three layers, so that no thread of the next step idles on a hopeless one.
  SLUICE_DEVICE static int filter(const Block& block, const Work& work, int* list) {
    return block.select(work.n, list, [&](Lanes at) {
      Int layers = 0;
      for (int l = 0; l < ut::layers; ++l)
        layers = layers + min(at.gather(work.sizes + l, at.index() * ut::layers), Int(1));
      return layers >= ut::layers - 1;
    });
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
    const Work work = find_windows(block, in);
    int* list = block.scratch<int>(work.n);
    int* offsets = block.scratch<int>(work.n + 1);
    int* kept = block.scratch<int>(work.n);
    auto* matches = block.scratch<ut::Match>(work.n);
    int* owner = block.scratch<int>(in_hits.size);
    int* found = block.scratch<int>(work.n * ut::layers * (candidates + spare));
    auto* residuals = block.scratch<float>(work.n * ut::layers * 2 * candidates);
    if (block.failed()) return;
    const auto candidates_of = [&](int i) {
      float* dx = residuals + i * 2 * candidates;
      return ut::Candidates{found + i * (candidates + spare), dx, dx + candidates, work.sizes[i]};
    };

    int overfull = 0;
    block.for_each(filter(block, work, list) * ut::layers, [&](int k) {
      const int t = list[k / ut::layers];
      const int l = k % ut::layers;
      const int i = t * ut::layers + l;
      ut::Candidates layer = candidates_of(i);
      overfull += count(ut::find_candidates(in_hits, detector.layers[l], work.probes[t],
                                            work.windows + i * sectors, sectors, candidates, layer));
      work.sizes[i] = layer.size;
    });
    block.tally(narrowed, overfull);

    const int n = filter(block, work, list);
    block.for_each(n, [&](int m) {
      const int i = list[m] * ut::layers;
      const ut::Candidates layers[]{candidates_of(i), candidates_of(i + 1), candidates_of(i + 2),
                                    candidates_of(i + 3)};
      const int t = work.velo_track[list[m]];
      const float base =
          p8 * rough_log((1 + layers[0].size + layers[1].size + layers[2].size + layers[3].size) /
                         work.probes[list[m]].reach) +
          p9 * rough_log(1 + in.chi2[t] / (2 * in.hits[t].size() - 4));
      matches[m] = ut::MatchSearch(layers, detector.layers[1].dxdy, model, base).best;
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
      const ut::Probe& probe = work.probes[list[kept[t]]];
      const int velo_track = out.velo_track[t];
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
