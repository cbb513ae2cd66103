// Follows a wave of seeds inwards, and then the best branch of each outwards.
//
// All candidates of the wave take a step together, and those that are left are packed anew. So threads and
// lanes stay busy though most seeds fail at once. Their order is left to chance, and reaches no result.
#pragma once

#include "device/hough/sector.h"
#include "device/hough/step.h"

namespace sluice::hough {

// A branch that has come to its end.
SLUICE_ROW(Ending, (float, score), (float, chi2), (float, bend), (float, bb), (int32_t, crossings),
           (int32_t, node), (int32_t, seed), (int32_t, branch));

// Two hits, and what their score begins with.
struct Seeds {
  Int inner, outer;
  Float score;
};

class Follower {
 public:
  static constexpr int most_seeds = 256, most_forks = 4;

  struct Counts {
    uint64_t tried;
    int leads, endings, nodes;
    int is_full;
  };

  // One seed always has room here, with all its forks.
  struct Memory : Scratch {
    static constexpr int most_leads = 320, most_endings = 512, most_nodes = 4096, spare = widest_vector;
    Table<Lead> one = take(most_leads + spare), other = take(most_leads + spare);
    Table<Ending> endings = take(most_endings + spare);
    // Branches share the hits before their fork.
    int *hits = take(most_nodes + spare), *parents = take(most_nodes + spare);
    Claims<uint64_t> best{take(most_seeds)};
    int* chosen = take(most_seeds);
  };

  SLUICE_DEVICE Follower(const Block& block, const PointIndex& index, const FollowCuts& cuts,
                         const Pass& pass, const uint16_t* used, const Memory& memory, Counts& counts)
      : block_(block),
        index_(index),
        cuts_(cuts),
        pass_(pass),
        used_(used),
        memory_(memory),
        counts_(counts) {}

  // seeds_of(Lanes, numbers) gives Seeds. Returns how many endings there are with `min_score`, or -1 if the
  // wave needs more memory.
  template <class SeedsOf>
  SLUICE_DEVICE int run(int seeds, SeedsOf seeds_of, float min_score) const {
    block_.for_each(1, [&](int) { counts_ = {}; });
    int leads = seeds;
    // One loop for both ways, so that the step is compiled once.
    for (int turn = 0; turn < 2 && leads > 0; ++turn) {
      const Routes::Way way = turn == 0 ? Routes::inwards : Routes::outwards;
      block_.for_lanes_once(leads, [&](Lanes at) { at.store(memory_.one, start(at, way, seeds_of)); });
      block_.fill(&counts_.endings, 1, 0);
      if (!follow(leads, way, seeds_of, way == Routes::inwards ? odds::hopeless - 1 : min_score)) return -1;
      if (way == Routes::outwards) return counts_.endings;
      leads = choose_branches(seeds);
    }
    return 0;
  }

  // Orders endings by their scores, and then by a number below 2^20 and their branches.
  SLUICE_DEVICE static uint64_t rank(const Ending<float>& ending, int number) {
    return Claims<uint64_t>::bid(INT32_MAX - as_int(max(ending.score + 64.F, 0.F)),
                                 number << (most_forks + 1) | ending.branch);
  }

 private:
  template <class SeedsOf>
  [[nodiscard]] SLUICE_DEVICE Leads start(Lanes at, Routes::Way way, SeedsOf seeds_of) const {
    const Layout& layout = index_.layout;
    const bool is_out = way == Routes::outwards;
    const LeadFilter filter(layout, at, cuts_.mass, cuts_.energy_loss, is_out ? 1.F : -1.F);
    Leads lead;
    lead.holes = 0, lead.forced = its_best_hit, lead.branch = 1;
    if (is_out) {
      const auto inside = at.gather(memory_.endings, at.load(memory_.chosen));
      lead.score = inside.score, lead.chi2 = inside.chi2, lead.bend = -inside.bend, lead.bb = inside.bb;
      lead.crossings = inside.crossings, lead.node = inside.node, lead.seed = inside.seed;
    } else {
      lead.seed = at.index(), lead.node = -1, lead.crossings = 2, lead.chi2 = 0.F, lead.bend = lead.bb = 0.F;
    }
    const Seeds seeds = seeds_of(at, lead.seed);
    const Int from = is_out ? seeds.inner : seeds.outer, to = is_out ? seeds.outer : seeds.inner;
    const Points a = index_.point(at, from), b = index_.point(at, to);
    // The way out begins by meeting the seed's hits again, if they may have twins.
    const bool meets_again = is_out && layout.routes.has_overlaps != 0;
    const Sheet sheet = index_.sheet_of(at, meets_again ? from : to);
    if (!is_out) {
      lead.score = seeds.score;
      if (!layout.is_telescope()) aim_at_beam(at, filter, lead, b, sheet, a);
    }
    filter.start(lead, a, b, sheet, index_.sheet_of(at, meets_again ? to : from), meets_again ? -1.F : 1.F);
    if (meets_again) lead.forced = from, lead.material = 0.F;
    if (is_out && !meets_again) {
      note(at, lead, at.valid(), from, 0.F);
      note(at, lead, at.valid(), to, 0.F);
    }
    return lead;
  }

