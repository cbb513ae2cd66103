// Tracks by Hough voting. In each round many blocks search each sector, and then one decides among what they
// propose.
#include "device/common/event_scan.h"
#include "device/common/fit_steps.h"
#include "device/hough/found_tracks.h"
#include "device/hough/pivots.h"
#include "device/hough/readout.h"
#include "device/hough/schedule.h"
#include "device/hough/settlement.h"
#include "device/hough/track_fit.h"
#include "stream/backend/workspace.h"

namespace sluice {

struct HoughTracking {
  struct Reserve {};
  struct Clear {};
  struct Choose {
    static constexpr LaunchShape shape{
        .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};
  };
  struct Search {
    static constexpr LaunchShape shape{.threads = LaunchShape::one_sub_group, .shared_bytes = 13 << 10};
  };
  struct Settle {
    static constexpr LaunchShape shape{.threads = 256, .shared_bytes = 0, .registers = 64};
  };
  struct List {
    static constexpr LaunchShape shape{.threads = 256};
  };

  using Found = hough::FoundTracks<int>;
  struct SearchBytes {
    alignas(16) std::byte bytes[164 << 10];
  };
  static constexpr int most_blocks = 264, hits_per_block = 400, last_place = 240;

  hough::IndexInput index;
  Input<BarrelHits> barrel_hits;
  Output<HoughTracks> tracks;
  Output<TrackHits> hits;
  Output<StraightTracks> lines;
  Output<Integers> rows;  // of those hits
  Output<Integers> sectors, found;
  Workspace<SearchBytes> workspace;
  Division division;
  hough::SearchSettings settings;
  FitSteps fit;
  hough::Schedule schedule;
  float sure_score;
  int first_sector, last_sector;
  // Of the launch.
  hough::Turn turn;
  int sector_count, blocks_per_sector;

  void declare(Declaration& d) {
    auto& [binning, cuts, min_score, all_sectors] = settings;
    schedule.declare(d);
    d.parameter(binning.curvature_bins, "curvature_bins", 32, {1, 128},
                "The accumulator's bins from one charge's lowest pT to the other's. Bins that are 32 apart "
                "share their votes.");
    d.parameter(binning.z0_bins, "z0_bins", 96, {1, 256}, "The accumulator's bins along the beam.");
    d.parameter(binning.min_votes, "min_votes", 3, {3, 5},
                "How many surfaces in a row must vote for a cell, the pivot's among them.");
    d.parameter(all_sectors, "sectors", 4, {1, 64}, "Independent slices of the azimuth, counted from -pi.");
    d.parameter(first_sector, "first_sector", 0, {0, 63}, "The first one to search.");
    d.parameter(last_sector, "last_sector", -1, {-1, 63},
                "The last one to search. With -1, the last there is.");
    d.require(first_sector <= searched_to() && searched_to() < all_sectors,
              "first_sector must not be past last_sector, and both must be below sectors");
    d.parameter(cuts.max_pull, "max_pull", 7, {1, 50}, "",
                "The half-width of a window that collects hits, in standard deviations.");
    d.parameter(cuts.hole_cost, "hole_cost", 2.3, {0, 100}, "",
                "What a surface without a hit takes from a track's score.");
    d.parameter(cuts.max_forks, "max_forks", 3, {0, hough::Follower::most_forks},
                "How often a candidate may branch, on its way in and again on its way out.");
    d.parameter(cuts.fork_margin, "fork_margin", 2, {0, 100}, "",
                "It branches where another hit, or none, would take less than this from its score.");
    d.parameter(min_score, "min_score", 3, {0, 1000}, "",
                "The least logarithm of a track's likelihood over that of chance.");
    d.parameter(sure_score, "sure_score", 7, {0, 1000}, "",
                "A track with a lower score is kept only if its hits are still free after the last pass.");
    fit.declare(d);
    cuts.mass = fit.mass, cuts.energy_loss = fit.energy_loss;
    index.declare(d);
    d.input(barrel_hits, "hits");
    d.made_from(index.points, barrel_hits);
    const Size n = index.points.size, most{n.typical / 10, n.limit / Found::least_hits + 1};
    d.output(tracks, "tracks", most);
    d.histogram(tracks, {200, 0, 2000});
    d.histogram(tracks, "pt", {100, 0, 5000});
    d.output(hits, "hits", {n.typical, 2 * n.limit});
    d.output(lines, "lines", {most.typical / 4, most.limit});
    d.auxiliary(rows, "rows", hits.size);
    d.auxiliary(sectors, "sectors", hough::Sector::words_for(n, searched()));
    d.shared_output(found, "found", Found::words_for(n));
    if (scratch_of<hough::SectorSearch::Memory>().limit > int64_t{sizeof(SearchBytes)} ||
        scratch_of<int>(binning.words() * hough::SectorSearch::most_lanes).limit >
            scratch_of<hough::Follower::Memory>().limit)
      throw std::logic_error("the search has outgrown its workspace");
    workspace.declare(d, "workspace", {searched(), most_blocks});
    d.scratch<int>(n), d.scratch<int>(most), d.scratch<int>(most + 1);
    FitSteps::declare_scratch(d, most, {24, Routes::max_track_hits});
    const Size shared = scratch_of<hough::SectorSearch::Shared>();
    d.scratch({0, shared.limit * most_blocks});
  }

