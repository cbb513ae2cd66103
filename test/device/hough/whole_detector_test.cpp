// Discs, planes, field maps and overlapping modules.
#include <fstream>
#include <set>

#include "device/hough/collections.h"
#include "host/detectors/barrel/banks.h"
#include "host/detectors/detector.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::whole_detector_test {
namespace {

using Json = nlohmann::json;

Json shipped(const std::string& name) {
  return Json::parse(std::ifstream(source_folder / "configuration" / (name + ".json")));
}

struct Tracked {
  explicit Tracked(const Json& description) {
    std::ofstream(folder / "detector.json") << description;
    detector = make_detector("barrel12", folder.path(), "test");
  }

  [[nodiscard]] Events simulate(uint64_t events, int pile_up) const {
    return drain(std::move(*detector->simulate(
        {.events = events, .seed = 41, .given = {{"--pile-up", std::to_string(pile_up)}}})));
  }

  // The validation, with the digest.
  [[nodiscard]] nlohmann::ordered_json run(const Events& events,
                                           const std::vector<std::string>& assignments = {},
                                           const std::string& on = "cpu") const {
    const Backend backend = open_backend(on);
    const Engine engine(backend, load_sequence("hough", assignments), {.streams = 1});
    const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
    const auto validation = detector->validation(engine.sequence(), {complain, complain});
    MemorySource source(events);
    const RunSummary summary =
        engine.run(source, detector->conditions(), {.keep_collections = true, .keep_whole_events = true},
                   {validation.get()});
    EXPECT_EQ(summary.flagged, 0);
    auto result = validation->summary().at("hough_tracks");
    result["digest"] = summary.digest;
    return result;
  }

  ScratchFolder folder;
  std::unique_ptr<Detector> detector;
};

void expect_standard_pulls(const nlohmann::ordered_json& tracks, size_t parameters) {
  EXPECT_EQ(tracks.at("fit").at("pull").size(), parameters);
  for (const auto& [key, pull] : tracks.at("fit").at("pull").items()) {
    EXPECT_NEAR(pull.at("mean").get<double>(), 0, 0.1) << key;
    EXPECT_NEAR(pull.at("core").get<double>(), 1, 0.1) << key;
  }
}

TEST(WholeDetector, ATelescopeGivesStraightTracks) {
  const Tracked telescope(shipped("telescope"));
  const auto tracks = telescope.run(telescope.simulate(100, 20));
  EXPECT_GE(tracks.at("efficiency").at("selected"), 0.995);
  EXPECT_LE(tracks.at("fake_rate").get<double>() + tracks.at("clone_rate").get<double>(), 0.002);
  expect_standard_pulls(tracks, 4);
}

TEST(WholeDetector, ATelescopesPlanesMayBeAnywhereAndInAnyOrder) {
  Json description = shipped("telescope");
  description["beam"]["divergence"] = 0.02;
  for (int p = 0; const double z : {-20., -90., 35., -60., 110., 70.})
    description["surfaces"][p++].update(
        {{"z", z}, {"x", 100}, {"y", -40}, {"half_y", 12}, {"error_y", 0.03}});
  const Tracked telescope(description);
  const auto tracks = telescope.run(telescope.simulate(100, 20));
  EXPECT_GE(tracks.at("efficiency").at("selected"), 0.99);
  expect_standard_pulls(tracks, 4);
}

TEST(WholeDetector, ABarrelWithDiscsFindsTracksAtEveryEta) {
  const Tracked barrel(shipped("barrel_with_discs"));
  const auto tracks = barrel.run(barrel.simulate(10, 5), {"hough_tracks.min_pt=70"});
  EXPECT_GE(tracks.at("efficiency").at("above_300_mev"), 0.995);
  for (const char* key : {"eta_0_to_1", "eta_1_to_2", "eta_2_to_3", "eta_above_3"})
    EXPECT_GE(tracks.at("efficiency").at(key), 0.95) << key;
  EXPECT_LE(tracks.at("fake_rate"), 0.002);
  expect_standard_pulls(tracks, 5);
}

TEST(WholeDetector, PlanesMayStandInForDiscs) {
  Json description = shipped("barrel_with_discs");
  for (Json& surface : description["surfaces"]) {
    if (surface["shape"] == "disc")
      surface = {{"shape", "plane"},  {"z", surface["z"]}, {"half_x", 400}, {"half_y", 300},
                 {"thickness", 0.01}, {"error_x", 0.01},   {"error_y", 0.2}};
  }
  const Tracked barrel(description);
  const auto tracks = barrel.run(barrel.simulate(10, 5));
  EXPECT_GE(tracks.at("efficiency").at("above_300_mev"), 0.97);
  expect_standard_pulls(tracks, 5);
}

TEST(WholeDetector, ABarrelNeedsNoField) {
  Json description = shipped("barrel_with_discs");
  description["field"]["tesla"] = 0;
  description["beam"]["momentum"] = 1500;
  const Tracked barrel(description);
  const auto tracks = barrel.run(barrel.simulate(10, 5));
  EXPECT_GE(tracks.at("efficiency").at("selected"), 0.99);
  expect_standard_pulls(tracks, 4);
}

TEST(WholeDetector, TheFieldMapAndOverlapsOfTrackMlAreFollowed) {
  const Tracked whole(shipped("trackml_whole"));
  const auto tracks = whole.run(whole.simulate(1, 40), {"hough_tracks.min_pt=150"});
  EXPECT_GE(tracks.at("efficiency").at("above_300_mev"), 0.99);
  EXPECT_LE(tracks.at("fake_rate"), 0.03);
  // Soft tracks in a crowd take some wrong hits, which widens the pulls and gives them tails.
  for (const auto& [key, pull] : tracks.at("fit").at("pull").items())
    EXPECT_NEAR(pull.at("core").get<double>(), 1.1, 0.1) << key;
}

TEST(WholeDetector, ScoresAboveMikado) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const Tracked whole(shipped("trackml_whole"));
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  whole.detector->reading.with_truth = true;
  const Events events = drain(std::move(*whole.detector->read(
      {reference_data() / "trackml/resimulated/event900021069-hits.csv.gz"}, {complain, complain})));
  const auto tracks = whole.run(events, {"hough_tracks.min_pt=150"});
  EXPECT_GE(tracks.at("score"), 0.96);
  EXPECT_LE(tracks.at("fake_rate"), 0.01);
  EXPECT_GE(whole.run(events).at("efficiency").at("above_1_gev"), 0.995);
}

