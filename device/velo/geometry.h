// The VELO's geometry, as kernels use it.
#pragma once

#include "device/velo/readout.h"

namespace sluice {

struct VeloGeometry {
  static constexpr const char* name = "velo_geometry";

  // One global coordinate as a function of a sensor's local x and y. A GPU loads it at once.
  struct alignas(16) Projection {
    float per_x, per_y, origin;
  };
  struct Sensor {
    Projection x, y, z;
  };

  float column_x[velo::sensor_columns];
  float column_pitch[velo::sensor_columns];
  Sensor sensors[velo::sensors];
  float pair_z[velo::pairs];
};

}  // namespace sluice
