// Finds the peaks in the density of tracks along the beam line.
#pragma once

#include "device/common/math.h"
#include "device/velo/collections.h"
#include "stream/backend/block.h"

namespace sluice::vertex {

struct SeedCuts {
  float min_z, max_z;
  float max_beam_chi2;
  float max_z_error;
  float min_tracks;
  float min_dip;
};

// The beam of one event.
struct Beam {
  Beamline line;
  bool has_moved;  // from the geometry's, nearest to which the tracks are given

  template <class F>
  [[nodiscard]] SLUICE_DEVICE VeloTracks::Row<F> nearest(VeloTracks::Row<F> track) const {
    if (!has_moved) return track;
    const F step =
        fma(line.x - track.x, track.tx, (line.y - track.y) * track.ty) / (norm2(track.tx, track.ty) + 1e-12F);
    track.x = fma(step, track.tx, track.x);
    track.y = fma(step, track.ty, track.y);
    track.z = track.z + step;
    // Rounding must not take it below a hit's own.
    track.var_position =
        max(fma(step, fma(step, track.var_slope, 2.F * track.covariance), track.var_position), F(1e-5F));
    return track;
  }
};

SLUICE_ROW(Bump, (float, centre), (float, reach));  // in bins

struct SeedMemory : Scratch {
  int tracks, bins;
  Table<Bump> bumps = take(tracks);
  int* tops = take(bins / 2 + 1);  // the bins before them
  float* z = take(bins / 2 + 1);   // result, rising
};

// The histogram of the tracks' z.
class Density {
 public:
  static constexpr float bin_width = 0.25F;

  SLUICE_ANYWHERE static int bins(const SeedCuts& cuts) {
    return static_cast<int>((cuts.max_z - cuts.min_z) / bin_width) + 2;
  }

  SLUICE_DEVICE Density(int* density, int bins, const SeedCuts& cuts)
      : cuts_(cuts), bins_(bins), density_(density) {}

  // Returns how many seeds there are.
  [[nodiscard]] SLUICE_DEVICE int find_seeds(const Block& block, const VeloTracks::View& tracks,
                                             const Beam& beam, const SeedMemory& memory) const {
    block.fill(density_, bins_, 0);
    const int prompt = block.collect(tracks.size, memory.bumps, [&](Lanes at) {
      return bump_of(beam.nearest(at.load(tracks)), beam.line);
    });
    block.for_each(prompt, [&](int p) { add_track(memory.bumps[p].centre, memory.bumps[p].reach); });
    const int tops = block.select(bins_ - 2, memory.tops, [&](Lanes at) {
      const Int here = at.load(density_ + 1);
      return here > max(at.load(density_), at.load(density_ + 2) - 1);
    });
    return block.compact(
        tops,
        [&](Lanes at) {
          return for_each_lane(
                     at, [&](int top) { return ones(stands_out(top + 1)); }, at.load(memory.tops)) != 0;
        },
        [&](Lanes at, const Keep& keep) { keep(memory.z, summit(at, at.load(memory.tops) + 1)); });
  }

 private:
  // The density is in fixed point, so that the order of the additions has no effect.
  static constexpr float one_track = 1 << 14;

  // Only tracks from the beam line count.
  [[nodiscard]] SLUICE_DEVICE Sifted<Bump> bump_of(const VeloTracks::Row<Float>& track, Beamline beam) const {
    const Float slope2 = norm2(track.tx, track.ty), z_variance = track.var_position / slope2;
    return {norm2(track.x - beam.x, track.y - beam.y) < track.var_position * cuts_.max_beam_chi2 &&
                track.var_position < slope2 * square(cuts_.max_z_error) && track.z > cuts_.min_z &&
                track.z < cuts_.max_z,
            {(track.z - cuts_.min_z) / bin_width, sqrt(7.F * (z_variance / square(bin_width) + 1.F / 12))}};
  }

  // A bump of area 1 whose standard deviation is the track's z error. The first and last bins stay empty.
  SLUICE_DEVICE void add_track(float centre, float reach) const {
    const float last = to_float(bins_ - 1);
    const float per_bin = 1.F / reach;
    const float height = one_track * 15 / 16 * per_bin;
    for_window(to_int(centre - reach + 1.F, 1, last), to_int(centre + reach + 1.F, 1, last), [&](Lanes at) {
      const Float bump = square(1.F - square((to_float(at.index()) - centre) * per_bin));
      at.atomic_add(density_, to_int(bump * height, 0, one_track));
    });
  }

  // Walks away from a top until the density vanishes or rises above it. Adds the tracks up to the lowest
  // point on the way, and returns whether the top is set apart on that side.
  SLUICE_DEVICE bool descend(int top, int step, int& tracks) const {
    int lowest = density_[top];
    int passed = 0;
    for (int bin = top + step; density_[bin] > 0; bin += step) {
      // Of two equal tops the left one counts as higher.
      if (density_[bin] + (step < 0 ? 1 : 0) > density_[top]) {
        return to_float(density_[top] - lowest) > cuts_.min_dip * one_track;
      }
      passed += density_[bin];
      if (density_[bin] < lowest) {
        lowest = density_[bin];
        tracks += passed;
        passed = 0;
      }
    }
    return true;
  }

  [[nodiscard]] SLUICE_DEVICE bool stands_out(int top) const {
    int tracks = density_[top];
    return descend(top, -1, tracks) && descend(top, 1, tracks) &&
           to_float(tracks) > cuts_.min_tracks * one_track;
  }

  // The top of the parabola through three bins.
  [[nodiscard]] SLUICE_DEVICE Float summit(Lanes at, Int top) const {
    const Float left = to_float(at.gather(density_, top) - at.gather(density_, top - 1));
    const Float right = to_float(at.gather(density_, top) - at.gather(density_, top + 1));
    return cuts_.min_z + bin_width * (to_float(top) + 0.5F * (left - right) / (left + right));
  }

  const SeedCuts& cuts_;
  int bins_;
  int* density_;
};

}  // namespace sluice::vertex
