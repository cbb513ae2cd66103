// A calorimeter of flat layers across the beam, in two endcaps. Lengths are in cm.
#pragma once

#include "device/clue/readout.h"
#include "device/common/channel_mask.h"
#include "device/common/layer_alignment.h"

namespace sluice {

struct Calorimeter {
  static constexpr const char* name = "calorimeter";

  int layer_count;
  float z[calorimeter::max_layers];  // never 0; its sign tells the endcap
  // Scintillator lies beyond this distance from the beam, and silicon within it.
  float silicon_radius[calorimeter::max_layers];
  // A scintillator tile's width over its distance from the beam.
  float tile_angle;
};

// Conditions and monitoring call each layer a source.
struct CalorimeterMask : ChannelMask {
  static constexpr const char* name = "calorimeter_mask";
};
struct CalorimeterAlignment : LayerAlignment {
  static constexpr const char* name = "calorimeter_alignment";
};

}  // namespace sluice
