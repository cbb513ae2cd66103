// Finds how far an event's collisions are from the barrel's axis, by short tracks in the innermost layers.
#pragma once

#include "device/common/barrel.h"
#include "device/common/beam_fit.h"
#include "device/common/claims.h"
#include "device/its/index_table.h"

namespace sluice::its {

class BeamSearch {
 public:
  struct Memory : Scratch {
    int most;
    int* counts = take(3);  // the seeds, the sightings, and the rank of the best place
    int* seeds = take(most);
    Table<beam::Sighting> sightings = take(most);
  };

  // The index is the one from the axis.
  SLUICE_DEVICE BeamSearch(Block& block, const IndexTable& index, const Barrel& barrel, const Budget& budget,
                           float max_offset, float max_z)
      : block_(block),
        index_(index),
        barrel_(barrel),
        budget_(budget),
        max_offset_(max_offset),
        max_z_(max_z),
        memory_(block.global_scratch<Memory>(min(index.layer(0).size(), beam::max_sightings))) {}

  // The axis itself, unless the tracks clearly miss it. Ask block.failed() before and afterwards.
  [[nodiscard]] SLUICE_DEVICE beam::Position run() const {
    // A few tracks settle most events. Where they disagree there are chance triplets, and more are followed.
    struct Try {
      int seeds;
      float least_tracks, least_share;
    };
    beam::Position found;
    SLUICE_SHORT_LOOP
    for (int turn = 0; turn < 3; ++turn) {
      const Try next = turn == 0 ? Try{20, 2.5F, 0.5F} : (turn == 1 ? Try{80, 12, 0.25F} : Try{1024, 0, 0});
      const int seen = sight(next.seeds);
      if (block_.failed() || (seen < 2 && next.seeds >= index_.layer(0).size())) return {};
      const auto settles = [&] {
        return found.tracks >= max(next.least_tracks, next.least_share * to_float(seen));
      };
      found = fit_from({}, seen);
      if (settles() && norm2(found.x, found.y) < square(near)) break;
      if (!settles() || norm2(found.x, found.y) > square(coarse)) found = fit_from(best_place(seen), seen);
      if ((settles() && turn > 0) || next.seeds >= index_.layer(0).size()) break;
    }
    const bool has_moved = found.tracks > 1.5F && found.chi2 > 4 && norm2(found.x, found.y) > square(near);
    return has_moved ? found : beam::Position{};
  }

 private:
  static constexpr float coarse = 0.2F, fine = 0.04F, near = 0.1F;

  [[nodiscard]] SLUICE_DEVICE beam::Position fit_from(beam::Position place, int seen) const {
    SLUICE_SHORT_LOOP
    for (int step = 0; step < 3; ++step)
      place.refine(block_, memory_.sightings, seen, step == 0 ? coarse : fine);
    return place;
  }

  // Follows about `wanted` clusters of the first layer, chosen by their numbers. Returns how many make a
  // track.
  [[nodiscard]] SLUICE_DEVICE int sight(int wanted) const {
    const Range layer = index_.layer(0);
    block_.fill(memory_.counts, 2, 0);
    block_.for_each(layer.size(), [&](int i) {
      const uint32_t draw = static_cast<uint32_t>(index_.views.source[layer.begin + i]) * 0x9E3779B1U;
      if (uint64_t{draw} * static_cast<uint32_t>(layer.size()) >> 32 >= static_cast<uint64_t>(wanted)) return;
      const int s = Block::atomic_add(memory_.counts[0], 1);
      s < memory_.most ? void(memory_.seeds[s] = layer.begin + i) : block_.flag(Cause::too_many_combinations);
    });
    const int seeds = min(memory_.counts[0], memory_.most);
    const SubGroup group = block_.sub_group();
    block_.for_each_by_sub_group(seeds, [&](int s) {
      if (!group.has_any(budget_.is_spent())) follow(group, index_.point(memory_.seeds[s]));
    });
    return memory_.counts[1];
  }

