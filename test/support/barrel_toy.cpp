#include "test/support/barrel_toy.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "host/io/barrel_file.h"
#include "test/support/trial.h"

namespace sluice::test {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;
constexpr double error_u = 0.005, error_z = 0.006, correlation = 0.3;

struct ToyParticle {
  double x, y, z, phi, tan_lambda, q_over_pt;
  double tesla;

  ToyParticle(const Helix& helix, const Barrel& barrel)
      : x(BarrelToy::vertex.x - helix[0] * std::sin(helix[2])),
        y(BarrelToy::vertex.y + helix[0] * std::cos(helix[2])),
        z(BarrelToy::vertex.z + helix[1]),
        phi(helix[2]),
        tan_lambda(helix[3]),
        q_over_pt(helix[4]),
        tesla(barrel.tesla) {}

  void advance(double arc) {
    const double half_turn = -0.5 * 0.299792458 * tesla * q_over_pt * arc;
    const double chord = half_turn == 0 ? arc : arc * std::sin(half_turn) / half_turn;
    x += chord * std::cos(phi + half_turn);
    y += chord * std::sin(phi + half_turn);
    z += arc * tan_lambda;
    phi += 2 * half_turn;
  }

  void to_plane(double alpha, double distance) {
    for (int i = 0; i < 6; ++i)
      advance((distance - x * std::cos(alpha) - y * std::sin(alpha)) / std::cos(phi - alpha));
  }

  void to_cylinder(double radius) {
    advance(radius - std::hypot(x, y));
    for (int i = 0; i < 6; ++i) advance((radius - std::hypot(x, y)) / std::cos(phi - std::atan2(y, x)));
  }

  [[nodiscard]] double momentum() const { return std::hypot(1, tan_lambda) / std::abs(q_over_pt); }
  [[nodiscard]] double beta() const { return momentum() / std::hypot(momentum(), BarrelToy::mass); }
  [[nodiscard]] double path(double alpha, double thickness) const {
    return thickness * std::hypot(1, tan_lambda) / std::cos(phi - alpha);
  }
  [[nodiscard]] double scattering_angle(double alpha, double thickness) const {
    const double length = path(alpha, thickness);
    return 13.6 / (beta() * momentum()) * std::sqrt(length) * (1 + 0.038 * std::log(length));
  }

  void cross(double alpha, double thickness, double sideways, double upwards) {
    const double lambda = std::atan(tan_lambda);
    const double left =
        momentum() / beta() - BarrelToy::energy_loss * path(alpha, thickness) / (beta() * beta());
    const double p_left = std::sqrt(left * left - BarrelToy::mass * BarrelToy::mass);
    phi += sideways / std::cos(lambda);
    tan_lambda = std::tan(lambda + upwards);
    q_over_pt = std::copysign(std::hypot(1, tan_lambda) / p_left, q_over_pt);
  }

  // Moves to the sensor of this layer that lies in the way, and returns its alpha.
  double to_sensor(int layer, double radius) {
    const double pitch = full_turn / std::array{12, 16, 20, 48, 60, 84, 96}[layer];
    const double tilt = layer < 3 ? 0.25 : 0.05;
    to_cylinder(radius);
    const double alpha = pitch * std::round(std::atan2(y, x) / pitch) + tilt;
    to_plane(alpha, radius * std::cos(tilt));
    return alpha;
  }

  // The offsets are independent, and in standard deviations.
  [[nodiscard]] its::Cluster cluster(int layer, double alpha, double first, double second) const {
    const double du = error_u * first;
    const double dz = error_z * (correlation * first + std::sqrt(1 - correlation * correlation) * second);
    const auto f = [](double value) { return static_cast<float>(value); };
    return {layer,
            f(x - du * std::sin(alpha)),
            f(y + du * std::cos(alpha)),
            f(z + dz),
            f(error_u * error_u),
            f(error_z * error_z),
            f(correlation * error_u * error_z),
            f(alpha)};
  }
};

// The helix, then two kicks on the way to each layer.
constexpr size_t unknowns = 5 + 2 * its::layers;
using Unknowns = std::array<double, unknowns>;
using Matrix = std::array<Unknowns, unknowns>;

// Independent, and each of unit variance. The kicks are in units of the scattering angles of `expected`.
std::vector<double> residuals(const Unknowns& at, const Helix& expected, const ToyHits& hits,
                              const Barrel& barrel) {
  std::vector<double> all(at.begin() + 5, at.end());
  ToyParticle p({at[0], at[1], at[2], at[3], at[4]}, barrel);
  ToyParticle unscattered(expected, barrel);
  p.to_cylinder(barrel.pipe_radius);
  unscattered.to_cylinder(barrel.pipe_radius);
  double alpha = std::atan2(p.y, p.x), thickness = barrel.pipe_thickness;
  for (const its::Cluster& hit : hits) {
    const double angle = unscattered.scattering_angle(alpha, thickness);
    p.cross(alpha, thickness, angle * at[5 + 2 * hit.layer], angle * at[6 + 2 * hit.layer]);
    unscattered.cross(alpha, thickness, 0, 0);
    alpha = hit.alpha;
    thickness = barrel.layers[hit.layer].thickness;
    for (ToyParticle* one : {&p, &unscattered})
      one->to_plane(alpha, hit.x * std::cos(alpha) + hit.y * std::sin(alpha));
    const double first = ((p.y - hit.y) * std::cos(alpha) - (p.x - hit.x) * std::sin(alpha)) / error_u;
    all.push_back(first);
    all.push_back(((p.z - hit.z) / error_z - correlation * first) / std::sqrt(1 - correlation * correlation));
  }
  return all;
}

// Gauss-Jordan, which needs no pivoting for a positive matrix.
void invert(Matrix& m) {
  for (size_t k = 0; k < unknowns; ++k) {
    const double pivot = std::exchange(m[k][k], 1);
    for (double& value : m[k]) value /= pivot;
    for (size_t i = 0; i < unknowns; ++i) {
      if (i == k) continue;
      const double factor = std::exchange(m[i][k], 0);
      for (size_t j = 0; j < unknowns; ++j) m[i][j] -= factor * m[k][j];
    }
  }
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.);
}

}  // namespace

