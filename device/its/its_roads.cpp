// Roads of seven clusters, by the cellular automaton's published cuts, once for each vertex.
#include <string>

#include "device/common/event_scan.h"
#include "device/its/automaton.h"
#include "device/its/collections.h"
#include "stream/kernel.h"

namespace sluice {

// By vertex * clusters + cluster, and one more: its bin, its place in that bin, and the roads that end in it.
SLUICE_COLLECTION(ItsSeeds, "its_seeds", (int32_t, bin), (int32_t, place), (int32_t, roads));
SLUICE_COLLECTION(Integers, "integers", (int32_t, value));

struct ItsRoadFinding {
  struct Reserve {};
  struct Clear {};
  struct CountBins {};
  struct AddUpBins {};
  struct ScanBins {};
  struct Place {};
  struct CountRoads {};
  struct AddUpRoads {};
  struct ScanRoads {};
  struct ReserveRoads {};
  struct WriteRoads {};

  Input<ItsClusters> clusters;
  Input<ItsVertices> vertices;
  Output<ItsRoads> roads;
  Output<TrackHits> hits;
  Output<its::Views> views;
  Output<ItsSeeds> seeds;
  Output<Integers> offsets;
  Output<Integers> sums;  // one per block for the scans, then the clusters tried, in sixteens
  its::RoadCuts cuts;
  int max_combinations;

  template <size_t n>
  static void by_layer(Declaration& d, float (&values)[n], const std::string& name,
                       const double (&presets)[n], const char* unit, const char* meaning) {
    for (size_t l = 0; l < n; ++l) {
      d.parameter(values[l], (name + "_" + std::to_string(l)).c_str(), presets[l], {0, 1000}, unit,
                  l == 0 ? meaning : "The same, from a layer farther out.");
    }
  }

  void declare(Declaration& d) {
    float azimuth = 0;
    float direction = 0;
    int max_views = 0;
    int max_roads = 0;
    d.parameter(azimuth, "max_azimuth_change", 0.3, {0.01, 1.5}, "rad",
                "Between the two clusters of a tracklet.");
    by_layer(d, cuts.max_dz, "max_dz", {1, 1, 3, 3, 3, 3}, "mm",
             "Of a tracklet's outer cluster from the line through the vertex and its inner one, in layer 0.");
    d.parameter(cuts.max_slope_change, "max_slope_change", 0.025, {0, 10}, "",
                "In dz/dr, between the two tracklets of a cell.");
    d.parameter(direction, "max_direction_change", 0.14, {0.01, 1.5}, "rad",
                "Between their transverse directions.");
    by_layer(d, cuts.max_dca_z, "max_dca_z", {2, 4, 5, 6, 30}, "mm",
             "How far in z a cell from layer 0 may miss the vertex.");
    by_layer(d, cuts.max_dca_xy, "max_dca_xy", {0.5, 0.4, 0.5, 2, 4}, "mm",
             "How far its circle may miss the vertex.");
    by_layer(d, cuts.max_normal_change2, "max_normal_change2", {0.002, 0.009, 0.002, 0.005}, "",
             "The squared difference of the normals of a cell from layer 0 and its neighbour.");
    by_layer(d, cuts.max_curvature_change, "max_curvature_change", {0.0008, 0.00025, 0.0003, 0.00035}, "1/mm",
             "The difference of their curvatures.");
    d.parameter(max_views, "max_views", 2500000, {1000, 1e8},
                "An event is flagged if its clusters times its vertices are more.");
    d.parameter(
        max_combinations, "max_combinations", 500000000, {16, 2e9},
        "An event is flagged if the search tries more clusters, or a million from one outermost cluster.");
    d.parameter(max_roads, "max_roads", 200000, {1, 1e7}, "An event with more roads is flagged.");
    cuts.cos_azimuth_change = static_cast<float>(std::cos(double{azimuth}));
    cuts.sin_azimuth_change = static_cast<float>(std::sin(double{azimuth}));
    cuts.cos_direction_change = static_cast<float>(std::cos(double{direction}));
    d.input(clusters, "clusters");
    d.input(vertices, "vertices");
    const Size found{clusters.size.typical / 8, max_roads};
    const Size seen{clusters.size.typical, max_views};
    d.output(roads, "roads", found);
    d.output(hits, "hits", found * its::layers);
    d.auxiliary(views, "views", seen);
    d.auxiliary(seeds, "seeds", seen + 1);
    // A small event has more bins than clusters.
    d.auxiliary(offsets, "offsets", seen + vertices.size * its::layers * its::Binning::rows + 1);
    d.auxiliary(sums, "sums", Size{vertices.size.typical, 1} * (its::blocks_per_event + 1));
  }

  template <class... Step>
  void launch_shared(Launcher& launcher) const {
    (launcher.launch<Step>(*this, its::blocks_per_event), ...);
  }
  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launch_shared<Clear, CountBins, AddUpBins, ScanBins, Place, CountRoads, AddUpRoads, ScanRoads>(launcher);
    launcher.launch<ReserveRoads>(*this);
    launch_shared<WriteRoads>(launcher);
  }

  [[nodiscard]] SLUICE_DEVICE its::Binning binning(const Block& block) const {
    return {block.read(clusters).size, block.read(vertices).size};
  }
  [[nodiscard]] SLUICE_DEVICE EventScan bin_scan(const Block& block) const {
    return {block.reopen(offsets).value, block.reopen(offsets).size, block.reopen(sums).value};
  }
  [[nodiscard]] SLUICE_DEVICE EventScan road_scan(const Block& block) const {
    return {block.reopen(seeds).roads, block.reopen(seeds).size, block.reopen(sums).value};
  }

