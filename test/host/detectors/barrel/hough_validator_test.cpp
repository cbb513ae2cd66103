#include "host/detectors/barrel/validation/hough_validator.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>
#include <random>

#include "host/detectors/barrel/trackml/score.h"

namespace sluice::test::hough_validator_test {

using Labels = std::vector<hough::Label>;
using Tracks = std::vector<int64_t>;
using Rows = std::vector<uint32_t>;

// Each hit weighs 1.
double score_of(const std::vector<int32_t>& particles, const Tracks& tracks) {
  Labels labels;
  labels.reserve(particles.size());
  for (const int32_t particle : particles) labels.push_back({particle, particle < 0 ? 0.F : 1.F});
  return trackml::score(labels, tracks).value();
}

TEST(TrackmlScore, NeedsBothMajoritiesStrictly) {
  EXPECT_EQ(score_of({0, 0, 1, 1}, {5, 5, 0, 0}), 1);
  EXPECT_EQ(score_of({0, 0, 1, 1}, {1, 1, 1, 1}), 0) << "half of the track";
  EXPECT_EQ(score_of({0, 0, 0, 0}, {1, 1, 2, 2}), 0) << "half of the particle";
  EXPECT_EQ(score_of({0, 0, 0, 0}, {1, 1, 1, 2}), 0.75) << "a pure stub earns nothing";
  EXPECT_EQ(score_of({0, 0, 0, 1}, {1, 1, 1, 1}), 0.75) << "nor does a whole particle in another's track";
  EXPECT_EQ(score_of({0, 0, -1, -1}, {1, 1, 1, 1}), 0) << "noise dilutes";
  EXPECT_FALSE(trackml::score({}, {}));
}

// Track by track, as the rule is worded.
double brute_force_score(const Labels& labels, const Tracks& tracks, int kinds) {
  double earned = 0, total = 0;
  for (const hough::Label& label : labels) total += label.weight;
  for (int track = 0; track < kinds; ++track) {
    for (int particle = -1; particle < kinds; ++particle) {
      int in_track = 0, in_particle = 0, shared = 0;
      double weight = 0;
      for (size_t h = 0; h < labels.size(); ++h) {
        if (tracks[h] == track) ++in_track;
        if (labels[h].particle != particle) continue;
        ++in_particle;
        if (tracks[h] != track) continue;
        ++shared;
        weight += labels[h].weight;
      }
      if (2 * shared > in_track && 2 * shared > in_particle) earned += weight;
    }
  }
  return earned / total;
}

TEST(TrackmlScore, AgreesWithBruteForce) {
  std::mt19937 random(5);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (int trial = 0; trial < 500; ++trial) {
    const int kinds = 1 + below(6);
    Labels labels(1 + below(24));
    Tracks tracks;
    for (hough::Label& label : labels) {
      label = {below(kinds) - 1, static_cast<float>(1 + below(9))};
      tracks.push_back(below(2) == 0 ? label.particle + 1 : below(kinds));
    }
    ASSERT_DOUBLE_EQ(trackml::score(labels, tracks).value(), brute_force_score(labels, tracks, kinds))
        << trial;
  }
}

TEST(TrackmlScore, ASharedHitGoesToTheFirstTrack) {
  EXPECT_EQ(trackml::track_of_each_hit(5, {{3, 1}, {1, 0}}), (Tracks{2, 1, 0, 1, 0}));
}

// After the path s. A positive curvature turns to the left, and `offset` moves the circle that way, and
// `left` the point.
MeasuredPoint on_circle(double k, double phi, double offset, double s, double left = 0) {
  const double u = std::sin(k * s) * (1 / k - left), v = offset + 1 / k - std::cos(k * s) * (1 / k - left);
  return {u * std::cos(phi) - v * std::sin(phi), u * std::sin(phi) + v * std::cos(phi), 0.02};
}

TEST(ReferenceCircleFit, RecoversAnyCircle) {
  for (const double radius : {250., -1700., 1e6}) {
    for (const double phi : {0., 1., std::numbers::pi}) {
      for (const double offset : {0., 0.8}) {
        std::vector<MeasuredPoint> points;
        // Pairs straddle the circle, which only geometric distances average out.
        for (const double s : {300, 40, 600, 110, 450})
          for (const double left : {-0.5, 0.5}) points.push_back(on_circle(1 / radius, phi, offset, s, left));
        const ReferenceCircle free = fit_reference_circle(points, false).value();
        EXPECT_NEAR(free.radius / std::abs(radius), 1, 1e-7);
        EXPECT_NEAR(std::remainder(free.phi - phi, 2 * std::numbers::pi), 0, 1e-8);
        const double forced = fit_reference_circle(points, true).value().radius;
        EXPECT_EQ(std::abs(forced / free.radius - 1) < 1e-6, offset == 0);
      }
    }
  }
  EXPECT_FALSE(fit_reference_circle(std::vector<MeasuredPoint>(2, {1, 1, 1}), false));
  EXPECT_FALSE(fit_reference_circle(std::vector<MeasuredPoint>(5, {0, 0, 1}), true));
}

TEST(ResidualSpreadTest, TheCoreIgnoresTails) {
  ResidualSpread spread;
  EXPECT_FALSE(spread.core());
  for (int i = 0; i < 999; ++i) spread.add(i % 2 == 0 ? i : -i);
  spread.add(1e9);
  EXPECT_NEAR(spread.core().value(), 682, 1);
  EXPECT_GT(spread.rms().value(), 1e7);
}

class HoughValidatorTest : public testing::Test {
 protected:
  HoughValidatorTest() {
    geometry.tracker.tesla = 2;
    geometry.tracker.count = 8;
    for (int l = 0; l < 8; ++l)
      geometry.tracker.surfaces[l] = {
          Surface::cylinder, static_cast<float>(50 * (l + 1)), -1000, 1000, 0, 0.01F, 0.02F, 0.02F};
    geometry.routes = hough::find_routes(geometry);
  }
  static double radius_at(double pt) { return pt / (2 * curvature_per_tesla); }
  // It leaves along -x, where phi wraps. Returns the rows of its hits.
  Rows add_particle(float pt, int hits, float made_at = 0) {
    const double k = 1 / radius_at(pt);
    Rows rows;
    for (int l = 0; l < hits; ++l) {
      const double s = 2 * std::asin(k * geometry.tracker.surfaces[l].position / 2) / k;
      const MeasuredPoint point = on_circle(k, std::numbers::pi, 0, s);
      rows.push_back(truth.hits.size());
      truth.hits.push_back({0, l, static_cast<float>(point.x), static_cast<float>(point.y), 0});
      truth.labels.push_back({static_cast<int32_t>(truth.particles.size()), 1});
    }
    truth.particles.push_back({0, made_at, 0, -pt, 0, 0, -1});
    return rows;
  }