BarrelToy::BarrelToy(unsigned seed)
    : barrel(read_barrel(source_folder / "configuration/its.json")), random_(seed) {}

// The standard distributions differ between libraries.
double BarrelToy::uniform(double from, double to) {
  return std::lerp(from, to, (static_cast<double>(random_()) + 0.5) / 0x1p32);
}

double BarrelToy::gaussian() {
  const double radius = std::sqrt(-2 * std::log(uniform(0, 1)));
  return radius * std::cos(uniform(0, full_turn));
}

Helix BarrelToy::draw(double min_pt, double max_pt) {
  const double charge = uniform(-1, 1) < 0 ? -1 : 1;
  return {0, 0, uniform(0, full_turn), uniform(-1.2, 1.2),
          charge / min_pt * std::pow(min_pt / max_pt, uniform(0, 1))};
}

ToyHits BarrelToy::shoot(const Helix& helix) {
  ToyParticle p(helix, barrel);
  p.to_cylinder(barrel.pipe_radius);
  double alpha = std::atan2(p.y, p.x), thickness = barrel.pipe_thickness;
  ToyHits hits{};
  for (int l = 0; l < its::layers; ++l) {
    const std::array noise{gaussian(), gaussian(), gaussian(), gaussian()};
    const double angle = p.scattering_angle(alpha, thickness);
    p.cross(alpha, thickness, angle * noise[0], angle * noise[1]);
    alpha = p.to_sensor(l, barrel.layers[l].radius);
    thickness = barrel.layers[l].thickness;
    hits[l] = p.cluster(l, alpha, noise[2], noise[3]);
  }
  return hits;
}

ToyHits BarrelToy::ideal(const Helix& helix) const {
  ToyParticle p(helix, barrel);
  ToyHits hits{};
  for (int l = 0; l < its::layers; ++l) {
    const double alpha = p.to_sensor(l, barrel.layers[l].radius);
    hits[l] = p.cluster(l, alpha, 0, 0);
  }
  return hits;
}

BarrelToy::Fit BarrelToy::fit(const ToyHits& hits, const Helix& start) const {
  Unknowns at{start[0], start[1], start[2], start[3], start[4]};
  Matrix covariance{};
  for (int iteration = 0; iteration < 4; ++iteration) {
    const Helix expected{at[0], at[1], at[2], at[3], at[4]};
    const std::vector<double> here = residuals(at, expected, hits, barrel);
    std::array<std::vector<double>, unknowns> slopes;
    for (size_t i = 0; i < unknowns; ++i) {
      const double step = i < 4 ? 1e-7 : i == 4 ? 1e-10 : 1e-4;
      Unknowns moved = at;
      moved[i] += step;
      slopes[i] = residuals(moved, expected, hits, barrel);
      for (size_t r = 0; r < here.size(); ++r) slopes[i][r] = (slopes[i][r] - here[r]) / step;
    }
    for (size_t i = 0; i < unknowns; ++i) {
      for (size_t j = 0; j < unknowns; ++j) covariance[i][j] = dot(slopes[i], slopes[j]);
    }
    invert(covariance);
    for (size_t j = 0; j < unknowns; ++j) {
      const double gradient = dot(slopes[j], here);
      for (size_t i = 0; i < unknowns; ++i) at[i] -= covariance[i][j] * gradient;
    }
  }
  const std::vector<double> left = residuals(at, {at[0], at[1], at[2], at[3], at[4]}, hits, barrel);
  Fit result{{}, {}, dot(left, left)};
  for (size_t i = 0; i < 5; ++i) {
    result.value[i] = at[i];
    result.variance[i] = covariance[i][i];
  }
  return result;
}

}  // namespace sluice::test
