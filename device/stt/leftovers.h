// What remains after the fits: fragments of one particle, and cells that no circle took.
#pragma once

#include "device/stt/skewed_fit.h"

namespace sluice::stt {

// How far a particle's cells stray from its fitted circle. A curler spirals inwards as it slows down.
SLUICE_DEVICE float stray_of(const Track& track, float tube_radius) {
  const float size = abs(track.circle.curvature);
  return size > curler_curvature ? 2.F * tube_radius + 0.15F / size
                                 : tube_radius + 3.F * sqrt(track.variance);
}

// Whether a later, weaker track is more of the same particle.
SLUICE_DEVICE bool is_fragment_of(const Track& later, const Track& track, float tube_radius) {
  const Circle& own = track.circle;
  // It is another turn of a tight curler.
  if (abs(own.curvature) > curler_curvature * 1.5F) {
    const float stray = 3.F * tube_radius + 0.45F / abs(own.curvature);
    bool is_along = true;
    for (const float path : {later.begin, 0.5F * (later.begin + later.end), later.end}) {
      const Circle there = later.circle.after(path);
      is_along = is_along && abs(own.distance_of(there.x, there.y)) < stray;
    }
    if (is_along && abs(later.circle.curvature) > 0.4F * abs(own.curvature)) return true;
  }
  // Or it goes on from one end: after a small kink, or more exactly after a gap such as the hole in the
  // middle.
  const float longest_gap = any(BeamSide(own).holds(later.circle.x, later.circle.y))
                                ? 1.5F * (track.end - track.begin + later.end - later.begin)
                                : 0;
  // Most pairs end here: no gap allows for a start this far from the circle.
  const Circle first = later.circle.after(later.begin), last = later.circle.after(later.end);
  const float widest_miss = 1.1F * tube_radius + max(2.4F * tube_radius, 0.02F * longest_gap);
  if (min(abs(own.distance_of(first.x, first.y)), abs(own.distance_of(last.x, last.y))) > widest_miss)
    return false;
  for (int side = -1; side <= 1; side += 2) {
    const float way = to_float(side);
    const Circle end = own.after(way < 0 ? track.begin : track.end);
    for (const float later_way : {-1.F, 1.F}) {
      const Circle start = later_way > 0 ? first : last;
      const float gap = end.path_to(start.x, start.y);
      const bool is_close = gap * way < 30.F * tube_radius;
      if (!(gap * way > -4.F * tube_radius && (is_close || gap * way < longest_gap))) continue;
      const Circle there = end.after(gap);
      const float cosine = (there.ux * start.ux + there.uy * start.uy) * way * later_way;
      const float miss = tube_radius + (is_close ? 0.08F : 0.02F) * abs(gap);
      if (1 - cosine < (is_close ? 0.03F : 0.005F) && abs(end.distance_of(start.x, start.y)) < miss)
        return true;
    }
  }
  return false;
}

// A free cell joins the nearest circle among its neighbours' tracks, and its own neighbours may follow.
// `free` and `choice` are scratch.
SLUICE_DEVICE void adopt_leftovers(const Block& block, const Cells& cells, const Track* tracks, int* free,
                                   int* choice) {
  constexpr int most_steps = 32;
  bool has_grown = true;
  for (int step = 0; step < most_steps && has_grown; ++step) {
    const int n = block.select(cells.size, free, [&](Lanes at) { return at.load(cells.owner) < 0; });
    has_grown = false;
    block.for_each(n, [&](int i) {
      const int c = free[i];
      float least = 1;
      choice[i] = cells.owner[c];
      for (int k = cells.first_link[c]; k < cells.first_link[c + 1]; ++k) {
        const int t = cells.owner[cells.links[k]];
        if (t < 0 || t == choice[i]) continue;
        const Circle& circle = tracks[t].circle;
        const float distance = cells.owner[c] == Cells::free_axial
                                   ? circle.distance_of(cells.x[c], cells.y[c])
                                   : Approach::of(cells.wire(c), circle).distance;
        const float share = abs(distance) / stray_of(tracks[t], cells.straws.tube_radius);
        if (share < least || (share == least && t < choice[i])) least = share, choice[i] = t;
      }
      has_grown = has_grown || choice[i] >= 0;
    });
    has_grown = block.vote(has_grown);
    block.for_each(n, [&](int i) { cells.owner[free[i]] = choice[i]; });
  }
}

}  // namespace sluice::stt
