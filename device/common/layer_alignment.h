// Where the layers really are, for a detector whose hits come as positions in the nominal one.
#pragma once

#include <cstdint>

#include "stream/backend/scalar.h"

namespace sluice {

// Each part derives its own, named "PART_alignment".
struct LayerAlignment {
  static constexpr bool is_optional = true;
  static constexpr int most_layers = 100;

  struct Move {
    float turn[3][3];  // the rotation, less the identity
    float shift[3];

    SLUICE_ANYWHERE void apply(float& x, float& y, float& z) const {
      const float from_x = x, from_y = y, from_z = z;
      const auto change = [&](int axis) {
        return fmaf(turn[axis][0], from_x,
                    fmaf(turn[axis][1], from_y, fmaf(turn[axis][2], from_z, shift[axis])));
      };
      x += change(0), y += change(1), z += change(2);
    }
  };

  int32_t is_set;
  Move layers[most_layers];
};

}  // namespace sluice
