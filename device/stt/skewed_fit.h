// z along a track from the skewed straws. A skewed wire nears the circle steadily along its length, so its
// isochrone touches at two heights, one for each side. Those of the track lie on a line of z against the
// path.
#pragma once

#include "device/stt/cells.h"
#include "stream/backend/block.h"

namespace sluice::stt {

// The point of a skewed wire that is nearest to a circle.
template <class F>
struct BasicApproach {
  F x, y, z;
  F distance, path;
  F distance_per_z, path_per_z;

  template <class Wire>
  SLUICE_DEVICE static BasicApproach of(const Wire& wire, const Circle& circle) {
    BasicApproach near{wire.x, wire.y, wire.z, 0.F, 0.F, 0.F, 0.F};
    for (int step = 0;; ++step) {
      // Towards the left of the circle, and of unit length on it.
      const F nx = -circle.uy - circle.curvature * (near.x - circle.x),
              ny = circle.ux - circle.curvature * (near.y - circle.y);
      near.distance = circle.lifted(near.x, near.y, F(0.F)).distance;
      near.distance_per_z = nx * wire.dx_dz + ny * wire.dy_dz;
      near.path_per_z = ny * wire.dx_dz - nx * wire.dy_dz;
      if (step == 2) break;
      const F along =
          near.z - wire.z - near.distance * near.distance_per_z / (square(near.distance_per_z) + 1e-8F);
      const F kept = min(max(along, -wire.half_length), wire.half_length);
      near.x = fma(kept, wire.dx_dz, wire.x);
      near.y = fma(kept, wire.dy_dz, wire.y);
      near.z = wire.z + kept;
    }
    near.path = circle.path_to(near.x, near.y);
    return near;
  }
};
using Approach = BasicApproach<float>;

// A Straws::Wire in each lane.
struct Wires {
  Float x, y, z, dx_dz, dy_dz, half_length;

  SLUICE_DEVICE static Wires of(Lanes at, const Straws& straws, Int tube) {
    static_assert(sizeof(Straws::Wire) == 6 * sizeof(float));
    const auto field = [&](int f) {
      return at.gather(reinterpret_cast<const float*>(straws.wires) + f, tube * 6);
    };
    return {field(0), field(1), field(2), field(3), field(4), field(5)};
  }
};

class SkewedFit {
 public:
  struct Memory : Scratch {
    int cells;
    int* best = take(1);
    int* cell = take(cells);
    float* columns = take(column_count * cells);
  };

  SLUICE_DEVICE explicit SkewedFit(const Memory& memory)
      : best_(memory.best), cell_(memory.cell), columns_(memory.columns), stride_(memory.cells) {}

  // Sets the track's z, slope and `skewed_hits`, and stretches its ends to them. All threads call it.
  SLUICE_DEVICE void fit(const Block& block, const Cells& cells, const Cuts& cuts, Track& track) {
    list_candidates(block, cells, cuts, track);
    if (size_ < least_hits) return;
    block.fill(best_, 1, 0);
    // Of lines that fit about equally well, one from the collision is the likelier.
    const bool is_from_beam = abs(track.circle.distance_of(0.F, 0.F)) < beam_reach;
    const float beam_path = track.circle.path_to(0.F, 0.F);
    block.for_lanes(4 * min(size_, most_pairs), [&](Lanes at) {
      const Line<Float> line = line_of(at, at.index());
      Int sum =
          to_int(64.F - 0.03F * square(fma(line.slope, Float(beam_path), line.z)), 0, is_from_beam ? 64 : 0);
      for (int i = 0; i < size_; ++i) sum = sum + to_int(64.F - 64.F * misfit(i, line), 0, 64);
      Block::atomic_max(*best_, -least(choose(at.valid(), -(sum << 8 | at.index()), Int(0))));
    });
    // The winner once more, the same in every lane.
    const Line<Float> chosen = line_of(Lanes::full(0), Int(*best_ & 255));
    line_ = {as_float(least(as_int(chosen.z))), as_float(least(as_int(chosen.slope)))};
    block.sync();
    int hits = refit();
    if (hits >= least_hits) hits = refit();
    if (hits < least_hits || !(abs(line_.slope) < steepest)) return;
    track.z = line_.z;
    track.slope = line_.slope;
    track.skewed_hits = hits;
    for (int i = 0; i < size_; ++i) {
      if (!(misfit(i, line_) < 1.F)) continue;
      track.begin = min(column(path)[i], track.begin);
      track.end = max(column(path)[i], track.end);
    }
  }

  // Gives the cells of the last fit to a track.
  SLUICE_DEVICE void hand_over(const Block& block, const Cells& cells, int owner) const {
    block.for_each(size_, [&](int i) {
      if (misfit(i, line_) < 1.F) cells.owner[cell_[i]] = owner;
    });
  }

 private:
  static constexpr int least_hits = 3, most_pairs = 24;
  static constexpr float steepest = 10;

  // What a candidate has of its Approach, its wire and its hit.
  enum Column : uint8_t {
    distance,
    path,
    z,
    distance_per_z,
    path_per_z,
    wire_z,
    half_length,
    isochrone,
    weight,
    column_count
  };

  [[nodiscard]] SLUICE_DEVICE float* column(Column which) const {
    const int first = which * stride_;
    return columns_ + first;
  }

