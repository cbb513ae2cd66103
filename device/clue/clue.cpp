// CLUE (Rovere et al., Frontiers in Big Data 3:591315). All the blocks of an event deal its hits out by
// layer, one block clusters each layer, and all of them put the results back in the order of the hits.
#include "device/clue/assignment.h"
#include "device/clue/collections.h"
#include "device/clue/layer.h"
#include "device/clue/parameters.h"
#include "device/clue/readout.h"
#include "device/common/event_scan.h"
#include "stream/kernel.h"

namespace sluice {

// Clusters before they have their numbers. Each layer's begin where its points do.
SLUICE_COLLECTION(ClueDrafts, "clue_drafts", (float, energy), (float, along), (float, across),
                  (int32_t, points), (int32_t, number));

struct Clue {
  struct Reserve {};
  struct Count {};
  struct Deal {};
  struct Cluster {};
  struct Collect {};
  struct ReserveClusters {};
  struct Number {};
  struct Label {};

  // Records rather than columns, so that shuffled hits touch one cache line per layer.
  using Record = clue::Point;
  // It takes its point's place. A union would cost the compiler its knowledge of what a store may change.
  struct Verdict {
    float rho, delta;
    int label;  // twice the draft, which is -1 for none, plus one for a seed
    int nearest_row;

    [[nodiscard]] SLUICE_DEVICE Record record() const { return {rho, delta, as_float(label), nearest_row}; }
    SLUICE_DEVICE static Verdict from(const Record& r) {
      return {r.along, r.across, as_int(r.weight), r.row};
    }
  };
  static constexpr int record_words = sizeof(Record) / sizeof(int);

  Input<CaloHits> hits;
  Input<CellSizes> sizes;
  Output<CluePoints> points;
  Output<ClueClusters> clusters;
  Output<Integers> dealt, places, totals;
  Output<ClueDrafts> drafts;
  clue::Settings settings;
  int is_x_across;
  int layers;
  float max_pairs;

  [[nodiscard]] SLUICE_ANYWHERE int parts() const {
    return hits.size.typical < 128'000 ? static_cast<int>(hits.size.typical / 1000) + 1 : 128;
  }

  void declare(Declaration& d) {
    settings = clue::declare_settings(d, is_x_across);
    d.parameter(layers, "layers", calorimeter::max_layers, {1, calorimeter::max_layers},
                "An event is flagged if a hit's layer is not below this.");
    d.parameter(
        max_pairs, "max_pairs", 1e10, {1, 1e15}, "",
        "An event is flagged if more pairs of one layer's points share a tile, which bounds its time.");
    d.input(hits, "hits");
    d.input(sizes, hits);
    d.output(points, "points", hits.size);
    d.output(clusters, "clusters", {hits.size.typical / 4, hits.size.limit});
    d.auxiliary(dealt, "dealt", hits.size * record_words);
    d.auxiliary(places, "places", hits.size);
    // A batch may hold many small events in place of one large.
    d.auxiliary(totals, "totals", Size{parts(), 1} * (layers + parts()));
    d.auxiliary(drafts, "drafts", hits.size);
    const int64_t of_parts =
        parts() * (2 * int64_t{layers} * int64_t{sizeof(int)} + 4 * int64_t{scratch_padding});
    d.scratch(clue::Layer::scratch(hits.size, layers) + hits.size * (sizeof(clue::Moments<2>) + sizeof(int)) +
              (layers * int64_t{scratch_padding} + of_parts));
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch_each<Count, Deal>(*this, parts());
    launcher.launch<Cluster>(*this, layers);
    launcher.launch<Collect>(*this, parts());
    launcher.launch<ReserveClusters>(*this);
    launcher.launch_each<Number, Label>(*this, parts());
  }

