#include "host/detectors/lhcb/simulation/downstream.h"

#include <cmath>

#include "host/detectors/lhcb/geometry_parts.h"
#include "host/detectors/lhcb/simulation/magnet.h"
#include "host/detectors/lhcb/simulation/material.h"

namespace sluice {
namespace {

constexpr std::array air_z{4000., 6500.};

bool is_in_pipe(const Vector3& at) {
  constexpr double opening = 0.01;
  return perp2(at) < opening * opening * at.z * at.z;
}

// The material stays where a geometry has no SciFi.
std::shared_ptr<const ScifiGeometry> scifi_of(const LhcbGeometry& geometry) {
  if (geometry.scifi.data) return geometry.scifi.data;
  auto nominal = std::make_shared<ScifiGeometry>();
  make_nominal_scifi(*nominal);
  return nominal;
}

// What showers in the beam pipe and its supports throw out.
void add_pipe_showers(size_t primaries, Random& random, std::vector<Particle>& particles) {
  constexpr double per_primary = 0.1, electron_share = 0.5, mean_pt = 150;
  for (int left = random.poisson(per_primary * static_cast<double>(primaries)); left > 0; --left) {
    const int kind = random.chance(electron_share) ? pdg::electron : pdg::pion, code = random.sign() * kind;
    const double z = random.uniform(3000, 7700), radius = 0.011 * z + random.exponential(60),
                 phi = random.azimuth();
    const Vector3 position{radius * std::cos(phi), radius * std::sin(phi), z};
    const auto [px, py] = random.normal_pair();
    const double p = random.log_uniform(300, 10000), pt = kind == pdg::electron ? 0.1 * mean_pt : mean_pt;
    particles.push_back({code, position, p * unit(position) + Vector3{pt * px, pt * py, 0}});
  }
}

}  // namespace

DownstreamTransport::DownstreamTransport(const LhcbGeometry& geometry)
    : scifi_(scifi_of(geometry)), polarity_(geometry.polarity) {}

void DownstreamTransport::run(LhcbCrossing& crossing, Random& random) const {
  const size_t upstream = crossing.particles.size();
  add_pipe_showers(crossing.primaries, random, crossing.particles);
  for (const Flight& flight : crossing.past_ut) follow(flight, crossing, random);
  // The list grows as particles decay and interact.
  for (size_t i = upstream; i < crossing.particles.size(); ++i)
    follow({crossing.particles[i], static_cast<int>(i)}, crossing, random);
  scifi_.add_background(crossing.primaries, random, crossing.fibres);
}

void DownstreamTransport::follow(Flight flight, LhcbCrossing& crossing, Random& random) const {
  constexpr double same_plane = 1e-3;  // a secondary does not cross the plane that made it
  const double decay_z = flight.position.z + draw_decay_length(flight, random) * std::abs(flight.direction.z);
  for (int layer = -static_cast<int>(air_z.size()); layer < scifi::layers; ++layer) {
    const double z = layer < 0 ? air_z[layer + air_z.size()] : scifi_.layer_z(layer);
    if (z < flight.position.z + same_plane) continue;
    const bool was_in_pipe = is_in_pipe(flight.position);
    cross_dipole(flight, std::min(z, decay_z), polarity_);
    if (flight.alive && decay_z <= z) decay(flight, random, crossing.particles);
    if (!flight.alive) return;
    if (is_in_pipe(flight.position)) continue;
    if (layer >= 0 && flight.charge != 0) scifi_.cross_layer(layer, flight, random, crossing.fibres);
    cross_material(flight, layer < 0 ? lhcb_material::half_of_the_air : lhcb_material::scifi_layer, random,
                   crossing.particles);
    if (flight.alive && was_in_pipe)
      cross_material(flight, lhcb_material::grazed_pipe, random, crossing.particles);
    if (!flight.alive) return;
  }
  if (flight.direction.z > 0.5) crossing.past_scifi.push_back(flight);
}

}  // namespace sluice
