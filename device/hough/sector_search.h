// One block's search for the tracks of a sector.
//
// In each round the free hits of one layer are the pivots. Each proposes its best track, which is kept if no
// better one wants any of its hits. Passes go from stiff tracks to soft ones. A sector keeps its own record
// of the hits in use, so its result does not depend on which others are searched.
#pragma once

#include "device/common/budget.h"
#include "device/hough/accumulator.h"
#include "device/hough/collector.h"

namespace sluice::hough {

struct SearchSettings {
  Binning binning;
  CollectCuts cuts;
  float min_pt, max_z0;  // or 0 for the barrel's own
  int sectors;
  int pivot_layers, soft_pivot_layers;
  int max_combinations;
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
        index_(index),
        barrel_(index.geometry.barrel),
        settings_(settings),
        sector_(sector),
        round_(block.scratch<Round>(1)),
        counts_(block.scratch<int>(2)),
        planes_(block.scratch<int>(max_threads * settings.binning.words())),
        trials_(block.scratch<Path>(max_threads)),
        used_(block.scratch<uint16_t>(index.points.size)),
        claims_(block.scratch<uint64_t>(index.points.size)),
        pivots_(block.scratch<int>(largest_layer())),
        proposals_(block.scratch<Proposal>(largest_layer())) {}

  static Size scratch(Size hits, const Binning& binning) {
    return hits * (sizeof(uint16_t) + sizeof(uint64_t) + sizeof(int) + sizeof(Proposal)) +
           static_cast<int64_t>(sizeof(Round) + max_threads * (binning.words() * sizeof(int) + sizeof(Path)) +
                                size_t{9} * scratch_padding);
  }

  // Any thread calls keep(Path, owner) for each of the sector's tracks. No other track has the same owner.
  template <class Keep>
  SLUICE_DEVICE void run(Keep keep) {
    block_.fill(used_, index_.points.size, uint16_t{0});
    block_.fill(counts_, 2, 0);
    const PointBarrel& geometry = index_.geometry;
    const float least = settings_.min_pt > 0 ? settings_.min_pt : geometry.min_pt;
    for (float pt = max(geometry.min_pt, least);; pt = pt > 2.6F * least ? 0.5F * pt : least) {
      int layers = pt < geometry.min_pt ? settings_.soft_pivot_layers : settings_.pivot_layers;
      for (int l = main_layer(); l >= 0 && layers > 0; --l) {
        if (!index_.is_live(l)) continue;
        --layers;
        int pivots = choose_pivots(l, curvature_per_tesla * abs(barrel_.tesla) / pt);
        // Those that lost a hit try once more.
        for (int attempt = 0; attempt < 2 && pivots > 0; ++attempt) {
          const int proposed = propose(pivots);
          if (block_.failed()) return;
          pivots = settle(proposed, keep);
        }
      }
      if (pt == least) return;
    }
  }

 private:
  struct Proposal {
    uint64_t claim;
    Path path;
  };

  // Far enough out to measure the curvature, and far enough in for soft and forward tracks.
  [[nodiscard]] SLUICE_DEVICE int main_layer() const { return 2 * barrel_.layer_count / 5; }

  [[nodiscard]] SLUICE_DEVICE int largest_layer() const {
    int most = 0;
    for (int l = 0; l <= main_layer(); ++l) most = max(index_.layer(l).size(), most);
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
    const PointBarrel& geometry = index_.geometry;
    block_.for_each(1, [&](int) {
      plan_round(*round_, index_, l, curvature,
                 settings_.max_z0 > 0 ? settings_.max_z0 : 3.5F * geometry.beam_length + 10.F,
                 settings_.binning.vote_width);
    });
    const float margin = 0.02F + turn_at(barrel_.layers[main_layer()].radius, curvature) -
                         turn_at(barrel_.layers[l].radius, curvature);
    const float all = to_float(settings_.sectors), reach = 0.5F + 0.15915494F * all * margin;
    const Range layer = index_.layer(l);
    return block_.compact(
        layer.size(),
        [&](Lanes at) {
          const Float apart =
              abs(place_of(at.load(index_.points.x + layer.begin), at.load(index_.points.y + layer.begin)) -
                  (to_float(sector_) + 0.5F));
          return at.load(used_ + layer.begin) == 0 && min(apart, all - apart) <= reach;
        },
        [&](Lanes at, const sluice::Keep& write) { write(pivots_, at.index() + layer.begin); });
  }

