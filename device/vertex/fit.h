// Fits vertices by least squares with Tukey's weights, which are renewed until the position settles.
#pragma once

#include "device/common/math.h"
#include "device/velo/collections.h"
#include "stream/backend/block.h"

namespace sluice::vertex {

struct Fit {
  float x, y, z, var_x, var_y, var_z, sum_weights;
  int tracks;
  bool is_settled;
};

// The normal matrix is [[w, 0, -wx], [0, w, -wy], [-wx, -wy, wtt]].
enum Sum : uint8_t { w, wx, wy, wtt, pull_x, pull_y, pull_z, weights, used, sum_count };
// A vertex's tracks are dealt out to so many threads or lanes, whose sums are then added in a fixed order.
inline constexpr int strands = 8;

SLUICE_ROW(Line, (float, x), (float, y), (float, z), (float, tx), (float, ty), (float, weight));

struct FitMemory : Scratch {
  int tracks, seeds;
  Fit* fits = take(seeds);  // result
  float* sums = take(seeds * sum_count * strands);
  Table<Line> lines = take(tracks);  // in the order of their seeds
};

class Fitter {
 public:
  SLUICE_DEVICE Fitter(const FitMemory& memory, Beamline beam, float beam_width, float max_chi2)
      : fits(memory.fits),
        sums_(memory.sums),
        lines_(memory.lines),
        seeds_(memory.seeds),
        beam_(beam),
        beam_weight_(1.F / square(beam_width)),
        per_chi2_(1.F / max_chi2) {}

  // The lines of seed s are those from offsets[s] to offsets[s + 1].
  SLUICE_DEVICE void run(const Block& block, const int* offsets, const float* seed_z) const {
    constexpr int max_rounds = 8;
    block.for_each(seeds_, [&](int s) { fits[s] = {beam_.x, beam_.y, seed_z[s], 0, 0, 0, 0, 0, false}; });
    bool is_moving = true;
    SLUICE_SHORT_LOOP
    for (int round = 0; round < max_rounds && block.vote(is_moving); ++round) {
      // A wider vector leaves the rest of its lanes idle.
      constexpr int lanes = std::max(strands, Lanes::width);
      block.for_lanes(seeds_ * lanes, [&](Lanes at) {
        const int s = at.first() / lanes;
        if (!fits[s].is_settled) add_up(s, at.first() % lanes, {offsets[s], offsets[s + 1]});
      });
      is_moving = false;
      block.for_each(seeds_, [&](int s) {
        if (!fits[s].is_settled) move(s, seed_z[s], round > 0);
        is_moving = is_moving || !fits[s].is_settled;
      });
    }
  }

  Fit* fits;  // by seed

 private:
  [[nodiscard]] SLUICE_DEVICE float* strands_of(int s, int sum) const {
    return sums_ + ptrdiff_t{s * sum_count + sum} * strands;
  }

  SLUICE_DEVICE void add_up(int s, int strand, Range tracks) const {
    const Fit v = fits[s];
    Float sums[sum_count];
    for (Float& sum : sums) sum = 0.F;
    SLUICE_SHORT_LOOP
    for (int first = tracks.begin + strand; first < tracks.end; first += strands) {
      const Lanes at(first, min(first + strands, tracks.end));
      const Line<Float> line = at.load(lines_);
      const Float tx = line.tx, ty = line.ty, step = v.z - line.z;
      const Float dx = fma(tx, step, line.x - v.x), dy = fma(ty, step, line.y - v.y);
      const Float tukey =
          where(at.valid(), square(max(1.F - norm2(dx, dy) * line.weight * per_chi2_, Float(0.F))));
      const Float weight = tukey * line.weight;
      sums[w] = sums[w] + weight;
      sums[wx] = fma(weight, tx, sums[wx]);
      sums[wy] = fma(weight, ty, sums[wy]);
      sums[wtt] = fma(weight, norm2(tx, ty), sums[wtt]);
      sums[pull_x] = fma(weight, dx, sums[pull_x]);
      sums[pull_y] = fma(weight, dy, sums[pull_y]);
      sums[pull_z] = fma(-weight, fma(tx, dx, ty * dy), sums[pull_z]);
      sums[weights] = sums[weights] + tukey;
      sums[used] = sums[used] + where(tukey > 0.F, Float(1.F));
    }
    for (int sum = 0; sum < sum_count; ++sum) Lanes(strand, strands).store(strands_of(s, sum), sums[sum]);
  }

  SLUICE_DEVICE void move(int s, float seed_z, bool may_settle) const {
    constexpr float settled = 0.05F;  // z errors
    const auto sum = [&](Sum which) {
      const float* part = strands_of(s, which);
      return (part[0] + part[4] + (part[2] + part[6])) + (part[1] + part[5] + (part[3] + part[7]));
    };
    Fit& v = fits[s];
    const float weight = beam_weight_ + sum(w);
    const float mean_tx = sum(wx) / weight, mean_ty = sum(wy) / weight;
    const float z_weight = sum(wtt) - sum(wx) * mean_tx - sum(wy) * mean_ty;
    if (sum(used) < 2.F || !(z_weight > 0.F)) {
      v = {0, 0, seed_z, 0, 0, 0, 0, 0, true};
      return;
    }
    const float x_pull = fma(beam_weight_, beam_.x - v.x, sum(pull_x));
    const float y_pull = fma(beam_weight_, beam_.y - v.y, sum(pull_y));
    const float var_z = 1.F / z_weight;
    const float dz = (sum(pull_z) + mean_tx * x_pull + mean_ty * y_pull) * var_z;
    v = {v.x + fma(mean_tx, dz, x_pull / weight),
         v.y + fma(mean_ty, dz, y_pull / weight),
         v.z + dz,
         fma(square(mean_tx), var_z, 1.F / weight),
         fma(square(mean_ty), var_z, 1.F / weight),
         var_z,
         sum(weights),
         to_int(sum(used), 0, 1 << 24),
         may_settle && square(dz) < square(settled) * var_z};
  }

  float* sums_;
  Table<Line> lines_;
  int seeds_;
  Beamline beam_;
  float beam_weight_, per_chi2_;
};

}  // namespace sluice::vertex
