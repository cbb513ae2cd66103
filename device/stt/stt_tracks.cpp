// Straw tracks. In each round every tracklet, alone, with another or with the beam line, seeds a circle. The
// best seeds take their cells first, and the next round looks at what is left.
#include "device/common/barrel.h"
#include "device/stt/axial_fit.h"
#include "device/stt/leftovers.h"
#include "device/stt/readout.h"
#include "device/stt/seeds.h"
#include "stream/kernel.h"

namespace sluice {

// The Anchors of a sound seed, and its two pieces as in an Offer.
SLUICE_ROW(SttSeedCells, (int32_t, a), (int32_t, middle), (int32_t, b), (int32_t, pieces));

struct SttTracking {
  static constexpr LaunchShape shape{.threads = LaunchShape::one_sub_group, .shared_bytes = 13 << 10};

  static constexpr int least_axial_hits = 3;
  static constexpr int least_score = 128;  // a little more than any three cells get
  static constexpr int pairs_at_a_time = 128;

  struct Memory : Scratch {
    int cells;
    Table<SttSeedCells> seeds = take(pairs_at_a_time + widest_vector);
    float *x = take(cells), *y = take(cells);
    int* owner = take(cells);
    float *open_x = take(cells), *open_y = take(cells), *open_isochrone = take(cells);
    int *list = take(cells + 1), *spare = take(cells + 1);
    uint64_t* offers = take(cells);
    stt::Pieces::Memory pieces = take_list<stt::Pieces::Memory>(cells);
    stt::SkewedFit::Memory skewed = take_list<stt::SkewedFit::Memory>(cells);
    stt::Track* found = take(cells / least_axial_hits + 1);
  };

  Banks field;
  Input<SttHits> hits;
  Input<SttLinks> links;
  Input<SttLinkRanges> link_ranges;
  Constants<Straws> geometry;
  Output<SttTracks> tracks;
  Output<TrackHits> track_hits;
  stt::Cuts cuts;
  float given_tesla;
  int rounds, max_hits, max_combinations;

  void declare(Declaration& d) {
    d.parameter(given_tesla, "field", stt::usual_tesla, {-20, 20}, "T",
                "It turns curvature into pT and charge, which are 0 without a field. Left at 2, it gives way "
                "to a field that the event names.");
    d.parameter(cuts.resolution, "resolution", 0.16, {0.01, 1}, "mm", "The error of an isochrone.");
    d.parameter(cuts.scattering, "scattering", 1, {0, 100}, "",
                "A factor on the scattering allowed for. 1 suits PANDA's straws in 1 to 2 T.");
    d.parameter(cuts.max_pull, "max_pull", 3.5, {1, 20}, "",
                "How far an isochrone may be from a fit, in standard deviations.");
    d.parameter(cuts.min_hits, "min_hits", 5, {3, 1000}, "The fewest tubes in a track's fits.");
    d.parameter(cuts.min_axial_hits, "min_axial_hits", 4, {least_axial_hits, 1000},
                "The fewest axial ones among them.");
    d.parameter(rounds, "rounds", 3, {1, 20}, "How often at most the free cells are grouped and seeded.");
    d.parameter(max_hits, "max_hits", 2000, {1, Straws::max_ids},
                "An event with more fired tubes is flagged, as having too many combinations.");
    d.parameter(max_combinations, "max_combinations", 200000000, {1, 2e9},
                "An event is flagged if its pairs of pieces times its cells, over all rounds, are more.");
    field = {stt::field_bank, 0, {16, 64}};
    d.banks(field, "stt");
    d.input(hits, "hits");
    d.input(links, "links");
    d.input(link_ranges, links);
    d.made_from(links, hits);
    d.constants(geometry);
    d.output(tracks, "tracks", {hits.size.typical / 16 + 1, hits.size.limit / least_axial_hits + 1});
    d.histogram(tracks, {30, -0.5, 29.5});
    d.histogram(tracks, "pt", {50, 0, 2500});
    d.output(track_hits, "hits", hits.size);
    d.scratch<Memory>(hits.size);
  }

  // A seed and its score in one number, so that all threads agree on the best.
  struct Offer {
    int score, first, second;

    [[nodiscard]] SLUICE_DEVICE uint64_t word() const {
      return static_cast<uint64_t>(score) << 32 | static_cast<uint64_t>(first << 16 | (second + 1));
    }
    SLUICE_DEVICE static Offer from(uint64_t word) {
      return {static_cast<int>(word >> 32), static_cast<int>(word >> 16 & 0xFFFF),
              static_cast<int>(word & 0xFFFF) - 1};
    }
  };

