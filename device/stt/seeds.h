// Circles from one tracklet, from two, or from one and the beam line.
#pragma once

#include "device/common/union_find.h"
#include "device/stt/cells.h"
#include "stream/backend/lane_windows.h"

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

  struct Memory : Scratch {
    int cells;
    int *group = take(cells), *kind = take(cells), *roots = take(cells);
    Piece* farthest = take(cells);
  };

  SLUICE_DEVICE explicit Pieces(const Memory& memory)
      : group_(memory.group), kind_(memory.kind), roots_(memory.roots), farthest_(memory.farthest) {}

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
      kind_[c] = degree == 0 ? lone : (degree <= 2 ? plain : ambiguous);
      group_[c] = c;
      farthest_[c] = {};
    });
    for_free([&](int c) {
      for (int k = cells.first_link[c]; k < cells.first_link[c + 1]; ++k) {
        const int other = cells.links[k];
        if (other < c && cells.owner[other] == Cells::free_axial && kind_[other] == kind_[c])
          join_sets(group_, other, c);
      }
    });
    // A track along a row of wires slips between the tubes of every other layer, and no two of its cells
    // touch.
    const auto apart = [&](int a, int b) { return norm2(cells.x[a] - cells.x[b], cells.y[a] - cells.y[b]); };
    const float radius = cells.straws.tube_radius;
    const int loners = block.select(cells.size, roots_, [&](Lanes at) {
      return at.load(cells.owner) == Cells::free_axial && at.load(kind_) == lone &&
             at.load(cells.isochrone) < on_the_wire * radius;
    });
    block.for_each(loners, [&](int i) {
      for (int j = 0; j < i; ++j) {
        if (apart(roots_[i], roots_[j]) < square(two_layers * radius))
          join_sets(group_, roots_[j], roots_[i]);
      }
    });
    // One end is the cell farthest from the first, the other the farthest from that, and the middle from
    // both.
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
  [[nodiscard]] SLUICE_DEVICE Int cell(Lanes at, Int p, int which) const {
    return at.gather(reinterpret_cast<const int*>(farthest_), at.gather(roots_, p) * 3 + which) & cell_mask;
  }

 private:
  static constexpr int lone = 0, plain = 1, ambiguous = 2;
  static constexpr float on_the_wire = 0.15F, two_layers = 3.7F;  // in tube radii
  static constexpr int cell_mask = (1 << cell_bits) - 1;

  [[nodiscard]] SLUICE_DEVICE int cell(int root, int which) const {
    return farthest_[root].cells[which] & cell_mask;
  }

  int *group_, *kind_, *roots_;
  Piece* farthest_;  // by root: squared distances in the high bits, and cells in the low ones
};

// The three cells that a seed goes through. `a` is -1 for the beam line.
struct Anchors {
  Int a, middle, b;
  Mask is_sound;

  // With `second` equal to `first` from that piece alone, and with -1 from it and the beam line.
  SLUICE_DEVICE static Anchors of(Lanes at, const Cells& cells, const Pieces& pieces, Int first, Int second) {
    // In tube radii: between two pieces, and from any of their six cells to the circle.
    constexpr float longest_gap = 44, widest_miss = 2.4F;
    struct Place {
      Int cell;
      Float x, y;
    };
    const auto place = [&](Int piece, int which) {
      const Int c = pieces.cell(at, piece, which);
      return Place{c, at.gather(cells.x, c), at.gather(cells.y, c)};
    };
    const auto pick = [](Mask mask, const Place& yes, const Place& no) {
      return Place{choose(mask, yes.cell, no.cell), choose(mask, yes.x, no.x), choose(mask, yes.y, no.y)};
    };
    const auto apart = [](const Place& p, const Place& q) { return norm2(p.x - q.x, p.y - q.y); };
    const Mask is_from_beam = second < 0;
    const Int other = choose(is_from_beam, first, second);
    const Place all[]{place(first, 0), place(other, 0), place(first, 1),
                      place(other, 1), place(first, 2), place(other, 2)};

    // The two ends farthest apart, and the cell farthest from both.
    Place a = all[0], b = all[3];
    Float gap2 = 1e30F;
    for (int i = 0; i < 4; i += 2) {
      for (int j = 1; j < 4; j += 2) {
        gap2 = min(apart(all[i], all[j]), gap2);
        const Mask is_farther = apart(all[i], all[j]) > apart(a, b);
        a = pick(is_farther, all[i], a);
        b = pick(is_farther, all[j], b);
      }
    }
    Place middle = a;
    Float most = 0.F;
    for (const Place& p : all) {
      const Float nearer = min(apart(p, a), apart(p, b));
      middle = pick(nearer > most, p, middle);
      most = max(nearer, most);
    }
    const Mask is_outwards = norm2(a.x, a.y) < norm2(b.x, b.y);
    middle = pick(is_from_beam, pick(is_outwards, a, b), middle);
    b = pick(is_from_beam && !is_outwards, a, b);
    a = pick(is_from_beam, {-1, 0.F, 0.F}, a);

    const auto circle = BasicCircle<Float>::through(a, middle, b);
    Float miss = 0.F;
    for (const Place& p : all) miss = max(abs(circle.lifted(p.x, p.y, Float(0.F)).distance), miss);
    const float radius = cells.straws.tube_radius;
    return {a.cell, middle.cell, b.cell,
            gap2 <= square(longest_gap * radius) && middle.cell != a.cell && middle.cell != b.cell &&
                (first == second || miss < widest_miss * radius)};
  }
};

