// Joins VELO tracks to SciFi tracks across the magnet, and adds their UT hits.
#include "device/common/claims.h"
#include "device/ecal/geometry.h"
#include "device/scifi/seeds.h"
#include "device/scifi/ut_check.h"
#include "stream/kernel.h"

namespace sluice {

struct LongTracking {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 96};
  static constexpr int most_tracks = 32767, most_pairs = 30000;

  // A forward VELO track's x in the magnet and its y in the SciFi.
  SLUICE_ROW(Aim, (float, x), (float, y), (int32_t, track));
  struct Pairs : Scratch {
    int velo_tracks, scifi_tracks;
    int capacity = 16 * scifi_tracks + 256;
    Table<Aim> aims = take(velo_tracks);
    int* size = take(1);
    int* near = take(capacity + 2 * widest_vector);  // the SciFi's track and the VELO's, in any order
    int* tracks = take(capacity);                    // those of them that are worth a look at the UT
  };
  struct Matches : Scratch {
    int pairs, velo_tracks, scifi_tracks;
    float* cost = take(pairs);
    float* anchor = take(pairs);
    int* ut_hits = take(pairs);
    int* cheap = take(pairs);  // those that may be kept
    Claims<uint64_t> of_velo{take(velo_tracks)}, of_scifi{take(scifi_tracks)};
    int* chosen = take(velo_tracks);  // its pair, or -1
    int* is_taken = take(scifi_tracks);
    int* kept = take(velo_tracks);
    int* first_hit = take(velo_tracks + 1);
  };

  Input<VeloTracks> velo_tracks;
  Input<TrackHits> velo_hits;
  Input<ScifiTracks> scifi_tracks;
  Input<TrackHits> scifi_hits;
  Input<UtHits> ut_hits;
  Input<UtIndex> ut_index;
  Constants<UtGeometry> geometry;
  LookupTable<ut::SectorTable> sector_table;
  Constants<Dipole> magnet;
  Output<LongTracks> tracks;
  Output<TrackHits> hits;
  float max_chi2, max_cost;

  SLUICE_ANYWHERE static constexpr ut::SearchCuts ut_cuts() { return {.groups = 2, .candidates = 8}; }

  void declare(Declaration& d) {
    d.parameter(max_chi2, "max_chi2", 40, {1, 1000}, "",
                "The largest chi2 by which two tracks miss each other.");
    d.parameter(max_cost, "max_cost", 9.1, {-100, 100}, "",
                "A match that costs more is dropped. One that costs 8 is as likely right as wrong.");
    d.input(velo_tracks, "velo_tracks");
    d.input(velo_hits, velo_tracks);
    d.input(scifi_tracks, "scifi_tracks");
    d.input(scifi_hits, scifi_tracks);
    d.input(ut_hits, "ut_hits");
    d.input(ut_index, ut_hits);
    d.constants(geometry);
    sector_table.declare(d, geometry);
    d.constants(magnet);
    const Size n{100, std::min(velo_tracks.size.limit, scifi_tracks.size.limit)}, pairs{300, most_pairs};
    d.output(tracks, "tracks", n);
    d.histogram(tracks, {100, 0, 500});
    d.output(hits, "hits",
             Size{velo_hits.size.typical / 3, velo_hits.size.limit} + n * (ut::layers + scifi::layers));
    d.scratch<Pairs>(velo_tracks.size, scifi_tracks.size);
    d.scratch<ut::Tracks>(pairs, ut_cuts());
    d.scratch<Matches>(pairs, velo_tracks.size, scifi_tracks.size);
  }

  // Lists the pairs that come near each other. Until then, a SciFi track stands in for its VELO track's
  // slopes.
  SLUICE_DEVICE void pair_up(const Block& block, const Pairs& pairs) const {
    const auto before = block.read(velo_tracks);
    const auto after = block.read(scifi_tracks);
    block.fill(pairs.size, 1, 0);
    const int forward = block.collect(before.size, pairs.aims, [&](Lanes at) -> Sifted<Aim> {
      const auto track = at.load(before);
      return {track.backward == 0,
              {fma(track.end_tx, Float(scifi::magnet_z - velo::end_z), track.end_x),
               fma(track.end_ty, Float(scifi::middle_z - velo::end_z), track.end_y), at.index()}};
    });
    block.for_each(after.size, [&](int s) {
      const auto track = after[s];
      const float turn = scifi::turn_of(track.x, track.tx), tx = track.tx - turn;
      const float x = fma(track.tx, scifi::magnet_z - scifi::middle_z, track.x) - scifi::x_shift(tx, turn);
      const float y = track.y - scifi::y_shift(tx, track.y * (1 / scifi::middle_z), turn);
      const float most = max_chi2 * scifi::scale2_of(turn);
      for_window(0, forward, [&](Lanes at) {
        const Aim<Float> aim = at.load(pairs.aims);
        const Mask is_near = scifi::scaled_miss2(aim.x - x, aim.y - y) < most;
        if (!any(is_near)) return;
        OpenList{*pairs.size, pairs.capacity + Lanes::width}.add(
            at, is_near, [&](const Keep& keep) { keep(pairs.near, scifi::both(Int(s), aim.track)); });
      });
    });
  }

