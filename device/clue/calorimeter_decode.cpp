// A layered calorimeter's banks into hits.
#include "device/clue/collections.h"
#include "device/clue/geometry.h"
#include "device/clue/readout.h"
#include "device/common/bank_records.h"
#include "device/common/hits_per_source.h"
#include "stream/kernel.h"

namespace sluice {

struct CalorimeterDecode {
  struct Reserve {};
  struct Fill {};
  using Records = BankRecords<calorimeter::Hit, calorimeter::hits_per_bank>;
  using Coordinates = BankRecords<float, calorimeter::coordinates_per_bank>;

  Banks raw, more_raw;
  Constants<CalorimeterMask> mask;
  Constants<CalorimeterAlignment> alignment;
  Histogram occupancy;
  Output<CaloHits> hits;
  Output<CellSizes> sizes;
  Output<MoreCoordinates> more;

  void declare(Declaration& d) {
    int max_points = 0;
    d.parameter(max_points, "max_points", 2000000, {1, calorimeter::max_points},
                "An event with more hits is flagged, as is one with over four times as many coordinates "
                "beyond x and y.");
    const Size n{100000, max_points};
    raw = {calorimeter::hit_bank, 0, Records::bytes(n)};
    d.banks(raw, "calorimeter");
    const Size values{0, int64_t{max_points} * calorimeter::coordinates_per_point + 1};
    more_raw = {calorimeter::coordinate_bank, 0, {0, Coordinates::bytes(values).limit}};
    d.banks(more_raw, "calorimeter");
    d.constants(mask);
    d.constants(alignment);
    d.hits_per_source(occupancy, "calorimeter", calorimeter::max_layers);
    d.output(hits, "hits", n);
    d.auxiliary(sizes, "sizes", {});
    d.auxiliary(more, "more", values);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Fill>(*this, Launcher::most_blocks_for(hits.size, 2048));
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = Records{block.read(raw)}.count(block, calorimeter::bank_version);
    const Coordinates given{block.read(more_raw)};
    const int values = given.count(block, calorimeter::bank_version);
    if (block.failed()) return;
    block.reserve(hits, n);
    if (given.banks.size == 0) return;
    const float dimensions = values > 0 ? as_float(static_cast<int>(given.banks[0].words[0])) : 0;
    const int whole =
        dimensions >= 1 && dimensions <= calorimeter::max_dimensions ? static_cast<int>(dimensions) : 0;
    if (whole == 0 || to_float(whole) != dimensions || values != 1 + int64_t{n} * max(whole - 2, 0))
      return block.flag(Cause::bank_length, given.banks[0]);
    block.reserve(more, values);
  }

  SLUICE_DEVICE void run(Block& block, Fill /*step*/) const {
    const auto out = block.reopen(hits);
    const auto values = block.reopen(more);
    const bool takes_any_layer = values.size > 0;
    Coordinates{block.read(more_raw)}.unpack(block, values.size, [&](int i, float value) {
      values.value[i] = value;
      return abs(value) <= calorimeter::max_coordinate;
    });
    const auto is_known = [](int layer) { return layer >= 0 && layer < calorimeter::max_layers; };
    Records{block.read(raw)}.unpack(block, out.size, [&](int i, const calorimeter::Hit& hit) {
      out.x[i] = hit.x;
      out.y[i] = hit.y;
      out.layer[i] = hit.layer;
      out.weight[i] = hit.weight;
      // False for a NaN too.
      return abs(hit.x) <= calorimeter::max_coordinate && abs(hit.y) <= calorimeter::max_coordinate &&
             hit.weight >= 0 && hit.weight <= calorimeter::max_weight &&
             (is_known(hit.layer) || takes_any_layer);
    });
    const Range mine = block.share(out.size);
    if (mine.size() == 0 || block.failed()) return;
    const ChannelMask& masked = block.read(mask);
    const LayerAlignment& moves = block.read(alignment);
    enter_sorted_hits(
        block, occupancy, mine, [&](Lanes at) { return at.load(out.layer) != at.load(out.layer + 1); },
        [&](int i) {
          return !is_known(out.layer[i]) || masked.has_source(out.layer[i]) ? -1 : out.layer[i];
        });
    if (masked.is_set == 0 && moves.is_set == 0) return;
    // A masked hit keeps its row, by which the truth goes.
    block.for_share(out.size, [&](int i) {
      if (!is_known(out.layer[i])) return;
      float z = 0;
      if (masked.has_source(out.layer[i])) out.weight[i] = 0;
      if (moves.is_set != 0) moves.layers[out.layer[i]].apply(out.x[i], out.y[i], z);
    });
  }
};

SLUICE_ALGORITHM(CalorimeterDecode, "calorimeter_decode", "Unpacks the hits of a layered calorimeter.");

}  // namespace sluice
