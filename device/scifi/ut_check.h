// Looks in the UT where a VELO track must have passed if a SciFi track is its own. Nearly every long track
// has hits there, while a chance match seldom has four in a line.
#pragma once

#include "device/common/search.h"
#include "device/scifi/magnet.h"
#include "device/ut/windows.h"

namespace sluice::scifi {

// Scattering that shows behind the magnet has partly happened before the UT.
template <class F>
SLUICE_DEVICE ut::Probe<F> line_in_ut(const VeloTracks::Row<F>& before, const Crossing<F>& crossing) {
  constexpr float step = ut::middle_z - velo::end_z;
  const F bent = crossing.turn * fma(square(crossing.ty), F(110.F), F(15.6F));
  return {fma(crossing.tx, F(step), before.end_x) + fma(crossing.x_miss, F(0.205F), bent),
          fma(crossing.ty, F(step), before.end_y) + crossing.y_miss * 0.13F,
          crossing.tx + fma(bent, F(ut::kick_slope), crossing.x_miss * 1.7e-4F), crossing.ty};
}

// The hits of one track that lie side by side, all about as far from its line as one of them, the anchor.
class UtCheck {
 public:
  SLUICE_DEVICE UtCheck(const ut::Tracks& tracks, int track, float scale2)
      : tracks_(tracks), track_(track), scale2_(scale2), weight_(1.F / (scale2 + square(0.12F))) {}

  struct Line {
    float anchor = 0;
    int hits = 0;
    float chi2 = 0, offset_chi2 = 0;  // among them, and of their mean
  };

  // Any three hits have one in an x layer.
  [[nodiscard]] SLUICE_DEVICE Line best() const {
    Line best;
    float least = 1e30F;
    const int first = size(0), anchors = first + size(3);
    SLUICE_SHORT_LOOP
    for (int a = 0; a < anchors; ++a) {
      Line line{(a < first ? layer(0)[a] : layer(3)[a - first]).dx};
      float sum = 0;
      for_hits(line.anchor, [&](const ut::Candidate<float>& hit) {
        ++line.hits;
        line.chi2 += square(hit.dx - line.anchor) * weight_;
        sum += hit.dx;
      });
      line.offset_chi2 = square(sum / to_float(line.hits)) / (11.F * scale2_);
      const float total = line.chi2 + line.offset_chi2 + max_chi2 * to_float(ut::layers - line.hits);
      if (total < least) least = total, best = line;
    }
    return best;
  }

  // Calls body(candidate) for each layer's nearest, if that is near enough.
  template <class Body>
  SLUICE_DEVICE void for_hits(float anchor, Body body) const {
    SLUICE_SHORT_LOOP
    for (int l = 0; l < ut::layers; ++l) {
      Cheapest nearest;
      for_window(0, size(l), [&](Lanes at) {
        nearest.offer(at.valid(), square(at.load(layer(l)).dx - anchor), at.index());
      });
      const int rank = nearest.rank();
      if (Cheapest::cost(rank) * weight_ < max_chi2) body(layer(l)[Cheapest::number(rank)]);
    }
  }

  [[nodiscard]] SLUICE_DEVICE int candidates() const { return size(0) + size(1) + size(2) + size(3); }

 private:
  static constexpr float max_chi2 = 12;

  [[nodiscard]] SLUICE_DEVICE int size(int l) const {
    return tracks_.candidates.sizes[l * tracks_.size + track_];
  }
  [[nodiscard]] SLUICE_DEVICE Table<ut::Candidate> layer(int l) const {
    return tracks_.candidates[l * tracks_.size + track_];
  }

  const ut::Tracks& tracks_;
  int track_;
  float scale2_, weight_;
};

}  // namespace sluice::scifi
