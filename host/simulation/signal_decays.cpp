#include "host/simulation/signal_decays.h"

#include <algorithm>
#include <span>

#include "stream/error.h"

namespace sluice {
namespace {

// By kind. They are equally likely, whatever their branching fractions.
const std::array<std::vector<DecayTree>, 3>& built_in_signals() {
  const auto trees = [](std::initializer_list<const char*> descriptors) {
    std::vector<DecayTree> all;
    for (const char* descriptor : descriptors) all.push_back(DecayTree::of({descriptor, ""}));
    return all;
  };
  static const std::array modes{
      trees({"B0 -> K+ pi-", "B+ -> K+ pi+ pi-", "B+ -> (J/psi -> mu+ mu-) K+",
             "B+ -> (anti-D0 -> K+ pi-) pi+", "B0 -> (D- -> K+ pi- pi-) pi+",
             "B0 -> (K*0 -> K+ pi-) (phi -> K+ K-)", "B0 -> (K*0 -> K+ pi-) e+ e-"}),
      trees({"D0 -> K- pi+", "D+ -> K- pi+ pi+"}), trees({"B0 -> (K*0 -> K+ pi-) gamma"})};
  return modes;
}

// dN/dpT goes as pT / (1 + (pT / scale)^2)^3, whose mean is pi/4 of the scale.
Vector3 draw_signal_momentum(double mass, Random& random) {
  constexpr double max_energy = 3000e3, least_charm = 1700, least_beauty = 4500;
  const double scale = mass < least_charm ? 1000 : (mass < least_beauty ? 2600 : 6600);
  for (;;) {
    const double pt = scale * std::sqrt(1 / std::sqrt(random.uniform()) - 1);
    const double rapidity = std::abs(random.normal(0, mass < least_beauty ? 3.5 : 2.7));
    const double phi = random.azimuth();
    const double pz = std::hypot(mass, pt) * std::sinh(rapidity);
    if (pz < max_energy) return {pt * std::cos(phi), pt * std::sin(phi), pz};
  }
}

}  // namespace

SignalKind kind_of_signal(int code) {
  return has_quark(code, 5) ? SignalKind::beauty
                            : (has_quark(code, 4) ? SignalKind::charm : SignalKind::other);
}

bool is_in_forward_cone(const Vector3& momentum) {
  const double angle = std::atan2(std::sqrt(perp2(momentum)), momentum.z);
  return angle > 0.01 && angle < 0.4;
}

std::optional<SignalChoice::Drawn> SignalChoice::draw(Random& random) const {
  if (!random.chance(fraction)) return std::nullopt;
  if (decay) return Drawn{kind_of_signal(decay->code), &*decay};
  const SignalKind drawn =
      kind ? *kind : static_cast<SignalKind>(random.below(static_cast<int>(built_in_signals().size())));
  const std::vector<DecayTree>& modes = built_in_signals()[static_cast<size_t>(drawn)];
  return Drawn{drawn, &modes[random.below(static_cast<int>(modes.size()))]};
}

void generate_signal(const DecayTree& decay, int collision, const Vector3& vertex, Random& random,
                     std::vector<Particle>& particles) {
  constexpr int most_attempts = 1'000'000;
  const DecayTree tree = random.chance(0.5) ? decay : decay.conjugate();
  const size_t before = particles.size();
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    particles.resize(before);
    const double mass = tree.draw_mass(INFINITY, random);
    particles.push_back(
        {tree.code, vertex, draw_signal_momentum(mass, random), Particle::none, collision, true});
    tree.grow(static_cast<int>(before), mass, random, particles);
    if (std::ranges::all_of(std::span(particles).subspan(before), [](const Particle& one) {
          return !one.is_final() || is_in_forward_cone(one.momentum);
        }))
      return;
  }
  throw ConfigurationError("--decay: its daughters are never all within 10 to 400 mrad of the beam");
}

}  // namespace sluice
