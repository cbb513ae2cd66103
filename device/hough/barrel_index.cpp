// Deals a barrel's hits into slices of the polar angle and bins of azimuth.
#include "device/hough/collections.h"
#include "device/hough/point_index.h"
#include "stream/kernel.h"

namespace sluice {

struct BarrelIndex {
  struct Reserve {};
  struct Count {};
  struct Scan {};
  struct Place {};

  static constexpr int max_slices = 64, least_columns = 8;

  Input<BarrelHits> hits;
  Constants<PointBarrel> geometry;
  Output<BarrelPoints> points;
  Output<BarrelBins> bins;
  Output<BarrelGrid> grid;
  Histogram occupancy;
  int slices;

  void declare(Declaration& d) {
    d.parameter(slices, "slices", 0, {0, max_slices},
                "Slices of the polar angle in each layer. With 0, a busier event gets more.");
    d.input(hits, "hits");
    d.constants(geometry);
    d.hits_per_source(occupancy, "barrel", Barrel::max_layers);
    d.auxiliary(points, "points", hits.size);
    d.auxiliary(bins, "bins", hits.size + (int64_t{Barrel::max_layers} * max_slices * least_columns + 2));
    d.auxiliary(grid, "grid", {1, 1});
  }

  // One or two hits in a bin. Each slice costs a search a step, so a sparse event gets few.
  [[nodiscard]] SLUICE_DEVICE hough::Grid grid_for(int n, int layers) const {
    hough::Grid chosen{slices > 0 ? slices : to_int(sqrt(to_float(n / layers)) / 6.F, 1, max_slices),
                       least_columns};
    while (2 * chosen.columns * chosen.slices * layers <= n) chosen.columns *= 2;
    return chosen;
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Count>(*this, hough::blocks_per_event);
    launcher.launch<Scan>(*this);
    launcher.launch<Place>(*this, hough::blocks_per_event);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(hits).size, layers = block.read(geometry).barrel.layer_count;
    const hough::Grid shape = grid_for(n, layers);
    block.reserve(points, n);
    const auto table =
        block.reserve(bins, layers * shape.slices * shape.columns + 2);  // masked hits go behind all others
    const auto chosen = block.reserve(grid, 1);
    if (block.failed()) return;
    block.fill(chosen.slices, 1, shape.slices);
    block.fill(chosen.columns, 1, shape.columns);
    block.fill(table.first, table.size, 0);
  }

  // Calls body(hit, counter) for this block's share. A bin's counter is the next bin's `first`: it counts the
  // hits, is scanned to where they begin, and ends where they end.
  template <class Body>
  SLUICE_DEVICE void for_hits(const Block& block, Body body) const {
    const auto in = block.read(hits);
    const Barrel& barrel = block.read(geometry).barrel;
    const hough::Grid shape{block.reopen(grid).slices[0], block.reopen(grid).columns[0]};
    int* counters = block.reopen(bins).first + 1;
    Backlog binned([&](int hit, int bin) { body(hit, counters[bin]); });
    block.for_share_of_lanes(in.size, [&](Lanes at) {
      const auto hit = at.load(in);
      const Float half_length =
          hough::field_of(at, barrel, max(hit.layer, Int(0)), offsetof(Barrel::Layer, half_length));
      const Int ring = hit.layer * shape.slices + shape.slice(hit.z, half_length);
      binned.add(at, true,
                 choose(hit.layer < 0, Int(block.reopen(bins).size - 2),
                        ring * shape.columns + shape.column(pseudo_azimuth(hit.x, hit.y))));
    });
    binned.flush();
  }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    for_hits(block, [](int /*hit*/, int& counter) { Block::atomic_add(counter, 1); });
  }

  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const {
    const auto table = block.reopen(bins);
    block.scan_from(0, table.first + 1, table.size - 1);
    const int layers = block.read(geometry).barrel.layer_count, each = (table.size - 2) / layers;
    block.for_each(layers, [&](int l) {
      block.enter_hits(occupancy, l, table.first[1 + (l + 1) * each] - table.first[1 + l * each]);
    });
  }

  SLUICE_DEVICE void run(Block& block, Place /*step*/) const {
    const auto in = block.read(hits);
    const auto out = block.reopen(points);
    for_hits(block, [&](int i, int& counter) {
      const int p = Block::atomic_add(counter, 1);
      out.x[p] = in.x[i];
      out.y[p] = in.y[i];
      out.z[p] = in.z[i];
      out.r[p] = sqrt(norm2(in.x[i], in.y[i]));
      out.row[p] = i;
    });
  }
};

SLUICE_ALGORITHM(BarrelIndex, "barrel_index",
                 "Sorts a barrel's hits into slices of polar angle and azimuth.");

}  // namespace sluice
