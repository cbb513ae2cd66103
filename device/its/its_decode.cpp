// ITS banks into clusters and the vertices that the input names.
#include "device/common/bank_records.h"
#include "device/common/channel_mask.h"
#include "device/common/hits_per_source.h"
#include "device/common/layer_alignment.h"
#include "device/its/collections.h"
#include "device/its/pixel_clusters.h"
#include "stream/kernel.h"

namespace sluice {

struct ItsMask : ChannelMask {
  static constexpr const char* name = "its_mask";
};
struct ItsAlignment : LayerAlignment {
  static constexpr const char* name = "its_alignment";
};

struct ItsDecode {
  struct Reserve {};
  struct Separate {};
  struct Link {};
  struct AddUp {};
  struct ReserveClusters {};
  struct Place {};
  struct Fill {};

  using Clusters = BankRecords<its::Cluster, its::clusters_per_bank>;
  using Pixels = BankRecords<its::Pixel, its::pixels_per_bank>;
  using Collisions = BankRecords<its::Vertex, 1 << 13>;  // more than a bank holds

  Banks raw_clusters, raw_vertices;
  Constants<Barrel> barrel;
  Constants<ItsMask> mask;
  Constants<ItsAlignment> alignment;
  Histogram occupancy;
  Output<Integers> work;
  Output<ItsClusters> clusters;
  Output<ItsVertices> vertices;
  // The same for any batch, since a block that meets a fault counts no hits. The pixels have few, because an
  // event of ready clusters pays for those too.
  int blocks, pixel_blocks;

  void declare(Declaration& d) {
    int max_clusters = 0;
    int max_vertices = 0;
    d.parameter(max_clusters, "max_clusters", 500000, {1, 1e6}, "An event with more clusters is flagged.");
    d.parameter(max_vertices, "max_vertices", 100, {1, 5000}, "An event with more vertices is flagged.");
    // A low limit means small events, of which a batch then holds many.
    const Size n{std::min(70000, max_clusters / 7 + 1), max_clusters};
    blocks = Launcher::most_blocks_for(n), pixel_blocks = std::min(blocks, 16);
    // A batch of small events has many more vertices than one large event.
    const Size collisions{256, max_vertices};
    raw_clusters = {its::cluster_bank, its::pixel_bank, Clusters::bytes(n)};
    raw_vertices = {its::vertex_bank, 0, collisions * sizeof(its::Vertex) + sizeof(BankEntry)};
    d.banks(raw_clusters, "ITS");
    d.banks(raw_vertices, "ITS vertex");
    d.constants(barrel);
    d.constants(mask);
    d.constants(alignment);
    d.hits_per_source(occupancy, "its", its::layers * its::sources_per_layer);
    // The bytes of one ready cluster hold four pixels.
    d.auxiliary(work, "pixels",
                Size{3 * n.typical, 4 * n.limit} * its::PixelClusters::words_per_pixel + pixel_blocks);
    d.output(clusters, "clusters", n + Size{1024, 0});
    d.output(vertices, "vertices", collisions);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Separate>(*this, pixel_blocks);
    launcher.launch<Link>(*this, pixel_blocks);
    launcher.launch<AddUp>(*this, pixel_blocks);
    launcher.launch<ReserveClusters>(*this);
    launcher.launch<Place>(*this, pixel_blocks);
    launcher.launch<Fill>(*this, blocks);
  }

  // False for a NaN too.
  template <class Point>
  SLUICE_DEVICE static auto is_in_reach(const Point& p) {
    return abs(p.x) <= its::max_coordinate && abs(p.y) <= its::max_coordinate &&
           abs(p.z) <= its::max_coordinate;
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const BankList vertex_banks = block.read(raw_vertices);
    const BankList banks = block.read(raw_clusters);
    const bool has_pixels = banks.type == its::pixel_bank && banks.size > 0;
    const int n = has_pixels ? Pixels{banks}.count(block, its::bank_version)
                             : Clusters{banks}.count(block, its::bank_version);
    const int collisions = Collisions{vertex_banks}.count(block, its::bank_version);
    if (block.failed()) return;
    block.reserve(work, has_pixels ? n * its::PixelClusters::words_per_pixel + pixel_blocks : 0);
    if (!has_pixels) block.reserve(clusters, n);
    const auto out = block.reserve(vertices, collisions);
    if (block.failed()) return;
    block.for_each(out.size, [&](int v) {
      const its::Vertex vertex = reinterpret_cast<const its::Vertex*>(vertex_banks[0].words)[v];
      if (!is_in_reach(vertex)) block.flag(Cause::channel, vertex_banks[0]);
      out.x[v] = vertex.x;
      out.y[v] = vertex.y;
      out.z[v] = vertex.z;
    });
  }

