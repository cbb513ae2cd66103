// One block's share of a round in a sector: each free hit at one depth is a pivot, and proposes its best
// track.
#pragma once

#include "device/hough/accumulator.h"
#include "device/hough/follower.h"

namespace sluice::hough {

struct SearchSettings {
  Binning binning;
  FollowCuts cuts;
  float min_score;
  int sectors;
};

struct Round {
  int number;
  Pass pass;
  int depth;             // of its pivots
  bool takes_cylinders;  // or only discs
  float allowed;         // the hits that the sector may try in all its rounds
};

class SectorSearch {
 public:
  static constexpr int max_threads = 64, most_pivots = 512, most_seeds = 4096;

  struct Memory : Scratch {
    Follower::Memory wave = take_list<Follower::Memory>();
    int* seeds = take(most_seeds);  // the pivot's place in their list, and the outer hit
    // By pivot.
    int* pivots = take(most_pivots + 8);
    float* scores = take(most_pivots);  // that its seeds begin with
    Claims<uint64_t> best{take(most_pivots)};
    int* places = take(most_pivots);  // of its proposal, or -1
  };
  struct Counts {
    Follower::Counts wave;
    int seeds;
    uint64_t tried;
  };
  struct Shared : Scratch {
    int plane_words;
    Counts* counts = take(1);
    int* planes = take(max_threads * plane_words);
  };

  SLUICE_DEVICE SectorSearch(const Block& block, const PointIndex& index, const SearchSettings& settings,
                             const Round& round, int number, const Sector& sector, const Memory& memory,
                             const Shared& shared)
      : block_(block),
        index_(index),
        settings_(settings),
        round_(round),
        number_(number),
        sector_(sector),
        memory_(memory),
        counts_(*shared.counts),
        planes_(shared.planes) {}

  // The blocks take the points in turns, a few at a time, since pivots come in runs.
  SLUICE_DEVICE void run(int part, int parts) const {
    constexpr int run = 128;
    for (int next = part * run, step = most_pivots; next < index_.points.size;) {
      int pivots = 0;
      for (; next < index_.points.size && pivots + run <= most_pivots; next += parts * run) {
        const Range points{next, min(next + run, index_.points.size)};
        if (may_have_pivots(points)) pivots += choose_pivots(points, memory_.pivots + pivots);
      }
      if (pivots > 0 && !propose(pivots, step)) return sector_.give_up();
    }
  }

 private:
  [[nodiscard]] SLUICE_DEVICE bool may_have_pivots(Range points) const {
    const int surface = Key::surface(index_.points.key[points.begin]),
              last = index_.points.key[points.end - 1];
    // Masked hits come last, and have no surface.
    if (surface != Key::surface(last) || Key::depth(last) == Key::masked) return true;
    return (index_.layout.routes.depths[surface] >> round_.depth & 1) != 0 &&
           (round_.takes_cylinders || Key::is_on_disc(last));
  }

  // They reach past the sector's borders, for its own tracks and for the neighbours' that compete with them.
  [[nodiscard]] SLUICE_DEVICE int choose_pivots(Range points, int* pivots) const {
    const Layout& layout = index_.layout;
    const Surface& first = layout.tracker.surfaces[0];
    const float share = 1.F / to_float(settings_.sectors), middle = (to_float(number_) + 0.5F) * share;
    const float radius = layout.routes.main_radius;
    const float per_length =
        round_.pass.max_curvature * (layout.is_telescope() ? 1.F / (first.right - first.left) : 0.08F);
    const float reach = 0.5F * share + 0.005F + (layout.is_telescope() ? 0.F : 0.3F * radius * per_length);
    return block_.compact(
        points.size(),
        [&](Lanes at) -> Mask {
          const Int key = at.load(index_.points.key + points.begin);
          const Mask is_deep =
              Key::depth(key) == round_.depth && (Mask(round_.takes_cylinders) || Key::is_on_disc(key));
          const Float apart = abs(to_float(Key::turn(key)) * (1.F / Key::full_turn) - middle);
          return is_deep && at.load(sector_.used() + points.begin) == 0 &&
                 min(apart, 1.F - apart) <= fma(abs(at.load(index_.points.r + points.begin) - radius),
                                                Float(per_length), Float(reach));
        },
        [&](Lanes at, const Keep& keep) { keep(pivots, at.index() + points.begin); });
  }

  // Work that finds no room is done again in halves, and only then is it counted. `step` is how many pivots
  // are likely to fit. Returns false if the sector is too busy.
  [[nodiscard]] SLUICE_DEVICE bool propose(int pivots, int& step) const {
    memory_.best.clear(block_, pivots);
    block_.fill(memory_.places, pivots, -1);
    for (int first = 0; first < pivots;) {
      Range some{first, min(first + step, pivots)};
      const int seeds = vote(some);
      if (seeds > most_seeds && some.size() == 1) return false;
      step = seeds > most_seeds ? (some.size() + 1) / 2 : min(step + step / 4 + 1, int{most_pivots});
      if (seeds > most_seeds) continue;
      if (!pay(counts_.tried) || !follow(seeds)) return false;
      first = some.end;
    }
    return true;
  }

