// Simulated particles.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "host/simulation/three_vector.h"
#include "stream/lines/particle_table.h"

namespace sluice {

// PDG codes. The negative code is the antiparticle.
namespace pdg {
inline constexpr int electron = 11, muon = 13, muon_neutrino = 14, photon = 22;
inline constexpr int pi_zero = 111, pion = 211, k_long = 130, k_short = 310, kaon = 321, d_zero = 421;
inline constexpr int neutron = 2112, proton = 2212, sigma_minus = 3112, lambda = 3122;
}  // namespace pdg

constexpr bool is_hadron(int code) { return code >= pdg::pi_zero || code <= -pdg::pi_zero; }
constexpr bool is_neutrino(int code) {
  return species(code).code > 0 && species(code).mass == 0 && code != pdg::photon;
}
// Whether it lives long enough to reach a detector.
constexpr bool leaves_a_trail(int code) { return species(code).code > 0 && species(code).c_tau > 10; }

struct Particle {
  static constexpr int none = -1;

  int pdg = 0;
  Vector3 position, momentum;  // at production
  int mother = none;           // its index in the event
  int collision = none;        // set only if it comes straight from one
  bool is_signal = false;
  // How far to follow it, if its daughters were generated with it. Otherwise the transport decays it.
  double length = none;

  [[nodiscard]] bool is_final() const { return length < 0; }
};

// What a generator hands to a detector.
struct Collision {
  Vector3 vertex;
  std::vector<Particle> particles{};
};

}  // namespace sluice
