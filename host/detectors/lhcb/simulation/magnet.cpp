#include "host/detectors/lhcb/simulation/magnet.h"

#include <cmath>

namespace sluice {

std::optional<StraightPath> behind_magnet(const Flight& flight, double polarity) {
  // The dipole acts as one kick at its centre.
  constexpr double magnet_z = 5250, kick = 1120, max_sin_angle = 0.9;
  const Vector3& before = flight.direction;
  const double x = before.x - flight.charge * polarity * kick / flight.p;
  const double sin_squared = x * x + before.y * before.y;
  if (sin_squared > max_sin_angle * max_sin_angle) return std::nullopt;
  const Vector3 centre = StraightPath{flight.position, before}.at(magnet_z);
  return StraightPath{{centre.x, centre.y, magnet_z}, {x, before.y, std::sqrt(1 - sin_squared)}};
}

bool reaches_scifi(const Flight& flight, double polarity, Random& random) {
  constexpr double first_z = 7830, last_z = 9400;
  constexpr double half_width = 3180, half_height = 2420, hole_half_width = 130, hole_half_height = 115;
  constexpr double hadron_survival = 0.91, electron_survival = 0.75;

  const std::optional<StraightPath> line = behind_magnet(flight, polarity);
  if (flight.charge == 0 || !line) return false;
  for (const double z : {first_z, last_z}) {
    const Vector3 point = line->at(z);
    if (std::abs(point.x) > half_width || std::abs(point.y) > half_height) return false;
    if (std::abs(point.x) < hole_half_width && std::abs(point.y) < hole_half_height) return false;
  }
  return random.chance(is_hadron(flight.pdg) ? hadron_survival : electron_survival);
}

void add_returning_electrons(size_t primaries, double z, Random& random, std::vector<Particle>& particles) {
  constexpr double per_primary = 0.094, max_x = 850, mean_abs_y = 200, mean_p = 110;
  constexpr double slope_x_spread = 1.4, slope_y_spread = 0.2;
  const int count = random.poisson(per_primary * static_cast<double>(primaries));
  for (int i = 0; i < count; ++i) {
    const int code = random.sign() * pdg::electron;
    const int y_sign = random.sign();
    const Vector3 position{random.uniform(-max_x, max_x), y_sign * random.exponential(mean_abs_y), z};
    const Vector3 direction = unit({random.normal(0, slope_x_spread), random.normal(0, slope_y_spread), -1});
    particles.push_back({code, position, random.erlang(3, mean_p) * direction});
  }
}

}  // namespace sluice
