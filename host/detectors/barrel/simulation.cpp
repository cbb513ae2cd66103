#include "host/detectors/barrel/simulation.h"

#include <numeric>

#include "host/detectors/barrel/banks.h"
#include "host/detectors/barrel/transport.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/simulation/noisy_channels.h"
#include "host/simulation/soft_hadrons.h"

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

// In a barrel, a little beyond the straight tracks from the origin that cross every layer. With discs, as far
// as such tracks cross four surfaces.
double widest_eta(const Description& detector) {
  double barrel_slope = std::numeric_limits<double>::infinity();
  std::array<std::vector<double>, 2> disc_slopes;  // by side
  for (const Surface& on : detector.surfaces()) {
    if (on.shape == Surface::cylinder) {
      barrel_slope = std::min<double>(barrel_slope, std::max(-on.low, on.high) / on.position);
    } else {
      disc_slopes[on.position > 0 ? 1 : 0].push_back(std::abs(on.position) /
                                                     std::max(on.low, 0.05F * on.high));
    }
  }
  double eta = std::isfinite(barrel_slope) ? std::asinh(barrel_slope) + 0.3 : 0;
  for (std::vector<double>& slopes : disc_slopes) {
    std::ranges::sort(slopes, std::greater());
    if (!slopes.empty()) eta = std::max(eta, std::asinh(slopes[std::min<size_t>(slopes.size() - 1, 3)]));
  }
  return eta;
}

class PointMaker {
 public:
  PointMaker(const Description& detector, Random& random, const Adjustments::Part& state)
      : detector_(detector),
        tracker_(detector.tracker),
        random_(random),
        state_(about_origin(state, tracker_)),
        transport_(detector, state_) {}

  Vector3 draw_vertex() {
    const auto [x, y] = random_.normal_pair();
    return {tracker_.beam_width * x, tracker_.beam_width * y, random_.normal(0, tracker_.beam_length)};
  }

  void add_collision(const Vector3& vertex) {
    const double max_eta = widest_eta(detector_);
    const double mean = random_.erlang(12, 100);
    for (int n = std::min(random_.poisson(mean), max_multiplicity); n > 0; --n) {
      Particle particle = draw_soft_hadron(vertex, pp_hardness, max_eta, random_);
      // Nothing could measure another momentum, so all have the one that the description gives.
      if (tracker_.tesla == 0) particle.momentum = double{tracker_.momentum} * unit(particle.momentum);
      add_particle(particle);
    }
  }

  // A pion, about the middle of the first plane.
  void add_beam_particle() {
    const Surface& first = *std::ranges::min_element(detector_.surfaces(), {}, &Surface::position);
    const auto [x, y] = random_.normal_pair();
    const auto [tx, ty] = random_.normal_pair();
    add_particle(
        {pdg::pion,
         {(first.left + first.right) / 2 + tracker_.beam_width * x,
          (first.bottom + first.top) / 2 + tracker_.beam_width * y, first.position - first.half_depth - 1},
         double{tracker_.momentum} * unit({tracker_.divergence * tx, tracker_.divergence * ty, 1})});
  }

  void add_particle(const Particle& particle) {
    true_z_.clear();
    transport_.follow(particle, random_, [&](int surface, const Vector3& at) { measure(surface, at); });
    if (true_z_.empty()) return;
    weigh(particle);
    const auto single = [](double value) { return static_cast<float>(value); };
    const Vector3 &at = particle.position, &p = particle.momentum;
    particles_.push_back({single(at.x), single(at.y), single(at.z), single(p.x), single(p.y), single(p.z),
                          charge_of(particle.pdg)});
  }