  [[nodiscard]] int searched_to() const { return last_sector < 0 ? settings.sectors - 1 : last_sector; }
  [[nodiscard]] int searched() const { return std::max(searched_to() - first_sector + 1, 1); }

  void enqueue(Launcher& launcher) const {
    search(launcher, searched());
    finish(launcher);
  }

  // Each device searches some of the sectors, and the first fits the tracks of all.
  void enqueue(Launcher& launcher, const Division& shared) const {
    HoughTracking mine = *this;
    mine.division = shared;
    if (shared.is_merging) return mine.finish(launcher);
    const int before = searched() * shared.share / shared.shares;
    mine.first_sector += before;
    mine.search(launcher, searched() * (shared.share + 1) / shared.shares - before);
  }

  void search(Launcher& launcher, int count) const {
    HoughTracking round = *this;
    round.sector_count = count;
    round.blocks_per_sector = std::max(
        std::min(launcher.filling(most_blocks), workspace.room(launcher.events())) / std::max(count, 1), 1);
    launcher.launch<Reserve>(round);
    if (count == 0) return;
    launcher.launch<Clear>(round, launcher.blocks_for(index.points.size));
    schedule.for_turns([&](const hough::Turn& next) {
      round.turn = next;
      launcher.launch<Choose>(round, launcher.blocks_for(index.points.size, 160));
      launcher.launch<Search>(round, int64_t{count} * round.blocks_per_sector);
      launcher.launch<Settle>(round, count);
    });
    ++round.turn.number;
    round.sure_score = 0;
    launcher.launch<Settle>(round, count);
  }

  // A flag names its launch, so these have the same places on one device as on several.
  void finish(Launcher& launcher) const {
    launcher.at_place(last_place).launch<List>(*this);
    FitSteps::enqueue(launcher, *this, launcher.blocks_for(tracks.size, 16));
  }

