#include "host/detectors/its/validation/barrel_validator.h"

#include <map>
#include <nlohmann/json.hpp>
#include <numbers>

#include "host/detectors/its/text.h"
#include "host/detectors/its/validation/collision_validator.h"
#include "host/io/mdf/bank_arrays.h"
#include "test/support/reference.h"

namespace sluice::test::barrel_validator_test {
namespace {

using Track = std::vector<uint32_t>;

Track seven_from(uint32_t first) {
  Track track;
  for (uint32_t i = 0; i < its::layers; ++i) track.push_back(first + i);
  return track;
}

TEST(BarrelValidator, FollowsTheDefinitions) {
  its::Truth truth;
  const auto add = [&](int32_t id, float pt, int16_t layers, int16_t primary) {
    truth.labels.insert(truth.labels.end(), its::layers, id);
    truth.particles.push_back({id, pt, 0, 0, 211, 0, 0, 0, 0, layers, primary, 1});
  };
  add(10, 200, 7, 1);   // found twice, on a bin's lower edge
  add(11, 300, 7, 1);   // has a wrong cluster
  add(12, 300, 7, 0);   // found, but a secondary
  add(13, 300, 6, 1);   // misses a layer
  add(14, 1000, 7, 1);  // found only in part
  truth.labels.insert(truth.labels.end(), its::layers, its::no_particle);

  BarrelValidator validator;
  validator.add(truth, {seven_from(0),
                        seven_from(0),
                        seven_from(8),
                        seven_from(14),
                        {28, 29, 30},
                        seven_from(35),
                        seven_from(1000),
                        {}});
  const auto summary = validator.summary();
  EXPECT_EQ(summary["tracks"], 8);
  EXPECT_EQ(summary["correct"], 3);
  EXPECT_EQ(summary["duplicates"], 1);
  EXPECT_EQ(summary["fake_rate"], 0.5);
  EXPECT_EQ(summary["clone_rate"], 0.125);
  EXPECT_EQ(summary["efficiency"]["all"], 1.0 / 3);
  EXPECT_EQ(summary["efficiency"]["pt_200_500"], 0.5);
  EXPECT_EQ(summary["efficiency"]["pt_above_1000"], 0);
  EXPECT_TRUE(summary["efficiency"]["pt_100_200"].is_null());
  EXPECT_NE(validator.table().find("33.33%"), std::string::npos);
}

TEST(BarrelValidator, PutsAPtThatIsNoNumberIntoNoBin) {
  BarrelValidator validator;
  validator.add({{}, {{1, NAN, 0, 0, 211, 0, 0, 0, 0, its::layers, 1, 1}}}, {});
  EXPECT_EQ(validator.summary()["categories"]["pt_100_200"]["particles"], 0);
}

// Particles of 250 MeV along x, each with seven clusters, from 0.1 mm beside and 0.2 mm ahead of (0, 0, 5).
its::Truth along_x(int particles) {
  its::Truth truth;
  for (int32_t id = 0; id < particles; ++id) {
    truth.labels.insert(truth.labels.end(), its::layers, id);
    truth.particles.push_back({id, 250, 0, std::asinh(0.5F), -211, 0.2F, 0.1F, 5, 0, 7, 1, -1});
  }
  return truth;
}

// Of such a particle, with every parameter off by `pull` standard deviations.
FittedHelix fit_off_by(double pull) {
  FittedHelix fit{{0, 0, 5}, {0.1, -0.1, 2 * std::numbers::pi, 0.5, -0.004}, {}, true};
  fit.variance.fill(1e-8);
  for (double& value : fit.value) value += pull * 1e-4;
  return fit;
}

TEST(BarrelValidator, BinsParticlesByTrueAndTracksByFittedMomentum) {
  its::Truth truth = along_x(2);
  truth.particles[1].eta = -2;
  truth.particles[1].phi = -0.1F;
  FittedHelix stiff = fit_off_by(1);
  stiff.value[FittedHelix::q_over_pt] = 0;
  BarrelValidator validator;
  validator.add(truth, {seven_from(0), seven_from(0), seven_from(1), seven_from(2)},
                {fit_off_by(1), fit_off_by(1), stiff, std::nullopt});
  const auto binned = validator.summary().at("binned");
  EXPECT_EQ(binned["efficiency"]["pt"]["edges"][3], 200);
  EXPECT_EQ(binned["efficiency"]["pt"]["share"][3], 0.5);
  EXPECT_EQ(binned["efficiency"]["eta"]["share"][0], 0);
  EXPECT_EQ(binned["efficiency"]["eta"]["share"][9], 1);
  EXPECT_EQ(binned["efficiency"]["phi"]["share"].front(), 1);
  EXPECT_EQ(binned["efficiency"]["phi"]["share"].back(), 0);
  EXPECT_EQ(binned["clone_rate"]["pt"]["share"][3], 0.5);
  EXPECT_EQ(binned["fake_rate"]["pt"]["share"].back(), 1);
  EXPECT_EQ(binned["fake_rate"]["eta"]["count"][9], 1);
  EXPECT_EQ(binned["fake_rate"]["eta"]["total"][9], 3);
  EXPECT_TRUE(binned["fake_rate"]["eta"]["share"][0].is_null());
}

TEST(BarrelValidator, PullsAreOfGoodFitsToCorrectPrimaries) {
  its::Truth truth = along_x(5);
  truth.particles[2].pdg = 2212;
  truth.particles[3].primary = 0;
  FittedHelix dropped_a_hit = fit_off_by(50);
  dropped_a_hit.is_good = false;
  BarrelValidator validator;
  validator.add(
      truth, {seven_from(0), seven_from(7), seven_from(14), seven_from(21), seven_from(28), seven_from(0)},
      {fit_off_by(-1), fit_off_by(1), fit_off_by(3), fit_off_by(50), dropped_a_hit, fit_off_by(50)});
  const auto fit = validator.summary().at("fit");
  EXPECT_EQ(fit["all"]["tracks"], 3);
  for (const char* key : {"dca_xy", "dca_z", "phi", "tan_lambda", "q_over_pt"}) {
    EXPECT_NEAR(fit["all"]["pull_mean"][key].get<double>(), 1, 0.01) << key;
    EXPECT_NEAR(fit["all"]["pull_width"][key].get<double>(), 2, 0.01) << key;
    EXPECT_NEAR(fit["all"]["residual_width"][key].get<double>(), 2e-4, 1e-6) << key;
    EXPECT_NEAR(fit["pions"]["pull_mean"][key].get<double>(), 0, 0.01) << key;
  }
  EXPECT_NE(validator.table().find("pull width"), std::string::npos);
}

TEST(BarrelValidator, ShortLabelsGiveNoPulls) {
  its::Truth truth = along_x(2);
  truth.particles[0].charge = 0;
  truth.particles[1].x = truth.particles[1].y = truth.particles[1].z = 0;
  BarrelValidator validator;
  validator.add(truth, {seven_from(0), seven_from(7)}, {fit_off_by(0), fit_off_by(0)});
  EXPECT_FALSE(validator.summary().contains("fit"));
  EXPECT_EQ(validator.table().find("pull"), std::string::npos);
}

TEST(CollisionValidator, PairsTheNearestFirstAndEachOnce) {
  CollisionValidator validator;
  EXPECT_TRUE(validator.summary()["largest_z_residual"].is_null());
  validator.add({{0, 0, 0}, {0, 0, 10}, {0, 0, 20}}, {{0, 0, 0.5F}, {0, 0, -0.25F}, {0, 0, 10}, {0, 0, 22}});
  const auto summary = validator.summary();
  EXPECT_EQ(summary["found"], 4);
  EXPECT_EQ(summary["matched"], 2);
  EXPECT_EQ(summary["fakes"], 2);
  EXPECT_EQ(summary["efficiency"], 2.0 / 3);
  EXPECT_EQ(summary["residual_mean"]["z"], -0.125);
  EXPECT_EQ(summary["largest_z_residual"], 0.25);
}

// Correct, duplicate and fake roads, then particles found and to be found.
std::vector<int> score_expected_roads(const std::string& sample) {
  const std::string stem = reference_data() / "its" / sample;
  std::map<int, std::vector<Track>> roads;
  std::istringstream text(read_text(stem + ".roads.txt.gz"));
  for (int event = 0, vertex = 0; text >> event >> vertex;) {
    for (uint32_t& cluster : roads[event].emplace_back(its::layers)) text >> cluster;
  }
  ItsText source({stem + ".events.txt.gz"}, [](const std::string& fault) { ADD_FAILURE() << fault; });
  BarrelValidator validator;
  for (int position = 0; const std::optional<RawEvent> event = source.next(); ++position) {
    validator.add(
        {read_bank_array<int32_t>(event->banks, its::label_bank, its::bank_version).value(),
         read_bank_array<its::TrueParticle>(event->banks, its::particle_bank, its::bank_version).value()},
        roads[position]);
  }
  const auto summary = validator.summary();
  const auto& all = summary["categories"]["all"];
  return {summary["correct"], summary["duplicates"], summary["fakes"], all["found"], all["particles"]};
}

TEST(BarrelValidator, AgreesWithAnIndependentScorer) {
  if (reference_data().empty())
    GTEST_SKIP() << "needs the ITS samples: set SLUICE_REFERENCE_DATA to the folder that holds its/";
  EXPECT_EQ(score_expected_roads("pp"), (std::vector{468, 58, 45, 465, 727}));
  EXPECT_EQ(score_expected_roads("pbpb_central"), (std::vector{10530, 1206, 3341, 10469, 14524}));
  EXPECT_EQ(score_expected_roads("pbpb_pileup4"), (std::vector{12531, 1495, 5558, 12431, 17241}));
}

}  // namespace
}  // namespace sluice::test::barrel_validator_test
