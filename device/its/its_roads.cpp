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
  struct Find {
    static constexpr LaunchShape shape{
        .threads = LaunchShape::one_sub_group, .shared_bytes = 2 << 10, .registers = 80};
  };
  struct ReserveRoads {};
  struct AddUp {};
  struct Scan {};
  struct Order {};
  struct Write {};

  static constexpr LaunchShape shape{.shared_bytes = 0};

  using Search = its::PathSearch<its::Automaton>;
  // A road as it is found, in an order that is left to chance.
  struct Note {
    int source;  // of its outermost view
    int clusters[its::layers];
  };
  static constexpr int note_words = sizeof(Note) / sizeof(int);
  // Each of the two searches has a Purse and then a count of its notes.
  static constexpr int count_word = Purse::words, search_words = 2 * Purse::words;

  its::IndexInput<> index;
  Output<ItsRoads> roads;
  Output<TrackHits> hits;
  Output<Integers> ends;  // by source: the roads that end in it, then the first of them, and then their end
  // The first list has room for far more roads than a sound event has. Any other is searched a second time.
  Output<Integers> notes, all_notes;
  Output<Integers> order;  // the notes by source
  Output<Integers> sums, totals;
  Search::Memory paths;
  bool is_again;  // of the launch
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
    allowance.declare(d, "combinations", 1e8, 1000,
                      "An event is flagged if its search tries more hits in all.");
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
    d.auxiliary(notes, "notes", (index.views.size / 4 + index.grid.size * 8) * note_words);
    d.auxiliary(all_notes, "all_notes", Size{0, found.limit} * note_words);
    d.auxiliary(order, "order", found);
    d.auxiliary(sums, "sums", index.grid.size * Launcher::most_blocks);
    d.auxiliary(totals, "totals", index.grid.size * 2 * search_words);
    Search::declare(d, paths, index.views.size);
  }

  void enqueue(Launcher& launcher) const {
    const int blocks = launcher.blocks_for(index.views.size);
    ItsRoadFinding again = *this;
    again.is_again = true;
    launcher.launch<Reserve>(*this);
    launcher.launch_each<Clear, Find>(*this, blocks);
    launcher.launch<ReserveRoads>(*this);
    launcher.launch<Find>(again, blocks);
    launcher.launch_each<AddUp, Scan>(*this, blocks);
    launcher.launch_each<Order, Write>(*this, launcher.blocks_for(roads.size, 256));
  }

  [[nodiscard]] SLUICE_DEVICE EventScan road_scan(const Block& block) const {
    return {block.reopen(ends).value, block.reopen(ends).size, block.reopen(sums).value};
  }
  [[nodiscard]] SLUICE_DEVICE const Note* whole_list(const Block& block) const {
    const auto all = block.reopen(all_notes);
    return reinterpret_cast<const Note*>(all.size > 0 ? all.value : block.reopen(notes).value);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int views = block.read(index.views).size;
    block.reserve(ends, views + 1);
    block.reserve(notes, (views / 4 + 8) * note_words);
    block.reserve(sums, Launcher::most_blocks);
    Search::reserve(block, paths, index.read(block));
    const auto words = block.reserve(totals, 2 * search_words);
    if (!block.failed()) block.fill(words.value, words.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const { road_scan(block).clear(block); }

  SLUICE_DEVICE void run(Block& block, Find /*step*/) const {
    const auto list = block.reopen(is_again ? all_notes : notes);
    if (list.size == 0) return;
    const its::IndexTable table = index.read(block);
    int* counts = block.reopen(ends).value;
    int* words = block.reopen(totals).value + (is_again ? search_words : 0);
    // So that the roads can be counted in an int.
    const Purse purse{words, min(allowance.for_hits(table.grid.clusters), 2e9F)};
    Search::run(
        block, paths, table, {table, cuts}, purse, [](int /*view*/) { return true; },
        [&](const its::Road& road, const Search::Layer& /*ends*/, int /*p*/) {
          const int source = table.views.source[road.seed], n = Block::atomic_add(words[count_word], 1);
          if (n < list.size / note_words) {
            Note& note = reinterpret_cast<Note*>(list.value)[n];
            note.source = source;
            for (int l = 0; l < its::layers; ++l) note.clusters[l] = road.clusters[l];
          }
          // A seed's roads are put in order by comparing them all.
          return is_again ? 0 : counts[source]++;
        });
  }

  SLUICE_DEVICE void run(Block& block, ReserveRoads /*step*/) const {
    const int n = block.reserve(roads, block.reopen(totals).value[count_word]).size;
    block.reserve(hits, its::layers * n);
    block.reserve(order, n);
    if (n * note_words > block.reopen(notes).size) block.reserve(all_notes, n * note_words);
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const { road_scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const { road_scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, Order /*step*/) const {
    const Note* list = whole_list(block);
    const auto sorted = block.reopen(order);
    int* next = block.reopen(ends).value;
    block.for_share(sorted.size,
                    [&](int n) { sorted.value[Block::atomic_add(next[list[n].source], 1)] = n; });
  }

  // By cluster, from the inside out.
  SLUICE_DEVICE static bool comes_before(const Note& one, const Note& other) {
    for (int l = 0; l < its::layers; ++l) {
      if (one.clusters[l] != other.clusters[l]) return one.clusters[l] < other.clusters[l];
    }
    return false;
  }

  SLUICE_DEVICE void run(Block& block, Write /*step*/) const {
    const Note* list = whole_list(block);
    const int *sorted = block.reopen(order).value, *end = block.reopen(ends).value;
    const int clusters = block.read(index.grid).clusters[0];
    const auto out = block.reopen(roads);
    int* ids = block.reopen(hits).id;
    block.for_share(out.size, [&](int place) {
      const Note note = list[sorted[place]];
      const Range mates{note.source > 0 ? end[note.source - 1] : 0, end[note.source]};
      int road = mates.begin;
      for (int m = mates.begin; m < mates.end; ++m)
        road += ones(m != place && comes_before(list[sorted[m]], note));
      out.vertex[road] = note.source / clusters;
      out.hits[road] = {road * its::layers, (road + 1) * its::layers};
      for (int l = 0; l < its::layers; ++l) ids[road * its::layers + l] = note.clusters[l];
    });
  }
};

SLUICE_ALGORITHM(ItsRoadFinding, "its_roads",
                 "Finds roads of seven ITS clusters with the cellular automaton, for each vertex.");

}  // namespace sluice
