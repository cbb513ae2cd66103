// CLUE3D: links layer clusters across layers into showers.
#include "device/clue/assignment.h"
#include "device/clue/axis.h"
#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "device/clue/tile_ring.h"
#include "device/common/budget.h"
#include "device/common/event_scan.h"
#include "device/common/math.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

// Layer clusters in the order of their bins. `own_radius` is negative for silicon. `nearest` is -1, or holds
// a layer and a row.
SLUICE_COLLECTION(Clue3dSorted, "clue3d_sorted", (int32_t, bin), (int32_t, row), (int32_t, layer), (float, z),
                  (float, slope), (float, phi), (float, own_radius), (float, energy), (float, rho),
                  (float, delta), (int32_t, nearest));

struct Clue3d {
  struct Deal {};
  struct Arrange {};
  struct Density {};
  struct Higher {};
  struct Assign {};

  // These bins belong to the definition: they limit the searches. A strip is a bin in phi, and its tiles
  // are the bins in eta of one endcap and then, past a gap, of the other.
  static constexpr int phi_bins = 126, eta_bins = 34;
  static constexpr int stride = 128, bins = 128 * stride;
  static constexpr int row_bits = 24;
  static constexpr float pi = 3.14159265F;
  static constexpr auto per_radian = static_cast<float>(phi_bins / (2 * 3.141592653589793));

  struct Places : Scratch {
    int points;
    int* bin = take(points);
    int* place = take(points);
  };
  struct Chains : Scratch {
    int points;
    int* end = take(points);
    int* shower = take(points);  // of the point at the end of a chain
    int* seeds = take(points);
  };
  struct ShowerSums : Scratch {
    int showers;
    int* largest = take(showers);  // the bits of an energy
    clue::Moments<3>* sums = take(showers);
  };

