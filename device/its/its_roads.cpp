// Roads of seven clusters, by the cellular automaton's published cuts, once for each vertex.
#include <string>

#include "device/common/event_scan.h"
#include "device/its/automaton.h"
#include "device/its/collections.h"
#include "stream/kernel.h"

namespace sluice {

struct ItsRoadFinding {
  struct Reserve {};
  struct Clear {};
  struct CountRoads {};
  struct AddUpRoads {};
  struct ScanRoads {};
  struct ReserveRoads {};
  struct SearchAgain {};
  struct WriteRoads {};

  // Nearly all clusters end this many roads or fewer. Only the others are searched a second time.
  static constexpr int noted_roads = 2;
  static constexpr int note_words = noted_roads * its::layers;

  using Search = its::PathSearch<its::Automaton>;

  its::IndexInput<> index;
  Output<ItsRoads> roads;
  Output<TrackHits> hits;
  Output<Integers> ends;   // by source: the roads that end in it, and then the first of them
  Output<Integers> notes;  // by view of the outermost layer: the clusters of its first roads
  Output<Integers> sums;   // one per block for the scan, then the budget
  Search::Memory paths;
  its::RoadCuts cuts;
  Allowance allowance;

  template <size_t n>
  static void by_layer(Declaration& d, float (&values)[n], const std::string& name,
                       const double (&presets)[n], const char* unit, const char* meaning) {
    for (size_t l = 0; l < n; ++l) {
      d.parameter(values[l], (name + "_" + std::to_string(l)).c_str(), presets[l], {0, 1000}, unit,
                  (meaning + (", from layer " + std::to_string(l) + ".")).c_str());
    }
  }

  void declare(Declaration& d) {
    float azimuth = 0;
    int max_roads = 0;
    d.parameter(azimuth, "max_azimuth_change", 0.3, {0.01, 1.5}, "rad",
                "The largest difference in azimuth between the two clusters of a tracklet.");
    by_layer(d, cuts.max_dz, "max_dz", {1, 1, 3, 3, 3, 3}, "mm",
             "How far a tracklet may end from its line through the vertex");
    d.parameter(cuts.max_slope_change, "max_slope_change", 0.025, {0, 10}, "",
                "The largest difference in dz/dr between the two tracklets of a cell.");
    d.parameter(cuts.max_direction_change, "max_direction_change", 0.14, {0.01, 1.5}, "rad",
                "The largest angle between those tracklets, as seen along the beam.");
    by_layer(d, cuts.max_dca_z, "max_dca_z", {2, 4, 5, 6, 30}, "mm",
             "How far in z a cell may miss the vertex");
    by_layer(d, cuts.max_dca_xy, "max_dca_xy", {0.5, 0.4, 0.5, 2, 4}, "mm",
             "How far a cell's circle may miss the vertex");
    by_layer(d, cuts.max_normal_change2, "max_normal_change2", {0.002, 0.009, 0.002, 0.005}, "",
             "The largest squared difference of two cells' normals");
    by_layer(d, cuts.max_curvature_change, "max_curvature_change", {0.0008, 0.00025, 0.0003, 0.00035}, "1/mm",
             "The largest difference of two cells' curvatures");
    its::Budget::declare(d, allowance, 1e8, 1000);
    d.parameter(max_roads, "max_roads", 200000, {1, 1e7}, "An event with more roads is flagged.");
    cuts.cos_azimuth_change = static_cast<float>(std::cos(double{azimuth}));
    cuts.tan_azimuth_change = static_cast<float>(std::tan(double{azimuth}));
    cuts.cos_direction_change = static_cast<float>(std::cos(double{cuts.max_direction_change}));
    index.declare(d);
    const Size found{index.views.size.typical / 8, max_roads};
    d.output(roads, "roads", found);
    d.histogram(roads, {200, 0, 10000});
    d.output(hits, "hits", found * its::layers);
    d.auxiliary(ends, "ends", index.views.size + index.grid.size);
    d.auxiliary(notes, "notes", Size{index.views.size.typical / 4, index.views.size.limit / 2} * note_words);
    d.auxiliary(sums, "sums", index.grid.size * (its::blocks_per_event + 1));
    Search::declare(d, paths, index.views.size);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch_each<Clear, CountRoads, AddUpRoads, ScanRoads>(*this, its::blocks_per_event);
    launcher.launch<ReserveRoads>(*this);
    launcher.launch_each<SearchAgain, WriteRoads>(*this, its::blocks_per_event);
  }

