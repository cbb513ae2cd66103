// A tracker's banks into space points.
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
  struct Unpack {
    static constexpr LaunchShape shape{.shared_bytes = 2 << 10};
  };
  using Records = BankRecords<hough::Hit, hough::hits_per_bank>;

  Banks raw;
  Constants<Tracker> geometry;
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
    d.scratch({0, scratch_of<hough::Bounds>(Tracker::max_surfaces).limit * Launcher::most_blocks});
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Unpack>(*this, launcher.blocks_for(hits.size, 256));
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = Records{block.read(raw)}.count(block, hough::bank_version);
    if (!block.failed()) block.reserve(hits, n);
  }

  SLUICE_DEVICE void run(Block& block, Unpack /*step*/) const {
    const auto out = block.reopen(hits);
    const Tracker& tracker = block.read(geometry);
    if (block.share(out.size).size() == 0) return;
    auto* bounds = block.scratch<hough::Bounds>(tracker.count);
    if (block.failed()) return;
    block.for_each(tracker.count, [&](int s) { bounds[s] = hough::Bounds::of(tracker.surfaces[s]); });
    Records{block.read(raw)}.unpack(
        block, out.size,
        [out, bounds, surfaces = tracker.surfaces, count = tracker.count](int i, const hough::Hit& hit) {
          out.id[i] = hit.id;
          out.layer[i] = hit.layer;
          out.x[i] = hit.x;
          out.y[i] = hit.y;
          out.z[i] = hit.z;
          return hit.layer >= 0 && hit.layer < count && bounds[hit.layer].hold(hit, surfaces[hit.layer]);
        });
    const ChannelMask& masked = block.read(mask);
    const LayerAlignment& moves = block.read(alignment);
    if ((masked.is_set == 0 && moves.is_set == 0) || block.failed()) return;
    // A masked hit keeps its row, by which the truth goes.
    block.for_share(out.size, [&](int i) {
      const hough::Hit hit{0, out.layer[i], out.x[i], out.y[i], out.z[i]};
      if (masked.has_source(hit.layer) || masked.has_channel(hough::channel_of(hit, tracker)))
        out.layer[i] = -1;
      if (moves.is_set != 0) moves.layers[hit.layer].apply(out.x[i], out.y[i], out.z[i]);
    });
  }
};

SLUICE_ALGORITHM(BarrelDecode, "barrel_decode", "Unpacks the space points of a tracker.");

}  // namespace sluice
