// An algorithm that gives each VELO track its slope to the beam, and a line that keeps events with many
// tracks at a wide angle.
#include "device/common/math.h"
#include "device/select/line.h"
#include "device/velo/collections.h"

namespace sluice {

SLUICE_COLLECTION(TrackSlopes, "track_slopes", (float, slope));
SLUICE_COLLECTION(WideCandidates, "wide_candidates", (int32_t, velo_track), (float, slope));

struct MeasureSlopes {
  Input<VeloTracks> tracks;
  Output<TrackSlopes> slopes;

  void declare(Declaration& d) {
    d.input(tracks, "tracks");
    d.output(slopes, "slopes", tracks.size);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto out = block.reserve(slopes, in.size);
    if (block.failed()) return;
    block.for_each(in.size, [&](int i) { out.slope[i] = sqrt(norm2(in.tx[i], in.ty[i])); });
  }
};

SLUICE_ALGORITHM(MeasureSlopes, "track_slopes", "Gives each VELO track its slope to the beam.");

struct WideTracks {
  Input<TrackSlopes> slopes;
  RowSelection<WideCandidates> selection;
  float min_slope;

  void declare(Declaration& d) {
    d.parameter(min_slope, "min_slope", 0.3, {0, 10}, "", "The tangent of the track's angle to the beam.");
    d.input(slopes, "slopes");
    selection.declare(d, slopes);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(slopes);
    selection.run(
        block, in.size, [&](Lanes at) { return at.load(in.slope) >= min_slope; },
        [&](const auto& out, int i, int track) {
          out.velo_track[i] = track;
          out.slope[i] = in.slope[track];
        });
  }
};

SLUICE_ALGORITHM(WideTracks, "wide_tracks", "Fires on tracks at a wide angle to the beam.");

}  // namespace sluice
