// Locates the beam across its direction, from how far an event's own tracks pass to one side of the axis.
#pragma once

#include "device/common/math.h"
#include "stream/backend/block.h"

namespace sluice::beam {

// A track says that the beam is at `distance` along (nx, ny), its unit normal as seen along the axis.
SLUICE_ROW(Sighting, (float, nx), (float, ny), (float, distance), (float, variance));

// Up to this many, no sum overflows.
inline constexpr int max_sightings = 4096;
// The sums are in fixed point, so that their order has no effect.
inline constexpr float one = 1 << 14;

// Tukey's weight, which falls to zero at three standard deviations.
SLUICE_DEVICE Float agreement(Lanes at, Float miss, Float per_variance) {
  return where(at.valid(), square(max(1.F - square(miss) * per_variance * (1.F / 9), Float(0.F))));
}

SLUICE_DEVICE Float miss_of(const Sighting<Float>& track, float x, float y) {
  return track.distance - fma(track.nx, Float(x), track.ny * y);
}

struct Position {
  float x = 0, y = 0;
  float chi2 = 0;    // of the axis, as seen from here
  float tracks = 0;  // that agree

  // One step of a robust fit. `blur` adds to each track's error, so steps with less and less of it close in.
  // All threads call it.
  SLUICE_DEVICE void refine(const Block& block, const Table<Sighting>& sightings, int n, float blur) {
    enum Sum : uint8_t { xx, xy, yy, pull_x, pull_y, agreeing, sum_count };
    Int mine[sum_count];
    for (Int& sum : mine) sum = 0;
    const float blur2 = square(blur), per_blur = 1.F / blur;
    block.for_lanes_once(n, [&](Lanes at) {
      const Sighting<Float> track = at.load(sightings);
      const Float miss = miss_of(track, x, y), per_variance = 1.F / (track.variance + blur2);
      const Float agrees = agreement(at, miss, per_variance) * one, weight = agrees * per_variance * blur2;
      const Mask counts = agrees > 0.F;
      const Float wx = weight * track.nx, wy = weight * track.ny, pull = miss * per_blur;
      const Float terms[]{wx * track.nx, wx * track.ny, wy * track.ny, wx * pull, wy * pull, agrees};
      for (int s = 0; s < sum_count; ++s)
        mine[s] = mine[s] + unless(!counts, to_int(terms[s], -4 * one, 4 * one));
    });
    float sums[sum_count];
    for (int s = 0; s < sum_count; ++s) sums[s] = to_float(block.total_of(total(mine[s]))) * (1.F / one);
    // Where the tracks say nothing, the beam is taken to be within about 2 mm of the axis.
    const float prior = blur2 / 4, a = sums[xx] + prior + 1e-3F, b = sums[xy], c = sums[yy] + prior + 1e-3F;
    const float to_x = sums[pull_x] * blur - prior * x, to_y = sums[pull_y] * blur - prior * y;
    const float determinant = max(a * c - b * b, 1e-6F);
    x += (c * to_x - b * to_y) / determinant;
    y += (a * to_y - b * to_x) / determinant;
    chi2 = (a * x * x + 2 * b * x * y + c * y * y) / blur2;
    tracks = sums[agreeing];
  }
};

// The mean position over a run, for the summary.
struct Record {
  Mean x, y;

  void declare(Declaration& d) {
    d.mean(x, "beam_x", "mm", "Where the events' own tracks put the beam in x.");
    d.mean(y, "beam_y", "mm", "Where they put it in y.");
    d.histogram(x, {200, -2, 2});
    d.histogram(y, {200, -2, 2});
  }
  SLUICE_DEVICE void add(const Block& block, float at_x, float at_y) const {
    block.measure(x, at_x);
    block.measure(y, at_y);
  }
};

}  // namespace sluice::beam
