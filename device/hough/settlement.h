// Decides among a sector's proposals. One is kept if no better one wants any of its hits. The others give up
// the hits that are gone, and try again.
#pragma once

#include "device/hough/pass.h"
#include "device/hough/sector.h"

namespace sluice::hough {

struct Settlement {
  const Block& block;
  const PointIndex& index;
  const Sector& sector;
  int round;
  int min_hits;
  float min_score;
  float sure_score;  // proposals below it wait for a later round, in which better ones may come

  // Any thread calls keep(Proposal&) for each that is kept.
  template <class Keep>
  SLUICE_DEVICE void run(Keep keep) const {
    const int n = sector.proposals(round);
    const auto for_open = [&](auto body) {
      block.for_each(n, [&](int i) {
        if (Proposal& proposal = sector.proposal(round, i); proposal.size > 0) body(proposal);
      });
    };
    constexpr int most_turns = 32;
    for (int turn = 0;; ++turn) {
      bool bids = false;
      for_open([&](Proposal& proposal) {
        give_up_used(proposal);
        bids =
            for_bid(proposal, [&](int point, uint64_t /*bid*/) { sector.owners().release(point); }) || bids;
      });
      if (!block.vote(bids) || turn == most_turns) break;
      for_open([&](Proposal& proposal) {
        for_bid(proposal, [&](int point, uint64_t bid) { sector.owners().claim(point, bid); });
      });
      for_open([&](Proposal& proposal) {
        bool has_lost = false;
        if (!for_bid(proposal,
                     [&](int point, uint64_t bid) {
                       has_lost = has_lost || !sector.owners().holds(point, bid);
                     }) ||
            has_lost)
          return;
        for_bid(proposal, [&](int point, uint64_t /*bid*/) { sector.used()[point] = 1; });
        keep(proposal);
        proposal.size = 0;
      });
    }
    for_open([&](Proposal& proposal) {
      Proposal& later = sector.proposal(round + 1, Block::atomic_add(sector.proposals(round + 1), 1));
      later = proposal;
      for (int h = 0; h < proposal.size; ++h) later.hits()[h] = proposal.hits()[h];
    });
    block.fill(&sector.proposals(round), 1, 0);
  }

 private:
  // Returns whether it bids.
  template <class Body>
  SLUICE_DEVICE bool for_bid(Proposal& proposal, Body body) const {
    if (proposal.size == 0 || proposal.score < sure_score) return false;
    // Scores are not negative, so they order as their bits do.
    const uint64_t bid = Claims<uint64_t>::bid(INT32_MAX - as_int(abs(proposal.score)), proposal.who);
    for (int h = 0; h < proposal.size; ++h) body(Proposal::point_of(proposal.hits()[h]), bid);
    return true;
  }

  SLUICE_DEVICE void give_up_used(Proposal& proposal) const {
    int size = 0, surfaces = 0;
    for (int h = 0, last = -1; h < proposal.size; ++h) {
      const int hit = proposal.hits()[h], point = Proposal::point_of(hit);
      if (sector.used()[point] != 0) {
        proposal.score -= max(Proposal::gain_of(hit), odds::least_lost) + odds::lost;
        ++proposal.lost;
        continue;
      }
      proposal.hits()[size++] = hit;
      const int surface = Key::surface(index.points.key[point]);
      surfaces += ones(surface != last);
      last = surface;
    }
    const bool is_left = surfaces >= (proposal.lost > 0 ? 3 : 2) &&
                         size >= min(min_hits, index.layout.routes.deepest) && 2 * proposal.lost <= size &&
                         proposal.score >= min_score;
    proposal.size = is_left ? size : 0;
  }
};

}  // namespace sluice::hough
