// One coordinate of CLUE's points, cut into strips.
#pragma once

#include "device/common/math.h"

namespace sluice::clue {

struct Axis {
  float period;  // or 0
  int strips;    // in one period, or 0
  double per_strip;

  [[nodiscard]] SLUICE_DEVICE float wrapped(float value) const {
    return strips == 0 ? value : wrap(value, period);
  }
  // An offset, the short way round.
  [[nodiscard]] SLUICE_DEVICE float shortest(float offset) const { return shortest(offset, period); }
  [[nodiscard]] SLUICE_DEVICE int strip_of(float wrapped_value) const {
    const int far = count_from(wrapped_value * per_strip);
    return strips == 0 ? far : min(max(far - middle, 0), strips - 1);
  }

  SLUICE_DEVICE static float wrap(float value, float turn) {
    return static_cast<float>(value - turn * ::floor(double{value} / turn));
  }
  SLUICE_DEVICE static float shortest(float offset, float turn) {
    if (turn == 0 || abs(offset) <= turn / 2) return offset;
    return offset > 0 ? offset - turn : offset + turn;
  }
  // Tiles counted from far away. In double precision, or distant neighbours might land tiles apart.
  SLUICE_DEVICE static int count_from(double tiles) {
    constexpr double most = middle - (1 << 20);
    const double low = tiles < most ? tiles : most;
    return static_cast<int>((low > -most ? low : -most) + middle);
  }

  static constexpr int middle = 1 << 30;
};

}  // namespace sluice::clue
