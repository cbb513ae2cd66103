// Tracks that share no cluster. In each round every free cluster of the outermost layer proposes
// its best track, and a track is kept if no better one wants any of its clusters. Passes go from stiff tracks
// to soft ones, whose wide windows then have few free clusters left in them. The last takes tracks that lack
// a layer.
#include "device/common/claims.h"
#include "device/common/event_scan.h"
#include "device/common/fit_steps.h"
#include "device/its/collections.h"
#include "device/its/track_fit.h"
#include "device/its/track_search.h"
#include "stream/kernel.h"

namespace sluice {

// By cluster, and one more. `ends` is 1 where a track ends, and later that track's number. `sizes` is the
// number of its clusters, and later the first of them among the hits.
SLUICE_COLLECTION(ItsClaims, "its_claims", (int32_t, used), (int32_t, ends), (int32_t, sizes));

struct ItsTracking {
  struct Reserve {};
  struct Clear {};
  struct Propose {
    static constexpr LaunchShape shape{
        .threads = LaunchShape::one_sub_group, .shared_bytes = 2 << 10, .registers = 128};
  };
  struct Settle {};
  struct Release {};
  struct AddUp {};
  struct Scan {};
  struct ReserveTracks {};
  struct List {};

  static constexpr LaunchShape shape{.shared_bytes = 0};

  // Each view of the two outer layers has a state and a Proposal. Most are never more than the first.
  enum State : uint8_t { none, taken, kept, open, lost };
  struct Proposal {
    float cost;
    int clusters[its::layers];  // -1 for a hole

    template <class Body>
    SLUICE_DEVICE void for_clusters(Body body) const {
      for (const int cluster : clusters) {
        if (cluster >= 0) body(cluster);
      }
    }
    [[nodiscard]] SLUICE_DEVICE int last() const {
      return clusters[its::layers - 1] >= 0 ? clusters[its::layers - 1] : clusters[its::layers - 2];
    }

    // Equal costs are settled by the clusters' numbers, since the order of the search is left to chance.
    SLUICE_DEVICE void offer(int& state, const int* other, float other_cost) {
      bool is_better = state != open || other_cost < cost;
      for (int l = 0; l < its::layers && state == open && other_cost == cost; ++l) {
        if (other[l] != clusters[l]) is_better = other[l] < clusters[l];
      }
      if (!is_better) return;
      state = open;
      cost = other_cost;
      for (int l = 0; l < its::layers; ++l) clusters[l] = other[l];
    }
  };
  static constexpr int proposal_words = sizeof(Proposal) / sizeof(int32_t);
  using Stage = its::TrackModel::Stage;
  using Search = its::PathSearch<its::TrackModel>;

  its::IndexInput<> index;
  Input<ItsClusters> clusters;
  Constants<Barrel> barrel;
  Output<ItsTracks> tracks;
  Output<TrackHits> hits;
  Output<ItsClaims> claims;
  Output<Integers> bids;  // two words for each cluster
  Output<Integers> states, proposals;
  Output<Integers> sums;  // for each of the two scans one per block, then the Purse, and the tracks kept
  Search::Memory paths;
  its::FollowCuts cuts;
  FitSteps fit;
  float heavy_scattering, heavy_min_pt, first_min_pt;
  int rounds, max_holes;
  Allowance allowance;
  // Of the launch.
  float scattering;
  bool is_first_round;
  its::Holes holes;
  static constexpr int spent_word = 2 * Launcher::most_blocks, kept_word = spent_word + Purse::words,
                       sum_words = kept_word + Purse::words;

