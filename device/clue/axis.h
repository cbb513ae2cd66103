// One coordinate of CLUE's points, cut into strips.
#pragma once

#include "device/common/math.h"

namespace sluice::clue {

struct Axis {
  float period;  // or 0
  int strips;    // in one period, or 0
  float per_strip;

  [[nodiscard]] SLUICE_DEVICE float wrapped(float value) const {
    return strips == 0 ? value : wrap(value, period);
  }
  // An offset, the short way round.
  [[nodiscard]] SLUICE_DEVICE float shortest(float offset) const { return shortest(offset, period); }
  template <class F>
  [[nodiscard]] SLUICE_DEVICE auto strip_of(F wrapped_value) const {
    const auto far = count_from(wrapped_value, per_strip);
    using I = std::remove_const_t<decltype(far)>;
    return strips == 0 ? far : min(max(far - middle, I(0)), I(strips - 1));
  }

  SLUICE_DEVICE static float wrap(float value, float turn) {
    // Each round is exact, and takes some twenty bits off a value of very many turns.
    for (int round = 0; round < 12 && abs(value) >= turn; ++round) {
      const float turns = min(max(value / turn, -1e38F), 1e38F);
      value = fma(abs(turns) < 0x1p23F ? to_float(static_cast<int>(turns)) : turns, -turn, value);
    }
    return value < 0 ? value + turn : value;
  }
  SLUICE_DEVICE static float shortest(float offset, float turn) {
    if (turn == 0 || abs(offset) <= turn / 2) return offset;
    return offset > 0 ? offset - turn : offset + turn;
  }
  // Tiles counted from far away. What the product loses to rounding counts too, or distant neighbours might
  // land tiles apart.
  template <class F>
  SLUICE_DEVICE static auto count_from(F value, float per_tile) {
    constexpr float most = static_cast<float>(middle - (1 << 20)), spare = 64;
    const auto whole = to_int(value * per_tile, -most, most);
    return whole + to_int(fma(value, F(per_tile), -to_float(whole)) + spare, 0, 2 * spare) +
           (middle - static_cast<int>(spare));
  }

  static constexpr int middle = 1 << 30;
};

}  // namespace sluice::clue