  // The beam line is a third point, but scattering on the way and d0 blur it.
  SLUICE_DEVICE void aim_at_beam(Lanes at, const LeadFilter& filter, Leads& lead, const Points& inner,
                                 const Sheet& sheet, const Points& outer) const {
    const Layout& layout = index_.layout;
    const Float chord = sqrt(norm2(outer.x - inner.x, outer.y - inner.y));
    const Float k = 2.F * (inner.y * outer.x - inner.x * outer.y) / (inner.r * outer.r * chord);
    lead.slope = (outer.z - inner.z) / (chord * arc_over_chord(min(abs(0.5F * k * chord), Float(1.F))));
    const Float z0 =
        inner.z - lead.slope * inner.r * arc_over_chord(min(abs(0.5F * k * inner.r), Float(1.F)));
    lead.score =
        lead.score - min(0.5F * square(z0 / (layout.tracker.beam_length + 10.F)), Float(odds::far_z0));
    if (layout.tracker.tesla == 0) return;
    const float per_tesla = 1.F / layout.tracker.tesla;
    lead.bend = k * per_tesla;
    const Float material = 2.F * LeadFilter::path(sheet, 1.F, lead.slope);
    const Float angle2 =
        filter.kick(lead, material) + square(pass_.d0 / inner.r) + 2.F * sheet.errors.u / square(chord);
    lead.bb = 4.F * square(per_tesla / outer.r) * angle2;
    if (layout.map.is_set != 0)
      lead.bb = lead.bb + square(lead.bend * (1.F - layout.field(at, inner.r, outer.z).axial * per_tesla));
  }

  // Takes places in a list for the lanes that pass. Returns the first, or -1 if there is no room.
  [[nodiscard]] SLUICE_DEVICE int append(int& size, int most, Mask passed) const {
    const int first = Block::atomic_add(size, count(passed));
    if (first + count(passed) <= most) return first;
    Block::atomic_store(counts_.is_full, 1);
    return -1;
  }

  template <class Rows, class Row>
  SLUICE_DEVICE void append(Lanes at, int& size, int most, Mask passed, const Rows& rows,
                            const Row& row) const {
    if (!any(passed)) return;
    if (const int first = append(size, most, passed); first >= 0) at.keep(passed, first)(rows, row);
  }

  SLUICE_DEVICE void note(Lanes at, Leads& lead, Mask passed, Int point, Float gain) const {
    if (!any(passed)) return;
    const int first = append(counts_.nodes, Memory::most_nodes, passed);
    if (first < 0) return;
    const Keep keep = at.keep(passed, first);
    keep(memory_.hits, Proposal::hit(point, gain));
    keep(memory_.parents, lead.node);
    lead.node = choose(passed, running_sum(ones(passed)) + (first - 1), lead.node);
  }

  template <class SeedsOf>
  [[nodiscard]] SLUICE_DEVICE bool follow(int leads, Routes::Way way, SeedsOf seeds_of,
                                          float min_score) const {
    uint64_t tried = 0;
    for (int steps = 0; leads > 0; ++steps) {
      const Table<Lead> now = steps % 2 == 0 ? memory_.one : memory_.other,
                        next = steps % 2 == 0 ? memory_.other : memory_.one;
      block_.fill(&counts_.leads, 1, 0);
      // Threads without a candidate of their own help to search the others' windows.
      block_.for_lanes_together(leads, [&](Lanes at, Mask is_own) {
        take_step(at, is_own, now, next, way, seeds_of, min_score, tried);
      });
      leads = counts_.leads;
      if (block_.vote(counts_.is_full != 0) || steps > 2 * Tracker::max_surfaces) return false;
    }
    if (tried > 0) Block::atomic_add(counts_.tried, tried);
    block_.sync();
    return true;
  }

