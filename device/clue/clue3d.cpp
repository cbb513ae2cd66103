// CLUE3D: links layer clusters across layers into showers.
#include "device/clue/assignment.h"
#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "device/clue/tile_ring.h"
#include "device/common/bin_sort.h"
#include "device/common/event_scan.h"
#include "device/common/math.h"
#include "stream/kernel.h"

namespace sluice {

// Layer clusters in the order of their bins. `own_radius` is negative for silicon. `nearest` is -1, or holds
// a layer and a row.
SLUICE_COLLECTION(Clue3dSorted, "clue3d_sorted", (int32_t, bin), (int32_t, row), (int32_t, layer), (float, z),
                  (float, slope), (float, phi), (float, own_radius), (float, energy), (float, rho),
                  (float, delta), (int32_t, nearest));

struct Clue3d {
  struct Sort {};
  struct Density {};
  struct Higher {};
  struct Assign {};

  // These bins belong to the definition: they limit the searches. A strip is a bin in phi, and its tiles
  // are the bins in eta of one endcap and then, past a gap, of the other.
  static constexpr int phi_bins = 126, eta_bins = 34;
  static constexpr int stride = 128, bins = 128 * stride;
  static constexpr int row_bits = 24;
  static constexpr float pi = 3.14159265F;

  Input<LayerClusters> clusters;
  Output<Clue3dPoints> points;
  Output<Showers> showers;
  Output<Clue3dSorted> sorted;
  Output<Integers> offsets;
  int layer_reach, seed_layers, skips_layer_47;
  float dc2, amplitude, seed_distance, rhoc, odf, min_own_share, max_pairs;

  void declare(Declaration& d) {
    d.parameter(layer_reach, "layer_reach", 3, {1, 99}, "How many layers away a neighbour may be.");
    d.parameter(dc2, "dc2", 3.24, {0, 1e6}, "cm^2", "The square of the density's radius, in silicon.");
    d.parameter(amplitude, "amplitude", 0.2, {0, 1000}, "",
                "The share that a neighbour adds to the density.");
    d.parameter(rhoc, "rhoc", 0.6, {0, 1e30}, "GeV", "The least density of a seed.");
    d.parameter(min_own_share, "min_own_share", 0.15, {0, 1}, "",
                "A seed's energy is more than this share of its density.");
    d.parameter(seed_distance, "seed_distance", 1.8, {0, 1000}, "cm",
                "A seed in silicon is farther than this from its nearest higher.");
    d.parameter(seed_layers, "seed_layers", 5, {0, 99}, "Or it is more layers than this from it.");
    d.parameter(odf, "odf", 2, {0, 100}, "",
                "A point below rhoc follows a higher one up to this many times seed_distance.");
    d.choice(skips_layer_47, "layer_47", {"use", "skip"},
             "With skip, no nearest higher is on layer 47, as in the CMS Patatrack code of 2022.");
    d.parameter(max_pairs, "max_pairs", 2e9, {1, 1e15}, "",
                "An event is flagged if more pairs of points share a bin, which bounds its time.");
    d.input(clusters, "clusters");
    d.output(points, "points", clusters.size);
    d.output(showers, "showers", {clusters.size.typical / 4, clusters.size.limit});
    d.auxiliary(sorted, "sorted", clusters.size);
    d.auxiliary(offsets, "offsets", Size{16, 1} * (bins + 1));
    d.scratch(BinSort::scratch(clusters.size, bins) +
              clusters.size * (4 * sizeof(int) + sizeof(clue::Moments<3>)) + 5 * int64_t{scratch_padding});
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Sort>(*this);
    launcher.launch_each<Density, Higher>(*this, 128);
    launcher.launch<Assign>(*this);
  }

  SLUICE_DEVICE static int bin_of(float eta, float phi, bool is_forward) {
    constexpr double half_turn = 3.141592653589793;
    constexpr auto per_radian = static_cast<float>(phi_bins / (2 * half_turn));
    const int strip = (static_cast<int>(::floor((phi + half_turn) * per_radian)) + phi_bins) % phi_bins;
    return strip * stride + ones(is_forward) * (stride / 2) +
           to_int((abs(eta) - 1.5F) * (eta_bins / (3.2F - 1.5F)), 0, eta_bins - 1);
  }

