#include "host/detectors/barrel/simulation.h"

#include <numeric>

#include "host/detectors/barrel/banks.h"
#include "host/io/barrel_file.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/bank_types.h"
#include "host/simulation/barrel_flight.h"
#include "host/simulation/noisy_channels.h"
#include "host/simulation/soft_hadrons.h"
#include "stream/error.h"

namespace sluice::hough {
namespace {

// TrackML's weight for the hit of this rank among a particle's hits: the ends count most.
double order_weight(int rank, int hits) {
  constexpr std::array<double, 9> weights{10, 8, 6, 5, 3, 3, 3, 5, 6};
  const int counted = std::min(hits, 20);
  if (rank >= counted) return 0;
  const double place = 8. * rank / (counted - 1);
  const int below = std::min(static_cast<int>(place), 7);
  return std::lerp(weights[below], weights[below + 1], place - below);
}

double momentum_weight(double pt) {
  return pt < 50 ? 0 : std::lerp(0.2, 1., std::clamp((pt - 500) / 2500, 0., 1.));
}

// A little beyond the straight tracks from the origin that cross every layer.
double widest_eta(const Barrel& barrel) {
  double slope = std::numeric_limits<double>::infinity();
  for (const Barrel::Layer& layer : std::span(barrel.layers, barrel.layer_count))
    slope = std::min(slope, double{layer.half_length} / layer.radius);
  return std::asinh(slope) + 0.3;
}

class PointMaker {
 public:
  PointMaker(const PointBarrel& geometry, Random& random, const Adjustments::Part& state)
      : geometry_(geometry), barrel_(geometry.barrel), random_(random), state_(state) {}

  Vector3 draw_vertex() {
    const auto [x, y] = random_.normal_pair();
    return {geometry_.beam_width * x, geometry_.beam_width * y, random_.normal(0, geometry_.beam_length)};
  }

  void add_collision(const Vector3& vertex) {
    const double max_eta = widest_eta(barrel_);
    const double mean = random_.erlang(12, 100);
    for (int n = std::min(random_.poisson(mean), max_multiplicity); n > 0; --n)
      add_particle(draw_soft_hadron(vertex, pp_hardness, max_eta, random_));
  }

  void add_particle(const Particle& particle) {
    // Flights start inside the first layer.
    if (std::sqrt(perp2(particle.position)) >= barrel_.layers[0].radius - barrel_.layers[0].half_depth)
      return;
    true_z_.clear();
    follow(BarrelFlight::of(particle, barrel_.tesla));
    if (true_z_.empty()) return;
    weigh(particle);
    const auto single = [](double value) { return static_cast<float>(value); };
    const Vector3 &at = particle.position, &p = particle.momentum;
    particles_.push_back({single(at.x), single(at.y), single(at.z), single(p.x), single(p.y), single(p.z),
                          charge_of(particle.pdg)});
  }

  // Enough to bring the event's average collision up to a random occupancy.
  void add_noise(int collisions) {
    const auto wanted = static_cast<int>(random_.uniform(min_occupancy, max_occupancy) * barrel_.layer_count);
    for (auto n = wanted - std::ssize(hits_) / std::max(collisions, 1); n > 0; --n) {
      const int layer = random_.below(barrel_.layer_count);
      const double radius = draw_radius(layer), phi = random_.azimuth();
      add_hit(layer, radius, phi, barrel_.layers[layer].half_length * random_.uniform(-1, 1), -1);
    }
    std::vector<int32_t> channels = draw_noisy_channels(state_.noisy, random_);
    for (const int layer : state_.noisy.sources) {
      for (int n = hits_of_noisy_layer; n > 0; --n)
        channels.push_back(channels_per_layer * layer + random_.below(channels_per_layer));
    }
    for (const int32_t channel : channels) {
      const int layer = channel / channels_per_layer;
      const double along = 2 * (channel % channels_per_layer + random_.uniform()) / channels_per_layer - 1;
      const double radius = draw_radius(layer);
      add_hit(layer, radius, random_.azimuth(), along * barrel_.layers[layer].half_length, -1);
    }
  }

  void read_out(std::vector<std::byte>& banks) {
    // std::shuffle differs between libraries.
    for (auto n = static_cast<int>(hits_.size()); n > 0; --n) {
      const int other = random_.below(n);
      std::swap(hits_[n - 1], hits_[other]);
      std::swap(labels_[n - 1], labels_[other]);
      hits_[n - 1].id = n;
    }
    for (Label& label : labels_) {
      if (label.weight > 0) label.weight = static_cast<float>(label.weight / total_weight_);
    }
    append_bank_array(banks, hit_bank, bank_version, hits_, hits_per_bank);
    append_bank_array(banks, label_bank, bank_version, labels_);
    append_bank_array(banks, particle_bank, bank_version, particles_);
  }

 private:
  // In hits per layer. A particle crosses a layer twice at most, so no collision exceeds the upper one.
  static constexpr double min_occupancy = 1500. / 12, max_occupancy = 5000. / 12;
  static constexpr int max_multiplicity = 208, hits_of_noisy_layer = 3000;
  static constexpr double hit_efficiency = 0.99;

