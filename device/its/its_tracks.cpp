// Tracks of seven clusters that share none. In each round every free cluster of the outermost layer proposes
// its best track, and a track is kept if no better one wants any of its clusters. Passes go from stiff tracks
// to soft ones, whose wide windows then have few free clusters left in them.
#include "device/common/claims.h"
#include "device/common/event_scan.h"
#include "device/common/helix_fit.h"
#include "device/its/collections.h"
#include "device/its/track_search.h"
#include "stream/kernel.h"

namespace sluice {

// By cluster, and one more. `ends` is 1 where a track ends, and later that track's number.
SLUICE_COLLECTION(ItsClaims, "its_claims", (int32_t, used), (int32_t, ends));

struct ItsTracking {
  struct Reserve {};
  struct Clear {};
  struct Propose {};
  struct Settle {};
  struct Release {};
  struct AddUp {};
  struct Scan {};
  struct ReserveTracks {};
  struct List {};
  struct Fit {};

  // One for each view of the outermost layer.
  struct Proposal {
    enum State : int32_t { none, open, lost, kept };  // NOLINT(performance-enum-size): stored as words
    State state;
    float cost;
    int clusters[its::layers];

    // Equal costs are settled by the clusters' numbers, since the order of the search is left to chance.
    SLUICE_DEVICE void offer(const int* other, float other_cost) {
      bool is_better = state == none || other_cost < cost;
      for (int l = 0; l < its::layers && state != none && other_cost == cost; ++l) {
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
  Output<Integers> proposals;
  Output<Integers> sums;  // one per block for the scan, then the budget
  Search::Memory paths;
  its::FollowCuts cuts;
  float mass, energy_loss, max_hit_chi2, heavy_scattering, heavy_min_pt, first_min_pt;
  int rounds;
  Allowance allowance;
  // Of the launch.
  float scattering;
  bool is_first_round;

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
    d.parameter(mass, "mass", 139.57, {0, 1e4}, "MeV", "Every particle is taken to have this mass.");
    d.parameter(energy_loss, "energy_loss", 50, {0, 1000}, "MeV",
                "Lost in a radiation length, at the speed of light.");
    d.parameter(max_hit_chi2, "max_hit_chi2", 25, {0, 1e9}, "",
                "The fit leaves out its worst cluster if the others put that farther off.");
    d.parameter(max_tracks, "max_tracks", 100000, {1, 1e6}, "An event with more tracks is flagged.");
    its::Budget::declare(d, allowance, 5e7, 800);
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
    d.auxiliary(proposals, "proposals",
                Size{index.views.size.typical / 2, index.views.size.limit} * proposal_words);
    d.auxiliary(sums, "sums", index.grid.size * (its::blocks_per_event + 1));
    Search::declare(d, paths, index.views.size, scratch_of<Stage>(its::layers));
  }

  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Clear>(*this, its::blocks_per_event);
    const auto pass = [&](float min_pt, float factor) {
      ItsTracking round = *this;
      round.cuts.min_pt = min_pt;
      round.scattering = factor;
      for (int r = 0; r < rounds; ++r) {
        round.is_first_round = r == 0;
        launcher.launch_each<Propose, Settle, Release>(round, its::blocks_per_event);
      }
    };
    for (int halvings = 0; std::ldexp(first_min_pt, -halvings) > 1.3F * cuts.min_pt; ++halvings)
      pass(std::ldexp(first_min_pt, -halvings), 1);
    pass(cuts.min_pt, 1);
    if (heavy_scattering > 1) pass(heavy_min_pt > cuts.min_pt ? heavy_min_pt : cuts.min_pt, heavy_scattering);
    launcher.launch_each<AddUp, Scan>(*this, its::blocks_per_event);
    launcher.launch<ReserveTracks>(*this);
    launcher.launch_each<List, Fit>(*this, its::blocks_per_event);
  }

  [[nodiscard]] SLUICE_DEVICE EventScan scan(const Block& block) const {
    return {block.reopen(claims).ends, block.reopen(claims).size, block.reopen(sums).value};
  }

  using Owners = Claims<uint64_t>;
  [[nodiscard]] SLUICE_DEVICE Owners owners(const Block& block) const {
    return {reinterpret_cast<uint64_t*>(block.reopen(bids).value)};
  }
  // A view's source is its cluster and its vertex, which no other proposal has.
  [[nodiscard]] SLUICE_DEVICE uint64_t bid_of(const Block& block, const Proposal& proposal, int view) const {
    return Owners::bid(to_int(proposal.cost * 16.F, 0, 2046), block.read(index.views).source[view]);
  }

