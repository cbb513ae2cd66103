// One block's search for the tracks of a sector.
//
// In each round the free hits of one layer are the pivots. Each proposes its best track, which is kept if no
// better one wants any of its hits. Passes go from stiff tracks to soft ones. A sector keeps its own record
// of the hits in use, so its result does not depend on which others are searched.
#pragma once

#include <new>

#include "device/common/budget.h"
#include "device/common/claims.h"
#include "device/hough/accumulator.h"
#include "device/hough/collector.h"

namespace sluice::hough {

struct SearchSettings {
  Binning binning;
  CollectCuts cuts;
  float min_pt, max_z0;  // or 0 for the barrel's own
  int sectors;
  int pivot_layers, soft_pivot_layers;
  Allowance allowance;  // of each sector
};

// A point for each layer, or -1.
struct Path {
  int points[Barrel::max_layers];
};

class SectorSearch {
 public:
  // The threads of the largest block. Every back end asks for their scratch, so that all flag the same
  // events.
  static constexpr int max_threads = 128;

  SLUICE_DEVICE SectorSearch(Block& block, const PointIndex& index, const SearchSettings& settings,
                             int sector)
      : block_(block),
        given_index_(index),
        barrel_(index.geometry.barrel),
        settings_(settings),
        sector_(sector),
        memory_(block.scratch<Memory>(settings.binning.words(), index.points.size, largest_layer())) {}

  static Size scratch(Size hits, const Binning& binning) {
    return scratch_of<Memory>(binning.words(), hits, hits);
  }

  // Any thread calls keep(Path, owner) for each of the sector's tracks. No other track has the same owner.
  template <class Keep>
  SLUICE_DEVICE void run(Keep keep) {
    block_.for_each(1, [&](int) {
      new (&memory_.shared->index) PointIndex(given_index_);
      memory_.shared->allowed = allowed();
    });
    block_.fill(memory_.used, index().points.size, uint16_t{0});
    block_.fill(&memory_.shared->spent, 1, 0);
    const PointBarrel& geometry = index().geometry;
    const float least = settings_.min_pt > 0 ? settings_.min_pt : geometry.min_pt;
    for (float pt = max(geometry.min_pt, least);; pt = pt > 2.6F * least ? 0.5F * pt : least) {
      int layers =
          (pt < geometry.min_pt ? settings_.soft_pivot_layers : settings_.pivot_layers) + index().extra_holes;
      for (int l = main_layer(); l >= 0 && layers > 0; --l) {
        if (!index().is_live(l)) continue;
        --layers;
        int pivots = choose_pivots(l, curvature_per_tesla * abs(barrel_.tesla) / pt);
        // Those that lost a hit try once more.
        for (int attempt = 0; attempt < 2 && pivots > 0; ++attempt) {
          if (!propose(pivots)) return;
          pivots = settle(memory_.shared->proposed, keep);
        }
      }
      if (pt == least) return;
    }
  }

 private:
  static constexpr int layer_bits = 4;
  static_assert(Barrel::max_layers == 1 << layer_bits);

  struct Shared {
    PointIndex index;  // a GPU would else hold its pointers in registers throughout
    Round round;
    int listed;  // the length of a list that is being filled
    int proposed;
    int spent;  // of the budget
    float allowed;
  };

  struct Candidate {
    int pivot_and_layer;  // the pivot's place in their list, times max_layers, plus the other point's layer
    int other;
  };

  struct Proposal {
    uint64_t claim;
    Path path;
  };

  using Owners = Claims<uint64_t>;

  struct Memory : Scratch {
    int plane_words, points, most_pivots;
    Shared* shared = take(1);
    // The planes while hits vote, and then the paths being collected.
    int* words = take(max_threads * std::max(plane_words, int{Barrel::max_layers}));
    uint16_t* used = take(points);
    Owners owners{take(points)};
    Candidate* candidates = take(points);
    int* pivots = take(most_pivots);
    int* places = take(most_pivots);  // of each pivot's proposal, or -1
    Proposal* proposals = take(most_pivots);
  };

  [[nodiscard]] SLUICE_DEVICE const PointIndex& index() const { return memory_.shared->index; }

  // Far enough out to measure the curvature, and far enough in for soft and forward tracks.
  [[nodiscard]] SLUICE_DEVICE int main_layer() const { return 2 * barrel_.layer_count / 5; }

  [[nodiscard]] SLUICE_DEVICE int largest_layer() const {
    int most = 0;
    for (int l = 0; l <= main_layer(); ++l) most = max(given_index_.layer(l).size(), most);
    return most;
  }