  // Returns how many proposals there are.
  SLUICE_DEVICE int propose(int pivots) {
    const Budget budget{counts_[1], settings_.max_combinations};
    Path& trial = trials_[block_.thread()];
    const int first_word = block_.thread() * settings_.binning.words(), layer = round_->layer;
    block_.fill(counts_, 1, 0);
    block_.for_each(pivots, [&](int i) {
      if (budget.is_spent()) return;
      const int pivot = pivots_[i];
      Proposal* best = nullptr;
      uint64_t best_rank = 0;
      int tried = 0;
      Accumulator(index_, *round_, settings_.binning, used_, planes_ + first_word, index_.point(pivot))
          .find_maxima(tried, [&](int other, int other_layer) {
            if (tried > Budget::max_tried) return;
            const bool is_inside = other_layer < layer;
            const float score = Collector(index_, settings_.cuts, used_, trial.points)
                                    .collect(is_inside ? other : pivot, min(other_layer, layer),
                                             is_inside ? pivot : other, max(other_layer, layer), tried);
            if (score == Collector::no_track || rank(score, other) < best_rank) return;
            best_rank = rank(score, other);
            if (best == nullptr) best = proposals_ + Block::atomic_add(counts_[0], 1);
            *best = {rank(score, pivot), trial};
          });
      budget.pay(block_, tried);
    });
    return counts_[0];
  }

  // Scores are not negative, so they order as their bits do. A point's row sets equal ones apart.
  [[nodiscard]] SLUICE_DEVICE uint64_t rank(float score, int point) const {
    return static_cast<uint64_t>(as_int(abs(score))) << 32 |
           static_cast<uint32_t>(INT32_MAX - index_.points.row[point]);
  }

  // Returns how many pivots lost, and lists them anew.
  template <class Keep>
  SLUICE_DEVICE int settle(int proposed, Keep keep) {
    const auto for_points = [&](const Proposal& proposal, auto body) {
      for (int l = 0; l < barrel_.layer_count; ++l) {
        if (proposal.path.points[l] >= 0) body(proposal.path.points[l]);
      }
    };
    block_.for_each(proposed, [&](int i) {
      for_points(proposals_[i], [&](int p) { Block::atomic_store(claims_[p], uint64_t{0}); });
    });
    block_.fill(counts_, 1, 0);
    block_.for_each(proposed, [&](int i) {
      for_points(proposals_[i], [&](int p) { Block::atomic_max(claims_[p], proposals_[i].claim); });
    });
    block_.for_each(proposed, [&](int i) {
      const Proposal& proposal = proposals_[i];
      bool has_lost = false;
      for_points(proposal, [&](int p) { has_lost = has_lost || claims_[p] != proposal.claim; });
      if (has_lost) {
        pivots_[Block::atomic_add(counts_[0], 1)] = proposal.path.points[round_->layer];
        return;
      }
      for_points(proposal, [&](int p) { used_[p] = 1; });
      const int owner = owner_of(proposal.path);
      const float place = place_of(index_.points.x[owner], index_.points.y[owner]);
      if (to_int(place, 0, to_float(settings_.sectors - 1)) == sector_) keep(proposal.path, owner);
    });
    const int lost = counts_[0];
    block_.sync();
    return lost;
  }

  Block& block_;
  const PointIndex& index_;
  const Barrel& barrel_;
  const SearchSettings& settings_;
  int sector_;
  Round* round_;
  int* counts_;  // the length of a list that is being filled, and the budget spent
  int* planes_;
  Path* trials_;
  uint16_t* used_;
  uint64_t* claims_;
  int* pivots_;
  Proposal* proposals_;
};

}  // namespace sluice::hough
