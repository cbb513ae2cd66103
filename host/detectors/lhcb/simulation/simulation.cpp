#include "host/detectors/lhcb/simulation/simulation.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/detectors/lhcb/simulation/crossing_truth.h"
#include "host/detectors/lhcb/simulation/scifi_banks.h"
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
constexpr uint64_t signal_stream = uint64_t{1} << 62, downstream_stream = uint64_t{1} << 60,
                   muon_stream = uint64_t{1} << 59;

}  // namespace

LhcbSimulation::LhcbSimulation(const LhcbGeometry& geometry, const LhcbSimulationOptions& options)
    : SimulatedEvents(options.events),
      geometry_(geometry),
      options_(options),
      fingerprint_(fingerprint(geometry)),
      transport_(geometry),
      downstream_(geometry) {
  if (!(options.pile_up >= 0 && options.pile_up <= LhcbSimulationOptions::max_pile_up)) {
    throw ConfigurationError(fmt::format("the pile-up must be between 0 and {}, not {}",
                                         LhcbSimulationOptions::max_pile_up, options.pile_up));
  }
  if (options.is_recorded) {
    if (options.velo == VeloReadout::pixel)
      throw ConfigurationError("--banks recorded: the detector records no VELO pixels");
    if ((geometry.ecal.data && geometry.ecal.data->slots == 0) ||
        (geometry.scifi.data && !geometry.scifi.data->has_links) ||
        (geometry.muon.data && !geometry.muon.data->has_links))
      throw ConfigurationError(
          "--banks recorded: the geometry's files for the ECAL, SciFi or muons have the older cabling");
  }
  if (geometry.ecal.data) ecal_.emplace(*geometry.ecal.data, options.is_recorded);
  if (geometry.muon.data)
    muon_.emplace(geometry.muon.data, options.is_recorded || !geometry.muon.data->has_channels);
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

  // Streams of their own, so that no part's banks depend on whether the geometry has another part.
  Random downstream_random(options_.seed, index ^ downstream_stream),
      muon_random(options_.seed, index ^ muon_stream);
  Random ecal_random(options_.seed, ~index);
  downstream_.run(crossing_, downstream_random);

  append_odin(banks, run_number, index + 1, options_.is_recorded ? 7 : 6);
  const auto velo_links = options_.velo == VeloReadout::retina
                              ? append_retina_banks(banks, crossing_.pixels, options_.is_recorded)
                              : append_pixel_banks(banks, crossing_.pixels);
  const auto ut_links = append_ut_banks(banks, geometry_, crossing_.strips, options_.is_recorded);
  const ScifiGeometry* fibres = geometry_.scifi.data.get();
  const auto scifi_links = fibres != nullptr ? append_scifi_banks(banks, *fibres, crossing_.fibres,
                                                                  options_.is_recorded || !fibres->has_bases)
                                             : std::vector<HitLink>();
  if (ecal_) ecal_->append_banks(banks, crossing_.past_scifi, ecal_random);
  if (muon_) muon_->append_banks(banks, crossing_.past_scifi, crossing_.primaries, muon_random);
  const LhcbTruth truth = crossing_truth(crossing_, velo_links, ut_links, scifi_links);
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
  crossing_.past_scifi.clear();
  crossing_.fibres.clear();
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
