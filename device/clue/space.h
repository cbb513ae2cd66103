// An event whose points all its blocks work on together: one with a large layer, or with other than two
// coordinates. Up to three coordinates are cut into tiles, and the tiles of all layers share one ring.
#pragma once

#include "device/clue/collections.h"
#include "device/clue/layer.h"
#include "device/clue/readout.h"
#include "device/common/event_scan.h"

namespace sluice::clue {

struct Grid {
  // So that two steps' keys never agree.
  static constexpr int most_strips = 8000;

  int along, across, deep;  // coordinates, or -1. The first is never periodic
  Axis across_axis, deep_axis;
  float per_tile;
  float covered;  // a strip is at least this wide, and a tile half as long
  int density_tiles;
};

struct SpaceSettings {
  float period[calorimeter::max_dimensions];  // or 0
  int has_periods;
  Grid plane, volume;
};

// Each of the calls that take a block is a launch, and they come in the order of these two classes.
class SortedSpace {
 public:
  static constexpr int parts = 128, head_words = 2 + parts, padding = 16;

  // `words` has words_for() elements, and `places` one for each hit.
  SLUICE_DEVICE SortedSpace(const SpaceSettings& settings, int dimensions, int n, int* words, int* places,
                            Records<Point> records)
      : space_(settings),
        grid_(dimensions > 2 ? settings.volume : settings.plane),
        dimensions_(dimensions),
        n_(n),
        bins_(TileRing::sized_for(n, 1).bins),
        height_(height_for(n)),
        words_(words),
        places_(places),
        records_(records) {}

  SLUICE_DEVICE static int words_for(int n, int dimensions) {
    return head_words + TileRing::sized_for(n, 1).bins + 2 + (first_coordinate + dimensions) * height_for(n);
  }
  static int64_t most_words(int64_t n, int64_t more_coordinates) {
    constexpr int all = first_coordinate + calorimeter::max_dimensions;
    return head_words + 2 * n + 66 + (first_coordinate + 2) * n + more_coordinates +
           int64_t{all} * (padding + 1);
  }

  SLUICE_DEVICE void clear(const Block& block) const {
    if (block.part() == 0 && block.thread() == 0) has_layers() = 0;
    scan().clear(block);
  }

  // `more` has each hit's coordinates beyond x and y.
  SLUICE_DEVICE void count(const Block& block, const CaloHits::View& hits, const float* more) const {
    int* bin_by_row = column(rho_column);
    bool differs = false;
    block.for_share(n_, [&](int i) {
      bin_by_row[i] = cell_of(hits.x[i], hits.y[i], third(more, i), hits.layer[i]).bin;
      differs = differs || hits.layer[i] != hits.layer[0];
    });
    block.for_share(n_, [&](int i) { places_[i] = Block::atomic_add(offsets()[bin_by_row[i]], 1); });
    if (differs) Block::atomic_store(has_layers(), 1);
  }

  [[nodiscard]] SLUICE_DEVICE EventScan scan() const { return {offsets(), bins_ + 1, words_ + 2}; }

  SLUICE_DEVICE void deal(const Block& block, const CaloHits::View& hits) const {
    const int* bin_by_row = column(rho_column);
    block.for_share(n_, [&](int i) { places_[i] += offsets()[bin_by_row[i]]; });
    const int last = block.share(n_).end - 1;
    block.for_share(n_, [&](int i) {
      records_.prefetch_one(places_[min(i + 32, last)]);
      records_.set(places_[i], {hits.x[i], hits.y[i], hits.weight[i], i});
    });
  }

  // The pairs that the searches will compare for the points of crowded bins. It gives this thread's share.
  [[nodiscard]] SLUICE_DEVICE uint64_t crowded_pairs(const Block& block) const {
    constexpr int crowded = 16;
    const int* begins = offsets();
    const int slabs = ones(grid_.deep >= 0);
    uint64_t pairs = 0;
    block.for_share(bins_, [&](int b) {
      const int size = begins[b + 1] - begins[b];
      for (int slab = -slabs; size >= crowded && slab <= slabs; ++slab) {
        for (int strip = -1; strip <= 1; ++strip)
          pairs += uint64_t{2} * size * ring().points_near(b, shift(strip, slab, 0), 2);
      }
    });
    return pairs;
  }

