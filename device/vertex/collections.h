#pragma once

#include "stream/collection.h"

namespace sluice {

SLUICE_COLLECTION(Vertices, "vertices", (float, x, "mm", "The position of a primary vertex. Rows rise in z."),
                  (float, y, "mm"), (float, z, "mm"),
                  (float, var_x, "mm^2", "The variances of that position."), (float, var_y, "mm^2"),
                  (float, var_z, "mm^2"),
                  (float, sum_weights, "", "The sum of its tracks' weights, each of which is at most 1."),
                  (int32_t, tracks, "", "The number of tracks that have a weight."));

}  // namespace sluice