  // Outwards, and back in if it turns inside the last layer.
  void follow(BarrelFlight flight) {
    if (const auto path = flight.path_to(barrel_.pipe_radius)) {
      flight = flight.after(*path);
      if (!flight.pass(barrel_.pipe_thickness, random_)) return;
    }
    int layer = 0;
    for (; layer < barrel_.layer_count; ++layer) {
      flight.enter(state_, layer);
      const auto path = flight.path_to(draw_radius(layer));
      if (path) flight = flight.after(*path);
      if (path && !cross_layer(layer, flight)) return;
      flight.leave(state_, layer);
      if (!path) break;
    }
    if (layer == barrel_.layer_count) return;
    while (--layer >= 0) {
      flight.enter(state_, layer);
      const auto path = flight.path_back_to(draw_radius(layer));
      if (path) flight = flight.after(*path);
      if (path && !cross_layer(layer, flight)) return;
      flight.leave(state_, layer);
    }
  }

  // False if the particle stops there.
  bool cross_layer(int layer, BarrelFlight& flight) {
    const Vector3 at = flight.at;
    if (std::abs(at.z) > barrel_.layers[layer].half_length) return true;
    if (random_.chance(hit_efficiency)) {
      const auto [u, v] = random_.normal_pair();
      const double radius = std::sqrt(perp2(at));
      if (add_hit(layer, radius, std::atan2(at.y, at.x) + geometry_.error_u[layer] * u / radius,
                  at.z + geometry_.error_z[layer] * v, static_cast<int32_t>(particles_.size()))) {
        true_z_.push_back(at.z);
      }
    }
    return flight.pass(barrel_.layers[layer].thickness, random_);
  }

  // Stands for the tilt and stagger of the modules.
  double draw_radius(int layer) {
    return barrel_.layers[layer].radius + barrel_.layers[layer].half_depth * random_.uniform(-1, 1);
  }

  // False if its error took it off the layer's end, or its channel is dead.
  bool add_hit(int layer, double radius, double phi, double z, int32_t particle) {
    const Hit hit{0, layer, static_cast<float>(radius * std::cos(phi)),
                  static_cast<float>(radius * std::sin(phi)), static_cast<float>(z)};
    if (!is_on_its_layer(hit, barrel_) || state_.dead.has_source(layer) ||
        state_.dead.has_channel(channel_of(hit, barrel_)))
      return false;
    hits_.push_back(hit);
    labels_.push_back({particle, 0});
    return true;
  }

  // Shares the particle's weight in the TrackML score among its hits, which are the last ones.
  void weigh(const Particle& particle) {
    const auto count = static_cast<int>(true_z_.size());
    if (count < 4) return;
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) { return std::abs(true_z_[i] - particle.position.z); });
    double sum = 0;
    for (int rank = 0; rank < count; ++rank) sum += order_weight(rank, count);
    const double weight = momentum_weight(std::sqrt(perp2(particle.momentum)));
    const std::span<Label> labels = std::span(labels_).last(count);
    for (int rank = 0; rank < count; ++rank)
      labels[order[rank]].weight = static_cast<float>(weight * order_weight(rank, count) / sum);
    total_weight_ += weight;
  }

  const PointBarrel& geometry_;
  const Barrel& barrel_;
  Random& random_;
  const Adjustments::Part& state_;
  std::vector<Hit> hits_;
  std::vector<Label> labels_;
  std::vector<TrueParticle> particles_;
  std::vector<double> true_z_;  // of the hits of the particle in flight
  double total_weight_ = 0;
};

}  // namespace

void append_event(std::vector<std::byte>& banks, const PointBarrel& geometry,
                  std::span<const Collision> collisions, Random& random, const Adjustments::Part& state) {
  PointMaker maker(geometry, random, state);
  for (const Collision& collision : collisions) {
    for (const Particle& particle : collision.particles) maker.add_particle(particle);
  }
  maker.add_noise(static_cast<int>(collisions.size()));
  maker.read_out(banks);
}

Simulation::Simulation(const PointBarrel& geometry, const Beams& beams)
    : SimulatedEvents(beams.events), geometry_(geometry), beams_(beams) {
  if (!(beams.pile_up >= 0 && beams.pile_up <= Beams::max_pile_up) ||
      beams.pile_up != std::floor(beams.pile_up)) {
    throw ConfigurationError(fmt::format("the pile-up must be a whole number from 0 to {}, not {}",
                                         Beams::max_pile_up, beams.pile_up));
  }
}

RawEvent Simulation::event(uint64_t index) {
  Random random(beams_.seed, index);
  PointMaker maker(geometry_, random, beams_.adjustments.part("barrel"));
  const auto [beam_x, beam_y] = beams_.adjustments.beam_or(0, 0);
  const auto collisions = generator.collisions(beams_.pile_up);
  for (int i = 0; i < collisions; ++i) {
    const Vector3 vertex = maker.draw_vertex() + Vector3{beam_x, beam_y, 0};
    const std::optional<Collision> generated = generator.collision(index, collisions, i, vertex, random);
    if (!generated) maker.add_collision(vertex);
    for (const Particle& particle : generated.value_or(Collision{}).particles) {
      if (!is_unseen_in_silicon(particle)) maker.add_particle(particle);
    }
  }
  maker.add_noise(collisions);

  banks_.clear();
  maker.read_out(banks_);
  const uint64_t geometry = fingerprint(geometry_);
  append_bank(banks_, {bank::simulation, 1, 0, std::as_bytes(std::span(&geometry, 1))});
  return RawEvent{banks_};
}

}  // namespace sluice::hough
