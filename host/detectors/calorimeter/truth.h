// The truth banks of a simulated calorimeter. Both are arrays that go on under sources 1, 2 and so on.
#pragma once

#include <cstdint>

namespace sluice::calorimeter {

// An int32_t for each hit: the shower that left most of its energy, or its synthetic group.
inline constexpr uint8_t label_bank = 208;
inline constexpr int32_t noise_label = -1;

// A shower's label is its row. The synthetic sample has none.
inline constexpr uint8_t shower_bank = 209;

struct TrueShower {
  float energy;  // of the particle, in GeV
  float eta, phi;
  int32_t pdg;
};

}  // namespace sluice::calorimeter
