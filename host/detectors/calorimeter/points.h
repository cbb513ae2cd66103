// CLUE as a function on arrays.
#pragma once

#include "stream/engine.h"

namespace sluice {

struct PointArrays {
  size_t size;
  int dimensions;
  const float* coordinates;  // row by row
  const float* weights;      // null: 1
  const int32_t* layers;     // null: one layer
};

// As the collection clue_points.
struct ClusteredPoints {
  std::vector<float> rho, delta;
  std::vector<int32_t> nearest_higher, is_seed, labels;
};

// `parameters` are those of the algorithm clue. Throws ConfigurationError, also for a value that is not
// finite.
ClusteredPoints cluster_points(const Backend& backend, const PointArrays& points,
                               const std::map<std::string, Setting>& parameters);

}  // namespace sluice