  struct Work {
    stt::Cells cells;
    float *open_x, *open_y, *open_isochrone;  // of the axial cells that are free as a round begins
    int *list, *spare;
    uint64_t* offers;  // by piece: the best that it is part of
    stt::Pieces pieces;
    stt::SkewedFit skewed;
    stt::Track* found;
    int found_count = 0;
  };

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(hits);
    const int n = in.size;
    if (n > max_hits) return block.flag(Cause::too_many_combinations);
    const auto memory = block.scratch<Memory>(n);
    Work work{{n, memory.x, memory.y, memory.owner, in.isochrone, in.tube_id, block.read(link_ranges).first,
               block.read(links).cell, block.read(geometry)},
              memory.open_x,
              memory.open_y,
              memory.open_isochrone,
              memory.list,
              memory.spare,
              memory.offers,
              stt::Pieces(memory.pieces),
              stt::SkewedFit(memory.skewed),
              memory.found};
    if (block.failed()) return;
    const stt::Cells& cells = work.cells;
    block.for_each(n, [&](int c) {
      cells.x[c] = cells.wire(c).x;
      cells.y[c] = cells.wire(c).y;
      cells.owner[c] = cells.is_axial(c) ? stt::Cells::free_axial : stt::Cells::free_skewed;
    });

    float combinations = 0;
    for (int round = 0, before = -1; round < rounds && work.found_count > before; ++round) {
      before = work.found_count;
      const int open = block.compact(
          n, [&](Lanes at) { return at.load(cells.owner) == stt::Cells::free_axial; },
          [&](Lanes at, const Keep& keep) {
            keep(work.open_x, at.load(cells.x));
            keep(work.open_y, at.load(cells.y));
            keep(work.open_isochrone, at.load(cells.isochrone));
          });
      if (open < cuts.min_axial_hits) break;
      const int pieces = work.pieces.find(block, cells);
      combinations += 0.5F * to_float(pieces) * to_float(pieces + 3) * to_float(n);
      if (combinations > to_float(max_combinations)) return block.flag(Cause::too_many_combinations);
      make_offers(block, work, memory.seeds, pieces, {open, work.open_x, work.open_y, work.open_isochrone});
      take_offers(block, work, pieces);
    }
    adopt_leftovers(block, cells, work.found, work.list, work.spare);
    write(block, work);
  }

  SLUICE_DEVICE void make_offers(const Block& block, const Work& work, const Table<SttSeedCells>& seeds,
                                 int pieces, const stt::OpenCells& open) const {
    block.fill(work.offers, pieces, uint64_t{0});
    // Each piece with the beam line, itself, and the half of the others that follow it round the list.
    const int partners = pieces / 2 + 2;
    const int pairs = pieces * partners;
    for (int done = 0; done < pairs; done += pairs_at_a_time) {
      const int sound = block.collect(min(pairs - done, pairs_at_a_time), seeds, [&](Lanes at) {
        // Exact, since the budget keeps the pairs far below 2^22.
        const Int pair = at.index() + done;
        const Int first = to_int((to_float(pair) + 0.5F) / to_float(partners), 0, to_float(pieces - 1));
        const Int step = pair - first * partners - 1, further = first + step;
        const Int second = choose(step < 0, step, choose(further >= pieces, further - pieces, further));
        const auto anchors = stt::Anchors::of(at, work.cells, work.pieces, first, second);
        return Sifted<SttSeedCells>{anchors.is_sound && !(step * 2 == pieces && first >= step),
                                    {anchors.a, anchors.middle, anchors.b, first << 16 | (second + 1)}};
      });
      block.for_each(sound, [&](int s) {
        const SttSeedCells<float> chosen = seeds[s];
        Offer offer = Offer::from(chosen.pieces);
        offer.score = stt::Seed(work.cells, chosen.a, chosen.middle, chosen.b)
                          .score(open, work.cells.straws.tube_radius, cuts);
        Block::atomic_max(work.offers[offer.first], offer.word());
        if (offer.second >= 0) Block::atomic_max(work.offers[offer.second], offer.word());
      });
    }
  }

  // The threads share the tests of the cells. Each then works out the same fit to those few that pass, which
  // spares the barriers that handing it on would take.
  SLUICE_DEVICE void take_offers(const Block& block, Work& work, int pieces) const {
    const stt::Cells& cells = work.cells;
    for (uint64_t last = UINT64_MAX;;) {
      uint64_t best = 0;
      for (int p = 0; p < pieces; ++p)
        best = work.offers[p] < last && work.offers[p] > best ? work.offers[p] : best;
      const Offer offer = Offer::from(last = best);
      if (offer.score < least_score * stt::Seed::side_choices) return block.sync();
      const stt::Seed seed(cells, work.pieces, offer.first, offer.second);
      if (!seed.is_free) continue;
      stt::Track track = seed.start(cuts, offer.score % stt::Seed::side_choices);
      grow_circle(track, cells, cuts, [&](auto test, auto take) {
        const int taken = block.select(cells.size, work.list, test);
        for (int i = 0; i < taken; ++i) take(work.list[i]);
        block.sync();
      });
      if (track.axial_hits < cuts.min_axial_hits) continue;

      list_axial_hits(block, work, track);
      if (track.axial_hits < cuts.min_axial_hits) continue;
      work.skewed.fit(block, cells, cuts, track);
      block.sync();
      if (track.axial_hits + track.skewed_hits < cuts.min_hits) continue;
      const int number = work.found_count++;
      if (block.thread() == 0) work.found[number] = track;
      if (track.skewed_hits > 0) work.skewed.hand_over(block, cells, number);
      block.for_each(track.axial_hits, [&](int i) { cells.owner[work.list[i]] = number; });
    }
  }