  // The log of the odds against a match, plus 8. The weights are a logistic fit to simulated events.
  SLUICE_DEVICE static Float cost_before_ut(const VeloTracks::Row<Float>& before,
                                            const ScifiTracks::Row<Float>& after) {
    const scifi::Crossing<Float> crossing(before, after);
    const auto tail = [](Float chi2) { return rough_log(fma(chi2, Float(0.25F), Float(1.F))); };
    const Float scale2 = scifi::scale2_of(crossing.turn);
    const Float curvature_miss =
        after.curvature * 1e6F - crossing.turn * fma(square(crossing.ty), Float(-380.F), Float(21.8F));
    return tail(scifi::scaled_miss2(crossing.x_miss, crossing.y_miss) / scale2) * 2.8F +
           tail(square(crossing.ty_miss) / norm2(Float(1.1e-3F), crossing.turn * 5e-3F)) * 0.85F +
           tail(square(curvature_miss) / norm2(Float(0.2F), crossing.turn * 2.F)) * 0.2F +
           // Chance matches go with the window's size, and crowd near the beam.
           rough_log(scale2) - rough_log(norm2(crossing.tx, crossing.ty) + 1e-5F) * 0.9F - 1.75F;
  }

  SLUICE_DEVICE static float ut_cost(const scifi::UtCheck& check, const scifi::UtCheck::Line& line,
                                     const ut::Probe<float>& probe) {
    constexpr float beam_hole = 37;
    if (line.hits < 3) return norm2(probe.x, probe.y) < square(beam_hole) ? 3.8F : 7.F;
    return (line.hits == 3 ? 1.1F : 0.F) + 0.25F * line.chi2 +
           1.5F * rough_log(fma(line.offset_chi2, 0.25F, 1.F)) +
           1.2F * rough_log(to_float(1 + check.candidates()));
  }

  SLUICE_DEVICE scifi::UtCheck check_of(const Block& block, const ut::Tracks& in_ut, int pair,
                                        int both) const {
    const float turn = block.read(scifi_tracks).tx[scifi::high_of(both)] -
                       block.read(velo_tracks).end_tx[scifi::low_of(both)];
    return {in_ut, pair, scifi::scale2_of(turn)};
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto before = block.read(velo_tracks);
    const auto after = block.read(scifi_tracks);
    if (max(before.size, after.size) > most_tracks) return block.flag(Cause::too_many_combinations);
    const auto pairs = block.global_scratch<Pairs>(before.size, after.size);
    if (block.failed()) return;
    pair_up(block, pairs);
    if (*pairs.size > min(pairs.capacity, most_pairs)) return block.flag(Cause::too_many_combinations);
    const int n = block.compact(
        *pairs.size,
        [&](Lanes at) {
          constexpr float least_ut_cost = 2;
          const Int both = at.load(pairs.near);
          return cost_before_ut(at.gather(before, scifi::low_of(both)),
                                at.gather(after, scifi::high_of(both))) < max_cost - least_ut_cost;
        },
        [&](Lanes at, const Keep& keep) { keep(pairs.tracks, at.load(pairs.near)); });
    const auto in_ut = block.global_scratch<ut::Tracks>(n, ut_cuts());
    const auto matches = block.global_scratch<Matches>(n, before.size, after.size);
    if (block.failed()) return;

    block.for_lanes_once(n, [&](Lanes at) {
      const auto velo = at.gather(before, scifi::low_of(at.load(pairs.tracks)));
      const auto fibres = at.gather(after, scifi::high_of(at.load(pairs.tracks)));
      const scifi::Crossing<Float> crossing(velo, fibres);
      at.store(matches.cost, cost_before_ut(velo, fibres));
      at.store(in_ut.probes, scifi::line_in_ut(velo, crossing));
      at.store(in_ut.reach, fma(sqrt(scifi::scale2_of(crossing.turn)), Float(11.F), Float(0.3F)));
    });
    SLUICE_SHORT_LOOP
    for (int l = 0; l < ut::layers; ++l)
      (void)ut::LayerSearch{block.read(geometry).layers[l], l,
                            block.read(sector_table),       block.read(ut_hits),
                            block.read(ut_index).first,     in_ut}
          .run(block);
    block.for_each(n, [&](int pair) {
      const scifi::UtCheck check = check_of(block, in_ut, pair, pairs.tracks[pair]);
      const scifi::UtCheck::Line line = check.best();
      matches.cost[pair] += ut_cost(check, line, in_ut.probes[pair]);
      matches.anchor[pair] = line.anchor;
      matches.ut_hits[pair] = line.hits >= 3 ? line.hits : 0;
    });
    write(block, pairs, in_ut, matches, settle(block, pairs, matches));
  }

