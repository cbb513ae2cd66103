// The truth of a straw tube event. Each bank is an array; see bank_arrays.h.
#pragma once

#include "device/stt/readout.h"

namespace sluice::stt {

// An int32 for each record of the event: its row in the particle bank if there is one, or else any number
// that is its particle's alone. Noise has -1.
inline constexpr uint8_t label_bank = 217;

// Only from the simulation.
inline constexpr uint8_t particle_bank = 218;

struct TrueParticle {
  float x, y, z;  // where it was made
  float pt, phi, tan_lambda;
  float curvature;  // there, positive for an anticlockwise turn
  int32_t pdg;
};

}  // namespace sluice::stt