  // Calls body(Lanes) for the clusters of a region. Returns how many there are. One of several
  // walkers takes only its own rows.
  template <class Body>
  SLUICE_DEVICE int walk(int layer, float x, float y, const Region<float>& region, Body body, int walker = 0,
                         int walkers = 1) const {
    const Window<int> window = index_.grid.window(layer, 0, x, y, region);
    int tried = 0;
    SLUICE_SHORT_LOOP
    for (int r = walker; r < window.rows; r += walkers) {
      const int row = window.row + r;
      const int bin =
          window.first_bin + (row < index_.grid.rows ? row : row - index_.grid.rows) * index_.grid.columns;
      tried += index_.first[bin + window.columns] - index_.first[bin] + 1;
      for_window(index_.first[bin], index_.first[bin + window.columns], body);
    }
    return tried;
  }

  // The best continuation so far. The clusters' numbers settle a tie, since their order is left to chance.
  struct Best {
    float cost;
    int first = -1, second = -1;  // views
    float curvature = 0;

    SLUICE_DEVICE void offer(const int* source, Lanes at, Mask passes, Float costs, Float curvatures,
                             int from) {
      passes = passes && at.valid() && costs <= cost;
      if (!any(passes)) return;
      PerLane<float> each_cost(costs), each_curvature(curvatures);
      for_passed(passes, [&](int lane) {
        const int to = at.first() + lane;
        const bool is_earlier =
            first < 0 || source[from] < source[first] || (from == first && source[to] < source[second]);
        if (each_cost[lane] < cost || (each_cost[lane] == cost && is_earlier))
          *this = {each_cost[lane], from, to, each_curvature[lane]};
      });
    }
  };

  // The straight line from one cluster through another, as seen along the axis.
  struct Chord {
    Point end;
    float length, ux, uy, slope;

    SLUICE_DEVICE Chord(Point a, Point b)
        : end(b),
          length(sqrt(norm2(b.x - a.x, b.y - a.y))),
          ux((b.x - a.x) / length),
          uy((b.y - a.y) / length),
          slope((b.z - a.z) / length) {}

    [[nodiscard]] SLUICE_DEVICE float distance() const { return ux * end.y - uy * end.x; }
    [[nodiscard]] SLUICE_DEVICE Float ahead(const Points& c) const {
      return (c.x - end.x) * ux + (c.y - end.y) * uy;
    }
    [[nodiscard]] SLUICE_DEVICE Float left(const Points& c) const {
      return (c.y - end.y) * ux - (c.x - end.x) * uy;
    }
  };

  // Walks over a layer's clusters that are within so many mm of the line, across it and in z.
  template <class Body>
  SLUICE_DEVICE int walk_along(const Chord& line, int layer, float across, float along, Body body) const {
    const float radius = barrel_.layers[layer].radius, depth = barrel_.layers[layer].half_depth;
    const float step = radius - line.end.r, per_r = 1.F / (radius - depth);
    const float turn = min((across + abs(line.distance()) * depth * per_r) * per_r, 0.3F);
    const float middle = (line.end.z + line.slope * step) / radius;
    const float spread = (along + abs(line.slope - middle) * depth + 0.02F * abs(line.slope) * step) * per_r;
    return 8 + walk(layer, line.end.x + line.ux * step, line.end.y + line.uy * step,
                    {-turn, turn, middle - spread, middle + spread}, body);
  }

  // All lanes of a sub-group call it.
  SLUICE_DEVICE void follow(const SubGroup& group, Point a) const {
    constexpr float max_slope = 2;  // steeper tracks scatter too much
    const Barrel::Layer& next = barrel_.layers[1];
    const float turn = min(max_offset_ * (1.F / a.r - 1.F / (next.radius + next.half_depth)), 0.3F) + 0.005F;
    Best best{1};
    int tried = 0;
    Backlog pairs([&](int b, int /*unused*/) {
      if (tried <= budget_.most_for_one()) tried += extend(a, b, best);
    });
    const int seen = walk(
        1, a.x, a.y, {-abs(turn), abs(turn), -1e6F, 1e6F},
        [&](Lanes at) {
          const Points b = index_.points(at);
          const Float step = b.r - a.r;
          pairs.add(at,
                    abs(a.x * b.y - a.y * b.x) < max_offset_ * step && abs(b.z - a.z) < max_slope * step &&
                        abs(a.z * b.r - b.z * a.r) < max_z_ * step,
                    Int(0));
        },
        group.lane(), group.width());
    pairs.flush();
    tried = group.reduce(tried + seen, [](int one, int other) { return one + other; });
    // One lane goes on, which has the best triplet if there is any.
    const auto rank = best.first < 0
                          ? ~uint64_t{0} - group.lane()
                          : Claims<uint64_t>::bid(as_int(best.cost), index_.views.source[best.first]);
    if (rank != group.reduce(rank, [](uint64_t one, uint64_t other) { return one < other ? one : other; }))
      return;
    Best outer{9};
    if (best.first >= 0) tried += reach_out(a, best, outer);
    budget_.pay(block_, tried);
    if (best.first < 0) return;
    const Chord line(a, index_.point(best.first));
    // The curvature of a triplet alone is half scattering. Scattering moves a track about half as far as it
    // bends.
    const float bend =
        a.r * line.end.r * (outer.first >= 0 ? 0.5F * outer.curvature : 0.25F * best.curvature);
    const float variance =
        outer.first >= 0 ? square(0.02F) + square(0.5F * bend) : square(0.15F) + square(bend);
    put(memory_.sightings, Block::atomic_add(memory_.counts[1], 1),
        {-line.uy, line.ux, line.distance() + bend, variance});
  }

