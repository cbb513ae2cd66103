#include "host/validation/barrel_validator.h"

#include <map>
#include <nlohmann/json.hpp>

#include "host/io/bank_arrays.h"
#include "host/io/its_text.h"
#include "test/support/reference.h"

namespace sluice::test {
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
}  // namespace sluice::test
