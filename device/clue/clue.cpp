// CLUE (Rovere et al., Frontiers in Big Data 3:591315). All the blocks of an event deal its hits out by
// layer, one block clusters each layer, and all of them put the results back in the order of the hits.
// An event that does not suit that is spread over all its blocks, as space.h describes.
#include "device/clue/assignment.h"
#include "device/clue/collections.h"
#include "device/clue/layer.h"
#include "device/clue/parameters.h"
#include "device/clue/readout.h"
#include "device/clue/space_clusters.h"
#include "device/common/budget.h"
#include "device/common/event_scan.h"
#include "stream/kernel.h"

namespace sluice {

struct Clue {
  struct Reserve {};
  struct Count {};
  struct Choose {};
  struct Deal {};
  struct Cluster {
    static constexpr LaunchShape shape{.shared_bytes = 44 << 10, .registers = 96};
  };
  enum Task : uint8_t {
    clear,
    count,
    add_up,
    finish,
    deal,
    arrange,
    density,
    higher,
    open_sums,
    join,
    sum_up
  };
  template <Task>
  struct Spread {
    static constexpr LaunchShape shape{.shared_bytes = 0};
  };
  // Profilers show these names.
  struct AllClear : Spread<clear> {};
  struct AllCount : Spread<count> {};
  struct AllAddUp : Spread<add_up> {};
  struct AllFinish : Spread<finish> {};
  struct AllDeal : Spread<deal> {};
  struct AllArrange : Spread<arrange> {};
  struct AllDensity : Spread<density> {};
  struct AllHigher : Spread<higher> {};
  struct AllOpenSums : Spread<open_sums> {};
  struct AllJoin : Spread<join> {};
  struct AllSumUp : Spread<sum_up> {};
  struct Collect {};
  struct ReserveClusters {};
  struct Number {};
  struct Label {};

  static constexpr LaunchShape shape{.shared_bytes = 9 << 10};

  // Records rather than columns, so that shuffled hits touch one cache line per layer.
  using Dealt = Records<clue::Point>;
  using Verdict = clue::Verdict<Float>;
  static constexpr int record_words = sizeof(clue::Point<float>) / sizeof(int);

  Input<CaloHits> hits;
  Input<CellSizes> sizes;
  OptionalInput<MoreCoordinates> more;
  Output<CluePoints> points;
  Output<ClueClusters> clusters;
  Output<Integers> dealt, places, totals;
  Output<ClueDrafts> drafts;
  Output<Integers> spent;  // for a Purse
  Output<Integers> space;  // only for an event that is spread
  clue::Settings settings;
  clue::SpaceSettings space_settings;
  int is_x_across, has_own_periods;
  int layers;
  Allowance allowance;

  [[nodiscard]] SLUICE_ANYWHERE int parts() const { return Launcher::most_blocks_for(hits.size, 2048); }

