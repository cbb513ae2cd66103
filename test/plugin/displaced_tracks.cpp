// Lists the VELO tracks that miss the beam line, as those from the decay of a long-lived particle do.
#include "device/common/math.h"
#include "device/velo/collections.h"
#include "stream/kernel.h"

namespace sluice {

SLUICE_COLLECTION(Displaced, "displaced_tracks", (int32_t, velo_track), (float, distance));

struct DisplacedTracks {
  Input<VeloTracks> tracks;
  Constants<Beamline> beamline;
  Output<Displaced> displaced;
  Histogram radius;
  float min_distance;

  void declare(Declaration& d) {
    d.parameter(min_distance, "min_distance", 0.2, {0, 100}, "mm", "The least distance from the beam line.");
    d.input(tracks, "tracks");
    d.constants(beamline);
    d.output(displaced, "tracks", {tracks.size.typical / 4, tracks.size.limit});
    d.histogram(radius, "radius", {20, 0, 20}, "mm", "How far the tracks miss the beam line.");
    d.scratch<int>(tracks.size);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const Beamline beam = block.read(beamline);
    const auto distance = [&](const auto& track) { return sqrt(norm2(track.x - beam.x, track.y - beam.y)); };
    int* chosen = block.scratch<int>(in.size);
    if (block.failed()) return;

    const int n =
        block.select(in.size, chosen, [&](Lanes at) { return distance(at.load(in)) >= min_distance; });
    const auto out = block.reserve(displaced, n);
    if (block.failed()) return;
    block.for_each(n, [&](int i) {
      put(out, i, {.velo_track = chosen[i], .distance = distance(in[chosen[i]])});
      block.enter(radius, out.distance[i]);
    });
  }
};

SLUICE_ALGORITHM(DisplacedTracks, "displaced_tracks", "Lists the VELO tracks that miss the beam line.");

}  // namespace sluice
