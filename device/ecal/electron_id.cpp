// Adds up the ECAL's energy round each long track. An electron leaves all of its own there.
#include "device/clue/collections.h"
#include "device/common/math.h"
#include "device/ecal/collections.h"
#include "device/ecal/readout.h"
#include "device/scifi/collections.h"
#include "stream/kernel.h"

namespace sluice {

struct ElectronId {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 48};

  Input<LongTracks> tracks;
  Input<CaloHits> hits;
  Input<CellSizes> sizes;
  Output<ElectronIds> ids;
  float reach;

  void declare(Declaration& d) {
    d.parameter(reach, "reach", 45, {0, 1000}, "mm",
                "A cell counts if the track passes this near its edge, in x and in y.");
    d.input(tracks, "tracks");
    d.input(hits, "hits");
    d.input(sizes, hits);
    d.more_columns(ids, "ids", tracks);
  }

  SLUICE_DEVICE void run(Block& block) const {
    constexpr float lever = ecal::shower_z - scifi::end_z;
    const auto in = block.read(tracks);
    const auto cells = block.read(hits);
    const auto widths = block.read(sizes);
    const auto out = block.reserve(ids, in.size);
    if (block.failed()) return;
    block.for_lanes_once(in.size, [&](Lanes at) {
      const auto track = at.load(in);
      const Float x = fma(track.tx, Float(lever), track.x), y = fma(track.ty, Float(lever), track.y);
      Float energy = 0.F;
      for (int h = 0; h < min(cells.size, widths.size); ++h) {
        const float window = fma(widths.fraction[h], 0.5F * ecal::module_width, reach);
        energy =
            energy + where(max(abs(x - cells.x[h]), abs(y - cells.y[h])) < window, Float(cells.weight[h]));
      }
      at.store(out, {energy * abs(track.qop)});
    });
  }
};

SLUICE_ALGORITHM(ElectronId, "electron_id", "Gives each long track the ECAL's energy over its momentum.");

}  // namespace sluice
