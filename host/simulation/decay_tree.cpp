#include "host/simulation/decay_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/simulation/interactions.h"

// NOLINTBEGIN(misc-no-recursion): a descriptor has 64 particles at most
namespace sluice {
namespace {

constexpr double tail_widths = 15;  // where a line shape ends

double daughters_least_mass(const DecayTree& tree) {
  double sum = 0;
  for (const DecayTree& daughter : tree.daughters) sum += daughter.least_mass;
  return sum;
}

DecayTree with_least_mass(DecayTree tree) {
  const Species& own = species(tree.code);
  tree.least_mass =
      own.width > 0 ? std::max(own.mass - tail_widths * own.width, daughters_least_mass(tree)) : own.mass;
  return tree;
}

DecayTree checked_tree(const WrittenDecay& written, const UserText& descriptor) {
  constexpr size_t most_daughters = 8;
  DecayTree tree{particle_of(written, descriptor)};
  if (written.daughters.empty()) return DecayTree::usual(tree.code);
  int charge = 0;
  for (const WrittenDecay& daughter : written.daughters)
    charge += charge_of(tree.daughters.emplace_back(checked_tree(daughter, descriptor)).code);
  const Species& own = species(tree.code);
  const auto refuse = [&](const std::string& cause) { descriptor.refuse(written.at, cause); };
  if (std::isinf(own.c_tau)) refuse(fmt::format("{} does not decay within the detector", written.name));
  if (tree.daughters.size() > most_daughters)
    refuse(fmt::format("a particle has at most {} daughters", most_daughters));
  if (charge != charge_of(tree.code))
    refuse(fmt::format("{} has charge {}, but its daughters have {}", written.name, charge_of(tree.code),
                       charge));
  if (tree.daughters.size() == 1) {
    if (species(tree.daughters[0].code).mass != own.mass) refuse("a decay has two daughters or more");
  } else if (daughters_least_mass(tree) >= own.mass + tail_widths * own.width) {
    refuse(fmt::format("{} has a mass of {} MeV, but its daughters need {:.1f}", written.name, own.mass,
                       daughters_least_mass(tree)));
  }
  return with_least_mass(std::move(tree));
}

double breakup_momentum(double mass, double m1, double m2) {
  const double energy = (mass * mass + m1 * m1 - m2 * m2) / (2 * mass);
  return std::sqrt(std::max(energy * energy - m1 * m1, 0.0));
}

// For flat phase space: the mass of all daughters, of all but the first, and so on down to the last one's.
std::vector<double> draw_group_masses(double mass, const std::vector<double>& masses, Random& random) {
  const size_t n = masses.size();
  std::vector<double> least(n), groups(n);
  std::partial_sum(masses.rbegin(), masses.rend(), least.rbegin());
  const double spare = mass - least[0];
  double most = 1;
  for (size_t i = 0; i + 1 < n; ++i) most *= breakup_momentum(least[i] + spare, masses[i], least[i + 1]);
  for (;;) {
    for (size_t i = 0; i < n; ++i) groups[i] = i == 0 ? 1 : (i + 1 == n ? 0 : random.uniform());
    std::ranges::sort(groups, std::greater());
    for (size_t i = 0; i < n; ++i) groups[i] = least[i] + groups[i] * spare;
    double weight = 1;
    for (size_t i = 0; i + 1 < n; ++i) weight *= breakup_momentum(groups[i], masses[i], groups[i + 1]);
    if (n <= 2 || random.uniform() * most <= weight) return groups;
  }
}

}  // namespace

DecayTree DecayTree::of(const UserText& descriptor) {
  return checked_tree(parse_decay(descriptor), descriptor);
}

DecayTree DecayTree::usual(int code) {
  constexpr double crossing_c_tau = 1000;
  DecayTree tree{std::abs(code)};
  for (const int daughter : species(code).daughters) {
    if (daughter != 0 && species(code).c_tau < crossing_c_tau) tree.daughters.push_back(usual(daughter));
  }
  return with_least_mass(code < 0 ? tree.conjugate() : tree);
}

std::string DecayTree::text() const {
  std::string all = std::string(particle_name(code)) + (daughters.empty() ? "" : " ->");
  for (const DecayTree& daughter : daughters)
    all += daughter.daughters.empty() ? " " + daughter.text() : " (" + daughter.text() + ")";
  return all;
}

DecayTree DecayTree::conjugate() const {
  DecayTree other{antiparticle_of(code), {}, least_mass};
  for (const DecayTree& daughter : daughters) other.daughters.push_back(daughter.conjugate());
  return other;
}

double DecayTree::draw_mass(double most, Random& random) const {
  const Species& own = species(code);
  if (own.width == 0) return own.mass;
  const auto phase = [&](double mass) { return std::atan(2 * (mass - own.mass) / own.width); };
  const double drawn =
      random.uniform(phase(least_mass), phase(std::min(most, own.mass + tail_widths * own.width)));
  return own.mass + 0.5 * own.width * std::tan(drawn);
}

void DecayTree::grow(int index, double mass, Random& random, std::vector<Particle>& particles) const {
  if (daughters.empty()) return;
  Particle mother = particles[index];
  const double length = random.exponential(species(code).c_tau * norm(mother.momentum) / mass);
  particles[index].length = leaves_a_trail(code) ? length : 0;
  const Vector3 end = mother.position + length * unit(mother.momentum);

  std::vector<double> masses(daughters.size());
  const double spare = mass - daughters_least_mass(*this);
  do {
    for (size_t i = 0; i < masses.size(); ++i)
      masses[i] = daughters[i].draw_mass(daughters[i].least_mass + spare, random);
  } while (masses.size() > 1 && spare > 0 && std::reduce(masses.begin(), masses.end()) > mass);
  const std::vector<double> groups = draw_group_masses(mass, masses, random);
  // One daughter at a time splits from the rest.
  Vector3 left = mother.momentum;
  for (size_t i = 0; i < masses.size(); ++i) {
    const Vector3 momentum = i + 1 == masses.size() ? left
                                                    : draw_first_daughter(groups[i], norm(left), unit(left),
                                                                          masses[i], groups[i + 1], random);
    left = left - momentum;
    Particle& made = particles.emplace_back(Particle{daughters[i].code, end, momentum, index});
    made.is_signal = mother.is_signal;
    if (is_neutrino(made.pdg)) made.length = 0;
    daughters[i].grow(static_cast<int>(particles.size()) - 1, masses[i], random, particles);
  }
}

}  // namespace sluice
// NOLINTEND(misc-no-recursion)
