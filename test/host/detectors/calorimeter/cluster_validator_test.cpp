#include "host/detectors/calorimeter/cluster_validator.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace sluice::cluster_validator_test {

// Each hit is {object, cluster, weight}.
nlohmann::ordered_json judge(const std::vector<ClusterValidator::Hit>& hits, double least_energy = 1) {
  ClusterValidator validator(least_energy);
  validator.add(hits);
  return validator.summary();
}

TEST(ClusterValidator, APerfectGroupingMayBeNumberedInAnyWay) {
  const auto figures = judge({{7, 900, 2}, {int64_t{1} << 40, 0, 3}, {7, 900, 1}, {-1, -1, 5}});
  EXPECT_EQ(figures["objects"], 2);
  EXPECT_EQ(figures["efficiency"], 1);
  for (const char* rate : {"fake_rate", "merge_rate", "split_rate"}) EXPECT_EQ(figures[rate], 0) << rate;
  EXPECT_EQ(figures["energy_response"]["mean"], 1);
  EXPECT_EQ(figures["energy_response"]["spread"], 0);
}

TEST(ClusterValidator, AMatchTakesMoreThanHalfOfTheEnergyNotOfTheHits) {
  EXPECT_EQ(judge({{0, 0, 3}, {0, -1, 1}, {0, -1, 1}})["efficiency"], 1);
  EXPECT_EQ(judge({{0, 0, 1}, {0, 0, 1}, {0, -1, 2}})["efficiency"], 0);
}

TEST(ClusterValidator, ObjectsThatShareAMatchAreMerged) {
  const auto figures = judge({{0, 0, 9}, {1, 0, 1}, {2, 1, 1}, {3, -1, 1}});
  EXPECT_EQ(figures["efficiency"], 0.75);
  EXPECT_EQ(figures["merge_rate"], 0.5);
}

TEST(ClusterValidator, ASplitTakesTwoPiecesOfAFifth) {
  EXPECT_EQ(judge({{0, 0, 8}, {0, 1, 2}})["split_rate"], 1);
  EXPECT_EQ(judge({{0, 0, 8}, {0, 1, 1}, {0, 2, 1}})["split_rate"], 0);
}

TEST(ClusterValidator, OnlyNoiseMakesFakes) {
  const auto figures = judge({{0, 0, 2}, {-1, 0, 3}, {1, 1, 0.5}, {2, 2, 2}, {-1, 2, 2}, {-5, 3, 1}});
  EXPECT_EQ(figures["objects"], 2);
  EXPECT_EQ(figures["fake_rate"], 0.5);
}

TEST(ClusterValidator, EventsAddUpWithoutSharingLabels) {
  ClusterValidator validator(1);
  EXPECT_TRUE(validator.summary()["efficiency"].is_null());
  validator.add(std::vector<ClusterValidator::Hit>{{0, 0, 3}, {0, -1, 1}});
  validator.add({});
  validator.add(std::vector<ClusterValidator::Hit>{{0, 0, 4}, {-1, 0, 1}});
  const auto figures = validator.summary();
  EXPECT_EQ(figures["merge_rate"], 0);
  EXPECT_DOUBLE_EQ(figures["energy_response"]["mean"].get<double>(), 1);
  EXPECT_DOUBLE_EQ(figures["energy_response"]["spread"].get<double>(), std::sqrt(0.125));
  EXPECT_NE(validator.table().find("true objects: 2"), std::string::npos);
}

}  // namespace sluice::cluster_validator_test
