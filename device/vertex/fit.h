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

class Fitter {
  // The normal matrix is [[w, 0, -wx], [0, w, -wy], [-wx, -wy, wtt]].
  enum Sum : uint8_t { w, wx, wy, wtt, pull_x, pull_y, pull_z, weights, used, sum_count };
  // A vertex's tracks are dealt out to so many threads or lanes, whose sums are then added in a fixed order.
  static constexpr int strands = 8;

 public:
  static constexpr Size scratch(Size tracks, Size seeds) {
    return tracks * 6 * sizeof(float) + seeds * (sizeof(Fit) + sizeof(float) * sum_count * strands) +
           8 * int64_t{scratch_padding};
  }

  // Ask block.failed() before run().
  SLUICE_DEVICE Fitter(Block& block, int tracks, int seeds, Beamline beam, float beam_width, float max_chi2)
      : fits(block.scratch<Fit>(seeds)),
        sums_(block.scratch<float>(seeds * sum_count * strands)),
        x_(block.scratch<float>(tracks)),
        y_(block.scratch<float>(tracks)),
        z_(block.scratch<float>(tracks)),
        tx_(block.scratch<float>(tracks)),
        ty_(block.scratch<float>(tracks)),
        weight_(block.scratch<float>(tracks)),
        seeds_(seeds),
        beam_(beam),
        beam_weight_(1.F / square(beam_width)),
        per_chi2_(1.F / max_chi2) {}

  // The tracks of seed s are those in `order` from offsets[s] to offsets[s + 1].
  SLUICE_DEVICE void run(const Block& block, const VeloTracks::View& in, const int* order, const int* offsets,
                         const float* seed_z) const {
    constexpr int max_rounds = 8;
    block.for_each(in.size, [&](int i) {
      const int t = order[i];
      x_[i] = in.x[t];
      y_[i] = in.y[t];
      z_[i] = in.z[t];
      tx_[i] = in.tx[t];
      ty_[i] = in.ty[t];
      weight_[i] = 1.F / in.var_position[t];
    });
    block.for_each(seeds_, [&](int s) { fits[s] = {beam_.x, beam_.y, seed_z[s], 0, 0, 0, 0, 0, false}; });
    bool is_moving = true;
    for (int round = 0; round < max_rounds && block.vote(is_moving); ++round) {
      block.for_lanes(seeds_ * strands, [&](Lanes at) {
        const int s = at.first() / strands;
        if (!fits[s].is_settled) add_up(s, at.first() % strands, {offsets[s], offsets[s + 1]});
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
    for (int first = tracks.begin + strand; first < tracks.end; first += strands) {
      const Lanes at(first, tracks.end);
      const Float tx = at.load(tx_), ty = at.load(ty_), step = v.z - at.load(z_);
      const Float dx = fma(tx, step, at.load(x_) - v.x), dy = fma(ty, step, at.load(y_) - v.y);
      const Float tukey =
          where(at.valid(), square(max(1.F - norm2(dx, dy) * at.load(weight_) * per_chi2_, Float(0.F))));
      const Float weight = tukey * at.load(weight_);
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
    for (int sum = 0; sum < sum_count; ++sum) Lanes::full(strand).store(strands_of(s, sum), sums[sum]);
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
  float *x_, *y_, *z_, *tx_, *ty_, *weight_;  // by track, in the order of their seeds
  int seeds_;
  Beamline beam_;
  float beam_weight_, per_chi2_;
};

}  // namespace sluice::vertex