  // In sectors from the azimuth -pi.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F place_of(F x, F y) const {
    return fma(azimuth_of(x, y), F(0.15915494F), F(0.5F)) * to_float(settings_.sectors);
  }

  // A track belongs to the sector of its hit nearest to the main layer.
  [[nodiscard]] SLUICE_DEVICE int owner_of(const Path& path) const {
    for (int away = 0;; ++away) {
      if (main_layer() + away < barrel_.layer_count && path.points[main_layer() + away] >= 0)
        return path.points[main_layer() + away];
      if (main_layer() >= away && path.points[main_layer() - away] >= 0)
        return path.points[main_layer() - away];
    }
  }

  // They reach past the sector's borders, for its own tracks and for the neighbours' that compete with them.
  SLUICE_DEVICE int choose_pivots(int l, float curvature) {
    const PointBarrel& geometry = index().geometry;
    block_.for_each(1, [&](int) {
      plan_round(memory_.shared->round, index(), l, curvature,
                 settings_.max_z0 > 0 ? settings_.max_z0 : 3.5F * geometry.beam_length + 10.F,
                 settings_.binning.vote_width);
    });
    const float margin = 0.02F + turn_at(barrel_.layers[main_layer()].radius, curvature) -
                         turn_at(barrel_.layers[l].radius, curvature);
    const float all = to_float(settings_.sectors), reach = 0.5F + 0.15915494F * all * margin;
    const Range layer = index().layer(l);
    return block_.compact(
        layer.size(),
        [&](Lanes at) {
          const Float apart =
              abs(place_of(at.load(index().points.x + layer.begin), at.load(index().points.y + layer.begin)) -
                  (to_float(sector_) + 0.5F));
          return at.load(memory_.used + layer.begin) == 0 && min(apart, all - apart) <= reach;
        },
        [&](Lanes at, const sluice::Keep& write) { write(memory_.pivots, at.index() + layer.begin); });
  }

  // False if the event is flagged.
  SLUICE_DEVICE bool propose(int pivots) {
    block_.fill(&memory_.shared->proposed, 1, 0);
    block_.for_each(pivots, [&](int i) {
      memory_.owners.best[memory_.pivots[i]] = Owners::none, memory_.places[i] = -1;
    });
    for (int first = 0, step = pivots; first < pivots;) {
      const int candidates = vote({first, min(first + step, pivots)});
      if (block_.failed()) return false;
      // There is always room for those of one pivot.
      if (candidates > index().points.size) {
        step = (step + 1) / 2;
        continue;
      }
      for (int c = 0; c < candidates; c += stride()) collect(c + first_lane(), candidates);
      if (block_.failed()) return false;
      first += step;
    }
    return true;
  }

  // The lanes of all threads are side by side in `memory_.words`.
  [[nodiscard]] SLUICE_DEVICE int stride() const { return block_.lanes(); }
  [[nodiscard]] SLUICE_DEVICE int first_lane() const { return block_.first_lane(); }

  [[nodiscard]] SLUICE_DEVICE Budget budget() const {
    return {memory_.shared->spent, memory_.shared->allowed};
  }
  // A user who asks for softer tracks, or for fewer and so larger sectors, asks for more work.
  [[nodiscard]] SLUICE_DEVICE float allowed() const {
    const float softer =
        settings_.min_pt > 0 ? max(given_index_.geometry.min_pt / settings_.min_pt, 1.F) : 1.F;
    Allowance allowance = settings_.allowance;
    allowance.per_hit *= softer * softer * max(4.F / to_float(settings_.sectors), 1.F);
    return allowance.for_hits(given_index_.points.size);
  }
  SLUICE_DEVICE void pay(Lanes at, Int tried) {
    PerLane<int> each(tried);
    for_passed(at.valid(), [&](int lane) { budget().pay(block_, each[lane]); });
  }

  // Lists the candidates of some pivots while there is room. Returns how many they have.
  SLUICE_DEVICE int vote(Range pivots) {
    block_.fill(&memory_.shared->listed, 1, 0);
    for (int i = pivots.begin + first_lane(); i < pivots.end && !budget().is_spent(); i += stride()) {
      const Lanes own(0, pivots.end - i);
      const Accumulator votes(index(), memory_.shared->round, settings_.binning, memory_.used,
                              memory_.words + first_lane(), stride(), own,
                              index().point(own, own.load(memory_.pivots + i)));
      pay(own, votes.find_maxima([&](int lane, int other, int layer) {
        const int c = Block::atomic_add(memory_.shared->listed, 1);
        if (c < index().points.size) memory_.candidates[c] = {(i + lane) * Barrel::max_layers + layer, other};
      }));
    }
    block_.sync();
    return memory_.shared->listed;
  }

