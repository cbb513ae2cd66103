// Tracks from the beam line by Hough voting: a block searches each sector, and then one fits what they found.
#include "device/common/event_scan.h"
#include "device/hough/sector_search.h"
#include "device/hough/track_fit.h"
#include "stream/kernel.h"

namespace sluice {

struct HoughTracking {
  struct Reserve {};
  struct Search {};
  struct Export {};
  struct Import {};
  struct Fit {};

  struct Found {
    int sector;
    hough::Path path;
  };
  struct Exported {
    int owner;
    Found track;  // with rows in place of points
  };
  static constexpr int found_words = sizeof(Found) / sizeof(int32_t);
  static constexpr int least_hits = 3;

  hough::IndexInput index;
  Input<BarrelHits> barrel_hits;
  Output<HoughTracks> tracks;
  Output<TrackHits> hits;
  Output<Integers> found;     // in an order that is left to chance
  Output<Integers> owners;    // by hit: the one of those that it owns, or -1. Then how many there are
  Output<Integers> exported;  // for another device
  Division division;
  hough::SearchSettings settings;
  float energy_loss;
  int first_sector, last_sector;

  void declare(Declaration& d) {
    auto& [binning, cuts, min_pt, max_z0, sectors, pivot_layers, soft_pivot_layers, allowance] = settings;
    d.parameter(
        min_pt, "min_pt", 0, {0, 1e6}, "MeV",
        "The lowest transverse momentum sought. With 0, the barrel's own: 200 in barrel12, 900 in TrackML.");
    d.parameter(
        max_z0, "max_z0", 0, {0, 1e4}, "mm",
        "How far along the beam a track may start. With 0, 3.5 times the barrel's beam length plus 10 mm.");
    d.parameter(cuts.max_d0, "max_d0", 1, {0, 100}, "mm",
                "How far from the beam line the search allows for.");
    d.parameter(binning.curvature_bins, "curvature_bins", 12, {1, 128},
                "The accumulator's bins from one charge's lowest pT to the other's.");
    d.parameter(binning.z0_bins, "z0_bins", 32, {1, 32}, "The accumulator's bins along the beam.");
    d.parameter(binning.min_votes, "min_votes", 4, {3, hough::max_voters + 1},
                "How many of the five layers about a pivot must vote for a cell.");
    d.parameter(binning.vote_width, "vote_width", 1.2, {0, 20}, "",
                "How far a vote reaches, in standard deviations.");
    d.parameter(pivot_layers, "pivot_layers", 2, {1, 8}, "How many layers give pivots in turn.");
    d.parameter(soft_pivot_layers, "soft_pivot_layers", 4, {1, 8},
                "How many layers give pivots in the passes below the barrel's own lowest pT.");
    d.parameter(sectors, "sectors", 4, {1, 64}, "Independent slices of the azimuth, counted from -pi.");
    d.parameter(first_sector, "first_sector", 0, {0, 63}, "The first one to search.");
    d.parameter(last_sector, "last_sector", -1, {-1, 63},
                "The last one to search. With -1, the last there is.");
    d.require(first_sector <= searched_to() && searched_to() < sectors,
              "first_sector must not be past last_sector, and both must be below sectors");
    d.parameter(cuts.max_pull, "max_pull", 6, {1, 50}, "",
                "The half-width of a window that collects hits, in standard deviations.");
    d.parameter(cuts.hole_cost, "hole_cost", 3, {0, 100}, "",
                "What a layer without a hit takes from a track's score.");
    d.parameter(cuts.min_score, "min_score", 3, {0, 1000}, "",
                "The least logarithm of a track's likelihood over that of chance.");
    d.parameter(cuts.min_hits, "min_hits", 4, {least_hits, Barrel::max_layers},
                "The fewest hits of a track.");
    d.parameter(cuts.mass, "mass", 139.57, {0, 1e4}, "MeV", "Every particle is taken to have this mass.");
    d.parameter(energy_loss, "energy_loss", 50, {0, 1000}, "MeV",
                "Lost in a radiation length, at the speed of light.");
    d.require(min_pt == 0 || min_pt >= 10, "min_pt must be 0, or at least 10 MeV");
    Budget::declare(d, allowance, 1e8, 500);
    index.declare(d);
    d.input(barrel_hits, "hits");
    d.made_from(index.points, barrel_hits);
    const Size n = index.points.size, most{n.typical / 25, n.limit / least_hits + 1};
    d.output(tracks, "tracks", most);
    d.histogram(tracks, {200, 0, 2000});
    d.histogram(tracks, "pt", {100, 0, 5000});
    d.output(hits, "hits", {n.typical / 2, 2 * n.limit});
    d.auxiliary(found, "found", (n / least_hits + 1) * found_words);
    d.auxiliary(owners, "owners", n + 1);
    d.shared_output(exported, "exported", (most + 1) * (found_words + 1));
    const Size search = hough::SectorSearch::scratch(n, binning);
    d.scratch(Size{search.typical / 3, search.limit} * searched());
  }

  [[nodiscard]] int searched_to() const { return last_sector < 0 ? settings.sectors - 1 : last_sector; }
  [[nodiscard]] int searched() const { return std::max(searched_to() - first_sector + 1, 1); }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Search>(*this, searched());
    launcher.at_place(5).launch<Fit>(*this);  // as after Export and Import
  }

