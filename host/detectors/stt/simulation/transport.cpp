#include "host/detectors/stt/simulation/transport.h"

#include <optional>

#include "device/common/barrel.h"

namespace sluice::stt {

// A piece of a helix, short enough to come close to a wire only once.
class Transport::Step {
 public:
  struct Approach {
    double path;
    Crossing crossing;
  };

  Step(const Flight& flight, double tesla, double cell_size, double longest)
      : from_(flight.position),
        direction_(flight.direction),
        turn_rate_(-flight.charge * double{curvature_per_tesla} * tesla / flight.p) {
    constexpr double max_turn = 0.3;
    const double across = std::sqrt(perp2(direction_));
    length_ = std::min(longest, cell_size / std::max(across, 0.25));
    if (std::abs(turn_rate_) * length_ > max_turn) length_ = max_turn / std::abs(turn_rate_);
    to_ = position(length_);
    sagitta_ = across * std::abs(turn_rate_) * length_ * length_ / 8;
  }

  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] const Vector3& end() const { return to_; }

  [[nodiscard]] Vector3 direction(double path) const { return turned(turn_rate_ * path); }

  // Fills `found` with the tubes that the step enters or stays in, by path.
  void find_tubes(const TubeGrid& grid, double radius, std::vector<Approach>& found) const {
    found.clear();
    for (const TubeGrid::Tube& tube : grid.around(position(length_ / 2))) {
      if (const auto approach = approach_to(tube, radius)) found.push_back(*approach);
    }
    std::ranges::sort(found, {}, [](const Approach& a) { return std::pair(a.path, a.crossing.tube); });
  }

 private:
  [[nodiscard]] Vector3 turned(double angle) const {
    const double c = std::cos(angle), s = std::sin(angle);
    return {c * direction_.x - s * direction_.y, s * direction_.x + c * direction_.y, direction_.z};
  }

  // Along the chord, which also holds without a field.
  [[nodiscard]] Vector3 position(double path) const {
    const double half = turn_rate_ * path / 2, chord = half == 0 ? path : path * std::sin(half) / half;
    const Vector3 along = turned(half);
    return from_ + Vector3{chord * along.x, chord * along.y, path * along.z};
  }

  [[nodiscard]] std::optional<Approach> approach_to(const TubeGrid::Tube& tube, double radius) const {
    const Straws::Wire& wire = tube.wire;
    const Vector3 middle{wire.x, wire.y, wire.z}, axis{wire.dx_dz, wire.dy_dz, 1};
    const double scale = 1 / dot(axis, axis);
    const auto across = [&](const Vector3& v) { return v - scale * dot(v, axis) * axis; };
    // Most tubes are too far for the whole step.
    const Vector3 start = across(from_ - middle), chord = across(to_ - from_);
    const double reach = radius + sagitta_, share = to_nearest(start, chord);
    const Vector3 miss = start + std::clamp(share, 0., 1.) * chord;
    if (dot(miss, miss) > reach * reach) return std::nullopt;

    double first = 0, last = length_;  // the part between the tube's ends
    if (direction_.z != 0) {
      const double a = (middle.z - wire.half_length - from_.z) / direction_.z;
      const double b = (middle.z + wire.half_length - from_.z) / direction_.z;
      first = std::max(first, std::min(a, b));
      last = std::min(last, std::max(a, b));
    } else if (std::abs(from_.z - middle.z) > wire.half_length) {
      return std::nullopt;
    }
    if (first > last) return std::nullopt;

    double path = std::clamp(share * length_, first, last);
    path =
        std::clamp(path + to_nearest(across(position(path) - middle), across(direction(path))), first, last);
    const Vector3 at = position(path);
    const double distance = norm(across(at - middle));
    if (distance >= radius) return std::nullopt;
    return Approach{path, {tube.id, distance, at}};
  }

  // The multiple of `along` that takes `point` closest to the origin.
  static double to_nearest(const Vector3& point, const Vector3& along) {
    return dot(along, along) > 0 ? -dot(point, along) / dot(along, along) : 0;
  }

  Vector3 from_, direction_, to_;
  double turn_rate_, length_, sagitta_;
};