  [[nodiscard]] SLUICE_DEVICE Record* records(const Block& block) const {
    return reinterpret_cast<Record*>(block.reopen(dealt).value);
  }
  [[nodiscard]] SLUICE_DEVICE int* hits_by_layer(const Block& block) const {
    return block.reopen(totals).value;
  }
  [[nodiscard]] SLUICE_DEVICE int* seeds_by_part(const Block& block) const {
    return hits_by_layer(block) + layers;
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(hits).size;
    block.reserve(points, n);
    block.reserve(dealt, n * record_words);
    block.reserve(places, n);
    block.reserve(drafts, n);
    const auto counts = block.reserve(totals, layers + parts());
    if (!block.failed()) block.fill(counts.value, counts.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    const auto in = block.read(hits);
    int* place = block.reopen(places).value;
    int* all = hits_by_layer(block);
    int* mine = block.scratch<int>(layers);
    if (block.failed()) return;
    const Range share = block.share(in.size);
    block.for_lanes(share.size(), [&](Lanes at) {
      const Int layer = at.load(in.layer + share.begin);
      if (any(layer < 0 || layer >= layers)) block.flag(Cause::channel);
    });
    if (block.failed()) return;
    block.fill(mine, layers, 0);
    block.for_share(in.size, [&](int i) { place[i] = Block::atomic_add(mine[in.layer[i]], 1); });
    block.for_each(layers, [&](int l) { mine[l] = Block::atomic_add(all[l], mine[l]); });
    block.for_share(in.size, [&](int i) { place[i] += mine[in.layer[i]]; });
  }

  SLUICE_DEVICE void run(Block& block, Deal /*step*/) const {
    const auto in = block.read(hits);
    int* place = block.reopen(places).value;
    const int* all = hits_by_layer(block);
    Record* out = records(block);
    int* first = block.scratch<int>(layers);
    if (block.failed()) return;
    block.for_lanes(layers, [&](Lanes at) { at.store(first, at.load(all)); });
    block.scan_from(0, first, layers);
    const float* along = is_x_across != 0 ? in.y : in.x;
    const float* across = is_x_across != 0 ? in.x : in.y;
    block.for_share(in.size, [&](int i) {
      const int to = place[i] += first[in.layer[i]];
      out[to] = {along[i], across[i], in.weight[i], i};
    });
  }

  SLUICE_DEVICE void run(Block& block, Cluster /*step*/) const {
    const int n = hits_by_layer(block)[block.part()];
    if (n == 0) return;
    const int first = sum_of_first(block.part(), hits_by_layer(block));
    Record* mine = records(block) + first;
    const auto cells = block.read(sizes);
    block.share_scratch_unevenly();
    const clue::Layer layer(block, settings, n, cells.size > 0 ? cells.fraction : nullptr);
    if (block.failed()) return;
    layer.arrange(block, mine, max_pairs);
    if (block.failed()) return;
    layer.search(block);

    // The tiles are done with, so their columns serve again.
    int* end = layer.bin;
    int* cluster = layer.strip;  // of the point at the end of a chain
    int* seeds = layer.sort.bin;
    const auto is_seed = [&](Lanes at) {
      return at.load(layer.rho) >= settings.rhoc && at.load(layer.delta) > settings.seed_distance;
    };
    int* sorted_place = layer.sort.key;
    [[maybe_unused]] const int* place = block.reopen(places).value;
    block.for_each(n, [&](int i) { sorted_place[layer.sort.order[i]] = i; });
    block.for_lanes(n, [&](Lanes at) {
      const Int higher = at.load(layer.nearest);
      const Mask stays = is_seed(at) || higher < 0;
      Int dealt_at = max(higher, Int(0));
      if constexpr (Block::is_serial) {
        at.store(layer.nearest, choose(higher < 0, higher, at.gather(&mine->row, dealt_at * record_words)));
      } else {
        dealt_at = unless(higher < 0, at.gather(place, dealt_at) - first);
      }
      at.store(end, choose(stays, at.index(), at.gather(sorted_place, dealt_at)));
      at.store(cluster, Int(-1));
    });
    const int found = block.select(n, seeds, is_seed);
    auto* sums = block.scratch<clue::Moments<2>>(found);
    if (block.failed()) return;
    block.for_each(found, [&](int c) {
      cluster[seeds[c]] = c;
      sums[c] = {};
    });
    clue::follow_links(block, end, n, layer.sort.key);

    int* label = layer.sort.key;
    int* clustered = layer.earliness;
    block.for_lanes(n, [&](Lanes at) {
      const Int c = at.gather(cluster, at.load(end));
      at.store(label, choose(c < 0, Int(-2), (c + first) * 2 + ones(at.load(end) == at.index())));
    });
    block.for_each(n, [&](int i) {
      mine[layer.sort.order[i]] = Verdict{layer.rho[i], layer.delta[i], label[i], layer.nearest[i]}.record();
    });

    // No point outweighs its seed's density, nor is it farther from it than all points in a row.
    const auto unit = [&](int seed) { return clue::Moments<2>::unit(layer.rho[seed]); };
    const float span = sqrt(settings.dense_reach2) * to_float(n) + 1e-30F;
    const float per_span = 1 / span;
    const int members = block.select(n, clustered, [&](Lanes at) { return at.load(label) >= 0; });
    block.for_each(members, [&](int k) {
      const int i = clustered[k];
      const int seed = end[i];
      sums[cluster[seed]].add(layer.weight[i] / unit(seed), {(layer.along[i] - layer.along[seed]) * per_span,
                                                             layer.offset_across(seed, i) * per_span});
    });
    const auto out = block.reopen(drafts);
    block.for_each(found, [&](int c) {
      out.energy[first + c] = sums[c].total() * unit(seeds[c]);
      out.along[first + c] = sums[c].mean(0) * span;
      out.across[first + c] = sums[c].mean(1) * span;
      out.points[first + c] = sums[c].points;
    });
  }

  SLUICE_DEVICE void run(Block& block, Collect /*step*/) const {
    const auto out = block.reopen(points);
    const int* place = block.reopen(places).value;
    const Record* in = records(block);
    int mine = 0;
    block.for_share(out.size, [&](int i) {
      const Verdict verdict = Verdict::from(in[place[i]]);
      out.rho[i] = verdict.rho;
      out.delta[i] = verdict.delta;
      out.nearestHigher[i] = verdict.nearest_row;
      out.isSeed[i] = verdict.label & 1;
      out.clusterId[i] = verdict.label >> 1;
      mine += verdict.label & 1;
    });
    const auto seeds = static_cast<int>(block.sum(mine));
    if (block.thread() == 0) seeds_by_part(block)[block.part()] = seeds;
  }

  SLUICE_DEVICE void run(Block& block, ReserveClusters /*step*/) const {
    block.reserve(clusters, sum_of_first(parts(), seeds_by_part(block)));
  }

  // Clusters are numbered in the order of their seeds' rows.
  SLUICE_DEVICE void run(Block& block, Number /*step*/) const {
    const auto in = block.read(hits);
    const auto labels = block.reopen(points);
    const auto draft = block.reopen(drafts);
    const auto out = block.reopen(clusters);
    const Range share = block.share(in.size);
    int* seeds = block.scratch<int>(share.size());
    if (block.failed()) return;
    const int n = block.select(share.size(), seeds,
                               [&](Lanes at) { return at.load(labels.isSeed + share.begin) != 0; });
    const int first = sum_of_first(block.part(), seeds_by_part(block));
    block.for_each(n, [&](int k) {
      const int seed = share.begin + seeds[k];
      const int from = labels.clusterId[seed];
      const int c = first + k;
      out.clusterId[c] = draft.number[from] = c;
      out.layer[c] = in.layer[seed];
      out.energy[c] = draft.energy[from];
      out.x[c] = in.x[seed] + (is_x_across != 0 ? draft.across : draft.along)[from];
      out.y[c] = in.y[seed] + (is_x_across != 0 ? draft.along : draft.across)[from];
      out.points[c] = draft.points[from];
      out.seed[c] = seed;
    });
  }

  SLUICE_DEVICE void run(Block& block, Label /*step*/) const {
    const auto out = block.reopen(points);
    const int* number = block.reopen(drafts).number;
    const Range mine = block.share(out.size);
    block.for_lanes(mine.size(), [&](Lanes at) {
      const Int draft = at.load(out.clusterId + mine.begin);
      at.store(out.clusterId + mine.begin, choose(draft < 0, draft, at.gather(number, max(draft, Int(0)))));
    });
  }
};

SLUICE_ALGORITHM(Clue, "clue", "Clusters the hits of each calorimeter layer round their peaks of density.");

}  // namespace sluice