  template <class F>
  struct Line {
    F z, slope;
  };

  SLUICE_DEVICE void list_candidates(const Block& block, const Cells& cells, const Cuts& cuts,
                                     const Track& track) {
    const Circle& circle = track.circle;
    const float radius = cells.straws.tube_radius, beyond = 30.F * radius;
    const float reach = max(-track.begin, track.end) + 1.3F * beyond;
    const BeamSide side(circle);
    size_ = block.select(cells.size, cell_, [&](Lanes at) {
      const Float x = at.load(cells.x), y = at.load(cells.y);
      const Lifted<Float> wire = circle.lifted(x, y, Float(0.F));
      return at.load(cells.owner) == Cells::free_skewed && abs(wire.distance) < 12.F * radius &&
             wire.lift < square(reach) && side.holds(x, y);
    });
    block.for_lanes_once(size_, [&](Lanes at) {
      const Wires wire = Wires::of(at, cells.straws, at.gather(cells.tube, at.load(cell_)));
      const auto near = BasicApproach<Float>::of(wire, circle);
      // Part of the circle's error only shifts the line.
      const Float error2 =
          track.variance * (2.F + 0.3F * track.covariance.between(circle.lifted(near.x, near.y, Float(0.F))));
      const Mask is_near = near.path > track.begin - beyond && near.path < track.end + beyond &&
                           abs(near.distance) < 2.F * radius;
      at.store(column(distance), choose(is_near, near.distance, Float(1e6F)));
      at.store(column(path), near.path);
      at.store(column(z), near.z);
      at.store(column(distance_per_z), near.distance_per_z);
      at.store(column(path_per_z), near.path_per_z);
      at.store(column(wire_z), wire.z);
      at.store(column(half_length), wire.half_length);
      at.store(column(isochrone), at.gather(cells.isochrone, at.load(cell_)));
      at.store(column(weight), 1.F / (square(cuts.max_pull) * min(error2, Float(square(0.3F * radius)))));
    });
  }

  // Through two candidates, half the list apart and so in different layers. The low bits choose their sides.
  [[nodiscard]] SLUICE_DEVICE Line<Float> line_of(Lanes at, Int choice) const {
    const Int first = to_int(to_float(choice >> 2) * (to_float(size_) / to_float(min(size_, most_pairs))), 0,
                             to_float(size_ - 1));
    const Int further = first + (size_ + 1) / 2 - ones(first >= size_ / 2);
    const Int second = choose(further >= size_, further - size_, further);
    const auto touch = [&](Int i, Int side, Float& there) {
      const Float r = at.gather(column(isochrone), i);
      const Float rise =
          (choose(side != 0, -r, r) - at.gather(column(distance), i)) / at.gather(column(distance_per_z), i);
      there = fma(rise, at.gather(column(path_per_z), i), at.gather(column(path), i));
      return at.gather(column(z), i) + rise;
    };
    Float path_a, path_b;
    const Float z_a = touch(first, choice & 1, path_a), z_b = touch(second, choice & 2, path_b);
    const Float slope = min(max((z_b - z_a) / (path_b - path_a), Float(-steepest)), Float(steepest));
    return {z_a - slope * path_a, slope};
  }

  // The wire's distance from the circle at the height where the line passes it.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F distance_at(int i, const Line<F>& line) const {
    return fma(fma(line.slope, F(column(path)[i]), line.z - column(z)[i]) *
                   fma(line.slope, F(column(path_per_z)[i]), F(1.F)),
               F(column(distance_per_z)[i]), F(column(distance)[i]));
  }
  // Below 1 if the candidate is on the line, within 50 mm of its ends.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F misfit(int i, const Line<F>& line) const {
    const F past_the_end =
        max(abs(fma(line.slope, F(column(path)[i]), line.z - column(wire_z)[i])) - column(half_length)[i],
            F(0.F));
    return fma(past_the_end, F(0.02F),
               square(abs(distance_at(i, line)) - column(isochrone)[i]) * column(weight)[i]);
  }

  // Returns the number of hits.
  SLUICE_DEVICE int refit() {
    float ones_sum = 0, paths = 0, squares = 0, by_one = 0, by_path = 0;
    int hits = 0;
    for (int i = 0; i < size_; ++i) {
      if (!(misfit(i, line_) < 1.F)) continue;
      const float off = distance_at(i, line_), r = column(isochrone)[i];
      const float share = square(column(distance_per_z)[i]),
                  missing = ((off < 0 ? -r : r) - off) * column(distance_per_z)[i];
      ones_sum += share;
      paths += share * column(path)[i];
      squares += share * square(column(path)[i]);
      by_one += missing;
      by_path += missing * column(path)[i];
      ++hits;
    }
    const float determinant = ones_sum * squares - square(paths);
    if (!(determinant > 1e-4F * ones_sum * squares)) return 0;
    line_ = {line_.z + (squares * by_one - paths * by_path) / determinant,
             line_.slope + (ones_sum * by_path - paths * by_one) / determinant};
    return hits;
  }

  int *best_, *cell_;
  float* columns_;
  int stride_;
  int size_ = 0;
  Line<float> line_{};
};

}  // namespace sluice::stt
