#include "host/detectors/its/simulation/simulation.h"

#include <bit>

#include "host/detectors/its/simulation/transport.h"
#include "host/io/barrel_file.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/simulation/soft_hadrons.h"
#include "stream/error.h"

namespace sluice::its {
namespace {

constexpr double generated_eta = 3.3;

Vector3 draw_vertex(Random& random) {
  for (;;) {
    const Vector3 vertex{random.normal(0, 0.05), random.normal(0, 0.05), random.normal(0, 50)};
    if (std::abs(vertex.z) < 100) return vertex;
  }
}

Particle draw_hadron(const Vector3& vertex, bool lead, Random& random) {
  return draw_soft_hadron(vertex, lead ? 1 : pp_hardness, generated_eta, random);
}

// Stands for decays and conversions: a softer pion or electron from the line of an unseen parent.
Particle draw_secondary(const Vector3& vertex, bool lead, Random& random) {
  const Vector3 parent = draw_hadron(vertex, lead, random).momentum;
  const bool is_electron = random.chance(0.3);
  const double kick = is_electron ? 2 : 100;
  const auto [a, b] = random.normal_pair();
  const Vector3 momentum =
      from_frame_along(unit(parent), {kick * a, kick * b, random.uniform(0.2, 0.9) * norm(parent)});
  const Vector3 origin = vertex + random.exponential(60 / std::sqrt(perp2(parent))) * parent;
  return {random.sign() * (is_electron ? pdg::electron : pdg::pion), origin, momentum};
}

TrueParticle truth_of_particle(const Particle& particle, int32_t id, int vertex, bool is_primary) {
  const auto single = [](double value) { return static_cast<float>(value); };
  const Vector3 &p = particle.momentum, &at = particle.position;
  const double pt = std::sqrt(perp2(p));
  return {id,
          single(pt),
          single(std::atan2(p.y, p.x)),
          single(std::asinh(p.z / pt)),
          particle.pdg,
          single(at.x),
          single(at.y),
          single(at.z),
          static_cast<int16_t>(vertex),
          0,
          static_cast<int16_t>(is_primary),
          static_cast<int16_t>(charge_of(particle.pdg))};
}

class PixelMaker {
 public:
  PixelMaker(const Barrel& barrel, Random& random, const Adjustments::Part& state)
      : barrel_(barrel), random_(random), response_(barrel, random, state) {}

  void add_vertex(const Vector3& at) {
    vertices_.push_back({static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)});
  }

  // Of the last vertex.
  void add_particle(const Particle& particle, bool is_primary) {
    const auto id = static_cast<int32_t>(particles_.size());
    particles_.push_back(truth_of_particle(particle, id, static_cast<int>(vertices_.size()) - 1, is_primary));
    transport(barrel_, particle, id, random_, response_);
  }

  void read_out(std::vector<std::byte>& banks, int lead_collisions) {
    response_.add_noise(lead_collisions);
    const std::vector<FiredPixel> fired = response_.read_out();
    std::vector<Pixel> pixels(fired.size());
    std::ranges::transform(fired, pixels.begin(), &FiredPixel::pixel);
    std::vector<int32_t> labels;
    std::vector<unsigned> layer_masks(particles_.size());
    for (const FiredPixel& owner : cluster_owners(fired)) {
      labels.push_back(owner.particle);
      if (owner.particle != no_particle) layer_masks[owner.particle] |= 1U << owner.pixel.layer;
    }
    for (TrueParticle& particle : particles_)
      particle.layers = static_cast<int16_t>(std::popcount(layer_masks[particle.id]));
    std::erase_if(particles_, [](const TrueParticle& particle) { return particle.layers == 0; });

    append_bank_array(banks, vertex_bank, bank_version, vertices_);
    append_bank_array(banks, label_bank, bank_version, labels);
    append_bank_array(banks, particle_bank, bank_version, particles_);
    append_bank_array(banks, pixel_bank, bank_version, pixels, pixels_per_bank);
  }

 private:
  const Barrel& barrel_;
  Random& random_;
  Response response_;
  std::vector<Vertex> vertices_;
  std::vector<TrueParticle> particles_;
};

}  // namespace

void append_event(std::vector<std::byte>& banks, const Barrel& barrel, std::span<const Collision> collisions,
                  Random& random, const Adjustments::Part& state) {
  PixelMaker maker(barrel, random, state);
  for (const Collision& collision : collisions) {
    maker.add_vertex(collision.vertex);
    for (const Particle& particle : collision.particles)
      maker.add_particle(particle, particle.collision != Particle::none);
  }
  maker.read_out(banks, 0);
}

Simulation::Simulation(const Barrel& barrel, const Beams& beams)
    : SimulatedEvents(beams.events), barrel_(barrel), beams_(beams) {
  check_whole_pile_up(beams.pile_up, beams.lead ? 10 : 1000);
  if (!(std::hypot(beams.x, beams.y) <= barrel.pipe_radius / 2))
    throw ConfigurationError("--beam: it must be within half the beam pipe's radius of the axis");
  if (barrel.row_pitch == 0)
    throw ConfigurationError("its.json: /pixel: the simulation needs pixels and sensors");
}

RawEvent Simulation::event(uint64_t index) {
  constexpr double secondaries_per_primary = 0.45;
  Random random(beams_.seed, index);
  PixelMaker maker(barrel_, random, beams_.state);
  const auto collisions = generator.collisions(beams_.pile_up);
  for (int v = 0; v < collisions; ++v) {
    const Vector3 at = draw_vertex(random) + Vector3{beams_.x, beams_.y, 0};
    maker.add_vertex(at);
    if (const auto generated = generator.collision(index, collisions, v, at, random)) {
      for (const Particle& particle : generated->particles) {
        if (!is_unseen_in_silicon(particle))
          maker.add_particle(particle, particle.collision != Particle::none);
      }
      continue;
    }
    const double mean = 2 * generated_eta * (beams_.lead ? random.normal(2000, 100) : random.erlang(2, 7));
    const int primaries = random.poisson(mean);
    const int all = primaries + random.poisson(secondaries_per_primary * mean);
    for (int i = 0; i < all; ++i)
      maker.add_particle((i < primaries ? draw_hadron : draw_secondary)(at, beams_.lead, random),
                         i < primaries);
  }

  banks_.clear();
  maker.read_out(banks_, beams_.lead ? collisions : 0);
  append_bank(banks_, simulation_bank(fingerprint(barrel_)));
  return RawEvent{banks_};
}

}  // namespace sluice::its
