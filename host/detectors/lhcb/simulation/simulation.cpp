#include "host/detectors/lhcb/simulation/simulation.h"

#include <algorithm>

#include "host/detectors/lhcb/adjustment.h"
#include "host/detectors/lhcb/simulation/crossing_truth.h"
#include "host/detectors/lhcb/simulation/faulty_readout.h"
#include "host/detectors/lhcb/simulation/scifi_banks.h"
#include "host/detectors/lhcb/simulation/ut_banks.h"
#include "host/detectors/lhcb/simulation/velo_banks.h"
#include "host/io/mdf/odin.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/simulation/collisions.h"
#include "stream/error.h"

namespace sluice {
namespace {

// The Gaussian widths of the luminous region.
constexpr double beam_width = 0.027, beam_length = 61;

constexpr uint64_t signal_stream = uint64_t{1} << 62, downstream_stream = uint64_t{1} << 60,
                   muon_stream = uint64_t{1} << 59, noise_stream = uint64_t{1} << 58;

}  // namespace

LhcbSimulation::LhcbSimulation(const LhcbGeometry& geometry, const LhcbSimulationOptions& options)
    : SimulatedEvents(options.events),
      geometry_(lhcb_aligned(geometry, options.adjustments)),
      options_(options),
      fingerprint_(fingerprint(geometry)),
      transport_(geometry_),
      downstream_(geometry_) {
  check_mean_pile_up(options.pile_up, LhcbSimulationOptions::max_pile_up);
  if (options.is_recorded) {
    if (options.velo == VeloReadout::pixel)
      throw ConfigurationError("--banks recorded: the detector records no VELO pixels");
    if ((geometry.ecal.data && geometry.ecal.data->slots == 0) ||
        (geometry.scifi.data && !geometry.scifi.data->has_links) ||
        (geometry.muon.data && !geometry.muon.data->has_links))
      throw ConfigurationError(
          "--banks recorded: the geometry's files for the ECAL, SciFi or muons have the older cabling");
  }
  const Adjustments& adjustments = options.adjustments;
  disconnect(geometry_, adjustments.part("muon").dead, adjustments.part("ecal").dead);
  if (geometry_.ecal.data)
    ecal_.emplace(*geometry_.ecal.data, options.is_recorded, adjustments.part("ecal").noisy);
  if (geometry_.muon.data)
    muon_.emplace(geometry_.muon.data, options.is_recorded || !geometry.muon.data->has_channels,
                  adjustments.part("muon"));
}

RawEvent LhcbSimulation::event(uint64_t index) {
  banks_.clear();
  append_event(banks_, index, generator);
  append_bank(banks_, wrapped(simulation_bank(fingerprint_)));
  return {banks_, options_.run};
}

void LhcbSimulation::append_event(std::vector<std::byte>& banks, uint64_t index, GeneratorInput& input) {
  input_ = &input;
  Random random(options_.seed, index);
  // A stream of its own, so that an event without signal is the minimum-bias one.
  Random signal_random(options_.seed, index ^ signal_stream);
  const auto embedded = options_.signal.draw(signal_random);
  std::string decay = generate(index, !embedded, random);
  if (embedded) {
    embed(*embedded->decay, index, signal_random);
    decay = embedded->decay->text();
  }
  generated_ = crossing_.particles;
  transport_.run(crossing_, random);

  // Streams of their own, so that no part's banks depend on whether the geometry has another part.
  Random downstream_random(options_.seed, index ^ downstream_stream),
      muon_random(options_.seed, index ^ muon_stream);
  Random ecal_random(options_.seed, ~index);
  downstream_.run(crossing_, downstream_random);

  const FaultyReadout faults{geometry_, options_.adjustments, options_.is_recorded};
  Random noise_random(options_.seed, index ^ noise_stream);
  faults.spoil(crossing_, noise_random);

  append_odin(banks, options_.run, index + 1, options_.is_recorded ? 7 : 6);
  const size_t trackers_begin = banks.size();
  auto velo_links = options_.velo == VeloReadout::retina
                        ? append_retina_banks(banks, crossing_.pixels, options_.is_recorded)
                        : append_pixel_banks(banks, crossing_.pixels);
  auto ut_links = append_ut_banks(banks, geometry_, crossing_.strips, options_.is_recorded);
  const ScifiGeometry* fibres = geometry_.scifi.data.get();
  auto scifi_links = fibres != nullptr ? append_scifi_banks(banks, *fibres, crossing_.fibres,
                                                            options_.is_recorded || !fibres->has_bases)
                                       : std::vector<HitLink>();
  faults.drop_dead_banks(banks, trackers_begin);
  faults.drop_links(velo_links, ut_links, scifi_links);
  if (ecal_) ecal_->append_banks(banks, crossing_.past_scifi, ecal_random);
  if (muon_) muon_->append_banks(banks, crossing_.past_scifi, crossing_.primaries, muon_random);
  const LhcbTruth truth = crossing_truth(crossing_, velo_links, ut_links, scifi_links);
  append_truth(banks, truth);
  if (decay.empty()) return;
  SignalMark mark = mark_signal(truth, decay);
  if (embedded) mark.kind = embedded->kind;
  append_signal_mark(banks, mark);
}

std::vector<Collision> LhcbSimulation::generated() const {
  std::vector<Collision> collisions;
  collisions.reserve(crossing_.collisions.size());
  for (const Vector3& vertex : crossing_.collisions) collisions.push_back({vertex});
  for (const Particle& particle : generated_) {
    const Particle* ancestor = &particle;
    while (ancestor->collision == Particle::none) ancestor = &generated_[ancestor->mother];
    if (particle.is_final()) collisions[ancestor->collision].particles.push_back(particle);
  }
  return collisions;
}

std::string LhcbSimulation::generate(uint64_t index, bool marks_signal, Random& random) {
  crossing_.collisions.clear();
  crossing_.particles.clear();
  crossing_.past_scifi.clear();
  crossing_.fibres.clear();
  crossing_.past_ut.clear();
  crossing_.strips.clear();
  for (auto& sensor : crossing_.pixels) sensor.clear();

  const int collisions = random.poisson(options_.pile_up);
  std::string decay;
  if (input_->has_hard_collisions())
    decay = input_->add_hard(index, marks_signal, 0, add_vertex(random), random, crossing_.particles);
  for (int collision = 0; collision < collisions; ++collision) add_collision(index, random);
  return decay;
}

Vector3 LhcbSimulation::add_vertex(Random& random) {
  return crossing_.collisions.emplace_back(Vector3{random.normal(geometry_.beam_x, beam_width),
                                                   random.normal(geometry_.beam_y, beam_width),
                                                   random.normal(0, beam_length)});
}

void LhcbSimulation::add_collision(uint64_t index, Random& random) {
  const auto collision = static_cast<int>(crossing_.collisions.size());
  const Vector3 vertex = add_vertex(random);
  if (!input_->has_pile_up()) return generate_collision(collision, vertex, random, crossing_.particles);
  // A generator's minimum bias has no elastic collisions, but the pile-up counts them.
  if (!random.chance(elastic_share))
    input_->add_pile_up(index, options_.pile_up, collision, vertex, random, crossing_.particles);
}

// Heavy quarks come from a collision in proportion to its particles, so never from an elastic one.
void LhcbSimulation::embed(const DecayTree& decay, uint64_t index, Random& random) {
  constexpr size_t most_empty = 100;  // a generator may have nothing else
  std::vector<Particle>& particles = crossing_.particles;
  while (particles.empty() && crossing_.collisions.size() < most_empty) add_collision(index, random);
  int collision = 0;
  for (int i = particles.empty() ? Particle::none : random.below(static_cast<int>(particles.size()));
       i != Particle::none; i = particles[i].mother)
    collision = particles[i].collision;
  generate_signal(decay, collision, crossing_.collisions[collision], random, particles);
}

SignalMark LhcbSimulation::mark_signal(const LhcbTruth& truth, const std::string& decay) const {
  const Particle& mother = *std::ranges::find_if(generated_, &Particle::is_signal);
  SignalMark mark{kind_of_signal(mother.pdg), true, true,
                  static_cast<float>(std::sqrt(perp2(mother.momentum))), decay};
  for (int i = 0; i < std::ssize(generated_); ++i) {
    const Particle& particle = generated_[i];
    if (!particle.is_signal || !particle.is_final()) continue;
    if (charge_of(particle.pdg) != 0) {
      const auto seen = std::ranges::find(truth.particles, static_cast<uint32_t>(i), &TruthParticle::key);
      mark.is_reconstructible &= seen != truth.particles.end() && seen->has_velo && seen->has_ut;
      mark.is_long &= seen != truth.particles.end() && seen->is_long;
    } else if (particle.pdg == pdg::photon && !input_->has_hard_collisions()) {
      const auto flight = std::ranges::find(crossing_.past_ut, i, &Flight::index);
      const bool is_seen = flight != crossing_.past_ut.end() && ecal_ && ecal_->is_hit_by(*flight);
      mark.is_reconstructible &= is_seen;
      mark.is_long &= is_seen || options_.signal.decay.has_value();
    }
  }
  return mark;
}

}  // namespace sluice