  void add_noise(int collisions) {
    if (detector_.barrel) {
      // Enough to bring the event's average collision up to a random occupancy.
      const auto wanted = static_cast<int>(random_.uniform(min_occupancy, max_occupancy) * tracker_.count);
      for (auto n = wanted - std::ssize(hits_) / std::max(collisions, 1); n > 0; --n)
        add_noise_hit(random_.below(tracker_.count), std::nullopt);
    }
    for (int s = 0; s < tracker_.count; ++s) {
      for (int n = random_.poisson(detector_.responses[s].noise); n > 0; --n) add_noise_hit(s, std::nullopt);
    }
    std::vector<int32_t> channels = draw_noisy_channels(state_.noisy, random_);
    for (const int layer : state_.noisy.sources) {
      for (int n = hits_of_noisy_layer; n > 0; --n)
        channels.push_back(channels_per_layer * layer + random_.below(channels_per_layer));
    }
    for (const int32_t channel : channels)
      add_noise_hit(channel / channels_per_layer,
                    (channel % channels_per_layer + random_.uniform()) / channels_per_layer);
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

  void measure(int surface, const Vector3& at) {
    if (!random_.chance(detector_.responses[surface].efficiency)) return;
    const Surface& on = tracker_.surfaces[surface];
    const auto [a, b] = random_.normal_pair();
    const double u = on.error_u * a, v = on.error_v * b, r = std::sqrt(perp2(at));
    const Vector3 seen = on.shape == Surface::plane ? at + Vector3{u, v, 0}
                         : on.shape == Surface::cylinder
                             ? from_polar(r, std::atan2(at.y, at.x) + u / r, at.z + v)
                             : from_polar(r + v, std::atan2(at.y, at.x) + u / r, at.z);
    if (add_hit(surface, seen, static_cast<int32_t>(particles_.size()))) true_z_.push_back(at.z);
  }

  static Vector3 from_polar(double r, double phi, double z) {
    return {r * std::cos(phi), r * std::sin(phi), z};
  }

  // Anywhere on a surface, or at a place along it from 0 to 1.
  void add_noise_hit(int surface, std::optional<double> place) {
    const Surface& on = tracker_.surfaces[surface];
    const double depth = on.position + on.half_depth * random_.uniform(-1, 1), phi = random_.azimuth(),
                 share = random_.uniform();
    const double along = std::lerp(on.low, on.high, place.value_or(share));
    if (on.shape == Surface::cylinder) {
      add_hit(surface, from_polar(depth, phi, along), -1);
    } else if (on.shape == Surface::plane && (!place || tracker_.is_telescope != 0)) {
      add_hit(
          surface,
          {random_.uniform(on.left, on.right), std::lerp(on.bottom, on.top, place.value_or(share)), depth},
          -1);
    } else {
      add_hit(surface,
              from_polar(place ? along : std::sqrt(std::lerp(on.low * on.low, on.high * on.high, share)), phi,
                         depth),
              -1);
    }
  }

  // False if its error took it off the surface, or its channel is dead.
  bool add_hit(int surface, const Vector3& at, int32_t particle) {
    const Hit hit{0, surface, static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)};
    if (!is_on_its_layer(hit, tracker_) || state_.dead.has_source(surface) ||
        state_.dead.has_channel(channel_of(hit, tracker_)))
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
    const double weight =
        tracker_.is_telescope != 0 ? 1 : momentum_weight(std::sqrt(perp2(particle.momentum)));
    const std::span<Label> labels = std::span(labels_).last(count);
    for (int rank = 0; rank < count; ++rank)
      labels[order[rank]].weight = static_cast<float>(weight * order_weight(rank, count) / sum);
    total_weight_ += weight;
  }

  const Description& detector_;
  const Tracker& tracker_;
  Random& random_;
  Adjustments::Part state_;
  Transport transport_;
  std::vector<Hit> hits_;
  std::vector<Label> labels_;
  std::vector<TrueParticle> particles_;
  std::vector<double> true_z_;  // of the hits of the particle in flight
  double total_weight_ = 0;
};

}  // namespace

void append_event(std::vector<std::byte>& banks, const Description& geometry,
                  std::span<const Collision> collisions, Random& random, const Adjustments::Part& state) {
  PointMaker maker(geometry, random, state);
  for (const Collision& collision : collisions) {
    for (const Particle& particle : collision.particles) maker.add_particle(particle);
  }
  maker.add_noise(static_cast<int>(collisions.size()));
  maker.read_out(banks);
}

Simulation::Simulation(const Description& geometry, const Beams& beams)
    : SimulatedEvents(beams.events), geometry_(geometry), beams_(beams) {
  check_whole_pile_up(beams.pile_up, Beams::max_pile_up);
}

RawEvent Simulation::event(uint64_t index) {
  Random random(beams_.seed, index);
  PointMaker maker(geometry_, random, beams_.adjustments.part("barrel"));
  const auto [beam_x, beam_y] = beams_.adjustments.beam_or(0, 0);
  const auto collisions = generator.collisions(beams_.pile_up);
  for (int i = 0; i < collisions; ++i) {
    if (geometry_.tracker.is_telescope != 0) {
      maker.add_beam_particle();
      continue;
    }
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
  append_bank(banks_, simulation_bank(fingerprint(geometry_)));
  return RawEvent{banks_};
}

}  // namespace sluice::hough