  // Calls body(source, layer, vertex, point) for this block's share of the clusters, as seen from each
  // vertex.
  template <class Body>
  SLUICE_DEVICE void for_sources(const Block& block, Body body) const {
    const auto in = block.read(clusters);
    const auto from = block.read(vertices);
    for (int v = 0; v < from.size; ++v) {
      block.for_share(in.size, [&](int i) {
        const float x = in.x[i] - from.x[v];
        const float y = in.y[i] - from.y[v];
        body(v * in.size + i, in.layer[i], v, its::Point{x, y, in.z[i] - from.z[v], sqrt(norm2(x, y))});
      });
    }
  }

  // Calls body(view, source) for this block's share of the outermost layer.
  template <class Body>
  SLUICE_DEVICE void for_outermost(const Block& block, Body body) const {
    const auto all = block.reopen(views);
    const int first = block.reopen(offsets).value[binning(block).first_bin(its::layers - 1, 0, 0)];
    block.for_share(all.size - first, [&](int i) { body(first + i, all.source[first + i]); });
  }

  template <class Found>
  SLUICE_DEVICE int search(const Block& block, int view, int source, Found found) const {
    const auto all = block.reopen(views);
    return its::RoadSearch<Found>(all, block.reopen(offsets).value, binning(block), cuts,
                                  source / block.read(clusters).size, found)
        .run(view);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int64_t wanted = int64_t{block.read(clusters).size} * block.read(vertices).size;
    const int n = block.reserve(views, wanted < INT32_MAX ? static_cast<int>(wanted) : INT32_MAX).size;
    if (block.failed()) return;
    block.reserve(seeds, n + 1);
    block.reserve(offsets, binning(block).bins() + 1);
    const auto totals = block.reserve(sums, its::blocks_per_event + 1);
    if (!block.failed()) block.fill(totals.value, totals.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const {
    const auto clear = [&](const EventScan& scan) {
      block.for_share(scan.n, [&](int i) { scan.values[i] = 0; });
    };
    clear(bin_scan(block));
    clear(road_scan(block));
  }

  // The order within a bin is left to chance. It cannot change which roads there are, and they get sorted.
  SLUICE_DEVICE void run(Block& block, CountBins /*step*/) const {
    const its::Binning bins = binning(block);
    const auto out = block.reopen(seeds);
    int* counts = block.reopen(offsets).value;
    for_sources(block, [&](int source, int layer, int vertex, its::Point p) {
      out.bin[source] = bins.first_bin(layer, vertex, its::Binning::row(p.x, p.y)) + bins.column(p.z / p.r);
      out.place[source] = Block::atomic_add(counts[out.bin[source]], 1);
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUpBins /*step*/) const { bin_scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, ScanBins /*step*/) const { bin_scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, Place /*step*/) const {
    const auto in = block.reopen(seeds);
    const auto out = block.reopen(views);
    const int* first = block.reopen(offsets).value;
    for_sources(block, [&](int source, int /*layer*/, int /*vertex*/, its::Point p) {
      const int view = first[in.bin[source]] + in.place[source];
      out.x[view] = p.x;
      out.y[view] = p.y;
      out.z[view] = p.z;
      out.r[view] = p.r;
      out.source[view] = source;
    });
  }

  // Threads stop at different moments, but only in an event that is flagged whatever the order.
  SLUICE_DEVICE void run(Block& block, CountRoads /*step*/) const {
    int* counts = block.reopen(seeds).roads;
    int& spent = block.reopen(sums).value[its::blocks_per_event];
    const int budget = max_combinations / 16;
    for_outermost(block, [&](int view, int source) {
      if (Block::atomic_load(spent) > budget) return;
      const int tried = search(block, view, source, [&](const int* /*path*/) { ++counts[source]; });
      const int cost = (tried + 15) / 16;
      if (tried > its::max_tried || Block::atomic_add(spent, cost) + cost > budget) {
        Block::atomic_max(spent, budget + 1);
        block.flag(Cause::too_many_combinations);
      }
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUpRoads /*step*/) const { road_scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, ScanRoads /*step*/) const { road_scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, ReserveRoads /*step*/) const {
    const auto first = block.reopen(seeds);
    block.reserve(hits, its::layers * block.reserve(roads, first.roads[first.size - 1]).size);
  }

  // Adds a road to the n in a list, keeping it sorted by cluster from the inside out.
  SLUICE_DEVICE static void insert(int* list, int n, const int (&road)[its::layers]) {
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

  // Searching again from the clusters that have roads is cheaper than finding room for them the first time.
  SLUICE_DEVICE void run(Block& block, WriteRoads /*step*/) const {
    const int n = block.read(clusters).size;
    const int* first = block.reopen(seeds).roads;
    const int* sources = block.reopen(views).source;
    const auto out = block.reopen(roads);
    int* ids = block.reopen(hits).id;
    for_outermost(block, [&](int view, int source) {
      if (first[source] == first[source + 1]) return;
      const int vertex = source / n;
      int t = first[source];
      search(block, view, source, [&](const int* path) {
        int road[its::layers];
        for (int l = 0; l < its::layers; ++l) road[l] = sources[path[l]] - vertex * n;
        insert(ids + ptrdiff_t{first[source]} * its::layers, t - first[source], road);
        out.vertex[t] = vertex;
        out.hits[t] = {t * its::layers, (t + 1) * its::layers};
        ++t;
      });
    });
  }
};

SLUICE_ALGORITHM(ItsRoadFinding, "its_roads",
                 "Finds roads of seven ITS clusters with the cellular automaton, for each vertex.");

}  // namespace sluice