  // Fills the columns in the order of the bins, and within a bin in that of the rows.
  SLUICE_DEVICE void arrange(const Block& block, const CaloHits::View& hits, const float* more,
                             float amplitude) const {
    const bool is_layered = has_layers() != 0;
    block.for_share(n_, [&](int dealt) {
      const Point<float> point = records_[dealt];
      const int layer = hits.layer[is_layered ? point.row : 0];
      const Cell cell = cell_of(point.along, point.across, third(more, point.row), layer);
      int i = dealt;
      if constexpr (!Block::is_serial) {
        const Range mates{offsets()[cell.bin], offsets()[cell.bin + 1]};
        i = mates.begin;
        for (int other = mates.begin; other < mates.end; ++other) i += ones(records_[other].row < point.row);
        places_[point.row] = i;
      }
      column(bin_column)[i] = cell.bin;
      column(strip_column)[i] = cell.strip;
      column(slab_column)[i] = cell.slab;
      column(key_column)[i] = key_of(cell.strip, cell.slab);
      column(layer_column)[i] = layer;
      column(earliness_column)[i] = INT32_MAX - point.row;
      reals(weight_column)[i] = point.weight;
      reals(link_column)[i] = point.weight * amplitude;
      coordinate(0)[i] = wrapped(point.along, 0);
      coordinate(1)[i] = wrapped(point.across, 1);
      for (int d = 2; d < dimensions_; ++d)
        coordinate(d)[i] = wrapped(more[point.row * (dimensions_ - 2) + d - 2], d);
    });
  }

 protected:
  // Until the search for higher points, a link's column holds what its point gives to the neighbours.
  enum Column : uint8_t {
    bin_column,
    strip_column,
    slab_column,
    key_column,
    layer_column,
    earliness_column,
    rho_column,
    weight_column,
    link_column,
    first_coordinate
  };
  static constexpr int key_bits = (1 << 30) - 1;

  [[nodiscard]] SLUICE_DEVICE int& has_layers() const { return words_[0]; }
  [[nodiscard]] SLUICE_DEVICE int* offsets() const { return words_ + head_words; }
  [[nodiscard]] SLUICE_DEVICE int* column(int c) const { return offsets() + (bins_ + 2 + c * height_); }
  [[nodiscard]] SLUICE_DEVICE float* reals(int c) const { return reinterpret_cast<float*>(column(c)); }
  [[nodiscard]] SLUICE_DEVICE float* coordinate(int d) const { return reals(first_coordinate + d); }

  // With a stride of one, so that its steps are shifts.
  [[nodiscard]] SLUICE_DEVICE TileRing ring(int strips = 0) const {
    return {offsets(), column(bin_column), n_, bins_, 1, strips};
  }

  // How far round the ring so many strips, slabs and layers lead.
  [[nodiscard]] SLUICE_DEVICE int shift(int strips, int slabs, int layers) const {
    return static_cast<int>(static_cast<unsigned>(strips) * per_strip_ +
                            static_cast<unsigned>(slabs) * per_slab_ +
                            static_cast<unsigned>(layers) * per_layer_) &
           (bins_ - 1);
  }
  // It tells neighbouring strips apart where their windows overlap on the ring.
  SLUICE_DEVICE static int key_of(int strip, int slab) {
    return static_cast<int>(static_cast<unsigned>(strip) + (static_cast<unsigned>(slab) << 16)) & key_bits;
  }

  const SpaceSettings& space_;
  const Grid& grid_;
  int dimensions_, n_, bins_, height_;
  int* words_;
  int* places_;  // of each hit among the columns
  Records<Point> records_;

 private:
  struct Cell {
    int strip, slab, bin;
  };

  [[nodiscard]] SLUICE_DEVICE unsigned stride_of(float share) const {
    return static_cast<unsigned>(to_float(bins_) * share) | 1U;
  }
  // These shares of the ring spread them evenly.
  unsigned per_strip_ = stride_of(grid_.deep < 0 ? 0.618034F : 0.754878F), per_slab_ = stride_of(0.56984F),
           per_layer_ = stride_of(0.414214F);

  // Even, so that the next event's words are aligned for its sums.
  SLUICE_DEVICE static int height_for(int n) { return (n + padding + 1) & ~1; }

  [[nodiscard]] SLUICE_DEVICE float wrapped(float value, int d) const {
    return space_.period[d] == 0 ? value : Axis::wrap(value, space_.period[d]);
  }
  [[nodiscard]] SLUICE_DEVICE float third(const float* more, int row) const {
    const int place = row * (dimensions_ - 2);
    return dimensions_ > 2 ? more[place] : 0;
  }
  [[nodiscard]] SLUICE_DEVICE Cell cell_of(float x, float y, float z, int layer) const {
    const auto pick = [&](int d) { return d == 0 ? x : (d == 1 ? y : (d == 2 ? z : 0.F)); };
    const int strip = grid_.across_axis.strip_of(grid_.across_axis.wrapped(pick(grid_.across)));
    const int slab = grid_.deep < 0 ? 0 : grid_.deep_axis.strip_of(grid_.deep_axis.wrapped(pick(grid_.deep)));
    const int tile = Axis::count_from(pick(grid_.along), grid_.per_tile) & (bins_ - 1);
    return {strip, slab, (tile + shift(strip, slab, layer)) & (bins_ - 1)};
  }
};

}  // namespace sluice::clue
