#include "host/simulation/collisions.h"

#include <array>
#include <cmath>

namespace sluice {
namespace {

constexpr double diffractive_share = 0.17;
// Mean numbers of particles, neutral ones included, within max_eta.
constexpr double diffractive_multiplicity = 28;
constexpr double inelastic_multiplicity = 132;

constexpr double max_eta = 6;

struct Abundance {
  int pdg;
  double share;
  double mean_pt;
};

constexpr std::array<Abundance, 11> abundances{{{pdg::pion, 0.477, 465},
                                                {pdg::pi_zero, 0.270, 465},
                                                {pdg::kaon, 0.060, 700},
                                                {pdg::proton, 0.043, 820},
                                                {pdg::neutron, 0.043, 820},
                                                {pdg::k_long, 0.052, 700},  // and the K0S that decay unseen
                                                {pdg::k_short, 0.024, 700},
                                                {pdg::lambda, 0.011, 900},
                                                {pdg::sigma_minus, 0.010, 900},
                                                {pdg::electron, 0.007, 200},
                                                {pdg::d_zero, 0.003, 2000}}};

const Abundance& draw_species(Random& random) {
  double rest = random.uniform();
  for (const Abundance& abundance : abundances) {
    rest -= abundance.share;
    if (rest < 0) return abundance;
  }
  return abundances.front();
}

// A plateau that falls off towards the beams.
double draw_eta(Random& random) {
  constexpr double half_height_eta = 6.3, fall_width = 1.1;
  for (;;) {
    const double eta = random.uniform(-max_eta, max_eta);
    if (random.chance(1 / (1 + std::exp((std::abs(eta) - half_height_eta) / fall_width)))) return eta;
  }
}

// A thermal spectrum whose temperature fluctuates, which gives the power-law tail of jets.
double draw_pt(double mean, Random& random) {
  constexpr int tail_power = 7;
  const double coldness = random.erlang(tail_power, tail_power / (tail_power - 1.0));
  return random.erlang(2, mean / coldness);
}

// Busy collisions are harder, and particles near the beams softer.
double pt_scale(int multiplicity, double eta) {
  constexpr double quiet = 0.68, busy = 1.2, half_way = 110, softening = 0.006;
  return (quiet + (busy - quiet) * multiplicity / (multiplicity + half_way)) * (1.06 - softening * eta * eta);
}

}  // namespace

void generate_collision(int collision, const Vector3& vertex, Random& random,
                        std::vector<Particle>& particles) {
  const double kind = random.uniform();
  if (kind < elastic_share) return;
  const bool diffractive = kind < elastic_share + diffractive_share;
  const int multiplicity =
      random.poisson(random.erlang(2, diffractive ? diffractive_multiplicity : inelastic_multiplicity));
  // A diffractive system fills only the side of the proton that broke up.
  const int broken_side = random.sign();

  for (int i = 0; i < multiplicity; ++i) {
    const Abundance& abundance = draw_species(random);
    const bool own_antiparticle =
        abundance.pdg == pdg::pi_zero || abundance.pdg == pdg::k_short || abundance.pdg == pdg::k_long;
    const int code = own_antiparticle ? abundance.pdg : abundance.pdg * random.sign();
    double eta = draw_eta(random);
    if (diffractive) eta = broken_side * std::abs(eta);
    const double pt = draw_pt(abundance.mean_pt * pt_scale(multiplicity, eta), random);
    const double phi = random.azimuth();
    particles.push_back({code, vertex, pt * Vector3{std::cos(phi), std::sin(phi), std::sinh(eta)},
                         Particle::none, collision});
  }
}

}  // namespace sluice
