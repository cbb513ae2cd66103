// Deals a barrel's hits into slices of the polar angle and bins of azimuth.
#include "device/hough/collections.h"
#include "device/hough/point_index.h"
#include "stream/kernel.h"

namespace sluice {

struct BarrelIndex {
  static constexpr int max_slices = 64, least_columns = 8;

  Input<BarrelHits> hits;
  Constants<PointBarrel> geometry;
  Output<BarrelPoints> points;
  Output<BarrelBins> bins;
  Output<BarrelGrid> grid;
  int slices;

  void declare(Declaration& d) {
    d.parameter(slices, "slices", 0, {0, max_slices},
                "Slices of the polar angle in each layer. With 0, a busier event gets more.");
    d.input(hits, "hits");
    d.constants(geometry);
    d.auxiliary(points, "points", hits.size);
    d.auxiliary(bins, "bins", hits.size + (int64_t{Barrel::max_layers} * max_slices * least_columns + 1));
    d.auxiliary(grid, "grid", {1, 1});
    d.scratch(hits.size * (2 * sizeof(int)) + 4 * int64_t{scratch_padding});
  }

  // One or two hits in a bin. Each slice costs a search a step, so a sparse event gets few.
  [[nodiscard]] SLUICE_DEVICE hough::Grid grid_for(int n, int layers) const {
    hough::Grid chosen{slices > 0 ? slices : to_int(sqrt(to_float(n / layers)) / 6.F, 1, max_slices),
                       least_columns};
    while (2 * chosen.columns * chosen.slices * layers <= n) chosen.columns *= 2;
    return chosen;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(hits);
    const Barrel& barrel = block.read(geometry).barrel;
    const hough::Grid shape = grid_for(in.size, barrel.layer_count);
    const int bin_count = barrel.layer_count * shape.slices * shape.columns;
    auto* half_lengths = block.scratch<float>(Barrel::max_layers);
    int* bin = block.scratch<int>(in.size);
    int* place = block.scratch<int>(in.size);
    const auto out = block.reserve(points, in.size);
    int* first = block.reserve(bins, bin_count + 1).first;
    const auto chosen = block.reserve(grid, 1);
    if (block.failed()) return;

    block.for_each(barrel.layer_count, [&](int l) { half_lengths[l] = barrel.layers[l].half_length; });
    block.fill(chosen.slices, 1, shape.slices);
    block.fill(chosen.columns, 1, shape.columns);
    block.fill(first, bin_count, 0);
    block.for_lanes(in.size, [&](Lanes at) {
      const Int layer = at.load(in.layer);
      const Int ring = layer * shape.slices + shape.slice(at.load(in.z), at.gather(half_lengths, layer));
      at.store(bin, ring * shape.columns + shape.column(pseudo_azimuth(at.load(in.x), at.load(in.y))));
    });
    block.for_each(in.size, [&](int i) { place[i] = Block::atomic_add(first[bin[i]], 1); });
    block.exclusive_scan(first, bin_count);
    block.for_each(in.size, [&](int i) {
      const int p = first[bin[i]] + place[i];
      out.x[p] = in.x[i];
      out.y[p] = in.y[i];
      out.z[p] = in.z[i];
      out.row[p] = i;
    });
    block.for_lanes(in.size, [&](Lanes at) { at.store(out.r, sqrt(norm2(at.load(out.x), at.load(out.y)))); });
  }
};

SLUICE_ALGORITHM(BarrelIndex, "barrel_index",
                 "Sorts a barrel's hits into slices of polar angle and azimuth.");

}  // namespace sluice
