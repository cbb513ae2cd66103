// A track of high transverse momentum, as from a W or a Z.
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(HighPtCandidates, "high_pt_candidates", (int32_t, track, "", "A row of `fitted_tracks`."),
                  (float, pt, "MeV", "Its transverse momentum."));

struct HighPtTrack {
  static constexpr LaunchShape shape = line_shape;

  Input<FittedTracks> tracks;
  RowSelection<HighPtCandidates> selection;
  float min_pt, max_chi2, max_cost;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 12000, {0, 1e7}, "MeV", "The least transverse momentum of the track.");
    d.parameter(max_chi2, "max_chi2", 1.5, {0, 1e6}, "",
                "The largest chi2 of the track's fit, per degree of freedom.");
    d.parameter(max_cost, "max_cost", 3, {-100, 100}, "",
                "The largest cost of the track's match to the UT or the SciFi.");
    d.input(tracks, "tracks");
    selection.declare(d, tracks);
    d.link(selection.candidates, "track", "track", tracks);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    selection.run(
        block, in.size,
        [&](Lanes at) {
          const auto track = at.load(in);
          return track.pt >= min_pt && track.chi2 <= max_chi2 && track.cost <= max_cost;
        },
        [&](const auto& out, int i, int t) { put(out, i, {.track = t, .pt = in.pt[t]}); });
  }
};

SLUICE_ALGORITHM(HighPtTrack, "high_pt_track", "Fires on a track of high transverse momentum.");

}  // namespace sluice
