// Drafts of a detector, and the files of other programs, as a user runs them.
#include <fmt/format.h>

#include <fstream>

#include "host/detectors/barrel/description.h"
#include "host/detectors/barrel/hits.h"
#include "host/detectors/detector.h"
#include "test/support/program.h"
#include "test/support/reference.h"

namespace sluice::test::describe_test {
namespace {

class Describe : public Program {
 protected:
  nlohmann::json summary_of(const std::string& arguments) {
    EXPECT_EQ(sluice("run hough " + arguments + " --json summary.json"), 0) << err;
    return nlohmann::json::parse(text("summary.json"));
  }
};

TEST_F(Describe, BareHitsGiveTheSurfacesThatMadeThem) {
  for (const auto& [name, pile_up] :
       {std::pair{"telescope", 200}, {"barrel12", 3}, {"barrel_with_discs", 20}, {"trackml_whole", 60}}) {
    const std::filesystem::path file = source_folder / fmt::format("configuration/{}.json", name);
    const auto detector = make_detector("barrel12", file, "test");
    const Events events = drain(std::move(
        *detector->simulate({.events = 1, .seed = 5, .given = {{"--pile-up", std::to_string(pile_up)}}})));
    std::ofstream hits(folder / "hits.csv");
    hits << "hit_id,x,y,z\n";
    for (const hough::Hit& hit : hough::read_event_hits(events.at(0)).barrel)
      hits << fmt::format("{},{},{},{}\n", hit.id, hit.x, hit.y, hit.z);
    hits.close();
    ASSERT_EQ(sluice("describe hits.csv -o detector.json"), 0) << err;

    const hough::Description truth = hough::read_description(file),
                             draft = hough::read_description(folder / "detector.json");
    // TrackML has twelve pairs of discs in which one ring nearly touches the other.
    EXPECT_EQ(draft.tracker.count, truth.tracker.count - (truth.tracker.count == 48 ? 12 : 0)) << name;
    EXPECT_EQ(draft.tracker.is_telescope, truth.tracker.is_telescope) << name;
    for (const Surface& surface : truth.surfaces()) {
      EXPECT_TRUE(std::ranges::any_of(draft.surfaces(),
                                      [&](const Surface& other) {
                                        return other.shape == surface.shape &&
                                               std::abs(other.position - surface.position) < 1.5 &&
                                               other.high >
                                                   surface.high - 0.15 * (surface.high - surface.low) &&
                                               other.low < surface.low + 0.15 * (surface.high - surface.low);
                                      }))
          << name << " at " << surface.position;
    }
    EXPECT_EQ(summary_of("hits.csv --geometry .").at("events").at("accepted"), 1) << name;
  }
}

TEST_F(Describe, ADraftFindsTheTracksOfAnyTestBeam) {
  struct Beam {
    std::vector<double> planes;
    int tracks;
    double width, slope;
    int holes_every = 0;
  };
  const std::vector<double> six{0, 150, 300, 450, 600, 750};
  for (const auto& [planes, tracks, width, slope, holes_every] :
       {Beam{six, 20, 0.5, 0.01}, Beam{six, 500, 10, 0}, Beam{six, 3, 0.2, 0},
        Beam{{0, 2, 300, 302, 1000, 1002}, 60, 10, 0}, Beam{{0, 25, 50, 10000, 10025, 10050}, 20, 20, 0},
        Beam{{0, 100, 200, 300}, 20, 10, 0, 7}}) {
    std::ofstream hits(folder / "hits.csv");
    hits << "hit_id,x,y,z\n";
    for (int t = 0, id = 0; t < tracks; ++t) {
      // Evenly over a square.
      const double x = width * std::fmod(0.7548777 * t, 1), y = width * std::fmod(0.5698403 * t, 1);
      for (const double z : planes) {
        if (++id; holes_every == 0 || id % holes_every != 0)
          hits << fmt::format("{},{},{},{}\n", id, x + slope * z, y, z);
      }
    }
    hits.close();
    ASSERT_EQ(sluice("describe hits.csv -o detector.json"), 0) << err;
    EXPECT_EQ(hough::read_description(folder / "detector.json").tracker.count, planes.size());
    ASSERT_EQ(sluice("run hough hits.csv --geometry . --dump out"), 0) << err;
    const auto found = std::ranges::count(text("out/straight_tracks.csv"), '\n') - 1;
    EXPECT_LE(found, tracks);
    EXPECT_GE(found, 0.9 * tracks);
  }
}

TEST_F(Describe, AStrayHitMovesNoSurface) {
  std::ofstream hits(folder / "hits.csv");
  hits << "hit_id,x,y,z,volume_id,layer_id\n0,250,0,10,1,0\n";
  for (int id = 1; id <= 300; ++id) {
    const double r = 50 * (1 + id % 3);
    hits << fmt::format("{},{},{},{},1,{}\n", id, r * std::cos(id), r * std::sin(id), id - 150, id % 3);
  }
  hits.close();
  ASSERT_EQ(sluice("describe hits.csv -o detector.json"), 0) << err;
  const Surface first = hough::read_description(folder / "detector.json").tracker.surfaces[0];
  EXPECT_NEAR(first.position, 50, 1e-3);
  EXPECT_EQ(first.half_depth, 0);
}

TEST_F(Describe, TrackMlsModulesGiveADetectorThatHoldsItsHits) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::string data = reference_data() / "trackml";
  ASSERT_EQ(sluice("describe " + data + "/detectors.csv.gz -o detector.json"), 0) << err;
  EXPECT_EQ(hough::read_description(folder / "detector.json").names.size(), 48);
  const auto summary = summary_of(data + "/resimulated/event900021069-hits.csv.gz --geometry . --validate");
  EXPECT_EQ(err.find("off every surface"), std::string::npos) << err;
  EXPECT_GE(summary.at("validation").at("hough_tracks").at("efficiency").at("above_1_gev"), 0.98);
}

TEST_F(Describe, SaysWhatItLacks) {
  std::ofstream(folder / "few.csv") << "hit_id,x,y,z\n1,1,2,3\n";
  EXPECT_EQ(sluice("describe few.csv"), 1);
  EXPECT_CONTAINS(err, "few.csv: it shows 0 surfaces");
  expect_refusal("describe few.csv -o few.csv", "is an input");
}

TEST_F(Describe, ActsHitsAreTracked) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::filesystem::path acts = reference_data() / "../cases/acts-csv";
  if (!exists(acts)) GTEST_SKIP() << "needs the case acts-csv";
  const auto tracks =
      summary_of(
          fmt::format("{0}/event000000003-hits.csv --geometry {0}/barrel.json --validate", acts.string()))
          .at("validation")
          .at("hough_tracks");
  EXPECT_EQ(tracks.at("tracks"), 6);
  EXPECT_EQ(tracks.at("fakes"), 0);
}

}  // namespace
}  // namespace sluice::test::describe_test
