// Which sectors of a group a height in y can be in.
#pragma once

#include "device/ut/geometry.h"
#include "stream/backend/lookup_table.h"

namespace sluice::ut {

// By layer, group and bin in y: the first sector that reaches up to the bin, and in the high 16 bits the
// first that lies wholly above it. The outermost bins have no end.
struct SectorTable {
  using Source = UtGeometry;
  static constexpr int y_bins = 176, per_layer = UtGeometry::max_groups * y_bins;
  static constexpr float y_bin_width = 8;

  int32_t entries[layers * per_layer];

  SLUICE_DEVICE static int entry(const UtGeometry& geometry, int i) {
    const UtGeometry::Layer& layer = geometry.layers[i / per_layer];
    const int group = i % per_layer / y_bins, bin = i % y_bins;
    if (group >= layer.groups) return 0;
    const auto first_past = [&](const float* bounds, int edge) {
      int low = layer.first_sector[group], high = layer.first_sector[group + 1];
      if (edge == 0 || edge == y_bins) return edge == 0 ? low : high;
      const float y = (to_float(edge) - 0.5F * y_bins) * y_bin_width;
      while (low < high) {
        const int middle = (low + high) / 2;
        if (bounds[middle] < y) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      return low;
    };
    return first_past(geometry.y_high, bin) | first_past(geometry.y_low, bin + 1) << 16;
  }

  SLUICE_DEVICE static Int bin_of(Float y) {
    return to_int(fma(y, Float(1 / y_bin_width), Float(0.5F * y_bins)), 0, y_bins - 1);
  }
  // The sectors of a group from one bin to another.
  [[nodiscard]] SLUICE_DEVICE Ranges between(Lanes at, int layer, Int group, Int bottom, Int top) const {
    const Int row = group * y_bins + layer * per_layer;
    return {at.gather(entries, row + bottom) & 0xFFFF, at.gather(entries, row + top) >> 16};
  }
};

}  // namespace sluice::ut
