// Simulated particles and the species they can be.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <vector>

#include "host/simulation/three_vector.h"

namespace sluice {

// PDG codes. The negative code is the antiparticle.
namespace pdg {
inline constexpr int electron = 11, muon = 13, muon_neutrino = 14, photon = 22;
inline constexpr int pi_zero = 111, pion = 211, k_long = 130, k_short = 310, kaon = 321, d_zero = 421;
inline constexpr int neutron = 2112, proton = 2212, sigma_minus = 3112, lambda = 3122;
inline constexpr int k_star = 313, phi_meson = 333, d_plus = 411, j_psi = 443, b_zero = 511, b_plus = 521;
}  // namespace pdg

struct Species {
  double mass = 0;
  int charge = 0;
  double c_tau = std::numeric_limits<double>::infinity();
  int first_daughter = 0, second_daughter = 0;  // one two-body mode stands for all
};

// The properties of the particle, also when given the code of its antiparticle.
constexpr Species species(int code) {
  switch (code < 0 ? -code : code) {
    case pdg::electron:
      return {0.511, -1};
    case pdg::muon:
      return {105.66, -1};
    case pdg::pi_zero:
      return {134.98, 0, 0, pdg::photon, pdg::photon};
    case pdg::pion:
      return {139.57, 1, 7804, -pdg::muon, pdg::muon_neutrino};
    case pdg::kaon:
      return {493.68, 1, 3711, -pdg::muon, pdg::muon_neutrino};
    case pdg::k_short:
      return {497.61, 0, 26.84, pdg::pion, -pdg::pion};
    case pdg::k_long:
      return {497.61, 0};
    case pdg::d_zero:
      return {1864.84, 0, 0.123, -pdg::kaon, pdg::pion};
    case pdg::neutron:
      return {939.57, 0};
    case pdg::proton:
      return {938.27, 1};
    case pdg::sigma_minus:
      return {1197.45, -1, 44.34, pdg::neutron, -pdg::pion};
    case pdg::lambda:
      return {1115.68, 0, 78.9, pdg::proton, -pdg::pion};
    // Only in signal decays, which name their daughters.
    case pdg::k_star:
      return {895.55, 0, 0};
    case pdg::phi_meson:
      return {1019.46, 0, 0};
    case pdg::d_plus:
      return {1869.66, 1, 0.310};
    case pdg::j_psi:
      return {3096.90, 0, 0};
    case pdg::b_zero:
      return {5279.7, 0, 0.45};
    case pdg::b_plus:
      return {5279.4, 1, 0.45};
    default:
      return {};
  }
}

constexpr int charge_of(int code) { return code < 0 ? -species(code).charge : species(code).charge; }
constexpr bool is_hadron(int code) { return code >= pdg::pi_zero || code <= -pdg::pi_zero; }

struct Particle {
  static constexpr int none = -1;
  // A signal decay is generated whole: its decayed particles are not followed.
  enum class Role : uint8_t { ordinary, signal, decayed_signal };

  int pdg = 0;
  Vector3 position, momentum;  // at production
  int mother = none;           // its index in the event
  int collision = none;        // set only if it comes straight from one
  Role role = Role::ordinary;
};

// What a generator hands to a detector.
struct Collision {
  Vector3 vertex;
  std::vector<Particle> particles{};
};

}  // namespace sluice
