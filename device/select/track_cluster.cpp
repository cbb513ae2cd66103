// A track that points at an ECAL cluster of about its own momentum, as an electron does.
#include "device/clue/collections.h"
#include "device/common/math.h"
#include "device/ecal/geometry.h"
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(TrackClusterCandidates, "track_cluster_candidates",
                  (int32_t, track, "", "A row of `fitted_tracks`."),
                  (int32_t, cluster, "", "The row of its cluster."),
                  (float, pt, "MeV", "The track's transverse momentum."),
                  (float, energy_over_p, "", "The cluster's energy over the track's momentum."));

struct TrackCluster {
  static constexpr LaunchShape shape = line_shape;

  Input<FittedTracks> tracks;
  Input<ClueClusters> clusters;
  Constants<Dipole> magnet;
  RowSelection<TrackClusterCandidates> selection;
  float min_pt, min_ip_chi2, max_distance, max_ratio;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 1800, {0, 1e7}, "MeV",
                "The least transverse momentum, both by the track and by the cluster's energy.");
    d.parameter(min_ip_chi2, "min_ip_chi2", 25, {0, 1e6}, "",
                "The least chi2 by which the track misses every primary vertex.");
    d.parameter(
        max_distance, "max_distance", 70, {0, 1e4}, "mm",
        "How far the track may pass from the cluster. In x, a tenth of the magnet's deflection is added.");
    d.parameter(max_ratio, "max_ratio", 1.6, {1, 100}, "",
                "The largest ratio of energy to momentum, or of momentum to energy.");
    d.input(tracks, "tracks");
    d.input(clusters, "clusters");
    d.constants(magnet);
    selection.declare(d, tracks);
    d.link(selection.candidates, "track", "track", tracks);
  }

  // The nearest cluster, or -1. Its energy stands for the momentum, which it measures far better than the UT.
  SLUICE_DEVICE int match(const Block& block, int t) const {
    const auto in = block.read(tracks);
    const auto calo = block.read(clusters);
    const Dipole& dipole = block.read(magnet);
    const float x = fma(ecal::shower_z - in.z[t], in.tx[t], in.x[t]),
                y = fma(ecal::shower_z - in.z[t], in.ty[t], in.y[t]);
    int nearest = -1;
    float least_miss = 1;
    SLUICE_SHORT_LOOP
    for (int c = 0; c < calo.size; ++c) {
      const float ratio = calo.energy[c] / in.p[t];
      if (abs(calo.y[c] - y) > max_distance || ratio > max_ratio || ratio * max_ratio < 1 ||
          ratio * in.pt[t] < min_pt)
        continue;
      const float deflection =
          to_float(in.charge[t]) * dipole.kick * (ecal::shower_z - dipole.z) / calo.energy[c];
      const float miss = norm2((calo.x[c] - x - deflection) / (max_distance + 0.1F * abs(deflection)),
                               (calo.y[c] - y) / max_distance);
      if (miss < least_miss) least_miss = miss, nearest = c;
    }
    return nearest;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto test = [&](Lanes at) {
      Mask is_matched = false;
      for (int left = bits(at.valid() && at.load(in.pt) >= min_pt && at.load(in.ip_chi2) >= min_ip_chi2);
           left != 0; left &= left - 1) {
        const int t = at.first() + lowest_bit(left);
        if (match(block, t) >= 0) is_matched = is_matched || at.index() == t;
      }
      return is_matched;
    };
    selection.run(block, in.size, test, [&](const auto& out, int i, int t) {
      const int c = match(block, t);
      put(out, i,
          {.track = t,
           .cluster = c,
           .pt = in.pt[t],
           .energy_over_p = block.read(clusters).energy[c] / in.p[t]});
    });
  }
};

SLUICE_ALGORITHM(TrackCluster, "track_cluster",
                 "Fires on a track that matches an ECAL cluster in place and energy.");

}  // namespace sluice
