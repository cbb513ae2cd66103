#include "host/simulation/signal_decays.h"

#include <algorithm>
#include <span>

#include "host/simulation/interactions.h"

namespace sluice {
namespace {

struct DecayTree {
  int code;
  std::vector<DecayTree> daughters{};  // none, two or three
};

// Equally likely, whatever their branching fractions.
std::vector<DecayTree> signal_modes(SignalKind kind) {
  using namespace pdg;
  const DecayTree k_star_to_k_pi{k_star, {{kaon}, {-pion}}};
  const DecayTree anti_d_zero{-d_zero, {{kaon}, {-pion}}};
  const DecayTree d_minus{-d_plus, {{kaon}, {-pion}, {-pion}}};
  if (kind == SignalKind::charm) return {anti_d_zero, d_minus};
  if (kind == SignalKind::photon) return {{b_zero, {k_star_to_k_pi, {photon}}}};
  return {{b_zero, {{kaon}, {-pion}}},
          {b_plus, {{kaon}, {pion}, {-pion}}},
          {b_plus, {{j_psi, {{muon}, {-muon}}}, {kaon}}},
          {b_plus, {anti_d_zero, {pion}}},
          {b_zero, {d_minus, {pion}}},
          {b_zero, {k_star_to_k_pi, {phi_meson, {{kaon}, {-kaon}}}}},
          {b_zero, {k_star_to_k_pi, {electron}, {-electron}}}};
}

// dN/dpT goes as pT / (1 + (pT / scale)^2)^3, whose mean is pi/4 of the scale.
Vector3 draw_meson_momentum(SignalKind kind, double mass, Random& random) {
  constexpr double max_energy = 3000e3;
  const bool is_charm = kind == SignalKind::charm;
  const double scale = is_charm ? 2600 : 6600, rapidity_width = is_charm ? 3.5 : 2.7;
  for (;;) {
    const double pt = scale * std::sqrt(1 / std::sqrt(random.uniform()) - 1);
    const double rapidity = std::abs(random.normal(0, rapidity_width));
    const double phi = random.azimuth();
    const double pz = std::hypot(mass, pt) * std::sinh(rapidity);
    if (pz < max_energy) return {pt * std::cos(phi), pt * std::sin(phi), pz};
  }
}

double breakup_momentum(double mass, double m1, double m2) {
  const double energy = (mass * mass + m1 * m1 - m2 * m2) / (2 * mass);
  return std::sqrt(std::max(energy * energy - m1 * m1, 0.0));
}

// The mass of the last two of three daughters, for a flat Dalitz plot.
double draw_pair_mass(double mass, double m1, double m2, double m3, Random& random) {
  const double low = m2 + m3, high = mass - m1;
  const double most = breakup_momentum(mass, m1, low) * breakup_momentum(high, m2, m3);
  for (;;) {
    const double pair = random.uniform(low, high);
    if (random.chance(breakup_momentum(mass, m1, pair) * breakup_momentum(pair, m2, m3) / most)) return pair;
  }
}

// `particle` is the root of `tree`, but for its code. A `sign` of -1 makes the antiparticles.
// NOLINTNEXTLINE(misc-no-recursion): a tree is three deep at most
void grow_decay(const DecayTree& tree, int sign, Particle particle, Random& random,
                std::vector<Particle>& particles) {
  const bool own_antiparticle =
      tree.code == pdg::photon || tree.code == pdg::j_psi || tree.code == pdg::phi_meson;
  particle.pdg = own_antiparticle ? tree.code : sign * tree.code;
  particle.role = tree.daughters.empty() ? Particle::Role::signal : Particle::Role::decayed_signal;
  const auto index = static_cast<int>(particles.size());
  particles.push_back(particle);
  if (tree.daughters.empty()) return;

  const Flight flight(particle, index);
  const Vector3 end = flight.position + draw_decay_length(flight, random) * flight.direction;
  double mass = flight.mass;
  Vector3 left = particle.momentum;
  // One daughter at a time splits from the rest.
  for (std::span rest(tree.daughters); !rest.empty(); rest = rest.subspan(1)) {
    const auto mass_of = [&](size_t i) { return species(rest[i].code).mass; };
    Vector3 momentum = left;
    if (rest.size() > 1) {
      const double others =
          rest.size() == 2 ? mass_of(1) : draw_pair_mass(mass, mass_of(0), mass_of(1), mass_of(2), random);
      momentum = draw_first_daughter(mass, norm(left), unit(left), mass_of(0), others, random);
      mass = others;
      left = left - momentum;
    }
    grow_decay(rest[0], sign, {0, end, momentum, index}, random, particles);
  }
}

// LHCb's own cut on generated decays: 10 to 400 mrad from the beam.
bool is_in_forward_cone(const Particle& particle) {
  const double angle = std::atan2(std::sqrt(perp2(particle.momentum)), particle.momentum.z);
  return particle.role != Particle::Role::signal || (angle > 0.01 && angle < 0.4);
}

}  // namespace

std::optional<SignalKind> SignalChoice::draw(Random& random) const {
  if (!random.chance(fraction)) return std::nullopt;
  return kind ? *kind : static_cast<SignalKind>(random.below(signal_names.size()));
}

void generate_signal(SignalKind kind, int collision, const Vector3& vertex, Random& random,
                     std::vector<Particle>& particles) {
  const std::vector<DecayTree> modes = signal_modes(kind);
  const DecayTree& mode = modes[random.below(static_cast<int>(modes.size()))];
  const int sign = random.sign();
  const size_t before = particles.size();
  do {
    particles.resize(before);
    const Vector3 momentum = draw_meson_momentum(kind, species(mode.code).mass, random);
    grow_decay(mode, sign, {0, vertex, momentum, Particle::none, collision}, random, particles);
  } while (!std::ranges::all_of(std::span(particles).subspan(before), is_in_forward_cone));
}

}  // namespace sluice