  void declare(Declaration& d) {
    settings = clue::declare_settings(d, is_x_across);
    space_settings = clue::declare_space(d, settings, is_x_across, has_own_periods);
    d.parameter(layers, "layers", calorimeter::max_layers, {1, calorimeter::max_layers},
                "An event of plain hits is flagged if a layer is not below this.");
    allowance.declare(
        d, "pairs", 1.4e9, 15000,
        "An event is flagged if its searches compare more pairs of points, which bounds its time.");
    d.input(hits, "hits");
    d.input(sizes, hits);
    d.input(more, "more");
    d.require(more.is_connected || has_own_periods == 0,
              "period_x0 and the like are for calorimeter_decode's hits");
    d.output(points, "points", hits.size);
    d.output(clusters, "clusters", {hits.size.typical / 4, hits.size.limit});
    d.auxiliary(dealt, "dealt", hits.size * record_words);
    d.auxiliary(places, "places", hits.size);
    // A batch may hold many small events in place of one large.
    d.auxiliary(totals, "totals", Size{parts(), 1} * (layers + parts()));
    d.auxiliary(spent, "spent", Size{parts(), 1} * Purse::words);
    d.auxiliary(drafts, "drafts", hits.size);
    d.auxiliary(space, "space",
                {0, more.is_connected ? clue::Space::most_words(hits.size.limit, more.size.limit) : 0});
    // Each block of Count and of Deal has a number for each layer, and each of Number one for each of its
    // hits.
    d.scratch(scratch_of<int>(layers) * (2 * int64_t{parts()}));
    d.scratch(scratch_of<int>(hits.size / parts() + 1) * parts());
    clue::Layer::declare(d, hits.size, layers);
    d.scratch<clue::Moments<2>>(hits.size);
    d.scratch(scratch_of<clue::Moments<2>>(0) * layers);
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Count>(*this, parts());
    if (more.is_connected) launcher.launch<Choose>(*this);
    launcher.at_place(4).launch<Deal>(*this, parts());
    launcher.launch<Cluster>(*this, layers);
    if (more.is_connected) {
      launcher.launch_each<AllClear, AllCount, AllAddUp, AllFinish, AllDeal, AllArrange, AllDensity,
                           AllHigher, AllOpenSums, AllJoin, AllSumUp>(*this,
                                                                      launcher.filling(clue::Space::parts));
    }
    launcher.launch<Collect>(*this, parts());
    launcher.launch<ReserveClusters>(*this);
    launcher.launch_each<Number, Label>(*this, parts());
  }

  [[nodiscard]] SLUICE_DEVICE Dealt records(const Block& block) const {
    return Dealt(block.reopen(dealt).value);
  }
  [[nodiscard]] SLUICE_DEVICE int* hits_by_layer(const Block& block) const {
    return block.reopen(totals).value;
  }
  [[nodiscard]] SLUICE_DEVICE int* seeds_by_part(const Block& block) const {
    return hits_by_layer(block) + layers;
  }

