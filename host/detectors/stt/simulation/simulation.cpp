#include "host/detectors/stt/simulation/simulation.h"

#include <fmt/format.h>

#include "host/detectors/stt/geometry.h"
#include "host/detectors/stt/simulation/antiproton_collisions.h"
#include "host/io/mdf/simulation_bank.h"
#include "stream/error.h"

namespace sluice::stt {
namespace {

// What the calorimeter sends back, and the decays of stopped particles, in a random tube.
void add_stray_particles(const Straws& straws, Random& random, std::vector<Particle>& particles) {
  constexpr double per_product = 0.05, proton_share = 0.3;
  for (int n = random.poisson(per_product * static_cast<double>(particles.size())); n > 0; --n) {
    const Straws::Wire& wire = straws.wires[random.below(straws.id_count)];
    if (wire.half_length <= 0) continue;
    const double z = wire.half_length * random.uniform(-1, 1);
    const auto [x, y] = random.normal_pair();
    const Vector3 at{wire.x + z * wire.dx_dz + x * straws.tube_radius,
                     wire.y + z * wire.dy_dz + y * straws.tube_radius, wire.z + z};
    const Vector3 direction = unit({random.normal(0, 1), random.normal(0, 1), random.normal(0, 1)});
    if (random.chance(proton_share)) {
      particles.push_back({pdg::proton, at, random.uniform(80, 400) * direction});
    } else {
      particles.push_back({pdg::electron, at, random.log_uniform(2, 50) * direction});
    }
  }
}

}  // namespace

Simulation::Simulation(const Straws& straws, const Beams& beams)
    : SimulatedEvents(beams.events),
      beams_(beams),
      straws_(aligned(straws, beams.adjustments.part("stt"))),
      fingerprint_(fingerprint(straws)),
      transport_(*straws_, beams.tesla) {
  check_whole_pile_up(beams.pile_up, Beams::max_pile_up);
  if (!(std::abs(beams.tesla) <= Beams::max_tesla)) {
    throw ConfigurationError(
        fmt::format("the field must be from -{0} to {0} T, not {1}", Beams::max_tesla, beams.tesla));
  }
}

RawEvent Simulation::event(uint64_t index) {
  Random random(beams_.seed, index);
  Response response(*straws_, beams_.tesla, random, beams_.adjustments.part("stt"));
  const int collisions = generator.collisions(beams_.pile_up);
  for (int collision = 0; collision < collisions; ++collision) {
    const std::optional<Collision> generated = generator.collision(index, collisions, collision, {}, random);
    std::vector<Particle> particles =
        generated ? generated->particles : draw_antiproton_collision(collision, random);
    const auto [x, y] = beams_.adjustments.beam_or(0, 0);
    for (Particle& particle : particles) particle.position = particle.position + Vector3{x, y, 0};
    add_collision(std::move(particles), random, response);
  }
  response.add_noise();

  banks_.clear();
  response.read_out(banks_);
  if (const auto tesla = static_cast<float>(beams_.tesla); tesla != usual_tesla)
    append_bank(banks_, {field_bank, bank_version, 0, std::as_bytes(std::span(&tesla, 1))});
  append_bank(banks_, simulation_bank(fingerprint_));
  return RawEvent{banks_};
}

void Simulation::append_event(std::vector<std::byte>& banks, std::span<const Collision> collisions,
                              Random& random) const {
  Response response(*straws_, beams_.tesla, random, beams_.adjustments.part("stt"));
  for (const Collision& collision : collisions) add_collision(collision.particles, random, response);
  response.add_noise();
  response.read_out(banks);
}

void Simulation::add_collision(std::vector<Particle> particles, Random& random, Response& response) const {
  const int64_t max_particles = std::max<int64_t>(1000, 2 * std::ssize(particles));  // which ends any cascade
  if (particles.size() > 2) add_stray_particles(*straws_, random, particles);
  for (int i = 0; i < std::ssize(particles) && i < max_particles; ++i) {
    const std::vector<Crossing> crossings = transport_.follow(particles[i], i, random, particles);
    response.add(particles[i], crossings);
  }
}

}  // namespace sluice::stt
