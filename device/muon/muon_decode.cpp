// Muon banks into hits. Two strips that cross make a hit on their common pad.
#include "device/muon/bank.h"
#include "device/muon/collections.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct MuonDecode {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};
  // Each quarter of an area has a bin for its strips in y, after one for its other tiles.
  static constexpr int bins = muon::areas * 8;
  SLUICE_DEVICE static int bin_of(muon::Tile tile) {
    return (tile.area() * 4 + tile.quarter()) * 2 + ones(tile.kind() == muon::y_strip);
  }

  struct Channels : Scratch {
    int size;
    int* unsorted = take(size);
    int* times = take(size);
    int* order = take(size);
    int* tiles = take(size);
    int* first_hit = take(size + 1);
  };

  Banks raw;
  Constants<MuonGeometry> geometry;
  Histogram occupancy;
  Output<MuonHits> hits;
  Output<MuonIndex> index;
  int max_channels;

  void declare(Declaration& d) {
    int max_hits = 0;
    d.parameter(max_channels, "max_channels", 10000, {1, 30000},
                "An event with more fired channels is flagged.");
    d.parameter(max_hits, "max_hits", 30000, {1, 1e6}, "So is one with more hits.");
    const Size n{400, max_channels};
    raw = {muon::bank, 0, Size{2500, 8 * n.limit + 16384}};
    d.banks(raw, "muon");
    d.constants(geometry);
    d.hits_per_source(occupancy, "muon", muon::boards + muon::recorded_boards);
    d.output(hits, "hits", {400, max_hits});
    d.auxiliary(index, "index", {muon::areas + 1, muon::areas + 1});
    d.scratch<int>(Size{muon::recorded_boards + 1, raw.size.limit / int64_t{sizeof(BankEntry)} + 1});
    d.scratch<Channels>(n);
    d.scratch<Sort>(n, bins);
  }

  // Calls hit(tile, is_crossed) for the hits that a fired tile stands for. A crossing belongs to its strip in
  // x.
  template <class Hit>
  SLUICE_DEVICE static void for_hits(muon::Tile own, const int* tiles, const int* starts, Hit hit) {
    const muon::Kind kind = own.kind();
    if (kind == muon::pad) return hit(own, 0);
    // The grids differ by whole factors. So two strips cross if they start in the same cell of the coarser
    // ones.
    const int area = own.area(), other = bin_of(own) ^ 1;
    const muon::Grid pads = muon::grid_of(muon::pad, area);
    const int columns = pads.columns / muon::grid_of(muon::y_strip, area).columns;
    const int rows = pads.rows / muon::grid_of(muon::x_strip, area).rows;
    const bool is_x = kind == muon::x_strip;
    const int first_column = is_x ? own.column() / columns : own.column() * columns;
    const int first_row = is_x ? own.row() * rows : own.row() / rows;
    const int wanted_columns = is_x ? 1 : columns, wanted_rows = is_x ? rows : 1;
    bool is_crossed = false;
    SLUICE_SHORT_LOOP
    for (int i = starts[other]; i < starts[other + 1]; ++i) {
      const muon::Tile mate{tiles[i]};
      const bool crosses =
          static_cast<unsigned>(mate.column() - first_column) < static_cast<unsigned>(wanted_columns) &&
          static_cast<unsigned>(mate.row() - first_row) < static_cast<unsigned>(wanted_rows) &&
          (is_x || mate.grid().rows < pads.rows);
      is_crossed |= crosses;
      if (crosses && is_x) hit(muon::Tile::at(pads, area, own.quarter(), own.column(), mate.row()), 1);
    }
    if (!is_crossed) hit(own, 0);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const MuonGeometry& detector = block.read(geometry);
    const BankList banks = block.read(raw);
    int* offsets = block.global_scratch<int>(banks.size + 1);
    if (block.failed()) return;
    const int version = usual_version(banks);
    block.for_each(banks.size, [&](int b) {
      int n = 0;
      const Cause cause =
          muon::for_channels(banks[b], detector, [&](int tile, int /*time*/) { n += ones(tile != 0); });
      if (cause != Cause::none) block.flag(cause, banks[b]);
      if (banks[b].version != version && (version == muon::bank_version || version == muon::recorded_version))
        block.flag(Cause::bank_version, banks[b]);
      offsets[b] = n;
      // Recorded banks follow the others.
      const int first = banks[b].version == muon::recorded_version ? muon::boards : 0;
      if (cause == Cause::none)
        block.enter_hits(occupancy, first + (banks[b].source & muon::recorded_source_bits), n);
    });
    if (block.failed()) return;
    const int n = block.exclusive_scan(offsets, banks.size);
    if (n > max_channels) return block.flag(Cause::too_many_combinations);
    const auto fired = block.global_scratch<Channels>(n);
    const auto sort = block.global_scratch<Sort>(n, bins);
    if (block.failed()) return;
    block.for_each(banks.size, [&](int b) {
      int i = offsets[b];
      muon::for_channels(banks[b], detector, [&](int tile, int time) {
        if (tile == 0) return;
        fired.unsorted[i] = tile;
        fired.times[i++] = time;
      });
    });
    sort.by_bin(
        block, [&](int i) { return bin_of({fired.unsorted[i]}); },
        [&](int i, int row) {
          fired.order[row] = i;
          fired.tiles[row] = fired.unsorted[i];
        });

    block.for_each(n, [&](int i) {
      int size = 0;
      for_hits({fired.tiles[i]}, fired.tiles, sort.offsets,
               [&](muon::Tile /*tile*/, int /*is_crossed*/) { ++size; });
      fired.first_hit[i] = size;
    });
    const auto out = block.reserve(hits, block.exclusive_scan(fired.first_hit, n));
    const auto starts = block.reserve(index, muon::areas + 1);
    if (block.failed()) return;
    block.for_each(starts.size, [&](int area) {
      starts.first[area] = fired.first_hit[sort.offsets[ptrdiff_t{8} * area]];
    });
    block.for_each(n, [&](int i) {
      int row = fired.first_hit[i];
      if (row == fired.first_hit[i + 1]) return;
      for_hits({fired.tiles[i]}, fired.tiles, sort.offsets, [&](muon::Tile tile, int is_crossed) {
        const MuonGeometry::Place place = detector.place(tile);
        put(out, row++,
            {tile.name, tile.area() / muon::regions, tile.area() % muon::regions, is_crossed,
             fired.times[fired.order[i]], place.x, place.y, place.z, place.half_x, place.half_y});
      });
    });
  }
};

SLUICE_ALGORITHM(MuonDecode, "muon_decode", "Decodes the muon stations, and crosses their strips into pads.");

}  // namespace sluice