  [[nodiscard]] SLUICE_DEVICE Purse purse(const Block& block) const {
    return {block.reopen(spent).value, allowance.for_hits(block.read(hits).size)};
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const int n = block.read(hits).size;
    block.reserve(points, n);
    block.reserve(dealt, n * record_words);
    block.reserve(places, n);
    block.reserve(drafts, n);
    const auto counts = block.reserve(totals, layers + parts());
    const auto budget = block.reserve(spent, Purse::words);
    if (block.failed()) return;
    block.fill(counts.value, counts.size, 0);
    block.fill(budget.value, budget.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Count /*step*/) const {
    if (must_spread(block)) return;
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
    take_slots(block, in.size, in.layer, layers, all, mine, place);
  }

  [[nodiscard]] SLUICE_DEVICE bool must_spread(const Block& block) const {
    return has_own_periods != 0 || block.read(more).size > 0;
  }
  [[nodiscard]] SLUICE_DEVICE bool is_spread(const Block& block) const {
    return block.reopen(space).size > 0;
  }
  [[nodiscard]] SLUICE_DEVICE int dimensions(const Block& block) const {
    const auto given = block.read(more);
    return given.size > 0 ? max(static_cast<int>(given.value[0]), 2) : 2;
  }

  SLUICE_DEVICE void run(Block& block, Choose /*step*/) const {
    // More points are beyond a CPU's cache, and keep a GPU waiting for one block.
    constexpr int large = 1 << 16;
    bool has_large = false;
    block.for_each(layers, [&](int l) { has_large = has_large || hits_by_layer(block)[l] > large; });
    if (block.vote(has_large) || must_spread(block))
      block.reserve(space, clue::Space::words_for(block.read(hits).size, dimensions(block)));
  }

  template <Task task>
  SLUICE_DEVICE void run(Block& block, Spread<task> /*step*/) const {
    if (!is_spread(block)) return;
    const auto in = block.read(hits);
    const clue::Space all(space_settings, dimensions(block), in.size, block.reopen(space).value,
                          block.reopen(places).value, records(block));
    const float* others = block.read(more).value + 1;
    if constexpr (task == clear) all.clear(block);
    if constexpr (task == count) all.count(block, in, others);
    if constexpr (task == add_up) all.scan().add_up(block);
    if constexpr (task == finish) all.scan().finish(block);
    if constexpr (task == deal) {
      all.deal(block, in);
      purse(block).pay(block, all.crowded_pairs(block));
    }
    if constexpr (task == arrange) all.arrange(block, in, others, settings.amplitude);
    if constexpr (task == density) all.find_density(block, settings);
    if constexpr (task == higher) all.find_nearest_higher(block, settings);
    if constexpr (task == open_sums) all.open_sums(block);
    if constexpr (task == join) all.join(block, settings);
    if constexpr (task == sum_up) {
      const auto out = block.reopen(drafts);
      all.write_drafts(block, settings, out, is_x_across != 0 ? out.across : out.along,
                       is_x_across != 0 ? out.along : out.across);
    }
  }

  SLUICE_DEVICE void run(Block& block, Deal /*step*/) const {
    if (is_spread(block)) return;
    const auto in = block.read(hits);
    int* place = block.reopen(places).value;
    const int* all = hits_by_layer(block);
    const Dealt out = records(block);
    int* first = block.scratch<int>(layers);
    if (block.failed()) return;
    block.for_lanes(layers, [&](Lanes at) { at.store(first, at.load(all)); });
    block.scan_from(0, first, layers);
    const float* along = is_x_across != 0 ? in.y : in.x;
    const float* across = is_x_across != 0 ? in.x : in.y;
    block.for_share_of_lanes(in.size, [&](Lanes at) {
      const Int to = at.load(place) + at.gather(first, at.load(in.layer));
      at.store(place, to);
      out.prefetch(in.size, place[at.first()] + 16);
      out.scatter(at, to, {at.load(along), at.load(across), at.load(in.weight), at.index()});
    });
  }

  // A layer's clusters. The searches are done by now, so their columns serve again.
  struct Trees {
    int* end;      // of each point's chain
    int* cluster;  // of each point, or -1
    int* seeds;
    int size;
  };

  SLUICE_DEVICE void run(Block& block, Cluster /*step*/) const {
    const int n = hits_by_layer(block)[block.part()];
    if (n == 0 || is_spread(block)) return;
    const int first = sum_of_first(block, block.part(), hits_by_layer(block));
    const auto cells = block.read(sizes);
    block.share_scratch_unevenly();
    const clue::Layer layer(block, settings, n, cells.size > 0 ? cells.fraction : nullptr);
    if (block.failed()) return;
    layer.arrange(block, records(block) + first);
    layer.pay(block, purse(block), purse(block).allowed / to_float(block.read(hits).size));
    if (block.failed()) return;
    layer.search(block);
    const Trees trees = find_trees(block, layer, n);
    write_verdicts(block, layer, trees, {first, first + n});
    write_drafts(block, layer, trees, {first, first + n});
  }

  [[nodiscard]] SLUICE_DEVICE Trees find_trees(const Block& block, const clue::Layer& layer, int n) const {
    Trees trees{layer.higher, layer.bin, layer.unsorted_bin, 0};
    trees.size = block.select(n, trees.seeds, [&](Lanes at) {
      return at.load(layer.rho) >= settings.rhoc && at.load(layer.delta) > settings.seed_distance;
    });
    int* cluster_of_end = layer.strip;
    block.fill(cluster_of_end, n, -1);
    block.for_each(trees.size, [&](int c) {
      const int seed = trees.seeds[c];
      trees.end[seed] = seed;
      cluster_of_end[seed] = c;
    });
    clue::follow_links(block, trees.end, n, trees.cluster);
    block.for_lanes(
        n, [&](Lanes at) { at.store(trees.cluster, at.gather(cluster_of_end, at.load(trees.end))); });
    return trees;
  }

  // `mine` is the layer's part of the records.
  SLUICE_DEVICE void write_verdicts(const Block& block, const clue::Layer& layer, const Trees& trees,
                                    Range mine) const {
    const Dealt out = records(block) + mine.begin;
    block.for_lanes(mine.size(), [&](Lanes at) {
      out.prefetch(mine.size(), at.first() + clue::Layer::ahead);
      const Int c = at.load(trees.cluster);
      const Int label =
          choose(c < 0, Int(-2), ((c + mine.begin) << 1) + ones(at.load(trees.end) == at.index()));
      const Verdict verdict{at.load(layer.rho), at.load(layer.delta), label, at.load(layer.nearest)};
      out.scatter(at, at.load(layer.order), verdict.record());
    });
  }

  SLUICE_DEVICE void write_drafts(Block& block, const clue::Layer& layer, const Trees& trees,
                                  Range mine) const {
    auto* sums = block.scratch<clue::Moments<2>>(trees.size);
    if (block.failed()) return;
    const auto out = block.reopen(drafts);
    float* energy = out.energy + mine.begin;
    float* along = out.along + mine.begin;
    float* across = out.across + mine.begin;
    // Until its sums are done, a draft holds their unit and origin. No point outweighs its seed's density,
    // nor is it farther from it than all points in a row.
    block.for_each(trees.size, [&](int c) {
      const int seed = trees.seeds[c];
      energy[c] = clue::Moments<2>::unit(layer.rho[seed]);
      along[c] = layer.sorted[seed].along;
      across[c] = layer.sorted[seed].across;
      sums[c] = {};
    });
    const float span = sqrt(settings.dense_reach2) * to_float(mine.size()) + 1e-30F;
    const float per_span = 1 / span;
    Backlog members([&](int i, int c) {
      const clue::Neighbour<float> point = layer.sorted[i];
      sums[c].add(layer.weight[i] / energy[c], {(point.along - along[c]) * per_span,
                                                settings.shortest(point.across - across[c]) * per_span});
    });
    block.for_lanes(mine.size(),
                    [&](Lanes at) { members.add(at, at.load(trees.cluster) >= 0, at.load(trees.cluster)); });
    members.flush();
    block.for_each(trees.size, [&](int c) {
      energy[c] *= sums[c].total();
      along[c] = sums[c].mean(0) * span;
      across[c] = sums[c].mean(1) * span;
      out.points[mine.begin + c] = sums[c].points;
    });
  }

  SLUICE_DEVICE void run(Block& block, Collect /*step*/) const {
    const auto out = block.reopen(points);
    const int* place = block.reopen(places).value;
    const Dealt in = records(block);
    const bool is_scattered = Block::is_serial && is_spread(block);
    Int mine = 0;
    block.for_share_of_lanes(out.size, [&](Lanes at) {
      if (!is_scattered) in.prefetch(out.size, place[at.first()] + 16);
      for (int k = 0; is_scattered && k < Lanes::width; ++k)
        in.prefetch_one(place[min(at.first() + 32 + k, out.size - 1)]);
      const Verdict verdict = Verdict::from(at.gather(in, at.load(place)));
      at.store(out.rho, verdict.rho);
      at.store(out.delta, verdict.delta);
      at.store(out.nearestHigher, verdict.nearest_row);
      at.store(out.isSeed, verdict.label & 1);
      at.store(out.clusterId, verdict.label >> 1);
      mine = mine + unless(!at.valid(), verdict.label & 1);
    });
    const auto seeds = static_cast<int>(block.sum(total(mine)));
    if (block.thread() == 0) seeds_by_part(block)[block.part()] = seeds;
  }

  SLUICE_DEVICE void run(Block& block, ReserveClusters /*step*/) const {
    block.reserve(clusters, sum_of_first(block, parts(), seeds_by_part(block)));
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
    const int first = sum_of_first(block, block.part(), seeds_by_part(block));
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
    block.for_share_of_lanes(out.size, [&](Lanes at) {
      const Int draft = at.load(out.clusterId);
      if (any(draft >= 0))
        at.store(out.clusterId, choose(draft < 0, draft, at.gather(number, max(draft, Int(0)))));
    });
  }
};

SLUICE_ALGORITHM(Clue, "clue", "Clusters the hits of each calorimeter layer round their peaks of density.");

}  // namespace sluice
