#include "host/simulation/interactions.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

constexpr double electron_mass = species(pdg::electron).mass;
// Softer particles stop where they are made.
constexpr double min_momentum = 2;

void emit(const Flight& mother, int code, const Vector3& momentum, std::vector<Particle>& particles) {
  if (norm(momentum) < min_momentum || std::abs(code) == pdg::muon_neutrino) return;
  particles.push_back({code, mother.position, momentum, mother.index, Particle::none});
}

Vector3 on_cone(const Vector3& axis, double cos_theta, Random& random) {
  const double sin_theta = std::sqrt(1 - cos_theta * cos_theta);
  const double phi = random.azimuth();
  return from_frame_along(axis, {sin_theta * std::cos(phi), sin_theta * std::sin(phi), cos_theta});
}

Vector3 isotropic(Random& random) { return on_cone({0, 0, 1}, random.uniform(-1, 1), random); }

Vector3 deflected(const Vector3& direction, double sigma, Random& random) {
  const auto [u, v] = random.normal_pair();
  return unit(from_frame_along(direction, {sigma * u, sigma * v, 1}));
}

// A Gaussian core, and single hard scatters whose rate falls as Rutherford's, with the angle squared.
void scatter(Flight& flight, double radiation_lengths, Random& random) {
  constexpr double core_scale = 11.3;  // MeV: Highland's 13.6 with its correction for a layer of about 1%
  constexpr double tail_share = 0.06, max_tail = 30;
  double sigma = core_scale * std::sqrt(radiation_lengths / flight.beta_squared()) / flight.p;
  const double draw = random.uniform();
  if (draw < tail_share) sigma *= std::min(std::sqrt(tail_share / draw), max_tail);
  flight.direction = deflected(flight.direction, sigma, random);
}

void ionise(Flight& flight, double radiation_lengths) {
  constexpr double loss_per_radiation_length = 40;  // MeV, for a fast particle in light materials
  const double energy = std::sqrt(flight.p * flight.p + flight.mass * flight.mass) -
                        loss_per_radiation_length * radiation_lengths / flight.beta_squared();
  flight.p = energy > flight.mass ? std::sqrt(energy * energy - flight.mass * flight.mass) : 0;
}

void knock_on_electron(const Flight& flight, double radiation_lengths, Random& random,
                       std::vector<Particle>& particles) {
  constexpr double per_radiation_length = 1.9;  // above min_momentum, with Compton electrons
  if (!random.chance(per_radiation_length * radiation_lengths)) return;
  const double kinetic = min_momentum / random.uniform();
  const double beta_gamma = flight.p / flight.mass;
  if (kinetic > std::min(2 * electron_mass * beta_gamma * beta_gamma, flight.p / 2)) return;
  const double p = std::sqrt(kinetic * (kinetic + 2 * electron_mass));
  emit(flight, pdg::electron, p * on_cone(flight.direction, kinetic / p, random), particles);
}

void radiate(Flight& flight, double radiation_lengths, Random& random, std::vector<Particle>& particles) {
  constexpr double min_share = 0.02, photons_per_radiation_length = 4.4;
  if (!random.chance(photons_per_radiation_length * radiation_lengths)) return;
  const double energy = flight.p * random.log_uniform(min_share, 1);
  emit(flight, pdg::photon, energy * flight.direction, particles);
  flight.p -= energy;
}

void convert(Flight& photon, Random& random, std::vector<Particle>& particles) {
  const double share = random.uniform();
  for (const int sign : {1, -1}) {
    const double p = photon.p * (sign > 0 ? share : 1 - share);
    emit(photon, sign * pdg::electron, p * deflected(photon.direction, electron_mass / p, random), particles);
  }
  photon.alive = false;
}