  // A candidate for each lane, from `first` on. One that is its pivot's best so far becomes its proposal.
  SLUICE_DEVICE void collect(int first, int end) {
    int* paths = memory_.words + first_lane();
    Float scores = Collector::no_track;
    if (first < end && !budget().is_spent()) {
      const Lanes own(0, end - first);
      const int* fields = reinterpret_cast<const int*>(memory_.candidates + first);
      const Int both = own.gather(fields, own.index() * 2), other = own.gather(fields + 1, own.index() * 2);
      const Int pivot = own.gather(memory_.pivots, both >> layer_bits),
                layer = both & (Barrel::max_layers - 1);
      const Int own_layer = memory_.shared->round.layer;
      Collector collector(index(), settings_.cuts, memory_.used, paths, stride(), own);
      scores = collector.collect(choose(layer < own_layer, other, pivot), min(layer, own_layer),
                                 choose(layer < own_layer, pivot, other), max(layer, own_layer));
      pay(own, collector.tried());
    }
    PerLane<float> score(scores);
    const auto for_tracks = [&](auto body) {
      for_passed(scores != Collector::no_track, [&](int lane) {
        const Candidate candidate = memory_.candidates[first + lane];
        body(lane, candidate.pivot_and_layer >> layer_bits, rank(score[lane], candidate.other));
      });
      block_.sync();
    };
    for_tracks([&](int /*lane*/, int i, uint64_t mine) { memory_.owners.claim(memory_.pivots[i], mine); });
    for_tracks([&](int lane, int i, uint64_t mine) {
      if (!memory_.owners.holds(memory_.pivots[i], mine)) return;
      if (memory_.places[i] < 0) memory_.places[i] = Block::atomic_add(memory_.shared->proposed, 1);
      Proposal& proposal = memory_.proposals[memory_.places[i]];
      proposal.claim = rank(score[lane], memory_.pivots[i]);
      for (int l = 0; l < Barrel::max_layers; ++l) proposal.path.points[l] = paths[l * stride() + lane];
    });
  }

  // Scores are not negative, so they order as their bits do. A point's row sets equal ones apart.
  [[nodiscard]] SLUICE_DEVICE uint64_t rank(float score, int point) const {
    return Owners::bid(INT32_MAX - as_int(abs(score)), index().points.row[point]);
  }

  // Returns how many pivots lost, and lists them anew.
  template <class Keep>
  SLUICE_DEVICE int settle(int proposals, Keep keep) {
    const auto for_points = [&](const Proposal& proposal, auto body) {
      for (int l = 0; l < barrel_.layer_count; ++l) {
        if (proposal.path.points[l] >= 0) body(proposal.path.points[l]);
      }
    };
    block_.for_each(proposals, [&](int i) {
      for_points(memory_.proposals[i], [&](int p) { memory_.owners.release(p); });
    });
    block_.fill(&memory_.shared->listed, 1, 0);
    block_.for_each(proposals, [&](int i) {
      for_points(memory_.proposals[i], [&](int p) { memory_.owners.claim(p, memory_.proposals[i].claim); });
    });
    block_.for_each(proposals, [&](int i) {
      const Proposal& proposal = memory_.proposals[i];
      bool has_lost = false;
      for_points(proposal, [&](int p) { has_lost = has_lost || !memory_.owners.holds(p, proposal.claim); });
      if (has_lost) {
        memory_.pivots[Block::atomic_add(memory_.shared->listed, 1)] =
            proposal.path.points[memory_.shared->round.layer];
        return;
      }
      for_points(proposal, [&](int p) { memory_.used[p] = 1; });
      const int owner = owner_of(proposal.path);
      const float place = place_of(index().points.x[owner], index().points.y[owner]);
      if (to_int(place, 0, to_float(settings_.sectors - 1)) == sector_) keep(proposal.path, owner);
    });
    const int lost = memory_.shared->listed;
    block_.sync();
    return lost;
  }

  Block& block_;
  const PointIndex& given_index_;
  const Barrel& barrel_;
  const SearchSettings& settings_;
  int sector_;
  Memory memory_;
};

}  // namespace sluice::hough