  [[nodiscard]] SLUICE_DEVICE int blocks_for(int points) const {
    return min(points / (hits_per_block * sector_count) + 1, blocks_per_sector);
  }
  [[nodiscard]] SLUICE_DEVICE hough::Sector sector(const Block& block, int number) const {
    return {block.reopen(sectors).value, number, block.read(index.points).size,
            block.read(index.layout.routes)};
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(index.points).size;
    block.reserve(sectors, hough::Sector::words_for(n, sector_count));
    if (sector_count > 0) workspace.reserve(block, blocks_for(n) * sector_count);
    const Found all{block.reserve(found, Found::words_for(n)).value, n};
    if (block.failed()) return;
    // All of it is copied to the first device.
    if (division.share > 0) block.fill(all.words, Found::words_for(n), 0);
    block.for_each(1, [&](int) { all.head() = {}; });
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const {
    for (int s = 0; s < sector_count; ++s) {
      const hough::Sector own = sector(block, s);
      if (block.part() == 0) block.for_each(1, [&](int) { own.head() = {}; });
      const Range mine = block.share(block.read(index.points).size);
      block.fill(own.used() + mine.begin, mine.size(), uint16_t{0});
    }
  }

  SLUICE_DEVICE void run(Block& block, Choose /*step*/) const {
    const hough::PointIndex table = index.read(block);
    hough::Round round;
    if (block.part() * hough::PivotChoice::run >= table.points.size ||
        !schedule.plan(turn, table, settings.sectors, round))
      return;
    const hough::PivotChoice choice{block, table, round};
    choice.for_runs([&](Range points) {
      choice.add(points, {first_sector, first_sector + sector_count}, settings.sectors,
                 [&](int number) { return sector(block, number - first_sector); });
    });
  }

  SLUICE_DEVICE void run(Block& block, Search /*step*/) const {
    using hough::SectorSearch;
    const int number = block.part() % sector_count, part = block.part() / sector_count;
    const int parts = blocks_for(block.read(index.points).size);
    const hough::Sector own = sector(block, number);
    if (part >= parts || part * SectorSearch::chunk_of(own.head().pivots, parts) >= own.head().pivots) return;
    const hough::PointIndex table = index.read(block);
    hough::Round round;
    if (!schedule.plan(turn, table, settings.sectors, round) || block.vote(own.has_given_up())) return;
    const auto shared = block.scratch<SectorSearch::Shared>();
    if (block.failed()) return;
    workspace.use(block, [&](SearchBytes& room) {
      const SectorSearch::Memory memory{{{.is_measuring = false, .slow = room.bytes}}};
      SectorSearch(block, table, settings, round, own, memory, shared).run(part, parts);
    });
  }

  SLUICE_DEVICE void run(Block& block, Settle /*step*/) const {
    const hough::PointIndex table = index.read(block);
    const hough::Sector own = sector(block, block.part());
    const Found all{block.reopen(found).value, table.points.size};
    if (block.thread() == 0) own.head().pivots = 0;
    if (own.has_given_up()) return Block::atomic_store(all.head().has_given_up, 1);
    if (own.proposals(turn.number) == 0) return;
    const hough::Settlement settlement{
        block, table, own, turn.number, schedule.least_hits(table.layout), settings.min_score, sure_score};
    settlement.run([&](hough::Proposal& proposal) {
      all.offer(table, proposal, first_sector + block.part(), settings.sectors);
    });
  }

  // In the order of their owners.
  SLUICE_DEVICE void run(Block& block, List /*step*/) const {
    const auto in = block.read(barrel_hits);
    const auto for_found = [&](auto body) {
      for (int share = 0; share < division.shares; ++share) {
        const int* words =
            share == 0 ? block.reopen(found).value : block.read(found, division.others[share - 1]).value;
        if (!block.failed()) body(hough::FoundTracks<const int>{words, in.size});
      }
    };
    int n = 0;
    for_found([&](const auto& some) {
      n += some.head().tracks;
      if (some.head().has_given_up != 0) block.flag(Cause::too_many_combinations);
    });
    if (block.failed()) return;
    const auto out = block.reserve(tracks, n);
    block.reserve(lines, block.read(index.layout.tracker).is_telescope != 0 ? n : 0);
    if (block.failed()) return;
    int* offsets = block.scratch<int>(n + 1);
    int* order = block.scratch<int>(n);
    int* owned = block.scratch<int>(in.size);  // by hit: the size of the track that it owns, and then its row
    if (block.failed()) return;
    block.fill(owned, in.size, 0);
    for_found([&](const auto& some) {
      block.for_each(some.head().tracks,
                     [&](int t) { owned[some.tracks()[t].owner] = some.tracks()[t].size; });
    });
    block.select(in.size, order, [&](Lanes at) { return at.load(owned) > 0; });
    block.for_each(n, [&](int t) { offsets[t] = owned[order[t]], owned[order[t]] = t; });
    const int total = block.exclusive_scan(offsets, n);
    int *ids = block.reserve(hits, total).id, *hit_rows = block.reserve(rows, total).value;
    for_found([&](const auto& some) {
      block.for_each(some.head().tracks, [&](int f) {
        const auto track = some.tracks()[f];
        const int t = owned[track.owner];
        out.sector[t] = track.sector;
        out.hits[t] = {offsets[t], offsets[t + 1]};
        for (int h = 0; h < track.size; ++h)
          ids[offsets[t] + h] = in.id[hit_rows[offsets[t] + h] = some.rows()[track.first + h]];
      });
    });
  }

  // Calls body(layout, model, stops_of).
  template <class Body>
  SLUICE_DEVICE void with_stops(const Block& block, Body body) const {
    const hough::Layout layout = index.layout.read(block);
    const auto in = block.read(barrel_hits);
    const HelixModel model{fit.mass, fit.energy_loss, layout.tracker.tesla != 0 ? 0 : layout.tracker.momentum,
                           layout.map.is_set != 0};
    body(layout, model, [&](Lanes at, Int track) {
      const Lanes all = Lanes::full(at.first());
      return hough::TrackStops(all, layout, in, block.reopen(rows).value,
                               all.gather(block.reopen(tracks).hits, track));
    });
  }

  SLUICE_DEVICE void run(Block& block, FitSteps::Fit /*step*/) const {
    const auto out = block.reopen(tracks);
    with_stops(block, [&](const hough::Layout& layout, const HelixModel& model, auto stops_of) {
      fit.fit(block, model, out.size, out.outlier, stops_of,
              [&](Lanes at, hough::TrackFit& helix, Int /*left_out*/) {
                const Float passed = at.gather(layout.routes.inside, helix.stops().surface(0));
                if (layout.is_telescope()) {
                  hough::write_line(at, layout, helix, passed, out, block.reopen(lines));
                } else {
                  hough::write_helix(at, layout, helix, passed, out);
                }
                at.store(out.chi2, where(helix.is_sound(), helix.result.chi2));
                at.store(out.ndof, unless(!helix.is_sound(), helix.freedom()));
              });
    });
  }

  SLUICE_DEVICE void run(Block& block, FitSteps::Smooth /*step*/) const {
    const auto out = block.reopen(tracks);
    with_stops(block, [&](const hough::Layout& layout, const HelixModel& model, auto stops_of) {
      fit.smooth(block, model, out.size, out.outlier, layout.routes.most_hits(), stops_of);
    });
  }
};

SLUICE_ALGORITHM(HoughTracking, "hough_tracks",
                 "Finds a tracker's tracks from Hough votes, and follows and fits them with Kalman filters.");

}  // namespace sluice
