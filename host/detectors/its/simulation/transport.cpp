#include "host/detectors/its/simulation/transport.h"

#include <optional>

#include "host/simulation/barrel_flight.h"

namespace sluice::its {
namespace {

struct SensorCrossing {
  int sensor;
  double path, u, z;
};

// By Newton's method, from a point near the sensor.
std::optional<SensorCrossing> meet_sensor(const Barrel& barrel, int layer, int sensor,
                                          const BarrelFlight& flight) {
  const SensorPlace place = place_of(barrel, layer, sensor);
  const double azimuth = place.azimuth, alpha = place.alpha;
  const Vector3 middle = place.radius * Vector3{std::cos(azimuth), std::sin(azimuth), 0};
  const Vector3 normal{std::cos(alpha), std::sin(alpha), 0};
  double path = 0;
  for (int step = 0; step < 8; ++step) {
    const BarrelFlight there = flight.after(path);
    const double gap = dot(middle - there.at, normal), approach = dot(there.momentum, normal) / there.pt();
    if (approach < 0.05) break;
    if (std::abs(gap) < 1e-5) {
      const double u = cross(normal, there.at - middle).z;
      const Barrel::Sensors& all = barrel.sensors[layer];
      if (2 * std::abs(u) / barrel.row_pitch > all.rows ||
          2 * std::abs(there.at.z) / barrel.column_pitch > all.columns)
        break;
      return SensorCrossing{sensor, path, u, there.at.z};
    }
    path += gap / approach;
  }
  return std::nullopt;
}

// False if the particle stops there.
bool cross_layer(const Barrel& barrel, int l, BarrelFlight& flight, int32_t id, Random& random,
                 Response& response) {
  const auto path = flight.path_to(barrel.layers[l].radius);
  if (!path) return true;
  flight = flight.after(*path);
  const int count = barrel.sensors[l].count;
  const auto nearest =
      static_cast<int>(std::lround(std::atan2(flight.at.y, flight.at.x) / (2 * std::numbers::pi) * count));
  std::vector<SensorCrossing> crossings;
  for (int s = nearest - 1; s <= nearest + 1; ++s) {
    if (const auto met = meet_sensor(barrel, l, (s + count) % count, flight)) crossings.push_back(*met);
  }
  // The layer's material is all at the first sensor.
  std::ranges::sort(crossings, {}, &SensorCrossing::path);
  if (!crossings.empty()) {
    const SensorCrossing& first = crossings.front();
    response.cross(l, first.sensor, first.u, first.z, id);
    flight = flight.after(first.path);
  }
  if (std::abs(flight.at.z) > barrel.layers[l].half_length) return true;
  if (!flight.pass(barrel.layers[l].thickness, random)) return false;
  for (size_t k = 1; k < crossings.size(); ++k) {
    if (const auto met = meet_sensor(barrel, l, crossings[k].sensor, flight))
      response.cross(l, met->sensor, met->u, met->z, id);
  }
  return true;
}

}  // namespace

void transport(const Barrel& barrel, const Particle& particle, int32_t id, Random& random,
               Response& response) {
  BarrelFlight flight = BarrelFlight::of(particle, barrel.tesla);
  if (const auto path = flight.path_to(barrel.pipe_radius)) {
    flight = flight.after(*path);
    if (!flight.pass(barrel.pipe_thickness, random)) return;
  }
  for (int l = 0; l < layers; ++l) {
    flight.enter(response.state, l);
    if (!cross_layer(barrel, l, flight, id, random, response)) return;
    flight.leave(response.state, l);
  }
}

}  // namespace sluice::its
