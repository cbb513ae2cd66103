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

  Banks raw;
  Constants<CalorimeterMask> mask;
  Constants<CalorimeterAlignment> alignment;
  Histogram occupancy;
  Output<CaloHits> hits;
  Output<CellSizes> sizes;

  void declare(Declaration& d) {
    int max_points = 0;
    d.parameter(max_points, "max_points", 2000000, {1, calorimeter::max_points},
                "An event with more hits is flagged.");
    const Size n{100000, max_points};
    raw = {calorimeter::hit_bank, 0, Records::bytes(n)};
    d.banks(raw, "calorimeter");
    d.constants(mask);
    d.constants(alignment);
    d.hits_per_source(occupancy, "calorimeter", calorimeter::max_layers);
    d.output(hits, "hits", n);
    d.auxiliary(sizes, "sizes", {});
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Fill>(*this, 128);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = Records{block.read(raw)}.count(block, calorimeter::bank_version);
    if (!block.failed()) block.reserve(hits, n);
  }

  SLUICE_DEVICE void run(Block& block, Fill /*step*/) const {
    const auto out = block.reopen(hits);
    Records{block.read(raw)}.unpack(block, out.size, [&](int i, const calorimeter::Hit& hit) {
      out.x[i] = hit.x;
      out.y[i] = hit.y;
      out.layer[i] = hit.layer;
      out.weight[i] = hit.weight;
      // False for a NaN too.
      return abs(hit.x) <= calorimeter::max_coordinate && abs(hit.y) <= calorimeter::max_coordinate &&
             hit.weight >= 0 && hit.weight <= calorimeter::max_weight && hit.layer >= 0 &&
             hit.layer < calorimeter::max_layers;
    });
    const Range mine = block.share(out.size);
    if (mine.size() == 0 || block.failed()) return;
    const ChannelMask& masked = block.read(mask);
    const LayerAlignment& moves = block.read(alignment);
    enter_sorted_hits(
        block, occupancy, mine, [&](Lanes at) { return at.load(out.layer) != at.load(out.layer + 1); },
        [&](int i) { return masked.has_source(out.layer[i]) ? -1 : out.layer[i]; });
    if (masked.is_set == 0 && moves.is_set == 0) return;
    // A masked hit keeps its row, by which the truth goes.
    block.for_share(out.size, [&](int i) {
      float z = 0;
      if (masked.has_source(out.layer[i])) out.weight[i] = 0;
      if (moves.is_set != 0) moves.layers[out.layer[i]].apply(out.x[i], out.y[i], z);
    });
  }
};

SLUICE_ALGORITHM(CalorimeterDecode, "calorimeter_decode", "Unpacks the hits of a layered calorimeter.");

}  // namespace sluice