TEST(WholeDetector, AWrongDescriptionIsRefusedWithItsPath) {
  for (const auto& [name, path, value] : std::vector<std::tuple<std::string, std::string, Json>>{
           {"trackml_whole", "/surfaces/3/shape", "cone"},
           {"trackml_whole", "/surfaces/12/max_radius", 5},
           {"trackml_whole", "/surfaces/12/z", 0},
           {"trackml_whole", "/surfaces/2/error_u", "fine"},
           {"trackml_whole", "/field/z/2", 100},
           {"trackml_whole", "/field/bz/1", {1, 2}},
           {"trackml_whole", "/field/br/0/0", nullptr},
           {"trackml_whole", "/tubes/0/radius", 3},
           {"trackml_whole", "/min_hits", 2.5},
           {"trackml_whole", "/surfaces", 7},
           {"telescope", "/beam/momentum", 0},
           {"telescope", "/min_pt", 100},
           {"telescope", "/surfaces/1/overlap", 0.1},
           {"barrel_with_discs", "/field/tesla", 0.001},
           {"barrel_with_discs", "/version", 2}}) {
    Json description = shipped(name);
    description[Json::json_pointer(path)] = value;
    EXPECT_CONTAINS(refusal([&] { const Tracked refused(description); }), "detector.json: " + path);
  }
  for (const auto& [object, key] : {std::pair<std::string, std::string>{"", "colour"},
                                    {"/field", "gauss"},
                                    {"/beam", "momentum"},
                                    {"/surfaces/0", "error_r"},
                                    {"/surfaces/20", "radius"}}) {
    Json description = shipped("trackml_whole");
    description[Json::json_pointer(object)][key] = 1;
    const std::string message = refusal([&] { const Tracked refused(description); });
    EXPECT_CONTAINS(message, fmt::format("detector.json: {}/{}", object, key));
  }
}