  // In each round, two tracks that are each other's cheapest are joined. Returns how many VELO tracks are.
  [[nodiscard]] SLUICE_DEVICE int settle(const Block& block, const Pairs& pairs,
                                         const Matches& matches) const {
    const int n = block.select(matches.pairs, matches.cheap,
                               [&](Lanes at) { return at.load(matches.cost) < max_cost; });
    block.fill(matches.chosen, matches.velo_tracks, -1);
    block.fill(matches.is_taken, matches.scifi_tracks, 0);
    const auto for_bids = [&](auto body) {
      block.for_each(n, [&](int k) {
        const int pair = matches.cheap[k], s = scifi::high_of(pairs.tracks[pair]),
                  v = scifi::low_of(pairs.tracks[pair]);
        const int rank = to_int(fma(matches.cost[pair], 1024.F, 1e5F), 0, 1e6F);
        body(pair, s, v, Claims<uint64_t>::bid(rank, v), Claims<uint64_t>::bid(rank, s));
      });
    };
    SLUICE_SHORT_LOOP
    for (int round = 0; round < 3; ++round) {
      matches.of_velo.clear(block, matches.velo_tracks);
      matches.of_scifi.clear(block, matches.scifi_tracks);
      for_bids([&](int /*pair*/, int s, int v, uint64_t for_scifi, uint64_t for_velo) {
        if (matches.chosen[v] >= 0 || matches.is_taken[s] != 0) return;
        matches.of_scifi.claim(s, for_scifi);
        matches.of_velo.claim(v, for_velo);
      });
      for_bids([&](int pair, int s, int v, uint64_t for_scifi, uint64_t for_velo) {
        if (!matches.of_scifi.holds(s, for_scifi) || !matches.of_velo.holds(v, for_velo)) return;
        matches.chosen[v] = pair;
        matches.is_taken[s] = 1;
      });
    }
    return block.select(matches.velo_tracks, matches.kept,
                        [&](Lanes at) { return at.load(matches.chosen) >= 0; });
  }

  SLUICE_DEVICE void write(Block& block, const Pairs& pairs, const ut::Tracks& in_ut, const Matches& matches,
                           int n) const {
    const auto before = block.read(velo_tracks);
    const auto after = block.read(scifi_tracks);
    block.for_each(n, [&](int k) {
      const int v = matches.kept[k], pair = matches.chosen[v];
      matches.first_hit[k] = before.hits[v].size() + matches.ut_hits[pair] +
                             after.hits[scifi::high_of(pairs.tracks[pair])].size();
    });
    const auto out = block.reserve(tracks, n);
    int* ids = block.reserve(hits, block.exclusive_scan(matches.first_hit, n)).id;
    if (block.failed()) return;
    block.for_each(n, [&](int k) {
      constexpr float step = scifi::end_z - scifi::middle_z,
                      slope_per_curvature = step * (2 - 3 * scifi::fading * step);
      const int v = matches.kept[k], pair = matches.chosen[v], s = scifi::high_of(pairs.tracks[pair]);
      const auto velo = before[v];
      const auto fibres = after[s];
      const float per_p = scifi::Crossing<float>(velo, fibres).per_momentum(),
                  slope2 = norm2(velo.tx, velo.ty);
      put(out, k,
          {.velo_track = v,
           .scifi_track = s,
           .qop = block.read(magnet).kick > 0 ? per_p : -per_p,
           .var_qop = scifi::variance_of(per_p),
           .pt = sqrt(slope2 / (1.F + slope2)) / max(abs(per_p), 1e-7F),
           .x = scifi::x_at<float>({fibres.x, fibres.tx, fibres.curvature}, step),
           .y = fma(fibres.ty, step, fibres.y),
           .tx = fma(fibres.curvature, slope_per_curvature, fibres.tx),
           .ty = fibres.ty,
           .cost = matches.cost[pair],
           .ut_hits = matches.ut_hits[pair],
           .hits = {matches.first_hit[k], matches.first_hit[k + 1]}});
      int* id = ids + matches.first_hit[k];
      const auto copy = [&](const int* from, Range range) {
        for_window(0, range.size(), [&](Lanes at) { at.store(id, at.load(from + range.begin)); });
        id += range.size();
      };
      copy(block.read(velo_hits).id, velo.hits);
      if (matches.ut_hits[pair] > 0) {
        check_of(block, in_ut, pair, pairs.tracks[pair])
            .for_hits(matches.anchor[pair],
                      [&](const ut::Candidate<float>& hit) { *id++ = block.read(ut_hits).lhcb_id[hit.hit]; });
      }
      copy(block.read(scifi_hits).id, fibres.hits);
    });
  }
};

SLUICE_ALGORITHM(LongTracking, "long_tracks",
                 "Joins VELO tracks to SciFi tracks, adds their UT hits and measures their momenta.");

}  // namespace sluice