  [[nodiscard]] SLUICE_DEVICE clue::TileRing ring(const Block& block) const {
    const auto s = block.reopen(sorted);
    return {block.reopen(offsets).value, s.bin, s.size, bins, stride, phi_bins};
  }

  SLUICE_DEVICE void run(Block& block, Sort /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reserve(sorted, in.size);
    int* first = block.reserve(offsets, bins + 1).value;
    const BinSort sort(block, in.size, bins);
    if (block.failed()) return;
    block.for_each(in.size, [&](int i) {
      sort.bin[i] = bin_of(in.eta[i], in.phi[i], in.z[i] > 0);
      sort.key[i] = i;
    });
    sort.group_unless_crowded(block, max_pairs);
    if (block.failed()) return;
    block.for_each(bins + 1, [&](int b) { first[b] = sort.offsets[b]; });
    block.for_each(in.size, [&](int i) {
      const int row = out.row[i] = sort.order[i];
      out.bin[i] = sort.bin[row];
      out.layer[i] = in.layer[row];
      out.z[i] = in.z[row];
      out.slope[i] = in.r_over_absz[row];
      out.phi[i] = in.phi[row];
      out.own_radius[i] = in.isSilicon[row] != 0 ? -1 : in.radius[row];
      out.energy[i] = in.energy[row];
    });
  }

  template <class Body>
  SLUICE_DEVICE void for_share_of_lanes(const Block& block, Body body) const {
    const Range mine = block.share(block.reopen(sorted).size);
    block.for_lanes(mine.size(), [&](Lanes at) { body(Lanes(mine.begin + at.first(), mine.end)); });
  }

  // Calls meet(j, is_candidate, distance2). Candidates are on other layers, and at most `reach` bins away.
  template <class Meet>
  SLUICE_DEVICE void for_candidates(const Block& block, Lanes at, int reach, Meet meet) const {
    const auto s = block.reopen(sorted);
    const clue::TileRing tiles = ring(block);
    const Int bin = at.load(s.bin);
    const Int layer = at.load(s.layer);
    const Int too_low = layer - (layer_reach + 1);
    const Int too_high = layer + (layer_reach + 1);
    const Float z = at.load(s.z);
    const Float a = at.load(s.slope) * z;
    const Float phi = at.load(s.phi);
    tiles.for_steps(at, bin >> 7, reach, [&](int step) {
      const Int before = bin + (step * stride - reach - 1);
      const Int after = bin + (step * stride + reach + 1);
      tiles.for_strip(at, step, reach, [&](int j) {
        const Float b = z * s.slope[j];
        const Float apart = abs(phi - s.phi[j]);
        const Float turn = min(apart, 2 * pi - apart);
        meet(j,
             before < s.bin[j] && after > s.bin[j] && too_low < s.layer[j] && too_high > s.layer[j] &&
                 layer != s.layer[j],
             square(a - b) + b * b * turn * turn);
      });
    });
  }

  SLUICE_DEVICE void run(Block& block, Density /*step*/) const {
    const auto s = block.reopen(sorted);
    for_share_of_lanes(block, [&](Lanes at) {
      const Float radius = at.load(s.own_radius);
      const Float radius2 = choose(radius < 0.F, Float(dc2), square(radius));
      Float sum = 0.F;
      for_candidates(block, at, 2, [&](int j, Mask is_candidate, Float distance2) {
        sum = sum + where(is_candidate && distance2 < radius2, Float(s.energy[j]) * amplitude);
      });
      at.store(s.rho, sum + where(radius2 > 0.F, at.load(s.energy)));
    });
  }

