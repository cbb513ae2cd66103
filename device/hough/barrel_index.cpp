// Deals each surface's hits into slices along it and bins of azimuth.
#include "device/common/event_scan.h"
#include "device/hough/collections.h"
#include "device/hough/point_index.h"
#include "device/hough/readout.h"
#include "stream/kernel.h"

namespace sluice {

// By hit.
SLUICE_COLLECTION(BarrelPlaces, "barrel_places", (int32_t, bin), (int32_t, key));

struct BarrelIndex {
  struct Reserve {};
  struct Tally {};
  struct Plan {};
  struct Count {};
  struct Scan {};
  struct Place {};

  static constexpr int max_slices = 64, least_columns = 8;

  Input<BarrelHits> hits;
  hough::LayoutInput geometry;
  Output<BarrelPoints> points;
  Output<BarrelBins> bins;
  Output<BarrelGrid> grid;
  Output<BarrelPlaces> places;
  Histogram occupancy;
  int slices;

  void declare(Declaration& d) {
    d.parameter(slices, "slices", 0, {0, max_slices},
                "Slices along each surface. With 0, a busier one gets more.");
    d.input(hits, "hits");
    geometry.declare(d);
    d.hits_per_source(occupancy, "barrel", Tracker::max_surfaces);
    d.auxiliary(points, "points", hits.size);
    d.auxiliary(bins, "bins",
                hits.size * 2 + (int64_t{Tracker::max_surfaces} * std::max(slices, 1) * least_columns + 2));
    d.auxiliary(grid, "grid", {Tracker::max_surfaces, Tracker::max_surfaces});
    d.auxiliary(places, "places", hits.size);
    d.scratch<int>(Size{Tracker::max_surfaces + 1, Tracker::max_surfaces + 1});
    d.scratch(scratch_of<int>(Tracker::max_surfaces + 1) * Launcher::most_blocks);
  }

  void enqueue(Launcher& launcher) const {
    const int blocks = launcher.blocks_for(hits.size, 256);
    launcher.launch<Reserve>(*this);
    launcher.launch<Tally>(*this, blocks);
    launcher.launch<Plan>(*this);
    launcher.launch<Count>(*this, blocks);
    launcher.launch<Scan>(*this);
    launcher.launch<Place>(*this, blocks);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    block.reserve(points, block.read(hits).size);
    block.reserve(places, block.read(hits).size);
    const auto surfaces = block.reserve(grid, block.read(geometry.tracker).count);
    if (!block.failed()) block.fill(surfaces.hits, surfaces.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Tally /*step*/) const {
    const auto in = block.read(hits);
    const auto surfaces = block.reopen(grid);
    const Range mine = block.bulk_share(in.size, 2048);
    if (mine.size() == 0) return;
    int* counts = block.scratch<int>(surfaces.size + 1);  // the first is of masked hits
    if (block.failed()) return;
    block.fill(counts, surfaces.size + 1, 0);
    block.for_each(mine.size(), [&](int i) { Block::atomic_add(counts[in.layer[mine.begin + i] + 1], 1); });
    block.for_each(surfaces.size, [&](int s) { Block::atomic_add(surfaces.hits[s], counts[s + 1]); });
  }

  // About one hit in a bin. Each slice costs a search a step, so a sparse surface gets few.
  SLUICE_DEVICE void run(Block& block, Plan /*step*/) const {
    const auto surfaces = block.reopen(grid);
    int* firsts = block.scratch<int>(surfaces.size + 1);
    if (block.failed()) return;
    block.for_each(surfaces.size, [&](int s) {
      const int n = surfaces.hits[s],
                cut = slices > 0 ? slices : to_int(sqrt(to_float(n)) / 6.F, 1, max_slices);
      int columns = n > 0 ? least_columns : 1;
      while (columns * cut <= n) columns *= 2;
      surfaces.slices[s] = cut;
      surfaces.columns[s] = columns;
      firsts[s] = cut * columns;
      block.enter_hits(occupancy, s, n);
    });
    const auto table = block.reserve(bins, block.exclusive_scan(firsts, surfaces.size) + 2);
    if (block.failed()) return;
    block.copy(surfaces.first_bin, firsts, surfaces.size);
    block.fill(table.first, table.size, 0);
  }

  // A bin's counter is the next bin's `first`: it counts the hits, is scanned to where they begin, and ends
  // where they end.
  [[nodiscard]] SLUICE_DEVICE int* counters(const Block& block) const { return block.reopen(bins).first + 1; }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    const auto in = block.read(hits);
    const auto out = block.reopen(places);
    const hough::Layout layout = geometry.read(block);
    block.for_share_of_lanes(in.size, [&](Lanes at) {
      const auto hit = at.load(in);
      const Int surface = max(hit.layer, Int(0));
      const hough::Points p = layout.seen(hit.x, hit.y, hit.z);
      const hough::Sheet sheet = layout.sheet(at, surface);
      const hough::Grid shape(at, block.reopen(grid), sheet);
      const Float azimuth =
          layout.is_telescope() ? layout.across(at, surface, p.y) : pseudo_azimuth(p.x, p.y);
      const Int depth = at.gather(layout.routes.depth[0], sheet.band(p));
      at.store(out, {.bin = choose(hit.layer < 0, Int(block.reopen(bins).size - 2),
                                   shape.ring(sheet.along(p)) + shape.column(azimuth)),
                     .key = hough::Key::pack(choose(hit.layer < 0, Int(hough::Key::masked), depth), sheet,
                                             layout.turn(p.x, p.y))});
    });
    block.for_share(in.size,
                    [&, counts = counters(block)](int i) { Block::atomic_add(counts[out.bin[i]], 1); });
  }

  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const {
    block.scan_from(0, counters(block), block.reopen(bins).size - 1);
  }

  SLUICE_DEVICE void run(Block& block, Place /*step*/) const {
    const auto in = block.read(hits);
    const auto dealt = block.reopen(places);
    const auto out = block.reopen(points);
    const bool is_telescope = block.read(geometry.tracker).is_telescope != 0;
    block.for_share(in.size, [&, counts = counters(block)](int i) {
      const float x = in.x[i], y = in.y[i], z = in.z[i];
      put(out, Block::atomic_add(counts[dealt.bin[i]], 1),
          is_telescope ? BarrelPoints::Row<float>{z, x, y, z, i, dealt.key[i]}
                       : BarrelPoints::Row<float>{x, y, z, sqrt(norm2(x, y)), i, dealt.key[i]});
    });
  }
};

SLUICE_ALGORITHM(BarrelIndex, "barrel_index",
                 "Sorts each surface's hits into slices along it and bins of azimuth.");

}  // namespace sluice