  // Into `work.list`. It also sets the track's ends.
  SLUICE_DEVICE void list_axial_hits(const Block& block, const Work& work, stt::Track& track) const {
    const stt::Cells& cells = work.cells;
    const stt::BeamSide side(track.circle);
    track.axial_hits = block.select(cells.size, work.list,
                                    [&](Lanes at) { return is_on_circle(at, cells, cuts, track, side); });
    block.for_lanes(track.axial_hits, [&](Lanes at) {
      const Int c = at.load(work.list);
      at.store(work.spare, as_int(track.circle.path_to(at.gather(cells.x, c), at.gather(cells.y, c))));
    });
    track.begin = 1e9F;
    track.end = -1e9F;
    for (int i = 0; i < track.axial_hits; ++i) {
      track.begin = min(as_float(work.spare[i]), track.begin);
      track.end = max(as_float(work.spare[i]), track.end);
    }
    block.sync();
  }

  // Fragments go to the first track that they are part of, whose fit stands for all.
  SLUICE_DEVICE void write(Block& block, const Work& work) const {
    const stt::Cells& cells = work.cells;
    const int found = work.found_count;
    int *parent = work.list, *offsets = work.spare;
    block.for_each(found, [&](int t) { parent[t] = t, offsets[t] = 0; });
    block.for_each(found * found, [&](int i) {
      const int t = i / found, other = i % found;
      if (other < t && is_fragment_of(work.found[t], work.found[other], cells.straws.tube_radius))
        Block::atomic_min(parent[t], other);
    });
    block.for_each(cells.size, [&](int c) {
      int& owner = cells.owner[c];
      if (owner < 0) return;
      while (parent[owner] != owner) owner = parent[owner];
      Block::atomic_add(offsets[owner], 1);
    });
    int* ids = block.reserve(track_hits, block.exclusive_scan(offsets, found)).id;
    int* whole = reinterpret_cast<int*>(work.offers);
    const auto out = block.reserve(
        tracks, block.select(found, whole, [&](Lanes at) { return at.load(parent) == at.index(); }));
    if (block.failed()) return;
    const float tesla = field_of(block);
    block.for_each(out.size, [&](int row) {
      const int t = whole[row];
      out.hits[row] = {offsets[t], offsets[t + 1]};
      Backlog own([&, next = offsets[t]](int /*cell*/, int tube) mutable { ids[next++] = tube; });
      for_window(0, cells.size,
                 [&](Lanes at) { own.add(at, at.load(cells.owner) == t, at.load(cells.tube)); });
      own.flush();
      describe(work.found[t], tesla, out, row);
    });
  }

  SLUICE_DEVICE float field_of(Block& block) const {
    const BankList named = block.read(field);
    if (named.size == 0 || given_tesla != stt::usual_tesla) return given_tesla;
    const float tesla = named[0].bytes == sizeof(float) ? as_float(named[0].words[0]) : 1e9F;
    if (!(abs(tesla) <= 20)) block.flag(Cause::bank_length, named[0]);
    return tesla;
  }

  // A track is taken to start at the end that is nearer to the collision.
  SLUICE_DEVICE static void describe(const stt::Track& track, float tesla, const SttTracks::MutableView& out,
                                     int row) {
    const stt::Circle first = track.circle.after(track.begin), last = track.circle.after(track.end);
    const float first_z = fma(track.slope, track.begin, track.z),
                last_z = fma(track.slope, track.end, track.z);
    const float weight = abs(track.circle.curvature) > stt::curler_curvature ? 1.F : 0.F;
    const bool is_forward =
        norm2(first.x, first.y) + weight * square(first_z) <= norm2(last.x, last.y) + weight * square(last_z);
    const stt::Circle& start = is_forward ? first : last;
    const float way = is_forward ? 1.F : -1.F, curvature = way * start.curvature;
    out.charge[row] = tesla == 0 ? 0 : (curvature * tesla > 0 ? -1 : 1);
    out.pt[row] = curvature_per_tesla * abs(tesla) / max(abs(curvature), 1e-7F);
    out.curvature[row] = curvature;
    out.x[row] = start.x;
    out.y[row] = start.y;
    out.z[row] = is_forward ? first_z : last_z;
    out.phi[row] = azimuth_of(way * start.ux, way * start.uy);
    out.tan_lambda[row] = way * track.slope + 0.F;
    out.rms[row] = track.rms;
    out.axial_hits[row] = track.axial_hits;
    out.skewed_hits[row] = track.skewed_hits;
  }
};

SLUICE_ALGORITHM(SttTracking, "stt_tracks",
                 "Combines straw tracklets into tracks, and fits them to the isochrones.");

}  // namespace sluice
