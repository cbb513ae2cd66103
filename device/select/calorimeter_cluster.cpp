// An ECAL cluster of high transverse energy: a photon, an electron or a neutral pion.
#include "device/clue/collections.h"
#include "device/ecal/cluster_energy.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(ClusterCandidates, "cluster_candidates",
                  (int32_t, cluster, "", "A row of `clue_clusters`."),
                  (float, energy, "MeV", "Its energy, and the transverse part of that."), (float, et, "MeV"));

struct CalorimeterCluster {
  static constexpr LaunchShape shape = line_shape;

  Input<ClueClusters> clusters;
  RowSelection<ClusterCandidates> selection;
  float min_et;

  void declare(Declaration& d) {
    d.parameter(min_et, "min_et", 5500, {0, 1e7}, "MeV", "The least transverse energy of the cluster.");
    d.input(clusters, "clusters");
    selection.declare(d, clusters);
    d.link(selection.candidates, "cluster", "cluster", clusters);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(clusters);
    const auto et = [](const auto& cluster) {
      return ecal::transverse_energy(cluster.energy, cluster.x, cluster.y);
    };
    selection.run(
        block, in.size, [&](Lanes at) { return et(at.load(in)) >= min_et; },
        [&](const auto& out, int i, int c) {
          put(out, i, {.cluster = c, .energy = in.energy[c], .et = et(in[c])});
        });
  }
};

SLUICE_ALGORITHM(CalorimeterCluster, "calorimeter_cluster",
                 "Fires on an ECAL cluster of high transverse energy.");

}  // namespace sluice
