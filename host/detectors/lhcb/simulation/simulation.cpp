#include "host/detectors/lhcb/simulation/simulation.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/detectors/lhcb/simulation/crossing_truth.h"
#include "host/detectors/lhcb/simulation/ut_banks.h"
#include "host/detectors/lhcb/simulation/velo_banks.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/odin.h"
#include "host/simulation/collisions.h"
#include "stream/error.h"

namespace sluice {
namespace {

// The Gaussian widths of the luminous region.
constexpr double beam_width = 0.027, beam_length = 61;

constexpr uint8_t simulation_bank_version = 1;
constexpr uint64_t signal_stream = uint64_t{1} << 62;

}  // namespace

LhcbSimulation::LhcbSimulation(const LhcbGeometry& geometry, const LhcbSimulationOptions& options)
    : SimulatedEvents(options.events),
      geometry_(geometry),
      options_(options),
      fingerprint_(fingerprint(geometry)),
      transport_(geometry) {
  if (!(options.pile_up >= 0 && options.pile_up <= LhcbSimulationOptions::max_pile_up)) {
    throw ConfigurationError(fmt::format("the pile-up must be between 0 and {}, not {}",
                                         LhcbSimulationOptions::max_pile_up, options.pile_up));
  }
  if (geometry.ecal) ecal_.emplace(*geometry.ecal, geometry.polarity);
}

RawEvent LhcbSimulation::event(uint64_t index) {
  banks_.clear();
  append_event(banks_, index);
  append_bank(banks_,
              {bank::simulation, simulation_bank_version, 0, std::as_bytes(std::span(&fingerprint_, 1))});
  return {banks_, run_number};
}

void LhcbSimulation::append_event(std::vector<std::byte>& banks, uint64_t index) {
  Random random(options_.seed, index);
  generate(random);
  // A stream of its own, so that an event without signal is the minimum-bias one.
  Random signal_random(options_.seed, index ^ signal_stream);
  const std::optional<SignalKind> signal = options_.signal.draw(signal_random);
  if (signal) embed(*signal, signal_random);
  transport_.run(crossing_, random);

  append_odin(banks, run_number, index + 1);
  const auto velo_links = options_.velo == VeloReadout::retina ? append_retina_banks(banks, crossing_.pixels)
                                                               : append_pixel_banks(banks, crossing_.pixels);
  const auto ut_links = append_ut_banks(banks, geometry_, crossing_.strips);
  if (ecal_) {
    // A stream of its own, so that the trackers' banks are the same with and without an ECAL.
    Random ecal_random(options_.seed, ~index);
    ecal_->append_banks(banks, crossing_.past_ut, ecal_random);
  }
  const LhcbTruth truth = crossing_truth(crossing_, velo_links, ut_links);
  append_truth(banks, truth);
  if (signal) append_signal_mark(banks, {*signal, is_signal_reconstructible(truth)});
}

std::vector<Collision> LhcbSimulation::generated() const {
  std::vector<Collision> collisions;
  collisions.reserve(crossing_.collisions.size());
  for (const Vector3& vertex : crossing_.collisions) collisions.push_back({vertex});
  int collision = Particle::none;
  for (const Particle& particle : crossing_.particles) {
    // A signal's particles follow its meson, which names their collision.
    if (particle.collision != Particle::none)
      collision = particle.collision;
    else if (particle.role == Particle::Role::ordinary)
      break;
    if (particle.role != Particle::Role::decayed_signal) collisions[collision].particles.push_back(particle);
  }
  return collisions;
}

void LhcbSimulation::generate(Random& random) {
  crossing_.collisions.clear();
  crossing_.particles.clear();
  crossing_.in_scifi.clear();
  crossing_.past_ut.clear();
  crossing_.strips.clear();
  for (auto& sensor : crossing_.pixels) sensor.clear();

  const int collisions = random.poisson(options_.pile_up);
  for (int collision = 0; collision < collisions; ++collision) add_collision(random);
}

void LhcbSimulation::add_collision(Random& random) {
  const Vector3 vertex{random.normal(geometry_.beam_x, beam_width),
                       random.normal(geometry_.beam_y, beam_width), random.normal(0, beam_length)};
  generate_collision(static_cast<int>(crossing_.collisions.size()), vertex, random, crossing_.particles);
  crossing_.collisions.push_back(vertex);
}

// Heavy quarks come from a collision in proportion to its particles, so never from an elastic one.
void LhcbSimulation::embed(SignalKind kind, Random& random) {
  std::vector<Particle>& particles = crossing_.particles;
  while (particles.empty()) add_collision(random);
  const int collision = particles[random.below(static_cast<int>(particles.size()))].collision;
  generate_signal(kind, collision, crossing_.collisions[collision], random, particles);
}

bool LhcbSimulation::is_signal_reconstructible(const LhcbTruth& truth) const {
  const auto is_signal = [](const Particle& particle) { return particle.role == Particle::Role::signal; };
  const auto tracks = std::ranges::count_if(truth.particles, [](const TruthParticle& particle) {
    return particle.from_signal && particle.has_velo && particle.has_ut;
  });
  const auto photons = std::ranges::count_if(crossing_.past_ut, [&](const Flight& flight) {
    return flight.pdg == pdg::photon && is_signal(crossing_.particles[flight.index]) && ecal_ &&
           ecal_->is_hit_by(flight);
  });
  return tracks + photons == std::ranges::count_if(crossing_.particles, is_signal);
}

}  // namespace sluice
