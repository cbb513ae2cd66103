// One track that misses every primary vertex, as from a beauty or charm decay.
#include "device/common/math.h"
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(DisplacedTrackCandidates, "displaced_track_candidates",
                  (int32_t, track, "", "A row of `fitted_tracks`."),
                  (float, pt, "MeV", "As in `fitted_tracks`."), (float, ip, "mm"), (float, ip_chi2));

struct DisplacedTrack {
  static constexpr LaunchShape shape = line_shape;

  Input<FittedTracks> tracks;
  RowSelection<DisplacedTrackCandidates> selection;
  float min_pt, min_ip_chi2, soft_pt, max_ip, max_chi2, max_cost;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 1500, {0, 1e7}, "MeV", "The least transverse momentum of the track.");
    d.parameter(min_ip_chi2, "min_ip_chi2", 50, {0, 1e6}, "",
                "The least chi2 by which a hard track misses every primary vertex.");
    d.parameter(soft_pt, "soft_pt", 4500, {0, 1e7}, "MeV",
                "A softer track needs 1 + (soft_pt / pT)^4 times min_ip_chi2.");
    d.parameter(
        max_ip, "max_ip", 1.5, {0, 1e4}, "mm",
        "The largest impact parameter. Tracks beyond it are mostly from strange particles or from matter.");
    d.parameter(max_chi2, "max_chi2", 1.5, {0, 1e6}, "",
                "The largest chi2 of the track's fit, per degree of freedom.");
    d.parameter(max_cost, "max_cost", 3.5, {-100, 100}, "",
                "The largest cost of the track's match to the UT or the SciFi.");
    d.input(tracks, "tracks");
    selection.declare(d, tracks);
    d.link(selection.candidates, "track", "track", tracks);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto test = [&](Lanes at) {
      const auto track = at.load(in);
      return track.pt >= min_pt &&
             track.ip_chi2 >= min_ip_chi2 * (1.F + square(square(soft_pt / track.pt))) &&
             track.ip <= max_ip && track.chi2 <= max_chi2 && track.cost <= max_cost;
    };
    selection.run(block, in.size, test, [&](const auto& out, int i, int t) {
      put(out, i, {.track = t, .pt = in.pt[t], .ip = in.ip[t], .ip_chi2 = in.ip_chi2[t]});
    });
  }
};

SLUICE_ALGORITHM(DisplacedTrack, "displaced_track",
                 "Fires on a hard track that misses every primary vertex.");

}  // namespace sluice
