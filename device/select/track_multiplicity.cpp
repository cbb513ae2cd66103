// An event with very many or very few VELO tracks.
#include "device/select/line.h"
#include "device/velo/collections.h"

namespace sluice {

SLUICE_COLLECTION(MultiplicityCandidates, "multiplicity_candidates",
                  (int32_t, tracks, "", "The number of VELO tracks."));

struct TrackMultiplicity {
  static constexpr LaunchShape shape = line_shape;

  Input<VeloTracks> tracks;
  Output<MultiplicityCandidates> candidates;
  int min_tracks, max_tracks;

  void declare(Declaration& d) {
    d.parameter(min_tracks, "min_tracks", 700, {0, 1e6}, "The fewest VELO tracks.");
    d.parameter(max_tracks, "max_tracks", 1000000, {0, 1e6}, "The most VELO tracks.");
    d.require(min_tracks <= max_tracks, "min_tracks must not be above max_tracks");
    d.input(tracks, "tracks");
    d.candidates(candidates, {1, 1});
  }

  SLUICE_DEVICE void run(Block& block) const {
    const int n = block.read(tracks).size;
    if (n < min_tracks || n > max_tracks) return;
    const auto out = block.reserve(candidates, 1);
    if (!block.failed()) block.fill(out.tracks, 1, n);
  }
};

SLUICE_ALGORITHM(TrackMultiplicity, "track_multiplicity",
                 "Fires if the number of VELO tracks is in a range.");

}  // namespace sluice
