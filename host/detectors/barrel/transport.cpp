#include "host/detectors/barrel/transport.h"

#include <algorithm>

#include "device/hough/readout.h"

namespace sluice::hough {
namespace {

constexpr double never = 1e30;

// The straight path to a cylinder, on the way out if `way` is 1 and on the way in if it is -1.
double path_to_cylinder(const Vector3& at, const Vector3& along, double radius, double way) {
  const double outward = at.x * along.x + at.y * along.y, across2 = perp2(along);
  const double root2 = outward * outward + across2 * (radius * radius - perp2(at));
  if (across2 == 0 || (way < 0 && outward >= 0)) return never;
  if (root2 < 0) return way > 0 && outward > 0 ? 0 : never;
  return (way * std::sqrt(root2) - outward) / across2;
}

}  // namespace

Adjustments::Part about_origin(Adjustments::Part state, const Tracker& tracker) {
  for (auto& [s, by] : state.modules) {
    if (tracker.surfaces[s].shape == Surface::cylinder) continue;
    const Vector3 shift = Move(by, tracker.surfaces[s].position).point({});
    by.x = shift.x, by.y = shift.y, by.z = shift.z;
  }
  return state;
}

Transport::Transport(const Description& detector, const Adjustments::Part& state)
    : detector_(detector), state_(state) {
  const Tracker& tracker = detector.tracker;
  if (tracker.pipe_thickness > 0) cylinders_.push_back({tracker.pipe_radius, -1, tracker.pipe_thickness});
  for (const Tube& tube : detector.tubes) cylinders_.push_back({tube.radius, -1, tube.thickness});
  for (int s = 0; s < tracker.count; ++s) {
    const Surface& on = tracker.surfaces[s];
    const bool is_cylinder = on.shape == Surface::cylinder;
    (is_cylinder ? cylinders_ : flats_).push_back({on.position, s, on.thickness});
    widest_ = std::max<double>(widest_, tracker.is_telescope != 0 ? never
                                        : is_cylinder             ? on.position + on.half_depth
                                                                  : on.high);
    first_z_ = std::min<double>(first_z_, is_cylinder ? on.low : on.position);
    last_z_ = std::max<double>(last_z_, is_cylinder ? on.high : on.position);
  }
  for (auto* walls : {&cylinders_, &flats_}) std::ranges::stable_sort(*walls, {}, &Wall::position);
}

Vector3 Transport::field_at(const Vector3& at) const {
  if (!detector_.map) return {0, 0, 1};
  const FieldMap& map = *detector_.map;
  const double r = std::sqrt(perp2(at)) + 1e-12, ring = std::min<double>(r * map.per_r, FieldMap::rings);
  const double step = std::clamp<double>((at.z - map.first_z) * map.per_z, 0, FieldMap::steps);
  const int i = std::min(static_cast<int>(ring), FieldMap::rings - 1),
            j = std::min(static_cast<int>(step), FieldMap::steps - 1);
  const auto value = [&](const float(&terms)[4]) {
    return terms[0] + terms[1] * (ring - i) + (terms[2] + terms[3] * (ring - i)) * (step - j);
  };
  const double radial = value(map.cells[i][j].radial);
  return {radial * at.x / r, radial * at.y / r, value(map.cells[i][j].axial)};
}

// On the helix about the field at the middle of the step.
void Transport::fly(BarrelFlight& flight, double path) const {
  const double p = norm(flight.momentum);
  const Vector3 along = 1 / p * flight.momentum,
                spin = flight.bend / p * field_at(flight.at + path / 2 * along);
  const double rate = norm(spin), turn = rate * path;
  if (turn == 0) {
    flight.at = flight.at + path * along;
    return;
  }
  const Vector3 axis = 1 / rate * spin, parallel = dot(along, axis) * axis, round = along - parallel,
                aside = cross(axis, along);
  const double half_sine = std::sin(turn / 2), sine = 2 * half_sine * std::cos(turn / 2),
               versine = 2 * half_sine * half_sine;
  flight.at = flight.at + path * parallel + sine / rate * round + versine / rate * aside;
  flight.momentum = p * (along - versine * round + sine * aside);
}

// By Newton's method, from nearby.
bool Transport::fly_to(BarrelFlight& flight, bool is_cylinder, double position) const {
  for (int turn = 0; turn < 8; ++turn) {
    const Vector3 along = unit(flight.momentum);
    const double r = std::sqrt(perp2(flight.at)), left = position - (is_cylinder ? r : flight.at.z);
    if (std::abs(left) < 1e-6) return true;
    const double rate = is_cylinder ? (flight.at.x * along.x + flight.at.y * along.y) / r : along.z;
    if (std::abs(rate) < 1e-3) return false;
    fly(flight, left / rate);
  }
  return false;
}

bool Transport::pass(BarrelFlight& flight, const Wall& wall, Random& random,
                     const std::function<void(int, const Vector3&)>& cross) const {
  if (wall.surface < 0) return flight.pass(wall.thickness, random);
  const Surface& on = detector_.tracker.surfaces[wall.surface];
  const bool is_cylinder = on.shape == Surface::cylinder;
  flight.enter(state_, wall.surface);
  // The depth stands for the tilt and stagger of the modules. Two that overlap are on either side.
  const double overlap = detector_.responses[wall.surface].overlap;
  const int modules = overlap > 0 && random.chance(overlap) ? 2 : 1;
  const double way = (is_cylinder ? flight.at.x * flight.momentum.x + flight.at.y * flight.momentum.y
                                  : flight.momentum.z) > 0
                         ? 1
                         : -1;
  bool is_inside = false;
  for (int module = 0; module < modules; ++module) {
    const double depth =
        modules == 1 ? random.uniform(-1, 1) : way * (2 * module - 1) * random.uniform(0.2, 1);
    BarrelFlight there = flight;
    if (!fly_to(there, is_cylinder, on.position + on.half_depth * depth)) continue;
    const Hit hit{0, wall.surface, static_cast<float>(there.at.x), static_cast<float>(there.at.y),
                  static_cast<float>(there.at.z)};
    if (!is_on_its_layer(hit, detector_.tracker)) continue;
    flight = there;
    is_inside = true;
    cross(wall.surface, flight.at);
  }
  const bool goes_on =
      !is_inside ||
      flight.pass(wall.thickness, unit(is_cylinder ? Vector3{flight.at.x, flight.at.y, 0} : Vector3{0, 0, 1}),
                  random);
  flight.leave(state_, wall.surface);
  return goes_on;
}

void Transport::follow(const Particle& particle, Random& random,
                       const std::function<void(int, const Vector3&)>& cross) const {
  constexpr double largest_turn = 0.2, step_in_map = 40, near = 0.5;
  BarrelFlight flight = BarrelFlight::of(particle, detector_.tracker.tesla);
  if (!(norm(flight.momentum) > 0)) return;
  // The first wall of each kind that is beyond the flight.
  auto shell = std::ranges::upper_bound(cylinders_, std::sqrt(perp2(flight.at)), {}, &Wall::position);
  auto slab = std::ranges::upper_bound(flats_, flight.at.z, {}, &Wall::position);
  for (double turned = 0; turned < 2 * std::numbers::pi;) {
    const Vector3 along = unit(flight.momentum);
    const bool is_leaving = along.z > 0 ? flight.at.z > last_z_ && slab == flats_.end()
                                        : flight.at.z < first_z_ && slab == flats_.begin();
    if (is_leaving || (perp2(flight.at) > widest_ * widest_ && shell == cylinders_.end())) return;
    const bool has_flat = along.z > 0 ? slab != flats_.end() : along.z < 0 && slab != flats_.begin();
    const double out =
        shell != cylinders_.end() ? path_to_cylinder(flight.at, along, shell->position, 1) : never;
    const double in =
        shell != cylinders_.begin() ? path_to_cylinder(flight.at, along, shell[-1].position, -1) : never;
    const double flat = has_flat ? (slab[along.z > 0 ? 0 : -1].position - flight.at.z) / along.z : never;
    const double nearest = std::min({out, in, flat}), rate = std::abs(flight.bend) / norm(flight.momentum);
    if (nearest < near) {
      const Wall& wall = nearest == flat  ? (along.z > 0 ? *slab++ : *--slab)
                         : nearest == out ? *shell++
                                          : *--shell;
      if (!pass(flight, wall, random, cross)) return;
      continue;
    }
    if (nearest == never && rate == 0) return;
    const double path =
        std::min({nearest, rate > 0 ? largest_turn / rate : never, detector_.map ? step_in_map : never});
    fly(flight, path);
    turned += rate * path;
  }
}

}  // namespace sluice::hough
