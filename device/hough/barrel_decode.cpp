// A barrel's banks into space points.
#include "device/common/bank_records.h"
#include "device/common/channel_mask.h"
#include "device/common/layer_alignment.h"
#include "device/hough/collections.h"
#include "device/hough/geometry.h"
#include "device/hough/readout.h"
#include "stream/kernel.h"

namespace sluice {

struct BarrelMask : ChannelMask {
  static constexpr const char* name = "barrel_mask";
};
struct BarrelAlignment : LayerAlignment {
  static constexpr const char* name = "barrel_alignment";
};

struct BarrelDecode {
  struct Reserve {};
  struct Unpack {};
  using Records = BankRecords<hough::Hit, hough::hits_per_bank>;

  Banks raw;
  Constants<PointBarrel> geometry;
  Constants<BarrelMask> mask;
  Constants<BarrelAlignment> alignment;
  Output<BarrelHits> hits;

  void declare(Declaration& d) {
    int max_hits = 0;
    d.parameter(max_hits, "max_hits", 250000, {1, hough::max_hits}, "An event with more hits is flagged.");
    const Size n{std::min(10000, max_hits / 3 + 1), max_hits};
    raw = {hough::hit_bank, 0, Records::bytes(n)};
    d.banks(raw, "barrel");
    d.constants(geometry);
    d.constants(mask);
    d.constants(alignment);
    d.output(hits, "hits", n);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Unpack>(*this, hough::blocks_per_event);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = Records{block.read(raw)}.count(block, hough::bank_version);
    if (!block.failed()) block.reserve(hits, n);
  }

  SLUICE_DEVICE void run(Block& block, Unpack /*step*/) const {
    const auto out = block.reopen(hits);
    const Barrel& barrel = block.read(geometry).barrel;
    Records{block.read(raw)}.unpack(block, out.size, [out, &barrel](int i, const hough::Hit& hit) {
      out.id[i] = hit.id;
      out.layer[i] = hit.layer;
      out.x[i] = hit.x;
      out.y[i] = hit.y;
      out.z[i] = hit.z;
      return hough::is_on_its_layer(hit, barrel);
    });
    const ChannelMask& masked = block.read(mask);
    const LayerAlignment& moves = block.read(alignment);
    if ((masked.is_set == 0 && moves.is_set == 0) || block.failed()) return;
    // A masked hit keeps its row, by which the truth goes.
    block.for_share(out.size, [&](int i) {
      const hough::Hit hit{0, out.layer[i], out.x[i], out.y[i], out.z[i]};
      if (masked.has_source(hit.layer) || masked.has_channel(hough::channel_of(hit, barrel)))
        out.layer[i] = -1;
      if (moves.is_set != 0) moves.layers[hit.layer].apply(out.x[i], out.y[i], out.z[i]);
    });
  }
};

SLUICE_ALGORITHM(BarrelDecode, "barrel_decode", "Unpacks the space points of a barrel.");

}  // namespace sluice
