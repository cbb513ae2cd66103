// Circles from one tracklet, from two, or from one and the beam line.
#pragma once

#include "device/common/union_find.h"
#include "device/stt/cells.h"

namespace sluice::stt {

// A tracklet or a junction, by the cells at its two ends and in its middle. They need not differ.
struct Piece {
  int cells[3];
};

// The automaton's rule once more, for the axial cells that are still free.
class Pieces {
 public:
  static constexpr int cell_bits = 13;
  static_assert(Straws::max_ids <= 1 << cell_bits);

  SLUICE_DEVICE Pieces(Block& block, int n)
      : group_(block.scratch<int>(n)),
        is_plain_(block.scratch<int>(n)),
        roots_(block.scratch<int>(n)),
        farthest_(block.scratch<Piece>(n)) {}

  // Returns how many there are.
  SLUICE_DEVICE int find(const Block& block, const Cells& cells) const {
    const auto for_free = [&](auto body) {
      block.for_each(cells.size, [&](int c) {
        if (cells.owner[c] == Cells::free_axial) body(c);
      });
    };
    for_free([&](int c) {
      int degree = 0;
      for (int k = cells.first_link[c]; k < cells.first_link[c + 1]; ++k)
        degree += ones(cells.owner[cells.links[k]] == Cells::free_axial);
      is_plain_[c] = ones(degree <= 2);
      group_[c] = c;
      farthest_[c] = {};
    });
    for_free([&](int c) {
      for (int k = cells.first_link[c]; k < cells.first_link[c + 1]; ++k) {
        const int other = cells.links[k];
        if (other < c && cells.owner[other] == Cells::free_axial && is_plain_[other] == is_plain_[c])
          join_sets(group_, other, c);
      }
    });
    // One end is the cell farthest from the first, the other the farthest from that, and the middle from
    // both.
    const auto apart = [&](int a, int b) { return norm2(cells.x[a] - cells.x[b], cells.y[a] - cells.y[b]); };
    const auto offer = [&](int& farthest, int c, float apart2) {
      Block::atomic_max(farthest, (as_int(apart2) & ~cell_mask) | c);
    };
    for_free([&](int c) {
      const int root = find_root(group_, c);
      Block::atomic_min(group_[c], root);
      offer(farthest_[root].cells[0], c, apart(c, root));
    });
    for_free([&](int c) { offer(farthest_[group_[c]].cells[1], c, apart(c, cell(group_[c], 0))); });
    for_free([&](int c) {
      offer(farthest_[group_[c]].cells[2], c,
            min(apart(c, cell(group_[c], 0)), apart(c, cell(group_[c], 1))));
    });
    return block.select(cells.size, roots_, [&](Lanes at) {
      return at.load(cells.owner) == Cells::free_axial && at.load(group_) == at.index();
    });
  }

  SLUICE_DEVICE Piece operator[](int p) const {
    return {{cell(roots_[p], 0), cell(roots_[p], 1), cell(roots_[p], 2)}};
  }

 private:
  static constexpr int cell_mask = (1 << cell_bits) - 1;

  [[nodiscard]] SLUICE_DEVICE int cell(int root, int which) const {
    return farthest_[root].cells[which] & cell_mask;
  }

  int *group_, *is_plain_, *roots_;
  Piece* farthest_;  // by root: squared distances in the high bits, and cells in the low ones
};

// Three cells, and the circle through their wires. The track passes each on one of two sides.
class Seed {
 public:
  static constexpr int side_choices = 8;

