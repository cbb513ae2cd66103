#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "host/simulation/interactions.h"
#include "host/simulation/random.h"

namespace sluice::test::physics_test {
namespace {

template <class Draw>
void expect_moments(const Draw& draw, double mean, double variance) {
  constexpr int count = 20000;
  double sum = 0, squares = 0;
  for (int i = 0; i < count; ++i) {
    const double offset = draw() - mean;
    sum += offset;
    squares += offset * offset;
  }
  EXPECT_NEAR(sum / count, 0, 4 * std::sqrt(variance / count));
  EXPECT_NEAR(squares / count / variance, 1, 0.08);
}

TEST(Random, DistributionsHaveTheirMeanAndVariance) {
  Random random(1, 0);
  expect_moments([&] { return random.uniform(2, 8); }, 5, 3);
  expect_moments([&] { return random.below(4); }, 1.5, 1.25);
  expect_moments([&] { return random.normal(3, 2); }, 3, 4);
  expect_moments([&] { return random.exponential(3); }, 3, 9);
  expect_moments([&] { return random.erlang(4, 6); }, 6, 9);
  expect_moments([&] { return random.poisson(7.6); }, 7.6, 7.6);
  expect_moments([&] { return random.poisson(800); }, 800, 800);
}

TEST(Random, NeighbouringStreamsAreUncorrelated) {
  uint64_t stream = 0;
  expect_moments(
      [&] {
        ++stream;
        return Random(1, stream).uniform() + Random(1, stream + 1).uniform() + Random(2, stream).uniform();
      },
      1.5, 0.25);
}

TEST(Interactions, ADecayConservesEnergyMomentumAndCharge) {
  Random random(1, 0);
  for (const int code :
       {pdg::k_short, pdg::lambda, -pdg::lambda, -pdg::sigma_minus, pdg::d_zero, pdg::pi_zero}) {
    const Vector3 momentum{300, -400, 5000};
    Flight flight({code, {1, 2, 3}, momentum}, 0);
    std::vector<Particle> daughters;
    decay(flight, random, daughters);
    ASSERT_EQ(daughters.size(), 2U);
    const auto energy = [](const Particle& d) { return std::hypot(norm(d.momentum), species(d.pdg).mass); };
    EXPECT_NEAR(energy(daughters[0]) + energy(daughters[1]), std::hypot(flight.p, flight.mass), 1e-6);
    EXPECT_LT(norm(daughters[0].momentum + daughters[1].momentum - momentum), 1e-6);
    EXPECT_EQ(charge_of(daughters[0].pdg) + charge_of(daughters[1].pdg), charge_of(code));
    EXPECT_FALSE(flight.alive);
  }
}

TEST(Interactions, ScatteringHasHighlandsWidthAndATail) {
  Random random(1, 0);
  std::vector<Particle> made;
  std::vector<double> angles;
  for (int i = 0; i < 20000; ++i) {
    Flight flight({pdg::muon, {}, {0, 0, 2000}}, 0);
    cross_material(flight, {0.01, 0}, random, made);
    angles.push_back(std::abs(flight.direction.x));
  }
  std::ranges::sort(angles);
  const double highland = 13.6 / 2000 * std::sqrt(0.01) * (1 + 0.038 * std::log(0.01));
  EXPECT_NEAR(angles[13650] / highland, 1, 0.08);
  EXPECT_GT(angles[19980], 5 * highland);  // a Gaussian would be at 3.3
}

TEST(Interactions, PhotonsConvertIntoClosePairs) {
  Random random(1, 0);
  int pairs = 0;
  for (int i = 0; i < 10000; ++i) {
    Flight photon({pdg::photon, {}, {0, 0, 2000}}, 0);
    std::vector<Particle> made;
    cross_material(photon, {0.09, 0}, random, made);
    if (made.size() != 2) continue;
    EXPECT_EQ(made[0].pdg, -made[1].pdg);
    if (norm(unit(made[0].momentum) - unit(made[1].momentum)) < 0.05) ++pairs;
  }
  EXPECT_NEAR(pairs, 700, 90);
}

}  // namespace
}  // namespace sluice::test::physics_test
