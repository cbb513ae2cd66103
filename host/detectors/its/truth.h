// Sluice's truth banks for a barrel tracker. Lengths are in mm, momenta in MeV.
#pragma once

#include <cstdint>
#include <vector>

namespace sluice::its {

// An array of int32_t: for each cluster, the id of its particle or no_particle.
inline constexpr uint8_t label_bank = 203;
inline constexpr int32_t no_particle = -1;

// An array of TrueParticle.
inline constexpr uint8_t particle_bank = 204;

struct TrueParticle {
  int32_t id;
  float pt, phi, eta;  // at production
  int32_t pdg;
  float x, y, z;    // where it was produced
  int16_t vertex;   // of its collision
  int16_t layers;   // in which it has a cluster
  int16_t primary;  // 0 or 1
  int16_t charge;   // 0 if unknown
};

struct Truth {
  std::vector<int32_t> labels;
  std::vector<TrueParticle> particles;
};

}  // namespace sluice::its