  template <class SeedsOf>
  SLUICE_DEVICE void take_step(Lanes at, Mask is_valid, const Table<Lead>& now, const Table<Lead>& next,
                               Routes::Way way, SeedsOf seeds_of, float min_score, uint64_t& tried) const {
    const bool is_out = way == Routes::outwards;
    Step step(index_, cuts_, used_, pass_.free_share, at, way);
    Leads lead = at.load(now);
    const SubGroup group = block_.sub_group();
    Mask goes_on = step.advance(group, lead) && is_valid;
    if (group.has_any(goes_on)) tried += total(step.search(group, goes_on, lead));
    if (any(goes_on)) {
      Mask is_given = false;
      Int forced = its_best_hit;
      if (is_out && any(lead.forced >= 0)) {
        const Seeds seeds = seeds_of(at, lead.seed);
        is_given = lead.forced == seeds.inner || lead.forced == seeds.outer;
        forced = choose(lead.forced == seeds.inner, seeds.outer, forced);
      }
      const Step::Outcome outcome = step.take(lead, is_given, [&](Mask is_taken, Int point, Float gain) {
        note(at, lead, is_taken, point, gain);
      });
      // The rival takes this step again.
      const Mask forks = outcome.forks && lead.branch < (1 << cuts_.max_forks);
      if (any(forks)) {
        Leads rival = at.load(now);
        rival.forced = outcome.rival, rival.branch = rival.branch * 2 + 1;
        append(at, counts_.leads, Memory::most_leads, forks, next, rival);
        lead.branch = choose(forks, lead.branch * 2, lead.branch);
      }
      lead.forced = forced;
      lead.holes = lead.holes + ones(outcome.is_hole);
      // The votes have promised a third hit.
      const Int most_holes = ones(lead.crossings > 2) + index_.extra_holes;
      goes_on = goes_on && lead.holes <= most_holes && lead.score > odds::hopeless;
      append(at, counts_.leads, Memory::most_leads, goes_on, next, lead);
    }

    const Mask ends = is_valid && !goes_on && lead.crossings >= (pass_.kind == Pass::stubs ? 2 : 3);
    if (!any(ends)) return;
    Float score = lead.score -
                  min(cuts_.hole_cost * to_float(lead.holes), Float(is_out ? odds::stop : odds::late_start));
    if (!is_out) score = score - where(lead.holes > 0, odds::any_late_start);
    const Leads last = at.load(now);
    if (!is_out && !index_.layout.is_telescope()) {
      const Float chi2 =
          step.filter().beam_chi2(last) * (2.F + 2.F * to_float(last.crossings - 2)) / (2.F + last.chi2);
      score = score - min(2.5F * rough_log(1.F + 0.25F * chi2),
                          Float(pass_.kind == Pass::displaced ? odds::expected_miss : odds::miss));
    }
    append(at, counts_.endings, Memory::most_endings, ends && score >= min_score, memory_.endings,
           Ending<Float>{score, last.chi2, last.bend, last.bb, last.crossings, last.node, last.seed,
                         lead.branch});
  }

  // Lists each seed's best ending, and returns how many there are.
  [[nodiscard]] SLUICE_DEVICE int choose_branches(int seeds) const {
    const int endings = counts_.endings;
    memory_.best.clear(block_, seeds);
    block_.fill(&counts_.leads, 1, 0);
    block_.for_each(endings,
                    [&](int e) { memory_.best.claim(memory_.endings[e].seed, rank(memory_.endings[e], 0)); });
    block_.for_each(endings, [&](int e) {
      if (memory_.best.holds(memory_.endings[e].seed, rank(memory_.endings[e], 0)))
        memory_.chosen[Block::atomic_add(counts_.leads, 1)] = e;
    });
    const int chosen = counts_.leads;
    block_.sync();
    return chosen;
  }

  const Block& block_;
  const PointIndex& index_;
  const FollowCuts& cuts_;
  const Pass& pass_;
  const uint16_t* used_;
  const Memory& memory_;
  Counts& counts_;
};

}  // namespace sluice::hough
