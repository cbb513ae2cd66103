// One block's share of a round in a sector: each pivot proposes its best track.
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

class SectorSearch {
 public:
  static constexpr int most_lanes = 64, most_pivots = 512, most_seeds = 4096;

  struct Memory : Scratch {
    int* large_planes = reinterpret_cast<int*>(cursor.slow);
    Follower::Memory wave = take_list<Follower::Memory>();
    int* seeds = take(most_seeds);  // the pivot's place in their list, and the outer hit
    // By pivot.
    float* scores = take(most_pivots);  // that its seeds begin with
    Claims<uint64_t> best{take(most_pivots)};
    int* places = take(most_pivots);  // of its proposal, or -1
  };
  struct Counts {
    Follower::Counts wave;
    int seeds;
    uint64_t tried;
  };
  // Larger planes than these take turns with the follower in its memory.
  struct Shared : Scratch {
    static constexpr int plane_words = 32 * 97;
    Counts* counts = take(1);
    int* planes = take(plane_words);
  };

  SLUICE_DEVICE SectorSearch(const Block& block, const PointIndex& index, const SearchSettings& settings,
                             const Round& round, const Sector& sector, const Memory& memory,
                             const Shared& shared)
      : block_(block),
        index_(index),
        settings_(settings),
        round_(round),
        sector_(sector),
        memory_(memory),
        counts_(*shared.counts),
        planes_(settings.binning.words() * block.lanes() <= Shared::plane_words ? shared.planes
                                                                                : memory.large_planes) {}

  // How many pivots a block takes at a time. With fewer than the least, its lanes would idle as it follows
  // them.
  SLUICE_DEVICE static int chunk_of(int pivots, int parts) {
    constexpr int least = 96, warp = 32;
    return min(max((pivots / parts + warp) / warp * warp, least), int{most_pivots});
  }

  SLUICE_DEVICE void run(int part, int parts) {
    const int all = sector_.head().pivots, chunk = chunk_of(all, parts);
    for (int first = part * chunk, step = most_pivots; first < all; first += parts * chunk) {
      pivots_ = sector_.pivots() + first;
      if (!propose(min(chunk, all - first), step)) return sector_.give_up();
    }
  }

 private:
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
      struct alignas(16) Four {
        int words[4];
      };
      block_.fill(reinterpret_cast<Four*>(planes_), (settings_.binning.words() * block_.lanes() + 3) / 4,
                  Four{});
      const SubGroup group = block_.sub_group();
      if (const int i = first + block_.first_lane(); i - group.lane() < pivots.end) {
        const Lanes all = Lanes::full(i);
        Accumulator votes(index_, round_.pass, settings_.binning, sector_.used(),
                          planes_ + block_.first_lane(), block_.lanes(), group,
                          all.gather(pivots_, min(all.index(), Int(pivots.end - 1))));
        votes.find_seeds(all.index() < pivots.end, [&](int lane, int point) {
          if (Block::atomic_load(counts_.seeds) > most_seeds) return;
          const int seed = Block::atomic_add(counts_.seeds, 1);
          if (seed < most_seeds) memory_.seeds[seed] = (i + lane) << Proposal::point_bits | point;
        });
        // At most one of a pivot's doublets is a track.
        if (i < pivots.end)
          Lanes(i, pivots.end)
              .store(memory_.scores, (round_.pass.kind == Pass::stubs ? odds::stub : odds::seed) -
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
        return Seeds{at.gather(pivots_, pivot), both & ((1 << Proposal::point_bits) - 1),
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
      proposal = {ending.score, round_.number << Proposal::point_bits | index_.points.row[pivots_[pivot]],
                  size, 0};
    });
  }

  const Block& block_;
  const PointIndex& index_;
  const SearchSettings& settings_;
  const Round& round_;
  const Sector& sector_;
  const Memory& memory_;
  Counts& counts_;
  int* planes_;
  const int* pivots_ = nullptr;
};

}  // namespace sluice::hough
