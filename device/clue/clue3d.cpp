// CLUE3D: links layer clusters across layers into showers.
#include "device/clue/axis.h"
#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "device/clue/showers.h"
#include "device/clue/tile_ring.h"
#include "device/common/budget.h"
#include "device/common/event_scan.h"
#include "device/common/math.h"
#include "stream/backend/records.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

// Layer clusters in the order of their bins. `own_radius` is negative for silicon. `nearest` is -1, or holds
// a layer and a row.
SLUICE_COLLECTION(Clue3dSorted, "clue3d_sorted", (int32_t, bin), (int32_t, row), (float, z),
                  (float, own_radius), (float, rho), (float, delta), (int32_t, nearest));
// What a search reads of another. `value` is its energy or its density, and `key` holds its cell and its
// layer.
SLUICE_ROW(Clue3dNeighbour, (float, slope), (float, phi), (float, value), (int32_t, key));

// By cell of a sector: the bits of the least and the largest slope in it, in any sector.
SLUICE_COLLECTION(Clue3dExtents, "clue3d_extents", (int32_t, least), (int32_t, largest));

struct Clue3d {
  struct Reserve {};
  struct Clear {};
  struct Count {};
  struct AddUp {};
  struct Scan {};
  struct Deal {};
  struct Arrange {};
  struct Density {};
  struct Higher {};

  static constexpr LaunchShape shape{.shared_bytes = 0, .registers = 64};

  // These cells belong to the definition: they limit the searches. A sector in phi has the cells in eta of
  // one endcap and then, past a gap, of the other. On the ring each cell is a strip, whose tiles are its
  // layers.
  static constexpr int sectors = 126, eta_cells = 34, sector_bits = 7, layer_bits = 8;
  static constexpr int row_bits = 24;
  static constexpr float pi = 3.14159265F;
  static constexpr auto per_radian = static_cast<float>(sectors / (2 * 3.141592653589793));

  static constexpr int cells = 1 << sector_bits;

  using Neighbours = Records<Clue3dNeighbour>;

