// An event that would stall a stream is flagged, after a number of steps that every back end counts alike.
#include <fmt/format.h>

#include <fstream>

#include "test/support/program.h"

namespace sluice::test::crowded_events_test {
namespace {

using Json = nlohmann::json;

class CrowdedEvents : public Program {
 protected:
  template <class Row>
  void write(const std::string& file, const std::string& head, int rows, Row row) {
    std::ofstream text(folder / file);
    text << head << '\n';
    for (int i = 0; i < rows; ++i) text << row(i) << '\n';
  }
  bool is_flagged(const std::string& arguments) {
    std::vector<Json> causes;
    for (const char* backend : {"simt", "cpu"}) {
      EXPECT_EQ(sluice(fmt::format("run {} --backend {} --json -", arguments, backend)), 0) << err;
      causes.push_back(Json::parse(out).at("flagged_by_cause"));
    }
    EXPECT_EQ(causes[0], causes[1]);
    return causes[0].contains("too_many_combinations");
  }
};

TEST_F(CrowdedEvents, ClueCountsThePairsOfAllLayers) {
  // Each layer's two searches compare 300 x 300 pairs.
  write("a.csv", "x,y,layer,weight", 3000, [](int i) { return fmt::format("1,1,{},1", i % 10); });
  EXPECT_FALSE(is_flagged("clue a.csv --set clue.max_pairs=1.8e6"));
  EXPECT_TRUE(is_flagged("clue a.csv --set clue.max_pairs=1.79e6"));
  write("a.csv", "x,y,layer,weight", 20000, [](int /*i*/) { return "1,1,0,1"; });
  EXPECT_TRUE(is_flagged("clue a.csv"));
  EXPECT_CONTAINS(err, "see max_pairs_per_hit");
}

TEST_F(CrowdedEvents, Clue3dCountsThePairsOfNeighbouringBins) {
  write("a.csv", "x,y,z,eta,phi,r_over_absz,radius,layer,energy,isSilicon", 40000,
        [](int i) { return fmt::format("88,0,320,2,{},0.275,1,{},1,1", 0.05 * (i % 3), 47 + i % 4); });
  EXPECT_TRUE(is_flagged("clue3d a.csv"));
}

constexpr double its_radii[]{2.34, 3.14, 3.92, 19.6, 24.6, 34.4, 39.3};  // cm

TEST_F(CrowdedEvents, ASmallEventHasASmallBudget) {
  write("a.txt", "-1 0 0 0", 56,
        [](int i) { return fmt::format("{} {} 0 0 1e-6 1e-6 0 0 -1", i % 7, its_radii[i % 7]); });
  EXPECT_TRUE(is_flagged("its a.txt"));
  const Json layers = Json::parse(read_text(source_folder / "configuration/barrel12.json")).at("layers");
  write("a.csv", "hit_id,x,y,z", 240,
        [&](int i) { return fmt::format("{},{},0,0", i, layers[i % 12]["radius"].get<double>()); });
  EXPECT_TRUE(
      is_flagged("hough a.csv --geometry " + (source_folder / "configuration/barrel12.json").string()));
}

// Two tracks are mirror images in z, so their costs are equal, and they cross in one cluster of layer 3.
TEST_F(CrowdedEvents, ItsTracksOfEqualCostShareNoCluster) {
  const auto cluster = [](int layer, int side) {
    const double r = its_radii[layer];
    return fmt::format("{} {} 0 {} 1e-6 1e-6 0 0 -1", layer, r, side * (1 - r / its_radii[3]));
  };
  for (const int apart : {13, 4099}) {
    write("a.txt", "-1 0 0 -1\n-1 0 0 1", apart + 1, [&](int i) {
      if (i == 0 || i == apart) return cluster(6, i == 0 ? 1 : -1);
      if (i <= 6) return cluster(i - 1, 1);
      if (i <= 12 && i != 10) return cluster(i - 7, -1);
      return fmt::format("4 -24.6 0 {} 1e-6 1e-6 0 3.14159 -1", 0.01 * i);
    });
    for (const char* backend : {"simt", "cpu"}) {
      ASSERT_EQ(sluice(fmt::format("run its a.txt --set its_vertices.source=input --backend {}", backend)), 0)
          << err;
      EXPECT_CONTAINS(out, " 2 tracks, 13 hits") << apart;  // the loser goes without
    }
  }
}

}  // namespace
}  // namespace sluice::test::crowded_events_test
