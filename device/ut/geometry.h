// The UT's geometry and the magnet's fringe field, as kernels use them.
#pragma once

#include <cstdint>

#include "device/ut/readout.h"

namespace sluice {

// A sector group is the sectors of one stave: a column, which leans with the strips in the stereo layers.
// Sectors are numbered by layer, then by group in rising x, then in rising y.
struct UtGeometry {
  static constexpr const char* name = "ut_geometry";
  static constexpr int max_groups =
      32;  // the stave's number in an LHCbID has four bits, on each of two sides

  // A GPU loads four words at once.
  struct alignas(16) Sector {
    float x0, y0, z0;  // xAtYEq0, yBegin and z of strip 0
    float sx, sy, sz;  // their change per strip
    float dy, weight;
    int32_t first_id, layer;
  };
  struct Layer {
    float z, dxdy;
    float half_depth;  // no strip is farther from z
    int groups;
    float x_low[max_groups], x_high[max_groups];  // at y = 0; both rise
    int first_sector[max_groups + 1];
  };

  int32_t sector_of_slot[ut::boards][ut::slots_per_board];  // -1 if unused
  Sector sectors[ut::sectors];
  int32_t last_strip[ut::sectors];  // 511 where recorded banks count a sector's strips backwards, and else 0
  // Within a group both rise, and they enclose the sector's strips.
  float y_low[ut::sectors], y_high[ut::sectors];
  Layer layers[ut::layers];
};

// The bending field integrated from the end of the VELO to the UT, in tesla metres.
struct UtField {
  static constexpr const char* name = "ut_field";
  static constexpr int slopes = 31;
  static constexpr float first_slope = -0.3F, slope_step = 0.02F;  // ty
  static constexpr int origins = 11;
  static constexpr float first_origin = -250, origin_step = 50;  // z of the track's origin

  float integral[origins][slopes];
};

}  // namespace sluice
