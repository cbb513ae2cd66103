#include "host/simulation/its_transport.h"

#include <optional>

namespace sluice::its {
namespace {

// Paths are measured across the field.
struct Flight {
  Vector3 at, momentum;
  double mass;
  double bend;  // the curvature times pT, positive for an anticlockwise turn

  [[nodiscard]] double pt() const { return std::sqrt(perp2(momentum)); }

  [[nodiscard]] Flight after(double path) const {
    const double turn = bend * path / pt(), c = std::cos(turn), s = std::sin(turn);
    const Vector3 p{c * momentum.x - s * momentum.y, s * momentum.x + c * momentum.y, momentum.z};
    return {at + Vector3{(p.y - momentum.y) / bend, (momentum.x - p.x) / bend, path * p.z / pt()}, p, mass,
            bend};
  }

  // From inside a cylinder, the path to it.
  [[nodiscard]] std::optional<double> path_to(double radius) const {
    const double rho = pt() / bend;
    const Vector3 centre{at.x - momentum.y / bend, at.y + momentum.x / bend, 0};
    const double cosine = (radius * radius - perp2(centre) - rho * rho) / (2 * norm(centre) * std::abs(rho));
    if (perp2(at) >= radius * radius || !(std::abs(cosine) < 1)) return std::nullopt;
    // The turn that is left until the point farthest from the axis.
    const Vector3 spoke = at - centre;
    double turn = std::atan2(cross(spoke, centre).z * (bend > 0 ? 1 : -1), dot(spoke, centre));
    if (turn < 0) turn += 2 * std::numbers::pi;
    return (turn - std::acos(cosine)) * std::abs(rho);
  }

  // Through a cylinder of this many radiation lengths. False if it stops there.
  bool pass(double thickness, Random& random) {
    constexpr double loss_per_length = 50;
    const double p = norm(momentum), energy = std::hypot(p, mass), beta = p / energy;
    const double incidence = std::abs(dot(unit({at.x, at.y, 0}), momentum)) / p;
    const double lengths = thickness / std::max(incidence, 0.02);
    if (lengths == 0) return true;
    const double left = energy - loss_per_length * lengths / (beta * beta);
    if (left <= mass) return false;
    const double highland = 13.6 / (beta * p) * std::sqrt(lengths) * (1 + 0.038 * std::log(lengths));
    const auto [a, b] = random.normal_pair();
    momentum = std::sqrt(left * left - mass * mass) *
               from_frame_along(unit(momentum), unit({highland * a, highland * b, 1}));
    return true;
  }
};

struct SensorCrossing {
  int sensor;
  double path, u, z;
};

// By Newton's method, from a point near the sensor.
std::optional<SensorCrossing> meet_sensor(const Barrel& barrel, int layer, int sensor, const Flight& flight) {
  const SensorPlace place = place_of(barrel, layer, sensor);
  const double azimuth = place.azimuth, alpha = place.alpha;
  const Vector3 middle = place.radius * Vector3{std::cos(azimuth), std::sin(azimuth), 0};
  const Vector3 normal{std::cos(alpha), std::sin(alpha), 0};
  double path = 0;
  for (int step = 0; step < 8; ++step) {
    const Flight there = flight.after(path);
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

}  // namespace

void transport(const Barrel& barrel, const Particle& particle, int32_t id, Random& random,
               Response& response) {
  Flight flight{particle.position, particle.momentum, species(particle.pdg).mass,
                -charge_of(particle.pdg) * double{curvature_per_tesla} * barrel.tesla};
  if (const auto path = flight.path_to(barrel.pipe_radius)) {
    flight = flight.after(*path);
    if (!flight.pass(barrel.pipe_thickness, random)) return;
  }
  std::vector<SensorCrossing> crossings;
  for (int l = 0; l < layers; ++l) {
    const auto path = flight.path_to(barrel.layers[l].radius);
    if (!path) continue;
    flight = flight.after(*path);
    const int count = barrel.sensors[l].count;
    const auto nearest =
        static_cast<int>(std::lround(std::atan2(flight.at.y, flight.at.x) / (2 * std::numbers::pi) * count));
    crossings.clear();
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
    if (std::abs(flight.at.z) > barrel.layers[l].half_length) continue;
    if (!flight.pass(barrel.layers[l].thickness, random)) return;
    for (size_t k = 1; k < crossings.size(); ++k) {
      if (const auto met = meet_sensor(barrel, l, crossings[k].sensor, flight))
        response.cross(l, met->sensor, met->u, met->z, id);
    }
  }
}

}  // namespace sluice::its