  Input<LayerClusters> clusters;
  Output<Clue3dPoints> points;
  Output<Showers> showers;
  Output<Clue3dSorted> sorted;
  Output<Integers> offsets;
  int layer_reach, seed_layers, skips_layer_47, parts_ties;
  float dc2, amplitude, seed_distance, rhoc, odf, min_own_share;
  Allowance allowance;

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
    d.parameter(seed_layers, "seed_layers", 5, {0, 99},
                "A point is also far enough to be a seed if its nearest higher is more layers away.");
    d.parameter(odf, "odf", 2, {0, 100}, "",
                "A point below rhoc follows a higher one up to this many times seed_distance.");
    d.choice(skips_layer_47, "layer_47", {"use", "skip"},
             "With skip, no nearest higher is on layer 47, as in the CMS Patatrack code of 2022.");
    d.choice(parts_ties, "ties", {"later", "none"},
             "Where densities are equal, the later row is the higher. With none they do not link, as in the "
             "CMS Patatrack code of 2022.");
    allowance.declare(
        d, "pairs", 1e9, 30000,
        "An event is flagged if its searches compare more pairs of points, which bounds its time.");
    d.input(clusters, "clusters");
    d.output(points, "points", clusters.size);
    d.output(showers, "showers", {clusters.size.typical / 4, clusters.size.limit});
    d.histogram(showers, {100, 0, 1000});
    d.auxiliary(sorted, "sorted", clusters.size);
    d.auxiliary(offsets, "offsets", Size{16, 1} * (bins + 1));
    d.scratch<Places>(clusters.size);
    d.scratch<Chains>(clusters.size);
    d.scratch<ShowerSums>(clusters.size);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Deal>(*this);
    launcher.launch_each<Arrange, Density, Higher>(*this, 128);
    launcher.launch<Assign>(*this);
  }

  SLUICE_DEVICE static int bin_of(float eta, float phi, bool is_forward) {
    const int strip =
        (clue::Axis::count_from(phi, per_radian) - clue::Axis::middle + 3 * phi_bins / 2) % phi_bins;
    return strip * stride + ones(is_forward) * (stride / 2) +
           to_int((abs(eta) - 1.5F) * (eta_bins / (3.2F - 1.5F)), 0, eta_bins - 1);
  }

  [[nodiscard]] SLUICE_DEVICE clue::TileRing ring(const Block& block) const {
    const auto s = block.reopen(sorted);
    return {block.reopen(offsets).value, s.bin, s.size, bins, stride, phi_bins};
  }

  SLUICE_DEVICE void run(Block& block, Deal /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reserve(sorted, in.size);
    int* first = block.reserve(offsets, bins + 1).value;
    block.reserve(points, in.size);
    const auto places = block.scratch<Places>(in.size);
    int *bin = places.bin, *place = places.place;
    if (block.failed()) return;
    block.fill(first, bins, 0);
    block.for_each(in.size, [&](int i) {
      bin[i] = bin_of(in.eta[i], in.phi[i], in.z[i] > 0);
      place[i] = Block::atomic_add(first[bin[i]], 1);
    });
    block.exclusive_scan(first, bins);
    block.for_each(in.size, [&](int i) {
      const int to = first[bin[i]] + place[i];
      out.bin[to] = bin[i];
      out.nearest[to] = i;  // until there is one
    });
    const float allowed = allowance.for_hits(in.size);
    if (2 * square(to_float(in.size)) <= allowed) return;
    const clue::TileRing tiles{first, out.bin, in.size, bins, stride, phi_bins};
    const uint64_t pairs = tiles.pairs_within(block, 2, 2) + tiles.pairs_within(block, 1, 1);
    if (block.thread() == 0 && pairs > static_cast<uint64_t>(allowed))
      block.flag(Cause::too_many_combinations);
  }

  SLUICE_DEVICE void run(Block& block, Arrange /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reopen(sorted);
    const int* first = block.reopen(offsets).value;
    block.for_share(in.size, [&](int k) {
      const int row = out.nearest[k];
      const int i = restored_row(k, {first[out.bin[k]], first[out.bin[k] + 1]}, out.nearest);
      out.row[i] = row;
      out.layer[i] = in.layer[row];
      out.z[i] = in.z[row];
      out.slope[i] = in.r_over_absz[row];
      out.phi[i] = in.phi[row];
      out.own_radius[i] = in.isSilicon[row] != 0 ? -1 : in.radius[row];
      out.energy[i] = in.energy[row];
    });
  }

  // Holds all points within some distance of any lane, with a margin for rounding. Testing a vector of points
  // against it costs less than testing one point against the lanes.
  struct Box {
    Range layers;
    float low_slope, high_slope, phi, half_phi;
    int strips;  // the most by which a point's is from its lane's

    SLUICE_DEVICE Box(const Clue3dSorted::MutableView& s, Lanes at, int layer_reach, Float distance2) {
      // The bits of floats that are not negative order as they do.
      const auto lowest = [&](Int value) { return least(choose(at.valid(), value, Int(INT32_MAX))); };
      const auto highest = [&](Int value) { return -lowest(-value); };
      const auto low = [&](Float value) { return as_float(lowest(as_int(max(value, Float(0.F))))); };
      const auto high = [&](Float value) { return as_float(highest(as_int(value))); };
      layers = {lowest(at.load(s.layer)) - layer_reach, highest(at.load(s.layer)) + layer_reach + 1};
      const Float z = abs(at.load(s.z));
      const Float r = at.load(s.slope) * z;
      const Float distance = sqrt(distance2) * 1.001F + (r + 1.F) * 1e-5F;
      low_slope = low(at.load(s.slope) - distance / z);
      high_slope = high(at.load(s.slope) + distance / z);
      const Float turn = min(distance / max(r - distance, Float(0.F)), Float(4 * pi)) + 1e-4F;
      const Float lifted = at.load(s.phi) + 8 * pi;
      const float low_phi = low(lifted - turn);
      half_phi = (high(lifted + turn) - low_phi) / 2;
      phi = low_phi + half_phi - 8 * pi;
      strips = to_int(high(turn) * per_radian, 0, phi_bins) + 1;
    }

    [[nodiscard]] SLUICE_DEVICE Mask holds(const Clue3dSorted::MutableView& s, Lanes at) const {
      const Float apart = abs(at.load(s.phi) - phi);
      return at.load(s.layer) > layers.begin - 1 && at.load(s.layer) < layers.end &&
             at.load(s.slope) >= low_slope && at.load(s.slope) <= high_slope &&
             min(apart, abs(apart - 2 * pi)) <= half_phi;
    }
  };

  // Calls meet(j, is_candidate, distance2) for the points `step` strips on for which may_matter(Lanes) holds.
  // Candidates are on other layers, and at most `reach` bins away.
  template <class Test, class Meet>
  SLUICE_DEVICE void for_candidates(const Block& block, Lanes at, int step, int reach, Test may_matter,
                                    Meet meet) const {
    const auto s = block.reopen(sorted);
    const Int first_bin = at.load(s.bin) + (step * stride - reach);
    const Int last_bin = first_bin + 2 * reach;
    const Int layer = at.load(s.layer);
    const Int first_layer = layer - layer_reach;
    const Int last_layer = layer + layer_reach;
    const Float z = at.load(s.z);
    const Float a = at.load(s.slope) * z;
    const Float phi = at.load(s.phi);
    ring(block).for_strip_if(at, step, reach, may_matter, [&](int j) {
      const Float b = z * s.slope[j];
      const Float apart = abs(phi - s.phi[j]);
      const Float turn = min(apart, 2 * pi - apart);
      const Int signs = (s.bin[j] - first_bin) | (last_bin - s.bin[j]) | (s.layer[j] - first_layer) |
                        (last_layer - s.layer[j]);
      meet(j, choose(layer == s.layer[j], Int(-1), signs) > -1, square(a - b) + b * b * turn * turn);
    });
  }

  SLUICE_DEVICE void run(Block& block, Density /*step*/) const {
    const auto s = block.reopen(sorted);
    block.for_share_of_lanes(s.size, [&](Lanes at) {
      const Float radius = at.load(s.own_radius);
      const Float radius2 = choose(radius < 0.F, Float(dc2), square(radius));
      Float sum = 0.F;
      const Box box(s, at, layer_reach, radius2);
      const auto is_near = [&](Lanes others) { return box.holds(s, others); };
      ring(block).for_steps(at, at.load(s.bin) >> 7, min(2, box.strips), [&](int step) {
        for_candidates(block, at, step, 2, is_near, [&](int j, Mask is_candidate, Float distance2) {
          sum = sum + where(is_candidate && distance2 < radius2, Float(s.energy[j]) * amplitude);
        });
      });
      at.store(s.rho, sum + where(radius2 > 0.F, at.load(s.energy)));
    });
  }

  SLUICE_DEVICE void run(Block& block, Higher /*step*/) const {
    const auto s = block.reopen(sorted);
    const int skipped = skips_layer_47 != 0 ? 47 : -1;
    block.for_share_of_lanes(s.size, [&](Lanes at) {
      const Float rho = at.load(s.rho);
      const Int row = parts_ties != 0 ? Int(INT32_MAX) : at.load(s.row);
      clue::Nearest best{as_int(3e38F)};
      const float least_rho = as_float(least(choose(at.valid(), as_int(rho), Int(INT32_MAX))));
      // What the lanes find in their own strip narrows the box for the other two.
      for (int reach = 0; reach < 2; ++reach) {
        const Box box(s, at, layer_reach, as_float(best.distance2));
        const auto may_win = [&](Lanes others) {
          return box.holds(s, others) && others.load(s.rho) >= least_rho && others.load(s.layer) != skipped;
        };
        ring(block).for_steps(at, at.load(s.bin) >> 7, reach, [&](int step) {
          if (step == 0 && reach > 0) return;
          for_candidates(block, at, step, 1, may_win, [&](int j, Mask is_candidate, Float distance2) {
            const Mask is_higher = rho < s.rho[j] || (rho <= s.rho[j] && row < s.row[j]);
            // Of equally near points the last wins, by layer and then by row.
            best.offer(is_candidate && is_higher, distance2, (s.layer[j] << row_bits | s.row[j]) + 1);
          });
        });
      }
      at.store(s.delta, best.distance());
      at.store(s.nearest, best.priority - 1);
    });
    give_roles(block);
  }

  // Writes each point's results but its shower, in whose place goes the row that it follows.
  SLUICE_DEVICE void give_roles(const Block& block) const {
    const auto s = block.reopen(sorted);
    const auto out = block.reopen(points);
    block.for_share(s.size, [&](int i) {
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
      out.clusterId[row] = is_seed || is_outlier || higher < 0 ? row : higher;
    });
  }

  SLUICE_DEVICE void run(Block& block, Assign /*step*/) const {
    const auto in = block.read(clusters);
    const auto out = block.reopen(points);
    const auto chains = block.scratch<Chains>(in.size);
    int *end = chains.end, *shower = chains.shower, *seeds = chains.seeds;
    if (block.failed()) return;
    block.for_each(in.size, [&](int i) { end[i] = out.clusterId[i]; });
    clue::follow_links(block, end, in.size, seeds);
    const int found = block.select(in.size, seeds, [&](Lanes at) { return at.load(out.isSeed) != 0; });
    const auto result = block.reserve(showers, found);
    const auto totals = block.scratch<ShowerSums>(found);
    int* largest = totals.largest;
    clue::Moments<3>* sums = totals.sums;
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