// A forward spray of pions that share the momentum, and slow protons from the nucleus.
void shatter_nucleus(Flight& hadron, Random& random, std::vector<Particle>& particles) {
  constexpr double pion_threshold = 500, pions_per_e_fold = 1.7, pion_pt = 280, neutral_share = 0.3;
  constexpr double mean_protons = 2.6, proton_momentum = 450;
  const int pions = 1 + random.poisson(pions_per_e_fold * std::log(hadron.p / pion_threshold));
  double left = hadron.p;
  for (int i = 0; i < pions; ++i) {
    const double p = left * (1 - std::pow(random.uniform(), 1.0 / (pions - i)));
    left -= p;
    const int code = random.chance(neutral_share) ? pdg::pi_zero : random.sign() * pdg::pion;
    emit(hadron, code, p * deflected(hadron.direction, pion_pt / p, random), particles);
  }
  const int protons = random.poisson(mean_protons * std::min(1.0, hadron.p / (2 * pion_threshold)));
  for (int i = 0; i < protons; ++i) {
    const double p = random.erlang(4, proton_momentum);
    emit(hadron, pdg::proton, p * unit(isotropic(random) + 0.5 * hadron.direction), particles);
  }
  hadron.alive = false;
}

}  // namespace

Flight::Flight(const Particle& particle, int index_in_event)
    : index(index_in_event),
      pdg(particle.pdg),
      charge(charge_of(pdg)),
      mass(species(pdg).mass),
      p(norm(particle.momentum)),
      position(particle.position),
      direction(unit(particle.momentum)),
      origin(position),
      length(particle.length) {}

double draw_decay_length(const Flight& flight, Random& random) {
  if (flight.length >= 0) return std::max(flight.length - norm(flight.position - flight.origin), 0.);
  const double c_tau = species(flight.pdg).c_tau;
  return std::isinf(c_tau) ? c_tau : random.exponential(c_tau * flight.p / flight.mass);
}

Vector3 draw_first_daughter(double mass, double p, const Vector3& direction, double m1, double m2,
                            Random& random) {
  const double energy1 = (mass * mass + m1 * m1 - m2 * m2) / (2 * mass);
  const Vector3 at_rest = std::sqrt(std::max(energy1 * energy1 - m1 * m1, 0.)) * isotropic(random);

  const double beta_gamma = p / mass;
  const double gamma = std::sqrt(1 + beta_gamma * beta_gamma);
  const double boost = (gamma - 1) * dot(at_rest, direction) + beta_gamma * energy1;
  return at_rest + boost * direction;
}

void decay(Flight& flight, Random& random, std::vector<Particle>& particles) {
  flight.alive = false;
  if (flight.length >= 0) return;
  const Species& mother = species(flight.pdg);
  const auto daughter = [&](int i) {
    return flight.pdg < 0 ? antiparticle_of(mother.daughters[i]) : mother.daughters[i];
  };
  const Vector3 first = draw_first_daughter(mother.mass, flight.p, flight.direction,
                                            species(daughter(0)).mass, species(daughter(1)).mass, random);
  emit(flight, daughter(0), first, particles);
  emit(flight, daughter(1), flight.p * flight.direction - first, particles);
}

void cross_material(Flight& flight, const Material& material, Random& random,
                    std::vector<Particle>& particles) {
  constexpr double conversions_per_radiation_length = 7.0 / 9;
  const double thickness = material.radiation_lengths;
  if (flight.pdg == pdg::photon) {
    if (random.chance(conversions_per_radiation_length * thickness)) convert(flight, random, particles);
    return;
  }
  if (is_hadron(flight.pdg) && random.chance(material.interaction_lengths)) {
    shatter_nucleus(flight, random, particles);
    return;
  }
  if (flight.charge == 0) return;
  scatter(flight, thickness, random);
  knock_on_electron(flight, thickness, random, particles);
  if (std::abs(flight.pdg) == pdg::electron) radiate(flight, thickness, random, particles);
  ionise(flight, thickness);
  flight.alive = flight.p >= min_momentum / 2;
}

}  // namespace sluice