  // Looks for a third cluster on the line from a through `second`. Returns how many it tried.
  SLUICE_DEVICE int extend(Point a, int second, Best& best) const {
    constexpr float across = 0.12F, along = 0.08F;  // how far it may be off, in mm
    const Chord line(a, index_.point(second));
    return walk_along(line, 2, across, 2 * along, [&](Lanes at) {
      const Points c = index_.points(at);
      const Float ahead = line.ahead(c), left = line.left(c), dz = c.z - line.end.z - ahead * line.slope;
      best.offer(index_.views.source, at, ahead > 1.F,
                 square(left / across) + square(dz / along) / (1 + square(line.slope)),
                 2.F * left / (ahead * (ahead + line.length)), second);
    });
  }

  // A cluster of the next layer, which is much farther out, tells a triplet's curvature.
  SLUICE_DEVICE int reach_out(Point a, const Best& triplet, Best& outer) const {
    const Chord line(a, index_.point(triplet.second));
    const float secant2 = 1 + square(line.slope);
    return walk_along(line, 3, 18, 2 * secant2, [&](Lanes at) {
      const Points c = index_.points(at);
      const Float ahead = line.ahead(c), left = line.left(c), chord2 = norm2(ahead, left);
      const Float curvature = 2.F * left / fma(ahead, Float(line.length), chord2);
      // The scattering angle is about 8 mm times the curvature.
      const Float dz = c.z - line.end.z - sqrt(chord2) * line.slope;
      const Float cost =
          square(dz) / (secant2 * chord2 * fma(square(curvature), Float(64 * secant2), Float(5e-7F))) +
          square(curvature - triplet.curvature) / fma(curvature, curvature, Float(5e-8F));
      outer.offer(index_.views.source, at, ahead > 1.F, cost, curvature, triplet.second);
    });
  }

  // Chance triplets may outnumber the true ones, so the fit starts from the best place of a grid.
  [[nodiscard]] SLUICE_DEVICE beam::Position best_place(int seen) const {
    constexpr int half = 8, side = 2 * half + 1, places = side * side;
    const float pitch = max_offset_ / half;
    const auto place = [&](int p) {
      return beam::Position{to_float(p % side - half) * pitch, to_float(p / side - half) * pitch};
    };
    block_.fill(memory_.counts + 2, 1, places / 2);
    block_.for_each(places, [&](int p) {
      const beam::Position here = place(p);
      Int votes = 0;
      for_window(0, seen, [&](Lanes at) {
        const beam::Sighting<Float> track = at.load(memory_.sightings);
        const Float agrees = beam::agreement(at, beam::miss_of(track, here.x, here.y),
                                             1.F / (track.variance + square(coarse)));
        votes = votes + to_int(agrees * 256.F, 0, 256);
      });
      Block::atomic_max(memory_.counts[2], total(votes) * places + p);
    });
    const int best = memory_.counts[2] % places;
    block_.sync();
    return place(best);
  }

  Block& block_;
  const IndexTable& index_;
  const Barrel& barrel_;
  const Budget& budget_;
  float max_offset_, max_z_;
  Memory memory_;
};

}  // namespace sluice::its
