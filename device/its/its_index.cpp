// Builds the index table: a counting sort of every cluster for every vertex, by all the blocks of an event.
#include "device/common/event_scan.h"
#include "device/its/collections.h"
#include "device/its/index_table.h"
#include "stream/kernel.h"

namespace sluice {

// By source: its bin, and its place in that bin.
SLUICE_COLLECTION(ItsPlaces, "its_places", (int32_t, bin), (int32_t, place));

struct ItsIndexing {
  struct Reserve {};
  struct Clear {};
  struct Count {
    static constexpr LaunchShape shape{.shared_bytes = 0, .registers = 64};
  };
  struct AddUp {};
  struct Scan {};
  struct Place {};

  Input<ItsClusters> clusters;
  Input<ItsVertices> vertices;
  Output<ItsViews> views;
  Output<ItsBins> bins;
  Output<ItsOrigins> origins;
  Output<ItsBeamOrigin> beam;
  Output<ItsExtents> extents;
  Output<ItsGrid> grid;
  Output<ItsPlaces> places;
  Output<Integers> sums;
  int from_beam;
  int max_rows;

  static constexpr int min_rows = 16;

  void declare(Declaration& d) {
    int max_views = 0;
    d.choice(from_beam, "origin", {"vertices", "beam"},
             "One table for each vertex, or a single one for the centre of the detector.");
    d.parameter(max_rows, "azimuth_bins", 16, {min_rows, 4096},
                "The most bins in azimuth. Those in z / r then make about one bin per cluster.");
    d.parameter(max_views, "max_views", 2500000, {1000, 5e7},
                "An event is flagged if its clusters times its vertices are more.");
    d.input(clusters, "clusters");
    d.input(vertices, "vertices");
    const Size seen{clusters.size.typical,
                    from_beam != 0 && clusters.size.limit < max_views ? clusters.size.limit : max_views};
    // As many small events as have the clusters of a large one.
    const Size events{256, 1};
    d.auxiliary(views, "views", seen);
    d.auxiliary(bins, "bins", seen + vertices.size * its::layers * min_rows + events);
    if (from_beam != 0) {
      d.auxiliary(beam, "origins", {});
    } else {
      d.auxiliary(origins, "origins", vertices.size);
    }
    d.auxiliary(extents, "extents", events * its::layers);
    d.auxiliary(grid, "grid", events);
    d.auxiliary(places, "places", seen);
    d.auxiliary(sums, "sums", events * Launcher::most_blocks);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch_each<Clear, Count, AddUp, Scan, Place>(*this, launcher.blocks_for(clusters.size));
  }

  [[nodiscard]] SLUICE_DEVICE EventScan scan(const Block& block) const {
    return {block.reopen(bins).first, block.reopen(bins).size, block.reopen(sums).value};
  }

  // Calls body(vertex, origin, clusters, first) for each vertex, with this block's share of the clusters.
  // Cluster i is source first + i.
  template <class Body>
  SLUICE_DEVICE void for_origins(const Block& block, Body body) const {
    const int n = block.read(clusters).size;
    const auto from = block.read(vertices);
    for (int v = 0; v < (from_beam != 0 ? 1 : from.size); ++v)
      body(v, from_beam != 0 ? its::Vertex{} : its::Vertex{from.x[v], from.y[v], from.z[v]}, block.share(n),
           v * n);
  }

  SLUICE_DEVICE void copy_origins(Block& block) const {
    const auto in = block.read(vertices);
    const auto out = block.reserve(origins, in.size);
    block.for_each(out.size, [&](int v) {
      out.x[v] = in.x[v];
      out.y[v] = in.y[v];
      out.z[v] = in.z[v];
    });
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(clusters).size;
    const int rows = max(min(max_rows, n / its::layers), min_rows);
    const its::Grid shape{n, from_beam != 0 ? 1 : block.read(vertices).size, rows,
                          max(n / (its::layers * rows), 1)};
    const int64_t wanted = int64_t{n} * shape.vertices;
    const int seen = block.reserve(views, wanted < INT32_MAX ? static_cast<int>(wanted) : INT32_MAX).size;
    if (block.failed()) return;
    block.reserve(places, seen);
    block.reserve(bins, shape.first_bin(its::layers, 0, 0) + 1);
    block.reserve(sums, Launcher::most_blocks);
    const auto out = block.reserve(grid, 1);
    const auto radii = block.reserve(extents, its::layers);
    if (block.failed()) return;
    block.fill(radii.smallest, radii.size, as_int(1e30F));
    block.fill(radii.largest, radii.size, 0);
    if (from_beam == 0) copy_origins(block);
    block.for_each(1, [&](int row) {
      out.clusters[row] = shape.clusters;
      out.vertices[row] = shape.vertices;
      out.rows[row] = shape.rows;
      out.columns[row] = shape.columns;
    });
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const { scan(block).clear(block); }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    const its::Grid shape = its::Grid::from(block.reopen(grid));
    const auto out = block.reopen(places);
    int* counts = block.reopen(bins).first;
    const auto radii = block.reopen(extents);
    const auto in = block.read(clusters);
    for_origins(block, [&](int vertex, its::Vertex origin, Range mine, int first) {
      int* bin = out.bin + first + mine.begin;
      int* place = out.place + first + mine.begin;  // has the bits of r at first
      block.for_lanes(mine.size(), [&](Lanes at) {
        const Float x = at.load(in.x + mine.begin) - origin.x, y = at.load(in.y + mine.begin) - origin.y;
        const Float r = sqrt(norm2(x, y));
        const Int layer = at.load(in.layer + mine.begin);
        const Int own = shape.first_bin<Int>(layer, vertex, shape.row(x, y)) +
                        shape.column((at.load(in.z + mine.begin) - origin.z) / r);
        // Masked clusters go behind all others.
        at.store(bin, choose(layer < 0, Int(shape.first_bin(its::layers, 0, 0)), own));
        at.store(place, as_int(r));
      });
      block.for_each(mine.size(), [&](int i) {
        const int layer = in.layer[mine.begin + i], r = place[i];
        place[i] = Block::atomic_add(counts[bin[i]], 1);
        if (layer < 0) return;
        if (r < Block::atomic_load(radii.smallest[layer])) Block::atomic_min(radii.smallest[layer], r);
        if (r > Block::atomic_load(radii.largest[layer])) Block::atomic_max(radii.largest[layer], r);
      });
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const { scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const { scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, Place /*step*/) const {
    const auto in = block.read(clusters);
    const auto sorted = block.reopen(places);
    const auto out = block.reopen(views);
    const int* starts = block.reopen(bins).first;
    for_origins(block, [&](int /*vertex*/, its::Vertex origin, Range mine, int first) {
      block.for_each(mine.size(), [&](int k) {
        const int i = mine.begin + k;
        const int view = starts[sorted.bin[first + i]] + sorted.place[first + i];
        const float x = in.x[i] - origin.x, y = in.y[i] - origin.y;
        out.x[view] = x;
        out.y[view] = y;
        out.z[view] = in.z[i] - origin.z;
        out.r[view] = sqrt(norm2(x, y));
        out.source[view] = first + i;
      });
    });
  }
};

SLUICE_ALGORITHM(ItsIndexing, "its_index",
                 "Sorts ITS clusters into bins of azimuth and z / r, as seen from each vertex.");

}  // namespace sluice