class WholeDetectorOn : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(WholeDetectorOn);

TEST_P(WholeDetectorOn, GivesTheDigestOfTheCpu) {
  for (const char* name : {"telescope", "trackml_whole"}) {
    Json description = shipped(name);
    for (Json& surface : description["surfaces"]) surface["noise"] = 10;
    const Tracked tracker(description);
    const Events events = tracker.simulate(few_on_simt(3, 1), few_on_simt(10, 2));
    const std::vector<std::string> soft{"hough_tracks.min_pt=300", "hough_tracks.sectors=2"};
    const auto tracks = tracker.run(events, soft, job.backend);
    EXPECT_GT(tracks.at("tracks"), 0);
    EXPECT_EQ(tracks, tracker.run(events, soft)) << name;
  }
}

// From (x, y, 0) along x, in ten cylinders of some depth. The first hit's id is `id`.
std::vector<hough::Hit> helix(const Json& description, double y, double radius, int id) {
  std::vector<hough::Hit> hits;
  for (int layer = 0; layer < 10; ++layer) {
    const double r = description["surfaces"][layer]["radius"], centre = y + radius;
    const double turn = std::acos((centre * centre + radius * radius - r * r) / (2 * centre * radius));
    if (std::isfinite(turn) && r > std::abs(y) + 15) {
      hits.push_back({id++, layer, static_cast<float>(radius * std::sin(turn)),
                      static_cast<float>(centre - radius * std::cos(turn)),
                      static_cast<float>(0.1 * radius * turn)});
    }
  }
  return hits;
}

TEST(WholeDetector, TheLastPassFindsTracksThatMissTheBeamLine) {
  const Json description = shipped("trackml_whole");
  const Tracked whole(description);
  for (const double d0 : {-15., 8., 18.}) {
    Event event;
    const auto hits = helix(description, d0, 3000, 1);
    append_bank_array(event, hough::hit_bank, hough::bank_version, hits, hough::hits_per_bank);
    const auto found = [&](const std::vector<std::string>& assignments) {
      return Trial{.sequence = load_sequence("hough", assignments), .geometry_folder = whole.folder.path()}
          .run_one(event);
    };
    const Outcome outcome = found({});
    ASSERT_EQ(outcome.read<HoughTracks>().size, 1) << d0;
    EXPECT_EQ(outcome.read<HoughTracks>().hits[0].size(), hits.size());
    EXPECT_NEAR(outcome.read<HoughTracks>().d0[0], d0, 0.05);
    EXPECT_NEAR(outcome.read<HoughTracks>().phi[0], 0, 1e-3);
    EXPECT_EQ(found({"hough_tracks.displaced_d0=0"}).read<HoughTracks>().size, 0) << d0;
  }
}

TEST(WholeDetector, BothHitsOfOverlappingModulesAreTakenButNoNeighbourInOneModule) {
  Json description = shipped("trackml_whole"), deeper = description;
  for (Json& surface : deeper["surfaces"]) {
    if (surface["shape"] == "cylinder") surface["radius"] = surface["radius"].get<double>() + 1.5;
  }
  std::vector<hough::Hit> hits = helix(description, 0, 3000, 1);
  const std::vector<hough::Hit> twins = helix(deeper, 0, 3000, 101);
  for (const int layer : {0, 4, 5, 9}) hits.push_back(twins[layer]);
  hits.push_back({200, 2, hits[2].x, hits[2].y, hits[2].z + 0.06F});
  Event event;
  append_bank_array(event, hough::hit_bank, hough::bank_version, hits, hough::hits_per_bank);
  const Outcome outcome =
      Trial{.sequence = load_sequence("hough"), .geometry_folder = Tracked(description).folder.path()}
          .run_one(event);
  const auto ids = outcome.read<TrackHits>();
  EXPECT_EQ(Ids(ids.id, ids.id + ids.size), (Ids{1, 101, 2, 3, 4, 5, 105, 6, 106, 7, 8, 9, 10, 110}));
}

}  // namespace
}  // namespace sluice::test::whole_detector_test
