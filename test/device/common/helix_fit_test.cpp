// The fit and its functions as scalar code, for inputs that no track search would hand to them.
#define SLUICE_CPU
#include "device/common/helix_fit.h"

#include <gtest/gtest.h>

#include "test/support/barrel_toy.h"

namespace sluice::test::helix_fit_test {
namespace {

struct ToyStops {
  const BarrelToy& toy;
  const ToyHits& hits;
  int hole;
  int size = its::layers - (hole == its::layers - 1 ? 1 : 0);

  [[nodiscard]] bool is_hole(int l) const { return l == hole; }
  [[nodiscard]] BarrelPoint<float> position(int l) const {
    return {hits[l].x, hits[l].y, hits[l].z, std::hypot(hits[l].x, hits[l].y)};
  }
  [[nodiscard]] Stop stop(int l) const {
    const its::Cluster& c = hits[l];
    const Direction<float> n = direction_of(c.alpha);
    return {
        {{n, c.x * n.cosine + c.y * n.sine}, c.y * n.cosine - c.x * n.sine, c.z, c.var_u, c.var_z, c.cov_uz},
        is_hole(l),
        {toy.barrel.layers[l].thickness},
        {toy.barrel.tesla, 0}};
  }
};

struct Fit {
  using Filter = HelixFilter<float>;
  Filter result;
  int status, outlier;
};

// Also checks what a fit that has not failed promises.
Fit checked_fit(const BarrelToy& toy, const ToyHits& hits, float energy_loss = BarrelToy::energy_loss,
                int hole = -1) {
  const ToyStops stops{toy, hits, hole};
  const HelixModel model{BarrelToy::mass, energy_loss};
  float states[its::layers * HelixFit<ToyStops>::state_words];
  const int outlier = HelixFit(stops, model).find_outlier(25, Lanes::full(0), states, 1);
  HelixFit helix(stops, model);
  helix.filter(outlier);
  helix.go_to_beam(BarrelToy::vertex.x, BarrelToy::vertex.y, toy.barrel.pipe_radius,
                   toy.barrel.pipe_thickness);
  const Fit fit{helix.result, helix.is_sound() ? (outlier < 0 ? fit_good : fit_dropped_a_hit) : fit_failed,
                outlier};
  if (fit.status == fit_failed) return fit;
  EXPECT_TRUE(std::isfinite(fit.result.chi2) && fit.result.chi2 >= 0) << fit.result.chi2;
  for (int i = 0; i < Fit::Filter::parameters; ++i) {
    const float variance = fit.result.state.variance(i);
    EXPECT_TRUE(std::isfinite(fit.result.state.x[i])) << i;
    EXPECT_TRUE(std::isfinite(variance) && variance > 0) << i << ": " << variance;
  }
  return fit;
}

TEST(HelixFit, RecoversHelicesFrom50MevToStraight) {
  const BarrelToy toy(0);
  for (const double q_over_pt : {0.02, -0.02, 0.01, -1e-3, 1e-4, -1e-6, 1e-6, 0.}) {
    for (const double phi : {0., 1., 3.1416, 5.}) {
      const Fit fit = checked_fit(toy, toy.ideal({0, 0, phi, 0.7, q_over_pt}), 0);
      EXPECT_EQ(fit.status, fit_good) << q_over_pt;
      EXPECT_LT(fit.result.chi2, 0.01) << q_over_pt;
      EXPECT_NEAR(fit.result.state.x[Fit::Filter::q_over_pt], q_over_pt, 2e-8 + 1e-4 * std::abs(q_over_pt));
      EXPECT_NEAR(fit.result.state.x[Fit::Filter::tan_lambda], 0.7, 1e-4) << q_over_pt;
    }
  }
}

TEST(HelixFit, AHoleHasNoSayAndKeepsItsMaterial) {
  BarrelToy toy(4);
  for (int hole = 0; hole < its::layers; ++hole) {
    constexpr int tracks = 400;
    double chi2 = 0, pulls2 = 0;
    for (int t = 0; t < tracks; ++t) {
      const Helix truth = toy.draw(300, 3000);
      ToyHits hits = toy.shoot(truth);
      hits[hole].z += 1;
      const Fit fit = checked_fit(toy, hits, BarrelToy::energy_loss, hole);
      ASSERT_NE(fit.status, fit_failed);
      chi2 += fit.result.chi2;
      pulls2 += square(fit.result.state.x[Fit::Filter::tan_lambda] - truth[3]) /
                fit.result.state.variance(Fit::Filter::tan_lambda);
    }
    EXPECT_NEAR(chi2 / tracks, 7, 0.7) << hole;
    EXPECT_NEAR(std::sqrt(pulls2 / tracks), 1, 0.12) << hole;
  }
}

TEST(HelixFit, ErrorsThatAreNoCovarianceFailIt) {
  BarrelToy toy(1);
  constexpr float v = 2.5e-5F;
  const std::array<float, 3> errors[]{{0, 0, 0},   {0, v, 0},     {v, 0, 0},   {-v, v, 0},      {v, -v, 0},
                                      {-v, -v, 0}, {v, v, 2 * v}, {v, v, NAN}, {INFINITY, v, 0}};
  for (const auto& [var_u, var_z, cov_uz] : errors) {
    for (int l = 0; l < its::layers; ++l) {
      ToyHits hits = toy.shoot(toy.draw(200, 1e4));
      hits[l].var_u = var_u;
      hits[l].var_z = var_z;
      hits[l].cov_uz = cov_uz;
      EXPECT_EQ(checked_fit(toy, hits).status, fit_failed) << var_u << ' ' << var_z << ' ' << cov_uz;
    }
  }
}

TEST(HelixFit, VariancesStayPositiveForAnySizeOfError) {
  BarrelToy toy(2);
  for (const float variance : {1e-12F, 1e-8F, 1.F, 1e4F}) {
    for (int repeat = 0; repeat < 20; ++repeat) {
      ToyHits hits = toy.ideal(toy.draw(50, 1e6));
      for (its::Cluster& hit : hits) {
        hit.var_u = hit.var_z = variance;
        hit.cov_uz = 0;
      }
      EXPECT_NE(checked_fit(toy, hits).status, fit_failed) << variance;
    }
  }
}

TEST(HelixFit, CoincidentHitsGiveAStatus) {
  BarrelToy toy(3);
  const ToyHits hits = toy.shoot(toy.draw(500, 501));
  for (int from = 0; from < its::layers; ++from) {
    for (int to = 0; to < its::layers; ++to) {
      ToyHits twice = hits;
      twice[to] = hits[from];
      // The first guess is a circle through the first and the last layer.
      const bool has_no_circle = from != to && from % 6 == 0 && to % 6 == 0;
      const int status = checked_fit(toy, twice).status;
      EXPECT_TRUE(status == fit_failed || !has_no_circle) << from << ' ' << to;
    }
    ToyHits same;
    same.fill(hits[from]);
    EXPECT_EQ(checked_fit(toy, same).status, fit_failed);
  }
}

TEST(DeviceMath, HoldsItsStatedAccuracy) {
  double direction = 0, arc = 0, logarithm = 0;
  for (int i = 1; i <= 100000; ++i) {
    const float share = static_cast<float>(i) / 100000;
    const float angle = 40 * share - 20, x = 0.4F * share, a = std::exp(angle);
    direction = std::max({direction, std::abs(direction_of(angle).cosine - std::cos(double{angle})),
                          std::abs(direction_of(angle).sine - std::sin(double{angle}))});
    arc = std::max(arc, std::abs(arc_over_chord(x) - std::asin(double{x}) / x));
    logarithm = std::max(logarithm, std::abs(rough_log(a) - std::log(double{a})));
  }
  EXPECT_LT(direction, 3e-7);
  EXPECT_LT(arc, 1e-5);
  EXPECT_LT(logarithm, 7e-4);
}

}  // namespace
}  // namespace sluice::test::helix_fit_test