  [[nodiscard]] SLUICE_DEVICE EventScan road_scan(const Block& block) const {
    return {block.reopen(ends).value, block.reopen(ends).size, block.reopen(sums).value};
  }

  [[nodiscard]] SLUICE_DEVICE int* notes_of(const Block& block, const its::IndexTable& table,
                                            int view) const {
    return block.reopen(notes).value + ptrdiff_t{view - table.layer(its::layers - 1).begin} * note_words;
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    block.reserve(ends, block.read(index.views).size + 1);
    block.reserve(notes, index.read(block).layer(its::layers - 1).size() * note_words);
    Search::reserve(block, paths, index.read(block));
    const auto totals = block.reserve(sums, its::blocks_per_event + 1);
    if (!block.failed()) block.fill(totals.value, totals.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const { road_scan(block).clear(block); }

  SLUICE_DEVICE void run(Block& block, CountRoads /*step*/) const {
    const its::IndexTable table = index.read(block);
    int* counts = block.reopen(ends).value;
    const its::Budget budget{block.reopen(sums).value[its::blocks_per_event],
                             allowance.for_hits(table.grid.clusters)};
    Search::run(
        block, paths, table, {table, cuts}, &budget, [](int /*view*/) { return true; },
        [&](int seed, const int* road, const Search::Layer& /*ends*/, int /*p*/) {
          const int before = counts[table.views.source[seed]]++;
          if (before < noted_roads) insert(notes_of(block, table, seed), before, road);
          return before;  // since roads are put in order by insertion
        },
        [](int /*view*/) {});
  }

  SLUICE_DEVICE void run(Block& block, AddUpRoads /*step*/) const { road_scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, ScanRoads /*step*/) const { road_scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, ReserveRoads /*step*/) const {
    const auto first = block.reopen(ends);
    block.reserve(hits, its::layers * block.reserve(roads, first.value[first.size - 1]).size);
  }

  // Adds a road to the n in a list, keeping it sorted by cluster from the inside out.
  SLUICE_DEVICE static void insert(int* list, int n, const int* road) {
    const auto comes_before = [&](const int* other) {
      for (int l = 0; l < its::layers; ++l) {
        if (road[l] != other[l]) return road[l] < other[l];
      }
      return false;
    };
    int* place = list + ptrdiff_t{n} * its::layers;
    for (; place != list && comes_before(place - its::layers); place -= its::layers) {
      for (int l = 0; l < its::layers; ++l) place[l] = place[l - its::layers];
    }
    for (int l = 0; l < its::layers; ++l) place[l] = road[l];
  }

  SLUICE_DEVICE void run(Block& block, SearchAgain /*step*/) const {
    const its::IndexTable table = index.read(block);
    const int* first = block.reopen(ends).value;
    int* ids = block.reopen(hits).id;
    // A seed's first note now counts the roads that it has listed.
    Search::run(
        block, paths, table, {table, cuts}, nullptr,
        [&](int view) {
          const int source = table.views.source[view];
          if (first[source + 1] - first[source] <= noted_roads) return false;
          *notes_of(block, table, view) = 0;
          return true;
        },
        [&](int seed, const int* road, const Search::Layer& /*ends*/, int /*p*/) {
          insert(ids + ptrdiff_t{first[table.views.source[seed]]} * its::layers,
                 (*notes_of(block, table, seed))++, road);
          return 0;
        },
        [](int /*view*/) {});
  }

  SLUICE_DEVICE void run(Block& block, WriteRoads /*step*/) const {
    const its::IndexTable table = index.read(block);
    const int* first = block.reopen(ends).value;
    const auto out = block.reopen(roads);
    int* ids = block.reopen(hits).id;
    const Range seeds = table.layer(its::layers - 1);
    block.for_share(seeds.size(), [&](int i) {
      const int source = table.views.source[seeds.begin + i];
      const int begin = first[source], count = first[source + 1] - begin;
      for (int road = 0; road < count; ++road) {
        out.vertex[begin + road] = source / table.grid.clusters;
        out.hits[begin + road] = {(begin + road) * its::layers, (begin + road + 1) * its::layers};
      }
      const int* noted = notes_of(block, table, seeds.begin + i);
      for (int word = 0; word < count * its::layers && count <= noted_roads; ++word)
        ids[begin * its::layers + word] = noted[word];
    });
  }
};

SLUICE_ALGORITHM(ItsRoadFinding, "its_roads",
                 "Finds roads of seven ITS clusters with the cellular automaton, for each vertex.");

}  // namespace sluice
