#pragma once

#include "stream/collection.h"

namespace sluice {

// Primary vertices, in rising z.
SLUICE_COLLECTION(Vertices, "vertices", (float, x), (float, y), (float, z), (float, var_x), (float, var_y),
                  (float, var_z), (float, sum_weights), (int32_t, tracks));

}  // namespace sluice
