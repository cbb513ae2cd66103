#include "host/detectors/lhcb/simulation/magnet.h"

#include <cmath>
#include <complex>

#include "host/detectors/lhcb/simulation/fringe_field.h"

namespace sluice {
namespace {

// In tesla, for polarity +1: a plateau with two soft edges, fitted to how the tracks of LHCb's full
// simulation bend. As a function of z + iy, its main factor obeys Maxwell's equations in that plane.
Vector3 dipole_field(const Vector3& at) {
  const std::complex<double> place(at.z, at.y);
  const std::complex<double> edges =
      (1. + std::exp((3399.8 - place) / 397.5)) * (1. + std::exp((place - 6757.2) / 956.5));
  const double size =
      1.2255 * (1 + (0.28 * at.y * at.y - 0.4 * at.x * at.x) / (at.z * at.z)) / std::norm(edges);
  return {0, size * edges.real(), -size * edges.imag()};
}

}  // namespace

void cross_dipole(Flight& flight, double z, double polarity) {
  constexpr double max_step = 320, min_cos_theta = 0.5, max_x_over_z = 0.55, max_y_over_z = 0.29;
  const int steps = flight.charge == 0 ? 1 : 1 + static_cast<int>((z - flight.position.z) / max_step);
  const double half_step = (z - flight.position.z) / (2 * steps);
  Vector3 &at = flight.position, &direction = flight.direction;
  const auto move = [&] {
    flight.alive = flight.alive && direction.z > min_cos_theta;
    if (flight.alive) at = at + (half_step / direction.z) * direction;
    flight.alive =
        flight.alive && std::abs(at.x) < max_x_over_z * at.z && std::abs(at.y) < max_y_over_z * at.z;
    return flight.alive;
  };
  for (int step = 0; step < steps && move(); ++step) {
    if (flight.charge != 0) {
      // Boris's rotation, which keeps the direction's length.
      const Vector3 turn =
          (half_step / direction.z * kick_per_tesla_mm * polarity * flight.charge / flight.p) *
          dipole_field(at);
      direction = direction + (2 / (1 + dot(turn, turn))) * cross(direction + cross(direction, turn), turn);
    }
    move();
  }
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
