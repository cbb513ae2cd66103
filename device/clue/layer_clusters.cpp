// CLUE3D's input: the layer clusters that an event brings, or else CLUE's, placed in the calorimeter.
#include "device/clue/collections.h"
#include "device/clue/geometry.h"
#include "device/common/bank_records.h"
#include "device/common/math.h"
#include "stream/kernel.h"

namespace sluice {

struct LayerClustering {
  struct Reserve {};
  struct Fill {};
  using Cluster = calorimeter::LayerCluster;
  using Records = BankRecords<Cluster, calorimeter::layer_clusters_per_bank>;

  Banks raw;
  Input<ClueClusters> found;
  Constants<Calorimeter> geometry;
  Constants<CalorimeterMask> mask;
  Output<LayerClusters> clusters;

  void declare(Declaration& d) {
    int max_clusters = 0;
    d.parameter(max_clusters, "max_clusters", 750000, {1, calorimeter::max_layer_clusters},
                "An event with more layer clusters is flagged.");
    const Size n{50000, max_clusters};
    raw = {calorimeter::layer_cluster_bank, 0, Records::bytes({n.typical / 10, n.limit})};
    d.banks(raw, "calorimeter");
    d.input(found, "clusters");
    d.constants(geometry);
    d.constants(mask);
    d.output(clusters, "clusters", n);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    // Flags keep their place. An event that got no rows gives this launch nothing to do.
    launcher.at_place(1).launch<Fill>(*this, launcher.blocks_for(clusters.size));
  }

  // False for a NaN too.
  SLUICE_DEVICE static bool is_sound(const Cluster& c) {
    const auto fits = [](float value) { return abs(value) <= calorimeter::max_length; };
    return fits(c.x) && fits(c.y) && fits(c.z) && fits(c.eta) && abs(c.phi) <= calorimeter::max_phi &&
           fits(c.r_over_absz) && c.r_over_absz >= 0 && fits(c.radius) && c.radius >= 0 && c.energy >= 0 &&
           c.energy <= calorimeter::max_weight && c.layer >= 0 && c.layer < calorimeter::max_layers &&
           (c.is_silicon & ~1) == 0;
  }

  SLUICE_DEVICE static Cluster place(const Calorimeter& detector, float x, float y, int layer, float energy) {
    const float z = detector.z[layer];
    const float r = max(sqrt(norm2(x, y)), 1e-6F);
    const float eta = logarithm((abs(z) + sqrt(norm2(r, z))) / r);
    const bool is_silicon = r <= detector.silicon_radius[layer];
    return {x,
            y,
            z,
            z < 0 ? -eta : eta,
            azimuth_of(x, y),
            r / abs(z),
            is_silicon ? 0 : r * detector.tile_angle,
            energy,
            layer,
            ones(is_silicon)};
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = Records{block.read(raw)}.count(block, calorimeter::bank_version);
    if (!block.failed()) block.reserve(clusters, n > 0 ? n : block.read(found).size);
  }

  SLUICE_DEVICE void run(Block& block, Fill /*step*/) const {
    const Records given{block.read(raw)};
    const auto in = block.read(found);
    const auto out = block.reopen(clusters);
    const auto keep = [&](int i, const Cluster& c) {
      out.x[i] = c.x;
      out.y[i] = c.y;
      out.z[i] = c.z;
      out.eta[i] = c.eta;
      out.phi[i] = c.phi;
      out.r_over_absz[i] = c.r_over_absz;
      out.radius[i] = c.radius;
      out.layer[i] = c.layer;
      out.energy[i] = c.energy;
      out.isSilicon[i] = c.is_silicon;
      if (!is_sound(c)) return false;
      if (block.read(mask).has_source(c.layer)) out.energy[i] = 0;
      return true;
    };
    if (given.banks.size > 0 && given.banks[0].bytes > 0) return given.unpack(block, out.size, keep);
    const Calorimeter& detector = block.read(geometry);
    block.for_share(out.size, [&](int i) {
      const int layer = in.layer[i];
      if (layer < 0 || layer >= detector.layer_count ||
          !keep(i, place(detector, in.x[i], in.y[i], layer, in.energy[i])))
        block.flag(Cause::channel);
    });
  }
};

SLUICE_ALGORITHM(
    LayerClustering, "layer_clusters",
    "Unpacks the layer clusters of the input or, where it has none, gives CLUE's a place in space.");

}  // namespace sluice
