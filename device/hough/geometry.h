// A barrel that gives space points, and the beam that runs through it.
#pragma once

#include "device/common/barrel.h"

namespace sluice {

namespace hough {

// The blocks that share an event's hits, where each needs little work.
inline constexpr int blocks_per_event = 8;

}  // namespace hough

struct BarrelGaps {
  static constexpr const char* name = "barrel_gaps";
  static constexpr bool is_optional = true;

  int extra_holes;  // that the search allows for: 1 if many channels are masked
};

struct PointBarrel {
  static constexpr const char* name = "point_barrel";

  Barrel barrel;
  float error_u[Barrel::max_layers], error_z[Barrel::max_layers];  // of a hit, along the azimuth and the beam
  float beam_width, beam_length;  // the rms spread of the collisions, about the origin
  float min_pt;                   // the lowest worth seeking here, unless a sequence says otherwise
};

}  // namespace sluice