  [[nodiscard]] SLUICE_DEVICE bool is_raw(const Block& block) const { return block.reopen(work).size > 0; }

  [[nodiscard]] SLUICE_DEVICE its::PixelClusters pixels(const Block& block) const {
    const auto words = block.reopen(work);
    return {block.read(raw_clusters), words.value,
            (words.size - pixel_blocks) / its::PixelClusters::words_per_pixel};
  }

  SLUICE_DEVICE void run(Block& block, Separate /*step*/) const {
    if (is_raw(block)) pixels(block).separate(block, block.read(barrel));
  }

  SLUICE_DEVICE void run(Block& block, Link /*step*/) const {
    if (is_raw(block)) pixels(block).link(block);
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const {
    if (is_raw(block)) pixels(block).add_up(block);
  }

  SLUICE_DEVICE void run(Block& block, ReserveClusters /*step*/) const {
    if (is_raw(block)) block.reserve(clusters, pixels(block).count(block, pixel_blocks));
  }

  SLUICE_DEVICE void run(Block& block, Place /*step*/) const {
    if (is_raw(block))
      apply_conditions(block, pixels(block).place(block, block.read(barrel), block.reopen(clusters)));
  }

  // A masked cluster keeps its row, which is its name.
  SLUICE_DEVICE void apply_conditions(const Block& block, Range rows) const {
    const auto out = block.reopen(clusters);
    const Barrel& geometry = block.read(barrel);
    const auto source_of = [&](int i) {
      return its::source_of(geometry, out.layer[i], its::sensor_facing(geometry, out.layer[i], out.alpha[i]));
    };
    enter_sorted_hits(
        block, occupancy, rows,
        [&](Lanes at) {
          return at.load(out.alpha) != at.load(out.alpha + 1) || at.load(out.layer) != at.load(out.layer + 1);
        },
        source_of);
    const ChannelMask& masked = block.read(mask);
    const LayerAlignment& moves = block.read(alignment);
    if (masked.is_set == 0 && moves.is_set == 0) return;
    block.for_each(rows.size(), [&](int k) {
      const int i = rows.begin + k, layer = out.layer[i], source = source_of(i);
      if (masked.has_source(source) ||
          masked.has_channel(its::channel_of(geometry, layer, source, out.z[i]))) {
        block.enter_hits(occupancy, source, -1);
        out.layer[i] = -1;
      } else if (moves.is_set != 0) {
        moves.layers[layer].apply(out.x[i], out.y[i], out.z[i]);
        out.alpha[i] += moves.layers[layer].turn[1][0];
      }
    });
  }

  SLUICE_DEVICE void run(Block& block, Fill /*step*/) const {
    if (is_raw(block)) return;
    const auto out = block.reopen(clusters);
    Clusters{block.read(raw_clusters)}.unpack_in_lanes(block, out.size, [&](Lanes at, const Float(&w)[8]) {
      // The columns are in the order of a record.
      const ItsClusters::Row<Float> c{as_int(w[0]), w[1], w[2], w[3], w[4], w[5], w[6], w[7]};
      at.store(out, c);
      const auto is_finite = [](Float value) { return abs(value) <= 3.4e38F; };
      return c.layer >= 0 && c.layer < its::layers && is_in_reach(c) && is_finite(c.alpha) &&
             is_finite(c.var_u) && is_finite(c.var_z) && is_finite(c.cov_uz);
    });
    if (block.share(out.size).size() > 0 && !block.failed()) apply_conditions(block, block.share(out.size));
  }
};

SLUICE_ALGORITHM(ItsDecode, "its_decode", "Unpacks ITS clusters, and the vertices that come with them.");

}  // namespace sluice
