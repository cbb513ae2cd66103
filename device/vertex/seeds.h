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

class Seeds {
 public:
  static constexpr float bin_width = 0.25F;

  SLUICE_ANYWHERE static int bins(const SeedCuts& cuts) {
    return static_cast<int>((cuts.max_z - cuts.min_z) / bin_width) + 2;
  }
  static Size scratch(Size tracks, const SeedCuts& cuts) {
    return (tracks * 3 + 3 * int64_t{bins(cuts)}) * sizeof(int) + 8 * int64_t{scratch_padding};
  }

  // Ask block.failed() afterwards.
  SLUICE_DEVICE Seeds(Block& block, const VeloTracks::View& tracks, Beamline beam, const SeedCuts& cuts)
      : cuts_(cuts), bins_(bins(cuts)), density_(block.scratch<int>(bins_)) {
    int* chosen = block.scratch<int>(max(tracks.size, bins_ / 2 + 1));
    float* centre = block.scratch<float>(tracks.size);
    float* reach = block.scratch<float>(tracks.size);
    if (block.failed()) return;
    block.fill(density_, bins_, 0);
    const auto slope2 = [&](Lanes at) { return norm2(at.load(tracks.tx), at.load(tracks.ty)); };
    const int prompt = block.compact(
        tracks.size,
        [&](Lanes at) {
          const Float variance = at.load(tracks.var_position);
          const Float z0 = at.load(tracks.z);
          return norm2(at.load(tracks.x) - beam.x, at.load(tracks.y) - beam.y) <
                     variance * cuts.max_beam_chi2 &&
                 variance < slope2(at) * square(cuts.max_z_error) && z0 > cuts.min_z && z0 < cuts.max_z;
        },
        [&](Lanes at, const Keep& keep) {
          const Float z_variance = at.load(tracks.var_position) / slope2(at);
          keep(centre, (at.load(tracks.z) - cuts.min_z) / bin_width);
          keep(reach, sqrt(7.F * (z_variance / square(bin_width) + 1.F / 12)));
        });
    block.for_each(prompt, [&](int p) { add_track(centre[p], reach[p]); });

    const int tops = block.select(bins_ - 2, chosen, [&](Lanes at) {
      const Int here = at.load(density_ + 1);
      return here > at.load(density_) && here >= at.load(density_ + 2);
    });
    int* is_peak = block.scratch<int>(tops);
    int* peaks = block.scratch<int>(tops);
    z = block.scratch<float>(tops);
    if (block.failed()) return;
    block.for_each(tops, [&](int t) { is_peak[t] = stands_out(chosen[t] + 1) ? 1 : 0; });
    size = block.select(tops, peaks, [&](Lanes at) { return at.load(is_peak) != 0; });
    block.for_each(size, [&](int s) { z[s] = summit(chosen[peaks[s]] + 1); });
  }

  float* z = nullptr;  // rising
  int size = 0;

 private:
  // The density is in fixed point, so that the order of the additions has no effect.
  static constexpr float one_track = 1 << 14;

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
  [[nodiscard]] SLUICE_DEVICE float summit(int top) const {
    const float left = to_float(density_[top] - density_[top - 1]);
    const float right = to_float(density_[top] - density_[top + 1]);
    return cuts_.min_z + bin_width * (to_float(top) + 0.5F * (left - right) / (left + right));
  }

  const SeedCuts& cuts_;
  int bins_;
  int* density_;
};

}  // namespace sluice::vertex