// The cells that may count for a seed. Their `owner` is null if all of them are free and axial.
struct OpenCells {
  int size;
  const float *x, *y, *isochrone;
  const int* owner = nullptr;
};

// Three cells, and the circle through their wires. The track passes each on one of two sides.
class Seed {
 public:
  static constexpr int side_choices = 8;

  // See Anchors.
  SLUICE_DEVICE Seed(const Cells& cells, int a, int middle, int b)
      : is_free((a < 0 || cells.owner[a] < 0) && cells.owner[middle] < 0 && cells.owner[b] < 0),
        anchors_{a < 0 ? Cell{} : cells.at(a), cells.at(middle), cells.at(b)},
        circle_(Circle::through(anchors_[0], anchors_[1], anchors_[2])),
        length_(leg(0) + leg(1)) {}
  SLUICE_DEVICE Seed(const Cells& cells, const Pieces& pieces, int first, int second)
      : Seed(cells, Anchors::of(Lanes::full(0), cells, pieces, first, second)) {}

  // How well the free cells fit the best choice of sides, times the number of choices, plus that choice.
  [[nodiscard]] SLUICE_DEVICE int score(const OpenCells& cells, float tube_radius, const Cuts& cuts) const {
    // The circle moves at a wire by a share of what it moves at each anchor. Those shares give its error too.
    const Lifted<float> a = lifted(0), b = lifted(2);
    const float per_area = 1.F / (a.lift * b.along - b.lift * a.along),
                variance = cuts.variance(circle_.curvature, length_);
    const BeamSide side(circle_);
    Int sums[side_choices];
    for (Int& sum : sums) sum = 0;
    const auto is_near = [&](Lanes at, Float x, Float y, Float r) {
      const Mask is_close = abs(circle_.lifted(x, y, r).distance) < 2.6F * tube_radius;
      return cells.owner == nullptr ? is_close : is_close && at.load(cells.owner) == Cells::free_axial;
    };
    for_passing(
        cells.size, cells.x, cells.y, cells.isochrone, is_near,
        [&](Mask is_valid, Float x, Float y, Float r) {
          const Lifted<Float> wire = circle_.lifted(x, y, r);
          const Float of_a = fma(wire.lift, Float(b.along * per_area), wire.along * (-b.lift * per_area));
          const Float of_b = fma(wire.lift, Float(-a.along * per_area), wire.along * (a.lift * per_area));
          const Float of_middle = 1.F - of_a - of_b;
          const Float error2 =
              variance * fma(of_a, of_a, fma(of_b, of_b, fma(of_middle, of_middle, Float(1.F))));
          // In sixteenths of a log-likelihood.
          const Float gain =
              where(is_valid && side.holds(x, y), -8.F * rough_log(error2 * (1.F / square(tube_radius))));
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

  bool is_free, is_sound = true;

 private:
  // All lanes are alike.
  SLUICE_DEVICE Seed(const Cells& cells, const Anchors& chosen)
      : Seed(cells, least(chosen.a), least(chosen.middle), least(chosen.b)) {
    is_sound = any(chosen.is_sound);
  }

  [[nodiscard]] SLUICE_DEVICE float leg(int i) const {
    return sqrt(norm2(anchors_[i].x - anchors_[i + 1].x, anchors_[i].y - anchors_[i + 1].y));
  }
  template <class F>
  SLUICE_DEVICE static F signed_by(int sides, int anchor, F value) {
    return (sides >> anchor & 1) != 0 ? -value : value;
  }
  [[nodiscard]] SLUICE_DEVICE Lifted<float> lifted(int i) const {
    return circle_.lifted(anchors_[i].x, anchors_[i].y, anchors_[i].isochrone);
  }

  Cell anchors_[3];
  Circle circle_;
  float length_;
};

}  // namespace sluice::stt