  // With `second` equal to `first` from that piece alone, and with -1 from it and the beam line.
  SLUICE_DEVICE Seed(const Cells& cells, const Pieces& pieces, int first, int second) {
    const Piece one = pieces[first], other = pieces[second < 0 ? first : second];
    const auto apart = [&](int a, int b) { return norm2(cells.x[a] - cells.x[b], cells.y[a] - cells.y[b]); };
    // The two ends farthest apart, and the cell farthest from both.
    int a = one.cells[0], b = other.cells[1];
    float gap2 = 1e30F;
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j) {
        gap2 = min(apart(one.cells[i], other.cells[j]), gap2);
        if (apart(one.cells[i], other.cells[j]) > apart(a, b)) a = one.cells[i], b = other.cells[j];
      }
    }
    if (gap2 > square(longest_gap * cells.straws.tube_radius)) return;
    int middle = a;
    float most = 0;
    for (int i = 0; i < 3; ++i) {
      for (const int c : {one.cells[i], other.cells[i]}) {
        if (const float nearer = min(apart(c, a), apart(c, b)); nearer > most) most = nearer, middle = c;
      }
    }
    if (second < 0) {
      middle = norm2(cells.x[a], cells.y[a]) < norm2(cells.x[b], cells.y[b]) ? a : b;
      a = b = a + b - middle;
    }
    anchors_[0] = second < 0 ? Cell{} : cells.at(a);
    anchors_[1] = cells.at(middle);
    anchors_[2] = cells.at(b);
    circle_ = Circle::through(anchors_[0], anchors_[1], anchors_[2]);
    length_ =
        sqrt(norm2(anchors_[0].x - anchors_[1].x, anchors_[0].y - anchors_[1].y)) + sqrt(apart(middle, b));
    is_free = cells.owner[a] < 0 && cells.owner[middle] < 0 && cells.owner[b] < 0;
    float miss = 0;
    for (int i = 0; i < 3; ++i) {
      for (const int c : {one.cells[i], other.cells[i]})
        miss = max(abs(circle_.lifted(cells.x[c], cells.y[c], 0.F).distance), miss);
    }
    is_sound =
        middle != a && middle != b && (first == second || miss < widest_miss * cells.straws.tube_radius);
  }

  // How well the free cells fit the best choice of sides, times the number of choices, plus that choice.
  [[nodiscard]] SLUICE_DEVICE int score(const Cells& cells, const Cuts& cuts) const {
    // The circle moves at a wire by a share of what it moves at each anchor. Those shares give its error too.
    const Lifted<float> a = lifted(0), b = lifted(2);
    const float per_area = 1.F / (a.lift * b.along - b.lift * a.along),
                variance = cuts.variance(circle_.curvature, length_);
    const float reach = 2.6F * cells.straws.tube_radius;
    const BeamSide side(circle_);
    Int sums[side_choices];
    for (Int& sum : sums) sum = 0;
    for_window(0, cells.size, [&](Lanes at) {
      const Float x = at.load(cells.x), y = at.load(cells.y), r = at.load(cells.isochrone);
      const Lifted<Float> wire = circle_.lifted(x, y, r);
      const Mask is_open = at.load(cells.owner) == Cells::free_axial && abs(wire.distance) < reach;
      if (!any(is_open)) return;
      const Float of_a = fma(wire.lift, Float(b.along * per_area), wire.along * (-b.lift * per_area));
      const Float of_b = fma(wire.lift, Float(-a.along * per_area), wire.along * (a.lift * per_area));
      const Float of_middle = 1.F - of_a - of_b;
      const Float error2 = variance * fma(of_a, of_a, fma(of_b, of_b, fma(of_middle, of_middle, Float(1.F))));
      // In sixteenths of a log-likelihood.
      const Float gain = where(is_open && side.holds(x, y),
                               -8.F * rough_log(error2 * (1.F / square(cells.straws.tube_radius))));
      const Float weight = -8.F / error2;
      const Float at_a = of_a * anchors_[0].isochrone, at_middle = of_middle * anchors_[1].isochrone,
                  at_b = of_b * anchors_[2].isochrone;
      for (int sides = 0; sides < side_choices; ++sides) {
        const Float off = abs(wire.distance + signed_by(sides, 0, at_a) + signed_by(sides, 1, at_middle) +
                              signed_by(sides, 2, at_b)) -
                          r;
        sums[sides] = sums[sides] + to_int(fma(off * off, weight, gain), 0, 255);
      }
    });
    int best = 0;
    for (int sides = 0; sides < side_choices; ++sides)
      best = max(total(sums[sides]) * side_choices + sides, best);
    return best;
  }

  [[nodiscard]] SLUICE_DEVICE Track start(const Cuts& cuts, int sides) const {
    CircleFit fit;
    for (int i = 0; i < 3; ++i) fit.add(lifted(i), signed_by(sides, i, anchors_[i].isochrone), 1);
    Track track{};
    track.circle = fit.solve(circle_, track.covariance);
    track.variance = cuts.variance(track.circle.curvature, length_);
    return track;
  }

  bool is_free = false, is_sound = false;

 private:
  // In tube radii: between two pieces, and from any of their six cells to the circle.
  static constexpr float longest_gap = 44, widest_miss = 2.4F;

  template <class F>
  SLUICE_DEVICE static F signed_by(int sides, int anchor, F value) {
    return (sides >> anchor & 1) != 0 ? -value : value;
  }
  [[nodiscard]] SLUICE_DEVICE Lifted<float> lifted(int i) const {
    return circle_.lifted(anchors_[i].x, anchors_[i].y, anchors_[i].isochrone);
  }

  Cell anchors_[3]{};
  Circle circle_{};
  float length_ = 0;
};

}  // namespace sluice::stt