  void declare(Declaration& d) {
    int max_tracks = 0;
    d.parameter(cuts.min_pt, "min_pt", 90, {10, 1e6}, "MeV", "The lowest transverse momentum sought.");
    d.parameter(cuts.max_pull, "max_pull", 3.5, {1, 20}, "",
                "The half-width of a search window, in standard deviations.");
    d.parameter(cuts.max_chi2, "max_chi2", 3, {0.1, 100}, "",
                "The largest chi2 of a track's kinks, over three more than its degrees of freedom.");
    d.parameter(cuts.hit_error, "hit_error", 0.005, {1e-4, 10}, "mm",
                "A cluster's error in the search. The fit uses each cluster's own.");
    d.parameter(cuts.vertex_error, "vertex_error", 0.03, {1e-4, 10}, "mm",
                "The error of the vertex in the search.");
    d.parameter(
        first_min_pt, "first_min_pt", 200, {10, 1e6}, "MeV",
        "The lowest transverse momentum of the first pass. Each further pass halves it, down to min_pt.");
    d.parameter(
        heavy_scattering, "heavy_scattering", 2, {1, 20}, "",
        "A last pass, for kaons and protons, allows this many times the scattering. With 1 there is none.");
    d.parameter(heavy_min_pt, "heavy_min_pt", 200, {10, 1e6}, "MeV",
                "The lowest transverse momentum of that pass.");
    d.parameter(rounds, "rounds", 2, {1, 4},
                "How often in a pass a track that lost a cluster may propose again.");
    d.parameter(
        cuts.min_score, "min_score", -6, {-100, 100}, "",
        "A candidate is given up if the logarithm of its likelihood over that of chance falls below this.");
    d.parameter(max_holes, "max_holes", 1, {0, 1}, "How many layers a track may lack.");
    d.parameter(cuts.min_holed_score, "min_holed_score", 7, {-100, 100}, "",
                "The least such logarithm of a track that lacks one.");
    fit.declare(d);
    d.parameter(max_tracks, "max_tracks", 100000, {1, 1e6}, "An event with more tracks is flagged.");
    allowance.declare(d, "combinations", 5e7, 800,
                      "An event is flagged if its searches try more hits in all.");
    index.declare(d);
    d.input(clusters, "clusters");
    d.made_from(index.views, clusters);
    d.constants(barrel);
    const Size found{clusters.size.typical / its::layers, max_tracks};
    d.output(tracks, "tracks", found);
    d.histogram(tracks, {200, 0, 10000});
    d.histogram(tracks, "pt", {100, 0, 5000});
    d.output(hits, "hits", found * its::layers);
    d.auxiliary(claims, "claims", clusters.size + index.grid.size);
    d.auxiliary(bids, "bids", clusters.size * 2);
    d.auxiliary(states, "states", {index.views.size.typical / 2, index.views.size.limit});
    d.auxiliary(proposals, "proposals",
                Size{index.views.size.typical / 2, index.views.size.limit} * proposal_words);
    d.auxiliary(sums, "sums", index.grid.size * sum_words);
    FitSteps::declare_scratch(d, found, {its::layers, its::layers});
    Search::declare(d, paths, index.views.size, scratch_of<Stage>(its::layers));
  }

  void enqueue(Launcher& launcher) const {
    const int blocks = launcher.blocks_for(index.views.size),
              few_blocks = launcher.blocks_for(states.size, 2048);
    launcher.launch<Reserve>(*this);
    launcher.launch<Clear>(*this, blocks);
    const auto pass = [&](float min_pt, float factor) {
      ItsTracking round = *this;
      round.cuts.min_pt = min_pt;
      round.scattering = factor;
      for (int r = 0; r < rounds; ++r) {
        round.is_first_round = r == 0;
        launcher.launch<Propose>(round, blocks);
        launcher.launch_each<Settle, Release>(round, few_blocks);
      }
    };
    for (int halvings = 0; std::ldexp(first_min_pt, -halvings) > 1.3F * cuts.min_pt; ++halvings)
      pass(std::ldexp(first_min_pt, -halvings), 1);
    pass(cuts.min_pt, 1);
    if (heavy_scattering > 1) pass(heavy_min_pt > cuts.min_pt ? heavy_min_pt : cuts.min_pt, heavy_scattering);
    if (max_holes > 0) {
      ItsTracking round = *this;
      round.scattering = 1, round.is_first_round = true;
      for (const its::Holes where : {its::Holes::outer, its::Holes::inner}) {
        round.holes = where;
        launcher.launch<Propose>(round, blocks);
      }
      launcher.launch<Settle>(round, few_blocks);
    }
    launcher.launch_each<AddUp, Scan>(*this, blocks);
    launcher.launch<ReserveTracks>(*this);
    launcher.launch<List>(*this, few_blocks);
    FitSteps::enqueue(launcher, *this, launcher.blocks_for(tracks.size, 64));
  }

  template <class Body>
  SLUICE_DEVICE void for_scans(const Block& block, Body body) const {
    const auto all = block.reopen(claims);
    body(EventScan{all.ends, all.size, block.reopen(sums).value});
    body(EventScan{all.sizes, all.size, block.reopen(sums).value + Launcher::most_blocks});
  }