  [[nodiscard]] SLUICE_DEVICE bool pay(uint64_t tried) const {
    const bool is_over =
        block_.thread() == 0 &&
        (static_cast<float>(Block::atomic_add(sector_.head().spent, tried) + tried) > round_.allowed ||
         sector_.has_given_up());
    return !block_.vote(is_over);
  }

  // Lists the seeds of the first of these pivots, until there are enough, and takes the others off the range.
  // Returns how many seeds those have, which may be more than there is room for.
  [[nodiscard]] SLUICE_SEARCH int vote(Range& pivots) const {
    block_.for_each(1, [&](int) { counts_.seeds = 0, counts_.tried = 0; });
    for (int first = pivots.begin; first < pivots.end; first += block_.lanes()) {
      if (const int i = first + block_.first_lane(); i < pivots.end) {
        const Lanes own(0, pivots.end - i);
        Accumulator votes(index_, round_.pass, settings_.binning, sector_.used(),
                          planes_ + block_.first_lane(), block_.lanes(), own, own.load(memory_.pivots + i));
        votes.find_seeds([&](int lane, int point) {
          if (Block::atomic_load(counts_.seeds) > most_seeds) return;
          const int seed = Block::atomic_add(counts_.seeds, 1);
          if (seed < most_seeds) memory_.seeds[seed] = (i + lane) << Proposal::point_bits | point;
        });
        // At most one of a pivot's doublets is a track.
        own.store(memory_.scores + i, (round_.pass.kind == Pass::stubs ? odds::stub : odds::seed) -
                                          rough_log(to_float(max(votes.doublets(), Int(1)))));
        Block::atomic_add(counts_.tried, static_cast<uint64_t>(total(votes.tried())));
      }
      block_.sync();
      if (block_.vote(counts_.seeds >= most_seeds / 4)) pivots.end = min(first + block_.lanes(), pivots.end);
    }
    const int seeds = counts_.seeds;
    block_.sync();
    return seeds;
  }

  [[nodiscard]] SLUICE_SEARCH bool follow(int seeds) const {
    const Follower follower(block_, index_, settings_.cuts, round_.pass, sector_.used(), memory_.wave,
                            counts_.wave);
    for (int first = 0, step = Follower::most_seeds; first < seeds;) {
      const int* wave = memory_.seeds + first;
      const auto seeds_of = [&](Lanes at, Int seed) {
        const Int both = at.gather(wave, seed), pivot = both >> Proposal::point_bits;
        return Seeds{at.gather(memory_.pivots, pivot), both & ((1 << Proposal::point_bits) - 1),
                     at.gather(memory_.scores, pivot)};
      };
      const int left = seeds - first, waves = (left + step - 1) / step;
      const int size = (left + waves - 1) / waves,
                endings = follower.run(size, seeds_of, settings_.min_score);
      if (endings < 0 && size == 1) return false;
      if (endings < 0) {
        step = (size + 1) / 2;
        continue;
      }
      keep_best(wave, endings);
      if (!pay(counts_.wave.tried)) return false;
      first += size;
    }
    return true;
  }

  // An ending that is its pivot's best so far becomes its proposal.
  SLUICE_DEVICE void keep_best(const int* seeds, int endings) const {
    const auto for_endings = [&](auto body) {
      block_.for_each(endings, [&](int e) {
        const Ending<float> ending = memory_.wave.endings[e];
        const int seed = seeds[ending.seed];
        body(ending, seed >> Proposal::point_bits,
             Follower::rank(ending, index_.points.row[Proposal::point_of(seed)]));
      });
    };
    for_endings(
        [&](const Ending<float>& /*ending*/, int pivot, uint64_t rank) { memory_.best.claim(pivot, rank); });
    for_endings([&](const Ending<float>& ending, int pivot, uint64_t rank) {
      if (!memory_.best.holds(pivot, rank)) return;
      int& place = memory_.places[pivot];
      if (place < 0) place = Block::atomic_add(sector_.proposals(round_.number), 1);
      if (place >= sector_.room()) return sector_.give_up();
      Proposal& proposal = sector_.proposal(round_.number, place);
      int size = 0;
      for (int node = ending.node; node >= 0 && size < index_.layout.routes.most_hits();
           node = memory_.wave.parents[node])
        proposal.hits()[size++] = memory_.wave.hits[node];
      proposal = {ending.score,
                  round_.number << Proposal::point_bits | index_.points.row[memory_.pivots[pivot]], size, 0};
    });
  }

  const Block& block_;
  const PointIndex& index_;
  const SearchSettings& settings_;
  const Round& round_;
  int number_;
  const Sector& sector_;
  const Memory& memory_;
  Counts& counts_;
  int* planes_;
};

}  // namespace sluice::hough