  Input<LayerClusters> clusters;
  Output<Clue3dPoints> points;
  Output<Clue3dSorted> sorted;
  Output<Integers> neighbours;  // with their energies, and then as they came or with their densities
  Output<Clue3dExtents> extents;
  Output<Integers> offsets, sums, spent;
  clue::ShowerSteps showers;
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
    showers.declare(d, clusters.size);
    // A batch may hold many small events in place of one large.
    const Size events{64, 1};
    d.auxiliary(sorted, "sorted", clusters.size);
    d.auxiliary(neighbours, "neighbours", clusters.size * 12);
    d.auxiliary(offsets, "offsets", clusters.size * 4 + events * (clue::TileRing::min_bins + 1));
    d.auxiliary(extents, "extents", events * cells);
    d.auxiliary(sums, "sums", events * Launcher::most_blocks);
    d.auxiliary(spent, "spent", events * Purse::words);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch_each<Clear, Count, AddUp, Scan, Deal, Arrange>(*this, launcher.blocks_for(clusters.size));
    launcher.launch_each<Density, Higher>(*this, launcher.blocks_for(clusters.size, 256));
    clue::ShowerSteps::enqueue(launcher, *this, launcher.blocks_for(clusters.size));
  }

  SLUICE_DEVICE static int key_of(const LayerClusters::View& in, int row) {
    const int sector =
        (clue::Axis::count_from(in.phi[row], per_radian) - clue::Axis::middle + 3 * sectors / 2) % sectors;
    const int cell = (2 * sector + ones(in.z[row] > 0)) << (sector_bits - 1) |
                     to_int((abs(in.eta[row]) - 1.5F) * (eta_cells / (3.2F - 1.5F)), 0, eta_cells - 1);
    return cell << layer_bits | in.layer[row];
  }
  SLUICE_DEVICE static Int sector_of(Int key) { return key >> (sector_bits + layer_bits); }
  SLUICE_DEVICE static int layer_of(int key) { return key & ((1 << layer_bits) - 1); }

  [[nodiscard]] SLUICE_DEVICE clue::TileRing ring(const Block& block) const {
    clue::TileRing tiles =
        clue::TileRing::with_bins(block.read(clusters).size, block.reopen(offsets).size - 1);
    tiles.offsets = block.reopen(offsets).value;
    tiles.bin = block.reopen(sorted).bin;
    return tiles;
  }
  [[nodiscard]] SLUICE_DEVICE EventScan scan(const Block& block) const {
    return {block.reopen(offsets).value, block.reopen(offsets).size, block.reopen(sums).value};
  }
  [[nodiscard]] SLUICE_DEVICE Neighbours with_energies(const Block& block) const {
    return Neighbours(block.reopen(neighbours).value);
  }
  [[nodiscard]] SLUICE_DEVICE Neighbours with_densities(const Block& block) const {
    return with_energies(block) + block.read(clusters).size;
  }

  // All that is needed of a point, in one piece of memory since the sort fetches them in no order.
  struct alignas(16) Unsorted {
    Clue3dNeighbour<float> record;
    float z, own_radius;
    int bin, place;
  };
  [[nodiscard]] SLUICE_DEVICE Unsorted* unsorted(const Block& block) const {
    return reinterpret_cast<Unsorted*>(block.reopen(neighbours).value +
                                       ptrdiff_t{4} * block.read(clusters).size);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(clusters).size;
    block.reserve(points, n);
    block.reserve(sorted, n);
    block.reserve(neighbours, 12 * n);
    block.reserve(offsets, clue::TileRing::sized_for(n, 2).bins + 1);
    block.reserve(sums, Launcher::most_blocks);
    const auto words = block.reserve(spent, Purse::words);
    showers.reserve(block, n);
    const auto slopes = block.reserve(extents, cells);
    if (block.failed()) return;
    block.fill(words.value, words.size, 0);
    block.fill(slopes.least, cells, as_int(1e15F));
    block.fill(slopes.largest, cells, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const { scan(block).clear(block); }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    const auto in = block.read(clusters);
    Unsorted* out = unsorted(block);
    const clue::TileRing tiles = ring(block);
    int* counts = block.reopen(offsets).value;
    const auto slopes = block.reopen(extents);
    block.for_share(in.size, [&](int i) {
      const int key = key_of(in, i), bin = tiles.bin_of(key >> layer_bits, layer_of(key));
      out[i] = {{in.r_over_absz[i], in.phi[i], in.energy[i], key},
                in.z[i],
                in.isSilicon[i] != 0 ? -1 : in.radius[i],
                bin,
                Block::atomic_add(counts[bin], 1)};
      const int cell = key >> layer_bits & (cells - 1), slope = as_int(abs(in.r_over_absz[i]));
      if (slope < Block::atomic_load(slopes.least[cell])) Block::atomic_min(slopes.least[cell], slope);
      if (slope > Block::atomic_load(slopes.largest[cell])) Block::atomic_max(slopes.largest[cell], slope);
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const { scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const { scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, Deal /*step*/) const {
    const float allowed = allowance.for_hits(block.read(clusters).size);
    // Bins below 16 points need not be counted if all of them together could not reach the limit. Their
    // points also meet those of a crowded bin, so pairs count twice.
    const int crowded =
        to_float(block.read(clusters).size) * to_float(2 * 25 * 15 * (2 * layer_reach + 1)) <= allowed ? 16
                                                                                                       : 1;
    const Unsorted* counted = unsorted(block);
    const auto out = block.reopen(sorted);
    const clue::TileRing tiles = ring(block);
    uint64_t pairs = 0;
    block.for_share(out.size, [&](int i) {
      const int bin = counted[i].bin, place = counted[i].place;
      out.nearest[tiles.offsets[bin] + place] = i;  // until there is one
      if (place != crowded - 1) return;
      SLUICE_SHORT_LOOP
      for (int cell = 0; cell < 25; ++cell) {
        pairs += uint64_t{2} * (tiles.offsets[bin + 1] - tiles.offsets[bin]) *
                 tiles.points_near(bin, (cell / 5 - 2) * cells + cell % 5 - 2, layer_reach);
      }
    });
    Purse{block.reopen(spent).value, allowed}.pay(block, pairs);
  }

  SLUICE_DEVICE void run(Block& block, Arrange /*step*/) const {
    const Unsorted* in = unsorted(block);
    const auto out = block.reopen(sorted);
    const int* first = block.reopen(offsets).value;
    const Neighbours records = with_energies(block);
    block.for_share(out.size, [&](int k) {
      const int row = out.nearest[k];
      const Unsorted point = in[row];
      const int i = restored_row(k, {first[point.bin], first[point.bin + 1]}, out.nearest);
      out.bin[i] = point.bin;
      out.row[i] = row;
      out.z[i] = point.z;
      out.own_radius[i] = point.own_radius;
      records.set(i, point.record);
    });
  }

  // A bit for each cell round the lanes' points, by sector and then in eta, that may have a point within the
  // square `wanted2` of any. The margins are for rounding.
  template <int reach>
  SLUICE_DEVICE static int cells_within(const Clue3dExtents::MutableView& slopes, Lanes at,
                                        const Clue3dNeighbour<Float>& own, Float z, Int wanted2) {
    // Where it is within its sector, from 0 to 1.
    const Float turns = (own.phi * per_radian - to_float(sector_of(own.key))) * (1.F / sectors) + 7.5F;
    const Float place = (turns - to_float(to_int(turns + 0.5F, 0, 100))) * float{sectors};
    int found = 0;
    SLUICE_SHORT_LOOP
    for (int step = -reach; step <= reach; ++step) {
      const Int cell = ((own.key >> layer_bits) + step) & (cells - 1);
      const Float least = as_float(at.gather(slopes.least, cell)),
                  largest = as_float(at.gather(slopes.largest, cell));
      const Float gap = max(max(least - own.slope, own.slope - largest) - 1e-5F * own.slope, Float(0.F));
      const Float gap2 = square(0.99F * gap * z), per_sector2 = square(least * z * (0.99F / per_radian));
      for (int turn = -reach; turn <= reach; ++turn) {
        const Float apart = max(abs(place - (to_float(turn) + 0.5F)) - 0.502F, Float(0.F));
        const bool is_near = any(at.valid() && as_int(fma(square(apart), per_sector2, gap2)) <= wanted2);
        found |= ones(is_near) << ((turn + reach) * (2 * reach + 1) + step + reach);
      }
    }
    return found;
  }

  // Calls meet(j, its record, is_candidate, distance2) for the points near the lanes'. Candidates are on
  // other layers, and at most `reach` sectors and cells away. Their own cell comes first, and another is
  // passed over if none of its points can be within the square that `wanted2` then holds.
  template <int reach, class Meet>
  SLUICE_DEVICE void for_candidates(const Block& block, const Neighbours& others, Lanes at,
                                    const Int& wanted2, Meet meet) const {
    const clue::TileRing tiles = ring(block);
    const Clue3dNeighbour<Float> own = at.load(others);
    const Float z = at.load(block.reopen(sorted).z), a = own.slope * z;
    const auto search = [&](int step) {
      const Int level = own.key + step * (1 << layer_bits);
      const Int before = level - (layer_reach + 1), after = level + (layer_reach + 1);
      // The next vector goes on round the ring from here.
      for (int ahead = 40; ahead < 88; ahead += 16)
        prefetch(tiles.offsets + tiles.bin_of(step, tiles.bin[min(at.last(), tiles.points - 1)] + ahead));
      tiles.for_strip(at, step, layer_reach, [&](int j) {
        const Clue3dNeighbour<float> other = others[j];
        const Float b = z * other.slope;
        const Float apart = abs(own.phi - other.phi);
        const Float angle = min(apart, 2 * pi - apart);
        meet(j, other, before < other.key && after > other.key && level != other.key,
             square(a - b) + b * b * angle * angle);
      });
    };
    constexpr int side = 2 * reach + 1, middle = side * side / 2;
    SLUICE_SHORT_LOOP
    for (int near = middle, left = 0;; near = lowest_bit(left), left &= left - 1) {
      const int turn = near / side - reach, cell = near % side - reach;
      // Lanes whose neighbour is across the seam go the other way round.
      const Int sector = sector_of(own.key) + turn;
      const Mask wraps = sector < 0 || sector >= sectors;
      SLUICE_SHORT_LOOP
      for (int ways = ones(any(at.valid() && !wraps)) + 2 * ones(any(at.valid() && wraps)); ways != 0;
           ways &= ways - 1)
        search(((ways & 1) != 0 ? turn : turn + (turn < 0 ? sectors : -sectors)) * cells + cell);
      if (near == middle)
        left = cells_within<reach>(block.reopen(extents), at, own, z, wanted2) & ~(1 << middle);
      if (left == 0) break;
    }
  }

  SLUICE_DEVICE void run(Block& block, Density /*step*/) const {
    const auto s = block.reopen(sorted);
    const Neighbours others = with_energies(block), out = with_densities(block);
    const int skipped = skips_layer_47 != 0 ? 47 : -1;
    block.for_share_of_lanes(s.size, [&](Lanes at) {
      Clue3dNeighbour<Float> own = at.load(others);
      const Float radius = at.load(s.own_radius);
      const Float radius2 = choose(radius < 0.F, Float(dc2), square(radius));
      Float sum = 0.F;
      for_candidates<2>(
          block, others, at, as_int(radius2),
          [&](int /*j*/, const Clue3dNeighbour<float>& other, Mask is_candidate, Float distance2) {
            sum = sum + where(is_candidate && distance2 < radius2, Float(other.value) * amplitude);
          });
      const Float rho = sum + where(radius2 > 0.F, own.value);
      at.store(s.rho, rho);
      own.value = choose((own.key & ((1 << layer_bits) - 1)) == skipped, Float(-1.F), rho);
      out.scatter(at, at.index(), own);
    });
  }

  SLUICE_DEVICE void run(Block& block, Higher /*step*/) const {
    const auto s = block.reopen(sorted);
    const Neighbours others = with_densities(block);
    block.for_share_of_lanes(s.size, [&](Lanes at) {
      // The bits of densities order as they do.
      const Int density = as_int(at.load(s.rho));
      const Int row = parts_ties != 0 ? Int(INT32_MAX) : at.load(s.row);
      clue::Nearest best{as_int(3e38F)};
      for_candidates<1>(
          block, others, at, best.distance2,
          [&, rows = s.row](int j, const Clue3dNeighbour<float>& other, Mask is_candidate, Float distance2) {
            // A thread meets few that count.
            if (Lanes::width == 1 &&
                !any(is_candidate && density <= as_int(other.value) && as_int(distance2) <= best.distance2))
              return;
            const Mask is_higher = density - ones(row < rows[j]) < as_int(other.value);
            // Of equally near points the last wins, by layer and then by row.
            best.offer(is_candidate && is_higher, distance2, (layer_of(other.key) << row_bits | rows[j]) + 1);
          });
      at.store(s.delta, best.distance());
      at.store(s.nearest, best.priority - 1);
    });
    give_roles(block);
  }

  // Writes each point's results but its shower.
  SLUICE_DEVICE void give_roles(const Block& block) const {
    const auto s = block.reopen(sorted);
    const auto out = block.reopen(points);
    const Neighbours records = with_energies(block);
    int* link = block.reopen(showers.links).value;
    block.for_share(s.size, [&](int i) {
      const int row = s.row[i];
      const int higher = s.nearest[i] < 0 ? -1 : s.nearest[i] % (1 << row_bits);
      const int step = (s.nearest[i] >> row_bits) - layer_of(records[i].key);
      const int layers = higher < 0 ? -1 : max(step, -step);
      const bool is_apart =
          s.delta[i] > (s.own_radius[i] < 0 ? seed_distance : s.own_radius[i]) || layers > seed_layers;
      const bool is_seed = is_apart && s.rho[i] >= rhoc && records[i].value / s.rho[i] > min_own_share;
      const bool is_outlier = s.delta[i] > odf * seed_distance && s.rho[i] < rhoc;
      out.rho[row] = s.rho[i];
      out.delta[row] = s.delta[i];
      out.deltaLayers[row] = layers;
      out.nearestHigher[row] = higher;
      link[row] = is_seed ? clue::ShowerSteps::seed : (is_outlier ? -1 : higher);
    });
  }

  template <std::derived_from<clue::ShowerSteps::Step> Step>
  SLUICE_DEVICE void run(Block& block, Step step) const {
    showers.run(block, step, block.read(clusters), block.reopen(points));
  }
};

SLUICE_ALGORITHM(Clue3d, "clue3d", "Links layer clusters across layers into showers.");

}  // namespace sluice
