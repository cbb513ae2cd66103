// An event's clusters as seen from each of its vertices, in bins of azimuth and of z / r.
#pragma once

#include "device/common/math.h"
#include "device/its/readout.h"
#include "stream/collection.h"

namespace sluice::its {

// Coordinates are from the vertex. `source` is vertex * clusters + cluster.
SLUICE_COLLECTION(Views, "its_views", (float, x), (float, y), (float, z), (float, r), (int32_t, source));

// A tracklet is a cut on z / r, which makes its window a few bins wide wherever the vertex is.
struct Binning {
  static constexpr int rows = 16;  // in azimuth

  int vertices;
  int columns;  // in z / r

  // About one cluster per bin.
  SLUICE_DEVICE Binning(int clusters, int vertex_count)
      : vertices(vertex_count), columns(max(clusters / (layers * rows), 1)) {}

  [[nodiscard]] SLUICE_DEVICE int bins() const { return first_bin(layers, 0, 0); }
  [[nodiscard]] SLUICE_DEVICE int first_bin(int layer, int vertex, int row) const {
    return ((layer * vertices + vertex) * rows + row) * columns;
  }

  SLUICE_DEVICE static int row(float x, float y) {
    return to_int(pseudo_azimuth(x, y) * (rows / 4.F), 0, rows - 1);
  }
  [[nodiscard]] SLUICE_DEVICE int column(float slope) const {
    const float half = 0.5F * to_float(columns);
    return to_int(fma(slope / (1.F + abs(slope)), half, half), 0, to_float(columns - 1));
  }
};

}  // namespace sluice::its