  hough::Description geometry;
  HoughValidator::Truth truth;
};

TEST_F(HoughValidatorTest, CountsFoundFakeAndCloneTracks) {
  const Rows found = add_particle(1000, 8), halved = add_particle(400, 8), diluted = add_particle(200, 7);
  const Rows too_short = add_particle(700, 6);
  add_particle(700, 8, 1.5F);
  Rows noise(7);
  std::iota(noise.begin(), noise.end(), truth.labels.size());
  truth.labels.resize(truth.labels.size() + noise.size(), {-1, 0});
  Rows mixed = diluted;
  mixed.insert(mixed.end(), noise.begin(), noise.end());
  const std::vector<Rows> tracks{
      found, {found[0], found[1]}, {halved.begin(), halved.begin() + 4}, mixed, noise, too_short};
  std::vector<std::optional<ReferenceCircle>> circles(tracks.size());
  circles[0] = {1.01 * radius_at(1000), 0.002 - std::numbers::pi};

  HoughValidator validator(geometry);
  validator.add(truth, tracks, circles);
  validator.add_flagged();
  const nlohmann::ordered_json summary = validator.summary();
  EXPECT_EQ(summary["efficiency"], nlohmann::ordered_json({{"selected", 1. / 3},
                                                           {"above_300_mev", 0.5},
                                                           {"below_500_mev", 0.},
                                                           {"500_mev_to_1_gev", nullptr},
                                                           {"above_1_gev", 1.},
                                                           {"eta_0_to_1", 1. / 3},
                                                           {"eta_above_1", nullptr}}));
  EXPECT_EQ(summary["fake_rate"], 2. / 6);
  EXPECT_EQ(summary["clone_rate"], 1. / 6);
  // The leftovers are a track too, in which the displaced particle has the majority.
  EXPECT_DOUBLE_EQ(summary["score"], (8. + 6 + 8) / 37 / 2);
  const auto& resolution = summary["resolution"];
  EXPECT_NEAR(resolution["tracks"]["radius"]["mean"], 0.01, 1e-6);
  EXPECT_NEAR(resolution["tracks"]["phi"]["mean"], 0.002, 1e-6);
  for (const char* fit : {"circle_fit", "circle_fit_through_origin"})
    for (const char* figure : {"radius", "phi"}) EXPECT_LT(resolution[fit][figure]["rms"], 1e-5);
  EXPECT_NE(validator.table().find("33.33%"), std::string::npos);
}

TEST_F(HoughValidatorTest, RefusesALabelWithoutAParticle) {
  add_particle(1000, 8);
  truth.particles.clear();
  HoughValidator validator(geometry);
  EXPECT_THROW(validator.add(truth, {}, {}), std::runtime_error);
  EXPECT_TRUE(validator.summary()["score"].is_null());
}

}  // namespace sluice::test::hough_validator_test
