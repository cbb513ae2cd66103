#include "host/detectors/lhcb/simulation/transport.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "host/detectors/lhcb/simulation/fringe_field.h"
#include "host/detectors/lhcb/simulation/magnet.h"
#include "host/detectors/lhcb/simulation/material.h"

namespace sluice {
namespace {

// A particle this close to square with the beam is given up: steps in z cannot follow it.
constexpr double min_cos_theta = 0.03;

// Whether it has left the cone in which it could still reach a sensor.
bool has_escaped(const Flight& flight) {
  constexpr double radius_at_origin = 70, opening = 0.42;
  const double limit = radius_at_origin + opening * std::max(flight.position.z, 0.0);
  return std::abs(flight.direction.z) < min_cos_theta || perp2(flight.position) > limit * limit;
}

// The straight path after which a particle leaves through the foil, or infinity.
double path_to_foil(const Flight& flight) {
  using namespace lhcb_material;
  const Vector3& at = flight.position;
  const double inside = foil_radius * foil_radius - perp2(at);
  const double a = perp2(flight.direction);
  // The margin keeps a particle that was made in the foil from meeting it again.
  if (inside < 0.1 || a == 0) return std::numeric_limits<double>::infinity();
  const double b = at.x * flight.direction.x + at.y * flight.direction.y;
  const double path = (std::sqrt(b * b + a * inside) - b) / a;
  const double z = at.z + path * flight.direction.z;
  return z > foil_begin_z && z < foil_end_z ? path : std::numeric_limits<double>::infinity();
}

void add(Material& sum, const Material& more, double times = 1) {
  sum.radiation_lengths += times * more.radiation_lengths;
  sum.interaction_lengths += times * more.interaction_lengths;
}

// A generator's particles flew straight, through nothing. That will do for a charged one up to the magnet,
// and for a neutral one up to the calorimeters. Beyond, the mother is followed and her daughters are not.
void choose_what_to_follow(std::vector<Particle>& particles) {
  constexpr double magnet_z = 2700, behind_scifi = 9400;
  std::vector<bool> is_too_late(particles.size());
  for (size_t i = 0; i < particles.size(); ++i) {
    Particle& particle = particles[i];
    if (particle.mother != Particle::none && is_too_late[particle.mother]) {
      is_too_late[i] = true;
      particle.length = 0;
    } else if (particle.length > 0) {
      const bool is_charged = charge_of(particle.pdg) != 0;
      const double z = particle.position.z + particle.length * unit(particle.momentum).z;
      is_too_late[i] = z > (is_charged ? magnet_z : behind_scifi);
      if (!is_charged && !is_too_late[i]) particle.length = 0;
    }
  }
}

}  // namespace

void propagate(Flight& flight, double dz, double polarity) {
  if (flight.charge == 0) {
    flight.position = flight.position + (dz / flight.direction.z) * flight.direction;
    return;
  }
  constexpr double max_step = 100;
  const int steps = 1 + static_cast<int>(std::abs(dz) / max_step);
  const double half_step = dz / (2 * steps);
  const double bend = kick_per_tesla_mm * polarity * flight.charge / flight.p;
  Vector3& direction = flight.direction;
  for (int step = 0; step < steps; ++step) {
    const double half_path = half_step / direction.z;
    flight.position = flight.position + half_path * direction;
    const Vector3 turned =
        unit(direction + (2 * half_path * bend) * cross(direction, fringe_field(flight.position)));
    if (turned.z * std::copysign(1.0, direction.z) < min_cos_theta) {
      flight.alive = false;  // it curls up
      return;
    }
    direction = turned;
    flight.position = flight.position + (half_step / direction.z) * direction;
  }
}

LhcbTransport::LhcbTransport(const LhcbGeometry& geometry)
    : velo_(geometry), ut_(geometry), polarity_(geometry.polarity) {
  for (int module = 0; module < velo::modules; ++module) {
    planes_.push_back({geometry.module_z[module], Plane::Kind::velo_module, module});
  }
  int number = 0;
  for (const auto& wall : lhcb_material::walls) planes_.push_back({wall.z, Plane::Kind::passive, number++});
  for (int layer = 0; layer < ut::layers; ++layer) {
    planes_.push_back({ut_.layer_z(layer), Plane::Kind::ut_layer, layer});
  }
  std::ranges::sort(planes_, {}, [](const Plane& p) { return std::tie(p.z, p.kind, p.number); });
}

void LhcbTransport::run(LhcbCrossing& crossing, Random& random) {
  constexpr double behind_ut = 20;
  choose_what_to_follow(crossing.particles);
  crossing.primaries = std::ranges::count_if(crossing.particles, &Particle::is_final);
  add_returning_electrons(crossing.primaries, planes_.back().z + behind_ut, random, crossing.particles);
  // The list grows as particles decay and interact.
  for (size_t i = 0; i < crossing.particles.size(); ++i) {
    Flight flight(crossing.particles[i], static_cast<int>(i));
    follow(flight, crossing, random);
    if (flight.alive) crossing.past_ut.push_back(flight);
  }
  UtResponse::add_noise(random, crossing.strips);
}

// Leaves the particle alive only if it comes out of the back of the UT.
void LhcbTransport::follow(Flight& flight, LhcbCrossing& crossing, Random& random) {
  constexpr double same_plane = 1e-6;  // a secondary does not cross the plane that made it
  double to_decay = draw_decay_length(flight, random);
  double to_foil = path_to_foil(flight);
  if (to_decay == 0) return decay(flight, random, crossing.particles);

  const auto advance = [&](double path) {
    propagate(flight, path * flight.direction.z, polarity_);
    to_decay -= path;
    to_foil -= path;
  };
  const bool forward = flight.direction.z > 0;
  const double start_z = flight.position.z + (forward ? same_plane : -same_plane);
  auto next = std::ranges::lower_bound(planes_, start_z, {}, &Plane::z) - planes_.begin() - (forward ? 0 : 1);
  while (flight.alive && next >= 0 && next < std::ssize(planes_)) {
    if (has_escaped(flight) || (flight.direction.z > 0) != forward) {
      flight.alive = false;
      return;
    }
    const Plane& plane = planes_[next];
    const double to_plane = (plane.z - flight.position.z) / flight.direction.z;
    if (to_decay < std::min(to_plane, to_foil)) {
      advance(to_decay);
      if (flight.alive) decay(flight, random, crossing.particles);
    } else if (to_foil < to_plane) {
      advance(to_foil);
      to_foil = std::numeric_limits<double>::infinity();
      if (flight.alive) cross_material(flight, lhcb_material::foil, random, crossing.particles);
    } else {
      if (!passes_clear(plane, flight, to_plane)) {
        advance(to_plane);
        if (flight.alive) cross_plane(plane, flight, crossing, random);
      }
      next += forward ? 1 : -1;
    }
  }
  if (!forward || flight.direction.z < min_cos_theta) flight.alive = false;
}

// Most modules lie well off a particle's path, and stepping to each would double the time.
bool LhcbTransport::passes_clear(const Plane& plane, const Flight& flight, double path) const {
  if (plane.kind != Plane::Kind::velo_module) return false;
  constexpr double max_field = 0.035, face_depth = 0.6;
  const double sag = flight.charge == 0 ? 0 : kick_per_tesla_mm * max_field * path * path / (2 * flight.p);
  const double margin =
      (sag + face_depth * std::sqrt(perp2(flight.direction))) / std::abs(flight.direction.z);
  const Vector3 point = flight.position + path * flight.direction;
  const double aperture = std::max(lhcb_material::foil_radius - margin, 0.0);
  return perp2(point) < aperture * aperture || !velo_.is_near(plane.number, point, margin);
}

void LhcbTransport::cross_plane(const Plane& plane, Flight& flight, LhcbCrossing& crossing, Random& random) {
  const double radius = std::sqrt(perp2(flight.position));
  const double obliquity = 1 / std::abs(flight.direction.z);
  Material material;
  switch (plane.kind) {
    case Plane::Kind::velo_module: {
      const int sensors = velo_.cross_module(plane.number, flight, random, crossing.pixels);
      if (sensors == 0) return;
      add(material, lhcb_material::velo_sensor, sensors * obliquity);
      if (random.chance(lhcb_material::fold_chance)) add(material, lhcb_material::fold);
      break;
    }
    case Plane::Kind::passive: {
      const lhcb_material::Wall& wall = lhcb_material::walls[plane.number];
      if (radius < wall.pipe_inner_radius) return;
      add(material, wall.sheet, obliquity);
      if (radius < wall.pipe_outer_radius) add(material, wall.pipe);
      break;
    }
    case Plane::Kind::ut_layer:
      if (flight.charge != 0) ut_.cross_layer(plane.number, flight, random, crossing.strips);
      if (radius > ut_hole_radius) add(material, lhcb_material::ut_layer, obliquity);
      break;
  }
  if (material.radiation_lengths > 0) cross_material(flight, material, random, crossing.particles);
}

}  // namespace sluice