Transport::Transport(const Straws& straws, double tesla, Matter matter)
    : grid_(straws), tube_radius_(straws.tube_radius), tesla_(tesla), matter_(matter) {
  if (matter == Matter::none) return;
  constexpr Material pipe{0.002, 0.001}, silicon{0.015, 0.005}, radiator{0.17, 0.05};
  for (const Shell& shell :
       {Shell{10, pipe}, {25, silicon}, {50, silicon}, {92, silicon}, {125, silicon}, {150, silicon}}) {
    if (shell.radius < grid_.extent().inner_radius) shells_.push_back(shell);
  }
  shells_.push_back({1.15 * grid_.extent().outer_radius, radiator});
}

std::vector<Crossing> Transport::follow(Particle particle, int index, Random& random,
                                        std::vector<Particle>& made) const {
  constexpr int max_steps = 600;  // ends a looper
  // In radiation lengths: both walls of a tube, and a mm of its gas.
  constexpr double walls = 3.1e-4, gas = 1.6e-5, interactions_per_radiation_length = 0.4;
  std::vector<Crossing> crossings;
  Flight flight(particle, index);
  if (!(flight.p > 0)) return crossings;
  double to_decay =
      matter_ == Matter::none ? std::numeric_limits<double>::infinity() : draw_decay_length(flight, random);
  std::vector<Step::Approach> found;
  std::vector<size_t> inside, were_inside;  // the crossings of this step and of the last
  for (int steps = 0; steps < max_steps && flight.alive && !has_left(flight); ++steps) {
    const Step step(flight, tesla_, grid_.cell_size(), to_decay);
    step.find_tubes(grid_, tube_radius_, found);
    const size_t before = crossings.size();
    std::swap(inside, were_inside);
    inside.clear();
    for (const auto& [path, crossing] : found) {
      const auto same =
          std::ranges::find(were_inside, crossing.tube, [&](size_t i) { return crossings[i].tube; });
      inside.push_back(same == were_inside.end() ? crossings.size() : *same);
      if (same == were_inside.end()) {
        crossings.push_back(crossing);
      } else if (crossing.distance < crossings[*same].distance) {
        crossings[*same] = crossing;
      }
    }

    const Vector3 from = flight.position;
    flight.position = step.end();
    flight.direction = step.direction(step.length());
    if (matter_ == Matter::none) continue;
    const double slant = 1 / std::max(std::sqrt(perp2(flight.direction)), 0.1);
    const double thickness = walls * slant * static_cast<double>(crossings.size() - before) +
                             (found.empty() ? 0 : gas * step.length());
    Material material = shells_between(from, flight);
    material.radiation_lengths += thickness;
    material.interaction_lengths += interactions_per_radiation_length * thickness;
    if (material.radiation_lengths > 0) cross_material(flight, material, random, made);
    to_decay -= step.length();
    if (flight.alive && to_decay <= 0) decay(flight, random, made);
  }
  if (flight.charge == 0) crossings.clear();
  return crossings;
}

std::vector<Crossing> Transport::follow(const Particle& particle, Random& random) const {
  std::vector<Particle> made;
  return follow(particle, 0, random, made);
}

// A calorimeter stops whatever gets well beyond the tubes.
bool Transport::has_left(const Flight& flight) const {
  const Vector3 &at = flight.position, &along = flight.direction;
  const double radius = 1.35 * grid_.extent().outer_radius;
  return (at.z > grid_.extent().max_z && along.z >= 0) || (at.z < grid_.extent().min_z && along.z <= 0) ||
         (perp2(at) > radius * radius && at.x * along.x + at.y * along.y >= 0);
}

Material Transport::shells_between(const Vector3& from, const Flight& flight) const {
  Material sum;
  const Vector3& to = flight.position;
  for (const auto& [radius, material] : shells_) {
    if ((perp2(from) < radius * radius) == (perp2(to) < radius * radius)) continue;
    const double incidence = std::max(0.3, std::abs(dot(unit({to.x, to.y, 0}), flight.direction)));
    sum.radiation_lengths += material.radiation_lengths / incidence;
    sum.interaction_lengths += material.interaction_lengths / incidence;
  }
  return sum;
}

}  // namespace sluice::stt