  // Each device searches some of the sectors, and the first fits the tracks of all.
  void enqueue(Launcher& launcher, const Division& shared) const {
    HoughTracking mine = *this;
    mine.division = shared;
    if (shared.is_merging) return launcher.at_place(4).launch_each<Import, Fit>(mine, 1);
    const int before = searched() * shared.share / shared.shares,
              count = searched() * (shared.share + 1) / shared.shares - before;
    mine.first_sector += before;
    launcher.launch<Reserve>(mine);
    if (count > 0) launcher.launch<Search>(mine, count);
    if (shared.share > 0) launcher.at_place(3).launch<Export>(mine);
  }

  // Any thread may add a track.
  SLUICE_DEVICE void add(Block& block, int owner_row, const Found& track) const {
    const auto owned = block.reopen(owners), list = block.reopen(found);
    const int place = Block::atomic_add(owned.value[owned.size - 1], 1);
    // Only tracks of many sectors that share their hits could be more.
    if (place >= list.size / found_words) return block.flag(Cause::too_many_combinations);
    reinterpret_cast<Found*>(list.value)[place] = track;
    owned.value[owner_row] = place;
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(index.points).size;
    block.reserve(found, (n / least_hits + 1) * found_words);
    int* owned = block.reserve(owners, n + 1).value;
    if (block.failed()) return;
    block.fill(owned, n, -1);
    block.fill(owned + n, 1, 0);
  }

  SLUICE_DEVICE void run(Block& block, Search /*step*/) const {
    const hough::PointIndex table = index.read(block);
    int live_layers = 0;
    for (int l = 0; l < table.geometry.barrel.layer_count; ++l) live_layers += ones(table.is_live(l));
    if (live_layers < least_hits) return;
    const int sector = first_sector + block.part();
    hough::SectorSearch search(block, table, settings, sector);
    if (block.failed()) return;
    search.run(
        [&](const hough::Path& path, int owner) { add(block, table.points.row[owner], {sector, path}); });
  }

  // The order of the points differs between devices.
  SLUICE_DEVICE void run(Block& block, Export /*step*/) const {
    const auto points = block.read(index.points);
    const int* owned = block.reopen(owners).value;
    int* out = block.reserve(exported, owned[points.size] * (found_words + 1)).value;
    if (block.failed()) return;
    block.for_each(points.size, [&](int row) {
      if (owned[row] < 0) return;
      const Found& track = reinterpret_cast<const Found*>(block.reopen(found).value)[owned[row]];
      auto& [owner, copy] = reinterpret_cast<Exported*>(out)[owned[row]];
      owner = row;
      copy.sector = track.sector;
      for (int l = 0; l < Barrel::max_layers; ++l)
        copy.path.points[l] = track.path.points[l] < 0 ? -1 : points.row[track.path.points[l]];
    });
  }

  SLUICE_DEVICE void run(Block& block, Import /*step*/) const {
    const auto points = block.read(index.points);
    int* point_of = block.scratch<int>(points.size);
    if (block.failed()) return;
    block.for_each(points.size, [&](int p) { point_of[points.row[p]] = p; });
    for (int other = 0; other + 1 < division.shares; ++other) {
      const auto words = block.read(exported, division.others[other]);
      block.for_each(words.size / (found_words + 1), [&](int t) {
        auto [owner, track] = reinterpret_cast<const Exported*>(words.value)[t];
        for (int& point : track.path.points) point = point < 0 ? -1 : point_of[point];
        add(block, owner, track);
      });
    }
  }

  SLUICE_DEVICE void run(Block& block, Fit /*step*/) const {
    const hough::PointIndex table = index.read(block);
    const Barrel& barrel = table.geometry.barrel;
    const int* owned = block.reopen(owners).value;
    const int n = owned[table.points.size];
    int* order = block.scratch<int>(n);
    int* offsets = block.scratch<int>(n + 1);
    if (block.failed()) return;
    block.compact(
        table.points.size, [&](Lanes at) { return at.load(owned) >= 0; },
        [&](Lanes at, const Keep& keep) { keep(order, at.load(owned)); });
    const int* words = block.reopen(found).value;
    const auto point = [&](Lanes at, int l) {
      return at.gather(words + 1 + l, at.load(order) * found_words);
    };
    block.for_lanes(n, [&](Lanes at) {
      Int size = 0;
      for (int l = 0; l < barrel.layer_count; ++l) size = size + ones(point(at, l) >= 0);
      at.store(offsets, size);
    });
    int* ids = block.reserve(hits, block.exclusive_scan(offsets, n)).id;
    const auto out = block.reserve(tracks, n);
    if (block.failed()) return;

    const int* names = block.read(barrel_hits).id;
    block.for_each(n, [&](int t) {
      const Found& track = reinterpret_cast<const Found*>(words)[order[t]];
      out.sector[t] = track.sector;
      out.hits[t] = {offsets[t], offsets[t + 1]};
      for (int l = 0, h = offsets[t]; l < barrel.layer_count; ++l) {
        if (track.path.points[l] >= 0) ids[h++] = names[table.points.row[track.path.points[l]]];
      }
    });
    const HelixModel model{barrel.tesla, settings.cuts.mass, energy_loss};
    block.for_lanes_once(
        n, [&](Lanes at) { hough::fit_tracks(at, table, model, [&](int l) { return point(at, l); }, out); });
  }
};

SLUICE_ALGORITHM(HoughTracking, "hough_tracks",
                 "Finds a barrel's tracks by Hough voting, and fits them with a Kalman filter.");

}  // namespace sluice