  SLUICE_DEVICE void run(Block& block, Higher /*step*/) const {
    const auto s = block.reopen(sorted);
    const int skipped = skips_layer_47 != 0 ? 47 : -1;
    for_share_of_lanes(block, [&](Lanes at) {
      const Float rho = at.load(s.rho);
      clue::Nearest best{as_int(3e38F)};
      for_candidates(block, at, 1, [&](int j, Mask is_candidate, Float distance2) {
        // Of equally near points the last wins, by layer and then by row.
        if (s.layer[j] != skipped)
          best.offer(is_candidate && rho < s.rho[j], distance2, (s.layer[j] << row_bits | s.row[j]) + 1);
      });
      at.store(s.delta, best.distance());
      at.store(s.nearest, best.priority - 1);
    });
  }

  // Writes each point's results but its shower, and whom it follows.
  SLUICE_DEVICE void give_roles(const Block& block, const Clue3dPoints::MutableView& out, int* link) const {
    const auto s = block.reopen(sorted);
    block.for_each(s.size, [&](int i) {
      const int row = s.row[i];
      const int higher = s.nearest[i] < 0 ? -1 : s.nearest[i] % (1 << row_bits);
      const int step = (s.nearest[i] >> row_bits) - s.layer[i];
      const int layers = higher < 0 ? -1 : max(step, -step);
      const bool is_apart =
          s.delta[i] > (s.own_radius[i] < 0 ? seed_distance : s.own_radius[i]) || layers > seed_layers;
      const bool is_seed = is_apart && s.rho[i] >= rhoc && s.energy[i] / s.rho[i] > min_own_share;
      const bool is_outlier = s.delta[i] > odf * seed_distance && s.rho[i] < rhoc;
      out.rho[row] = s.rho[i];
      out.delta[row] = s.delta[i];
      out.deltaLayers[row] = layers;
      out.nearestHigher[row] = higher;
      out.isSeed[row] = ones(is_seed);
      link[row] = is_seed || is_outlier || higher < 0 ? row : higher;
    });
  }

  SLUICE_DEVICE void run(Block& block, Assign /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reserve(points, in.size);
    int* end = block.scratch<int>(in.size);
    int* shower = block.scratch<int>(in.size);  // of the point at the end of a chain
    int* seeds = block.scratch<int>(in.size);
    if (block.failed()) return;
    give_roles(block, out, end);
    clue::follow_links(block, end, in.size, seeds);
    const int found = block.select(in.size, seeds, [&](Lanes at) { return at.load(out.isSeed) != 0; });
    const auto result = block.reserve(showers, found);
    int* largest = block.scratch<int>(found);  // the bits of an energy
    auto* sums = block.scratch<clue::Moments<3>>(found);
    if (block.failed()) return;
    block.fill(shower, in.size, -1);
    block.for_each(found, [&](int c) {
      shower[seeds[c]] = c;
      largest[c] = 0;
      sums[c] = {};
    });
    block.for_each(in.size, [&](int i) {
      const int c = out.clusterId[i] = shower[end[i]];
      if (c >= 0) Block::atomic_max(largest[c], as_int(in.energy[i]));
    });
    constexpr float span = 2 * calorimeter::max_length;
    const auto unit = [&](int c) { return clue::Moments<3>::unit(as_float(largest[c])); };
    block.for_each(in.size, [&](int i) {
      const auto offset = [&](const float* column) { return (column[i] - column[end[i]]) / span; };
      const int c = out.clusterId[i];
      if (c >= 0) sums[c].add(in.energy[i] / unit(c), {offset(in.x), offset(in.y), offset(in.z)});
    });
    block.for_each(found, [&](int c) {
      const int seed = result.seed[c] = seeds[c];
      result.clusterId[c] = c;
      result.energy[c] = sums[c].total() * unit(c);
      result.x[c] = in.x[seed] + sums[c].mean(0) * span;
      result.y[c] = in.y[seed] + sums[c].mean(1) * span;
      result.z[c] = in.z[seed] + sums[c].mean(2) * span;
      result.points[c] = sums[c].points;
    });
  }
};

SLUICE_ALGORITHM(Clue3d, "clue3d", "Links layer clusters across layers into showers.");

}  // namespace sluice
