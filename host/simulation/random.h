// Seeded random numbers for the simulations. The distributions of <random> differ between libraries.
//
// Draw at most once per expression, except in braces: compilers evaluate operands in different orders.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace sluice {

// SplitMix64. Each (seed, stream) starts at an unrelated point of its period.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(mix(mix(seed + increment) + stream)) {}

  uint64_t bits() { return mix(state_ += increment); }

  // Never exactly 0 or 1, so it is safe to invert or to take its logarithm.
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  double azimuth() { return uniform(-std::numbers::pi, std::numbers::pi); }
  bool chance(double probability) { return uniform() < probability; }
  int sign() { return chance(0.5) ? 1 : -1; }
  // One of 0 to count - 1.
  int below(int count) { return static_cast<int>(uniform() * count); }
  double exponential(double mean) { return -mean * std::log(uniform()); }

  // Two independent unit Gaussians, by the polar method.
  std::array<double, 2> normal_pair() {
    for (;;) {
      const double u = uniform(-1, 1);
      const double v = uniform(-1, 1);
      const double r2 = u * u + v * v;
      if (r2 >= 1) continue;
      const double scale = std::sqrt(-2 * std::log(r2) / r2);
      return {u * scale, v * scale};
    }
  }
  double normal(double mean, double sigma) { return mean + sigma * normal_pair()[0]; }

  // A gamma distribution of whole shape: the sum of that many exponentials.
  double erlang(int shape, double mean) {
    double product = 1;
    for (int i = 0; i < shape; ++i) product *= uniform();
    return -mean / shape * std::log(product);
  }

  // Takes time in proportion to the mean.
  int poisson(double mean) {
    constexpr double largest_part = 500;  // exp(-mean) must not underflow
    int count = 0;
    while (mean > 0) {
      const double limit = std::exp(-std::min(mean, largest_part));
      double product = uniform();
      for (; product > limit; ++count) product *= uniform();
      mean -= largest_part;
    }
    return count;
  }

 private:
  static constexpr uint64_t increment = 0x9E3779B97F4A7C15;

  static constexpr uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  uint64_t state_;
};

}  // namespace sluice