  using Owners = Claims<uint64_t>;
  [[nodiscard]] SLUICE_DEVICE Owners owners(const Block& block) const {
    return {reinterpret_cast<uint64_t*>(block.reopen(bids).value)};
  }
  // A view's source is its cluster and its vertex, which no other proposal has.
  [[nodiscard]] SLUICE_DEVICE uint64_t bid_of(const Block& block, const Proposal& proposal, int view) const {
    return Owners::bid(to_int(proposal.cost * 64.F, 0, 32000), block.read(index.views).source[view]);
  }

  // Calls body(proposal, state, view) for those of some seeds that are in a state.
  template <class Body>
  SLUICE_DEVICE void for_proposals(const Block& block, Range seeds, State wanted, Body body) const {
    const int first = Search::seeds_of(index.read(block), its::Holes::outer).begin;
    auto* all = reinterpret_cast<Proposal*>(block.reopen(proposals).value);
    int* by_seed = block.reopen(states).value;
    block.for_lanes_once(max(seeds.size(), 0), [&](Lanes own) {
      const Lanes at = own.moved_by(seeds.begin);
      for_passed(at.valid() && at.load(by_seed) == int{wanted}, [&](int lane) {
        const int i = at.first() + lane;
        body(all[i], by_seed[i], first + i);
      });
    });
  }
  // For this block's share of them all.
  template <class Body>
  SLUICE_DEVICE void for_proposals(const Block& block, State wanted, Body body) const {
    for_proposals(block, block.share(block.reopen(states).size), wanted, body);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const its::IndexTable table = index.read(block);
    block.reserve(claims, table.grid.clusters + 1);
    block.reserve(bids, 2 * table.grid.clusters);
    block.reserve(states, Search::seeds_of(table, its::Holes::outer).size());
    block.reserve(proposals, Search::seeds_of(table, its::Holes::outer).size() * proposal_words);
    Search::reserve(block, paths, table, its::Holes::outer);
    const auto totals = block.reserve(sums, sum_words);
    if (!block.failed()) block.fill(totals.value, totals.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const {
    const auto all = block.reopen(claims);
    block.for_share(all.size, [&](int i) { all.used[i] = all.ends[i] = all.sizes[i] = 0; });
    block.for_share(all.size - 1, [&, claimed = owners(block)](int i) { claimed.best[i] = Owners::none; });
    block.for_share(block.reopen(states).size,
                    [by_seed = block.reopen(states).value](int i) { by_seed[i] = none; });
  }

  SLUICE_DEVICE void run(Block& block, Propose /*step*/) const {
    const its::IndexTable table = index.read(block);
    const auto all = block.reopen(claims);
    const Purse purse{block.reopen(sums).value + spent_word, allowance.for_hits(table.grid.clusters)};
    const Range mine = Search::share(block, table, holes);
    if (mine.size() == 0) return;
    Stage* stages = block.scratch<Stage>(its::layers);
    if (block.failed()) return;
    block.for_each(its::layers, [&](int l) {
      const auto from = block.read(index.origins);
      float off_axis2 = 0;
      for (int v = 0; v < from.size; ++v) off_axis2 = max(off_axis2, norm2(from.x[v], from.y[v]));
      const int free = table.layer(l).size() / table.grid.vertices - block.reopen(sums).value[kept_word];
      stages[l] = its::TrackModel::stage(block.read(barrel), sqrt(off_axis2), max(free, 0), l);
    });
    const its::TrackModel model(table, block.read(barrel), stages, cuts, fit.mass, scattering, all.used,
                                holes);
    auto* by_seed = reinterpret_cast<Proposal*>(block.reopen(proposals).value);
    const int first_seed = Search::seeds_of(table, its::Holes::outer).begin;
    int* state_of = block.reopen(states).value;
    const auto is_seed = [&](int view) {
      int& state = state_of[view - first_seed];
      if (state < open && (state != none || !is_first_round)) return false;
      if (state == lost) state = none;
      if (all.used[table.views.source[view] - table.vertex_of(view) * table.grid.clusters] != 0)
        state = taken;
      return state != taken;
    };
    const auto offer = [&](const its::Road& road, const Search::Layer& ends, int p) {
      const int i = road.seed - first_seed;
      by_seed[i].offer(state_of[i], road.clusters, model.cost(ends, p));
      return 0;
    };
    Search::run(block, paths, table, model, purse, is_seed, offer, holes);
    if (block.failed()) return;
    // The outermost layer's seeds have two launches in the pass for holes, and bid after the second.
    const int end = holes == its::Holes::outer ? min(mine.end, table.layer(its::layers - 1).begin) : mine.end;
    for_proposals(
        block, {mine.begin - first_seed, end - first_seed}, open,
        [&](const Proposal& proposal, int& /*state*/, int view) {
          const uint64_t bid = bid_of(block, proposal, view);
          proposal.for_clusters([&, claimed = owners(block)](int cluster) { claimed.claim(cluster, bid); });
        });
  }

  SLUICE_DEVICE void run(Block& block, Settle /*step*/) const {
    const auto all = block.reopen(claims);
    const Owners claimed = owners(block);
    int winners = 0;
    for_proposals(block, open, [&](const Proposal& proposal, int& state, int view) {
      const uint64_t bid = bid_of(block, proposal, view);
      int size = 0, held = 0;
      proposal.for_clusters([&](int cluster) { ++size, held += ones(claimed.holds(cluster, bid)); });
      state = held == size ? kept : lost;
      if (held < size) return;
      proposal.for_clusters([&](int cluster) { Block::atomic_store(all.used[cluster], 1); });
      all.ends[proposal.last()] = 1;
      all.sizes[proposal.last()] = size;
      ++winners;
    });
    if (winners > 0) Block::atomic_add(block.reopen(sums).value[kept_word], winners);
  }

  SLUICE_DEVICE void run(Block& block, Release /*step*/) const {
    const Owners claimed = owners(block);
    for_proposals(block, lost, [&](const Proposal& proposal, int& /*state*/, int /*view*/) {
      proposal.for_clusters([&](int cluster) { claimed.release(cluster); });
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const {
    for_scans(block, [&](const EventScan& scan) { scan.add_up(block); });
  }
  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const {
    for_scans(block, [&](const EventScan& scan) { scan.finish(block); });
  }

  SLUICE_DEVICE void run(Block& block, ReserveTracks /*step*/) const {
    const auto all = block.reopen(claims);
    block.reserve(tracks, all.ends[all.size - 1]);
    block.reserve(hits, all.sizes[all.size - 1]);
  }

  SLUICE_DEVICE void run(Block& block, List /*step*/) const {
    const its::IndexTable table = index.read(block);
    const auto places = block.reopen(claims);
    const auto out = block.reopen(tracks);
    int* ids = block.reopen(hits).id;
    for_proposals(block, kept, [&](const Proposal& proposal, int& /*state*/, int view) {
      const int t = places.ends[proposal.last()], first = places.sizes[proposal.last()];
      int end = first;
      proposal.for_clusters([&](int cluster) { ids[end++] = cluster; });
      out.vertex[t] = table.vertex_of(view);
      out.hits[t] = {first, end};
      out.hole[t] = -1;
      for (int l = 0; l < its::layers; ++l) {
        if (proposal.clusters[l] < 0) out.hole[t] = l;
      }
    });
  }

  [[nodiscard]] SLUICE_DEVICE auto stops_of(const Block& block) const {
    return [&](Lanes at, Int track) {
      return its::TrackStops(Lanes::full(at.first()), block.read(barrel), block.read(clusters),
                             block.reopen(tracks), block.reopen(hits).id, track);
    };
  }

  SLUICE_DEVICE void run(Block& block, FitSteps::Fit /*step*/) const {
    const auto out = block.reopen(tracks);
    fit.fit(block, {fit.mass, fit.energy_loss}, out.size, out.outlier, stops_of(block),
            [&](Lanes at, its::TrackFit& helix, Int left_out) {
              const auto vertex = at.gather(block.read(index.origins), at.load(out.vertex));
              its::write_track(at, block.read(barrel), helix, left_out, vertex.x, vertex.y, vertex.z, out);
            });
  }

  SLUICE_DEVICE void run(Block& block, FitSteps::Smooth /*step*/) const {
    const auto out = block.reopen(tracks);
    fit.smooth(block, {fit.mass, fit.energy_loss}, out.size, out.outlier, its::layers, stops_of(block));
  }
};

SLUICE_ALGORITHM(ItsTracking, "its_tracks",
                 "Finds ITS tracks from each vertex, and fits them with a Kalman filter.");

}  // namespace sluice
