// The charged hadrons of a minimum-bias collision, as a barrel sees them.
#pragma once

#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

// The mean pT in pp collisions, which is about 500 MeV, over that in central Pb-Pb.
inline constexpr double pp_hardness = 0.8;

// A pion, kaon or proton, flat in eta.
inline Particle draw_soft_hadron(const Vector3& vertex, double hardness, double max_eta, Random& random) {
  const double kind = random.uniform();
  const int code = kind < 0.83 ? pdg::pion : kind < 0.957 ? pdg::kaon : pdg::proton;
  const double mean_pt = hardness * (450 + 0.87 * species(code).mass);
  // A thermal spectrum whose temperature fluctuates has the power-law tail of Tsallis's.
  const double thermal = random.erlang(2, mean_pt);
  const double pt = thermal / random.erlang(12, 12. / 11);
  const double phi = random.azimuth(), eta = random.uniform(-max_eta, max_eta);
  return {random.sign() * code, vertex, pt * Vector3{std::cos(phi), std::sin(phi), std::sinh(eta)}};
}

}  // namespace sluice