  // Calls body(proposal, view) for this block's share of them.
  template <class Body>
  SLUICE_DEVICE void for_proposals(const Block& block, Body body) const {
    const Range layer = index.read(block).layer(its::layers - 1);
    auto* all = reinterpret_cast<Proposal*>(block.reopen(proposals).value);
    block.for_share(layer.size(), [&](int i) { body(all[i], layer.begin + i); });
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const {
    const its::IndexTable table = index.read(block);
    block.reserve(claims, table.grid.clusters + 1);
    block.reserve(bids, 2 * table.grid.clusters);
    block.reserve(proposals, table.layer(its::layers - 1).size() * proposal_words);
    Search::reserve(block, paths, table);
    const auto totals = block.reserve(sums, its::blocks_per_event + 1);
    if (!block.failed()) block.fill(totals.value, totals.size, 0);
  }

  SLUICE_DEVICE void run(Block& block, Clear /*step*/) const {
    const auto all = block.reopen(claims);
    block.for_share(all.size, [&](int i) { all.used[i] = all.ends[i] = 0; });
    block.for_share(all.size - 1, [&, claimed = owners(block)](int i) { claimed.best[i] = Owners::none; });
    for_proposals(block, [](Proposal& proposal, int /*view*/) { proposal.state = Proposal::none; });
  }

  SLUICE_DEVICE void run(Block& block, Propose /*step*/) const {
    const its::IndexTable table = index.read(block);
    const auto all = block.reopen(claims);
    const its::Budget budget{block.reopen(sums).value[its::blocks_per_event],
                             allowance.for_hits(table.grid.clusters)};
    if (Search::share(block, table).size() == 0) return;
    Stage* stages = block.scratch<Stage>(its::layers);
    if (block.failed()) return;
    block.for_each(its::layers, [&](int l) {
      const auto from = block.read(index.origins);
      float off_axis2 = 0;
      for (int v = 0; v < from.size; ++v) off_axis2 = max(off_axis2, norm2(from.x[v], from.y[v]));
      stages[l] = its::TrackModel::stage(block.read(barrel), cuts, sqrt(off_axis2), l);
    });
    const its::TrackModel model(table, block.read(barrel), stages, cuts, mass, scattering, all.used);
    auto* by_seed = reinterpret_cast<Proposal*>(block.reopen(proposals).value);
    const int first_seed = table.layer(its::layers - 1).begin;
    const auto is_seed = [&](int view) {
      Proposal& proposal = by_seed[view - first_seed];
      if (proposal.state == Proposal::kept || (proposal.state == Proposal::none && !is_first_round))
        return false;
      proposal.state = Proposal::none;
      return all.used[table.views.source[view] % table.grid.clusters] == 0;
    };
    const auto offer = [&](int view, const int* found, const Search::Layer& ends, int p) {
      by_seed[view - first_seed].offer(found, model.cost(ends, p));
      return 0;
    };
    const auto claim = [&](int view) {
      const Proposal& proposal = by_seed[view - first_seed];
      if (proposal.state != Proposal::open) return;
      const uint64_t bid = bid_of(block, proposal, view);
      for (const int cluster : proposal.clusters) owners(block).claim(cluster, bid);
    };
    Search::run(block, paths, table, model, &budget, is_seed, offer, claim);
  }

  SLUICE_DEVICE void run(Block& block, Settle /*step*/) const {
    const auto all = block.reopen(claims);
    for_proposals(block, [&](Proposal& proposal, int view) {
      if (proposal.state != Proposal::open) return;
      proposal.state = Proposal::lost;
      const uint64_t bid = bid_of(block, proposal, view);
      for (const int cluster : proposal.clusters) {
        if (!owners(block).holds(cluster, bid)) return;
      }
      proposal.state = Proposal::kept;
      for (const int cluster : proposal.clusters) Block::atomic_store(all.used[cluster], 1);
      all.ends[proposal.clusters[its::layers - 1]] = 1;
    });
  }

  SLUICE_DEVICE void run(Block& block, Release /*step*/) const {
    for_proposals(block, [&](const Proposal& proposal, int /*view*/) {
      if (proposal.state != Proposal::lost) return;
      for (const int cluster : proposal.clusters) owners(block).release(cluster);
    });
  }

  SLUICE_DEVICE void run(Block& block, AddUp /*step*/) const { scan(block).add_up(block); }
  SLUICE_DEVICE void run(Block& block, Scan /*step*/) const { scan(block).finish(block); }

  SLUICE_DEVICE void run(Block& block, ReserveTracks /*step*/) const {
    const auto all = block.reopen(claims);
    block.reserve(hits, its::layers * block.reserve(tracks, all.ends[all.size - 1]).size);
  }

  SLUICE_DEVICE void run(Block& block, List /*step*/) const {
    const its::IndexTable table = index.read(block);
    const int* numbers = block.reopen(claims).ends;
    const auto out = block.reopen(tracks);
    int* ids = block.reopen(hits).id;
    for_proposals(block, [&](const Proposal& proposal, int view) {
      if (proposal.state != Proposal::kept) return;
      const int t = numbers[proposal.clusters[its::layers - 1]];
      out.vertex[t] = table.views.source[view] / table.grid.clusters;
      out.hits[t] = {t * its::layers, (t + 1) * its::layers};
      for (int l = 0; l < its::layers; ++l) ids[out.hits[t].begin + l] = proposal.clusters[l];
    });
  }

  SLUICE_DEVICE void run(Block& block, Fit /*step*/) const {
    const auto in = block.read(clusters);
    const auto from = block.read(index.origins);
    const auto out = block.reopen(tracks);
    const int* ids = block.reopen(hits).id;
    block.for_share_of_lanes(out.size, [&](Lanes at) {
      PlaneHit<Float> measured[its::layers];
      for (int l = 0; l < its::layers; ++l) {
        const Int cluster = at.gather(ids + l, at.index() * its::layers);
        const Direction<Float> normal = direction_of(at.gather(in.alpha, cluster));
        const Float x = at.gather(in.x, cluster), y = at.gather(in.y, cluster);
        measured[l] = {{normal, x * normal.cosine + y * normal.sine},
                       y * normal.cosine - x * normal.sine,
                       at.gather(in.z, cluster),
                       at.gather(in.var_u, cluster),
                       at.gather(in.var_z, cluster),
                       at.gather(in.cov_uz, cluster)};
      }
      const auto vertex = [&](const float* column) { return at.gather(column, at.load(out.vertex)); };
      const HelixFit<its::layers> fit(block.read(barrel), {block.read(barrel).tesla, mass, energy_loss},
                                      max_hit_chi2, vertex(from.x), vertex(from.y),
                                      [&](int l) -> const PlaneHit<Float>& { return measured[l]; });
      write(at, out, fit, vertex(from.x), vertex(from.y), vertex(from.z));
    });
  }

  // A failed fit gives zeros, so that no NaN reaches a selection.
  SLUICE_DEVICE static void write(Lanes at, const ItsTracks::MutableView& out,
                                  const HelixFit<its::layers>& fit, Float x, Float y, Float z) {
    using Filter = HelixFilter<Float>;
    const auto& state = fit.result.state;
    const Direction<Float> normal = fit.result.plane.normal;
    const Mask is_sound = fit.status != int{fit_failed};
    const auto put = [&](float* column, Float value) {
      at.store(column, choose(is_sound, value, Float(0.F)));
    };
    const Float pt = 1.F / max(abs(state.x[Filter::q_over_pt]), Float(1e-7F));
    const Float sine = state.x[Filter::sine];
    const Float cosine = sqrt(1.F - square(sine));
    at.store(out.status, fit.status);
    at.store(out.outlier, choose(is_sound, fit.outlier, Int(-1)));
    at.store(out.charge, choose(is_sound, choose(state.x[Filter::q_over_pt] < 0.F, -1, 1), Int(0)));
    put(out.chi2, fit.result.chi2);
    put(out.pt, pt);
    put(out.px, pt * (cosine * normal.cosine - sine * normal.sine));
    put(out.py, pt * (cosine * normal.sine + sine * normal.cosine));
    put(out.pz, pt * state.x[Filter::tan_lambda]);
    put(out.dca_xy, state.x[Filter::u] - (y * normal.cosine - x * normal.sine));
    put(out.dca_z, state.x[Filter::z] - z);
    put(out.var_xy, state.variance(Filter::u));
    put(out.var_z, state.variance(Filter::z));
    put(out.var_phi, state.variance(Filter::sine) / square(cosine));
    put(out.var_tan_lambda, state.variance(Filter::tan_lambda));
    put(out.var_q_over_pt, state.variance(Filter::q_over_pt));
  }
};

SLUICE_ALGORITHM(ItsTracking, "its_tracks",
                 "Finds ITS tracks from each vertex, and fits them with a Kalman filter.");

}  // namespace sluice
