// The banks of a barrel's event that only the host reads. Each is an array; see bank_arrays.h.
#pragma once

#include "device/hough/readout.h"

namespace sluice::hough {

// One for each hit of the hit bank, and then one for each id of the other_hit_bank.
inline constexpr uint8_t label_bank = 211;

struct Label {
  int32_t particle;  // its row in the particle bank, or -1 for noise
  float weight;      // in the TrackML score
};

inline constexpr uint8_t particle_bank = 212;

// Where it was made. With a charge of 0, nothing is known of it but its hits.
struct TrueParticle {
  float x, y, z;
  float px, py, pz;
  int32_t charge;
};

// One int64: the number in the name of a TrackML file.
inline constexpr uint8_t event_number_bank = 214;

}  // namespace sluice::hough
