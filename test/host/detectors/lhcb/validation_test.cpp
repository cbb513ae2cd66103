#include <fmt/format.h>
#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "host/detectors/lhcb/validation/track_validator.h"
#include "host/detectors/lhcb/validation/vertex_validator.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/odin.h"
#include "test/support/reference.h"

namespace sluice::test::validation_test {
namespace {

using Json = nlohmann::ordered_json;
using Hits = std::vector<uint32_t>;
using Tracks = std::vector<Hits>;
using testing::HasSubstr;
using testing::Not;

Hits run_of(uint32_t first, size_t count) {
  Hits hits(count);
  std::iota(hits.begin(), hits.end(), first);
  return hits;
}
Hits velo_hits(uint32_t first, size_t count) { return run_of(0x20000000 + first, count); }
Hits ut_hits(uint32_t first, size_t count) { return run_of(0x30000000 + first, count); }
Hits operator+(Hits a, const Hits& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

TruthParticle pion(Hits in_velo, Hits in_ut = {}) {
  TruthParticle particle;
  particle.pdg = 211;
  particle.p = 10000;
  particle.pt = 1000;
  particle.eta = 3;
  particle.is_long = particle.has_velo = particle.has_ut = true;
  particle.velo_hits = std::move(in_velo);
  particle.ut_hits = std::move(in_ut);
  return particle;
}

Json validate(TrackKind kind, std::vector<TruthParticle> particles, const Tracks& tracks) {
  TrackValidator validator(kind);
  validator.add({std::move(particles), {}}, tracks);
  return validator.summary();
}

Json validate(std::vector<TruthVertex> truth, const std::vector<FoundVertex>& found) {
  VertexValidator validator;
  validator.add({{}, std::move(truth)}, found);
  return validator.summary();
}

TEST(TrackValidator, SevenOfTenVeloHitsMatchAndSixDoNot) {
  const Json seven = validate(TrackKind::velo, {pion(velo_hits(0, 14))}, {velo_hits(7, 10)});
  EXPECT_EQ(seven["fakes"], 0);
  EXPECT_EQ(seven["efficiency"]["long"], 1.0);
  EXPECT_EQ(seven["categories"]["long"]["purity"], 0.7);
  EXPECT_EQ(seven["categories"]["long"]["hit_efficiency"], 0.5);

  const Json six = validate(TrackKind::velo, {pion(velo_hits(0, 14))}, {velo_hits(8, 10)});
  EXPECT_EQ(six["fake_rate"], 1.0);
  EXPECT_EQ(six["efficiency"]["long"], 0.0);
}

TEST(TrackValidator, OneWrongUtHitIsForgivenAndTwoAreNot) {
  const auto fakes = [](const Hits& track) -> int {
    return validate(TrackKind::velo_ut, {pion(velo_hits(0, 5), ut_hits(0, 4))}, {track})["fakes"];
  };
  EXPECT_EQ(fakes(velo_hits(0, 5) + ut_hits(1, 4)), 0);
  EXPECT_EQ(fakes(velo_hits(0, 5) + ut_hits(2, 4)), 1);
  EXPECT_EQ(fakes(velo_hits(50, 5) + ut_hits(0, 4)), 1);
  EXPECT_EQ(fakes({}), 1);
}

TEST(TrackValidator, ARelativesHitsCountForTheMatchButNotForTheHitEfficiency) {
  TruthParticle mother = pion(velo_hits(0, 5)), daughter = pion({});
  mother.key = 7;
  mother.scifi_hits = run_of(0x50000000, 2);
  daughter.key = 8;
  daughter.mother_key = 7;
  daughter.mother_pdg = 211;
  daughter.scifi_hits = run_of(0x50000002, 16);
  const Json result =
      validate(TrackKind::long_track, {mother, daughter}, {velo_hits(0, 5) + run_of(0x50000000, 10)});
  EXPECT_EQ(result["categories"]["long"]["found"], 2);
  EXPECT_EQ(result["categories"]["long"]["hit_efficiency"], (2. / 2 + 8. / 16) / 2);
}

TEST(TrackValidator, MatchesBeyondTheFirstAreClones) {
  const Json result = validate(TrackKind::velo, {pion(velo_hits(0, 9)), pion(velo_hits(20, 4))},
                               {velo_hits(0, 3), velo_hits(3, 3), velo_hits(6, 3), velo_hits(20, 4)});
  EXPECT_EQ(result["categories"]["velo"]["found"], 2);
  EXPECT_EQ(result["categories"]["velo"]["clones"], 2);
  EXPECT_EQ(result["clone_rate"], 0.5);
}

TEST(TrackValidator, AHitCountsOnceForEachParticleThatOwnsIt) {
  const Json both =
      validate(TrackKind::velo, {pion(velo_hits(0, 4)), pion(velo_hits(1, 4))}, {velo_hits(0, 4)});
  EXPECT_EQ(both["categories"]["velo"]["found"], 2);
  EXPECT_EQ(validate(TrackKind::velo, {pion(velo_hits(0, 2) + velo_hits(0, 2))}, {velo_hits(0, 4)})["fakes"],
            1);
}

TEST(TrackValidator, AParticleOutsideEveryCategoryStillMakesItsTrackReal) {
  TruthParticle backward = pion(velo_hits(0, 4));
  backward.eta = -3;
  const Json result = validate(TrackKind::velo, {backward, pion({})}, {velo_hits(0, 4)});
  EXPECT_EQ(result["fakes"], 0);
  EXPECT_EQ(result["categories"]["velo"]["particles"], 0);
}

TEST(TrackValidator, ElectronsHaveCategoriesOfTheirOwnButCountAsSignal) {
  TruthParticle electron = pion(velo_hits(0, 4));
  electron.pdg = -11;
  electron.p = 5000;
  electron.from_b = electron.from_signal = true;
  const Json result = validate(TrackKind::velo, {electron}, {});
  std::vector<std::string> filled;
  for (const auto& [key, value] : result["efficiency"].items()) {
    if (!value.is_null()) filled.push_back(key);
  }
  EXPECT_THAT(filled, testing::ElementsAre("long_electrons", "long_from_b_electrons", "long_from_signal"));
}

TEST(Validators, UndefinedFiguresAreNullOrADash) {
  const TrackValidator tracks(TrackKind::velo_ut);
  const VertexValidator vertices;
  for (const Json& summary : {tracks.summary(), vertices.summary()}) {
    const Json flat = summary.flatten();
    for (const auto& [key, value] : flat.items()) {
      const bool is_binning = key.find("/edges/") != std::string::npos || key.ends_with("/limit");
      EXPECT_TRUE(is_binning || value.is_null() || value == 0.) << key;
    }
    EXPECT_TRUE(summary["fake_rate"].is_null());
  }
  EXPECT_THAT(tracks.table() + vertices.table(), Not(HasSubstr("nan")));
}

TEST(VertexValidator, CountsMatchesClonesAndFalseVertices) {
  const auto at = [](float z) { return FoundVertex{0, 0, z, 1, 1, 0.0625F}; };
  // Isolated; a close pair; too small to be reconstructible.
  const Json result = validate({{10, 0, 0, 0}, {4, 0, 0, 50}, {4, 0, 0, 58}, {3, 0, 0, 100}},
                               {at(0), at(1), at(1.25F), at(57), at(100)});
  EXPECT_EQ(result["found"], 5);
  EXPECT_EQ(result["reconstructible"], 3);
  EXPECT_EQ(result["matched"], 3);
  EXPECT_EQ(result["fakes"], 1);
  EXPECT_EQ(result["fake_rate"], 0.25);
  EXPECT_EQ(result["clone_rate"], 1.0 / 3);
  EXPECT_EQ(result["isolated"]["efficiency"], 2.0);
  EXPECT_EQ(result["close"]["efficiency"], 0.5);
}

TEST(VertexValidator, GivesResidualsAndPulls) {
  const Json result = validate({{9, 0, 0, 0}, {9, 0, 0, 100}}, {{1, 0, 1, 4, 1, 1}, {1, 0, 103, 4, 1, 1}});
  EXPECT_DOUBLE_EQ(result["residual_rms"]["z"], std::sqrt(5.0));
  EXPECT_DOUBLE_EQ(result["pull_mean"]["z"], 2);
  EXPECT_DOUBLE_EQ(result["pull_width"]["z"], std::sqrt(2.0));
  EXPECT_DOUBLE_EQ(result["pull_mean"]["x"], 0.5);
  EXPECT_DOUBLE_EQ(result["pull_width"]["x"], 0);
}

TEST(VertexValidator, AVertexWithoutTruthOrASoundErrorIsFalse) {
  using Limits = std::numeric_limits<float>;
  EXPECT_EQ(validate({}, {{0, 0, 0, 1, 1, 1}})["fakes"], 1);
  for (const float variance : {0.F, -1.F, Limits::quiet_NaN(), Limits::infinity()}) {
    EXPECT_EQ(validate({{9, 0, 0, 0}}, {{0, 0, 0, 1, 1, variance}})["fakes"], 1) << variance;
  }
}

// Allen's own tracks and vertices must score what Allen printed for them.
class AllenReference : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SLUICE_REQUIRE_REFERENCE_DATA();
    EventFiles files({test::lhcb_data("minbias_" + GetParam() + "_truth.mdf")},
                     [](const std::string& fault) { ADD_FAILURE() << fault; });
    while (const auto event = files.next()) {
      const auto id = read_odin(event->banks);
      auto truth = read_truth(event->banks);
      if (id && truth) truth_[id->number] = std::move(*truth);
    }
    ASSERT_EQ(truth_.size(), 10);
  }

  static std::filesystem::path reference(const std::string& name, const std::string& ending) {
    return test::lhcb_data("reference") / (name + "_" + GetParam() + ending);
  }

  // One validator's part of Allen's output, without the spaces.
  static std::string allen_output(const std::string& validator) {
    std::string text = test::read_text(reference("validation", ".txt"));
    text.erase(0, text.find(validator));
    text.resize(text.find("\n\n\n") + 1);
    std::erase(text, ' ');
    return text;
  }

  static std::map<uint64_t, Tracks> velo_tracks() {
    const test::Csv csv(reference("velo_tracks", ".csv.gz"));
    std::map<uint64_t, Tracks> tracks;
    for (size_t i = 0; i < csv.size(); ++i) tracks[csv.integer(i, "event")].push_back(csv.ids(i, "lhcb_ids"));
    return tracks;
  }

  Json expect_as_allen(TrackKind kind, const std::map<uint64_t, Tracks>& tracks,
                       const std::map<std::string, std::string>& allen_names) {
    TrackValidator validator(kind);
    for (const auto& [event, truth] : truth_) validator.add(truth, tracks.at(event));
    Json result = validator.summary();
    const std::string allen = allen_output(kind == TrackKind::velo ? "velo_validator" : "veloUT_validator");
    const auto percent = [](const Json& value) { return as_percent(value.get<double>()); };

    EXPECT_THAT(allen, HasSubstr(fmt::format(":{}/{}{}ghosts", result["fakes"].dump(),
                                             result["tracks"].dump(), percent(result["fake_rate"]))));
    for (const auto& [key, name] : allen_names) {
      const Json& row = result["categories"][key];
      EXPECT_THAT(allen,
                  HasSubstr(fmt::format(
                      "_{}:{}/{}{}({}),{}({})clones,pur{},hiteff{}\n", name, row["found"].dump(),
                      row["particles"].dump(), percent(result["efficiency"][key]),
                      percent(row["mean_event_efficiency"]), row["clones"].dump(), percent(row["clone_rate"]),
                      percent(row["purity"]), percent(row["hit_efficiency"]))));
    }
    std::istringstream table(validator.table());
    for (std::string line; std::getline(table, line);) EXPECT_LE(line.size(), 110);
    EXPECT_THAT(validator.table(), HasSubstr(percent(result["efficiency"]["long"])));
    return result;
  }

  std::map<uint64_t, LhcbTruth> truth_;
};

TEST_P(AllenReference, VeloTracks) {
  const Json result = expect_as_allen(TrackKind::velo, velo_tracks(),
                                      {{"velo", "velo"},
                                       {"long", "long"},
                                       {"long_p5", "long_P>5GeV"},
                                       {"long_strange", "long_strange"},
                                       {"long_strange_p5", "long_strange_P>5GeV"},
                                       {"long_electrons", "long_electrons"}});
  EXPECT_EQ(result["clone_rate"], result["categories"]["velo"]["clone_rate"]);
  EXPECT_TRUE(result["efficiency"]["long_from_b"].is_null());
}

TEST_P(AllenReference, VeloUtTracks) {
  const auto seeds = velo_tracks();
  const test::Csv csv(reference("velo_ut_tracks", ".csv.gz"));
  std::map<uint64_t, Tracks> tracks;
  for (size_t i = 0; i < csv.size(); ++i) {
    const uint64_t event = csv.integer(i, "event");
    tracks[event].push_back(seeds.at(event).at(csv.integer(i, "velo_track")) + csv.ids(i, "ut_lhcb_ids"));
  }
  const Json result = expect_as_allen(TrackKind::velo_ut, tracks,
                                      {{"velo", "velo"},
                                       {"velo_ut", "velo+UT"},
                                       {"velo_ut_p5", "velo+UT_P>5GeV"},
                                       {"velo_not_long", "velo+notLong"},
                                       {"velo_ut_not_long", "velo+UT+notLong"},
                                       {"velo_ut_not_long_p5", "velo+UT+notLong_P>5GeV"},
                                       {"long", "long"},
                                       {"long_p5", "long_P>5GeV"},
                                       {"long_electrons", "long_electrons"}});
  EXPECT_EQ(result["clone_rate"], result["categories"]["long"]["clone_rate"]);
  EXPECT_EQ(result["categories"]["long_p3_pt500"]["particles"], 234);
  EXPECT_EQ(result["categories"]["long_p3_pt500"]["found"], GetParam() == "retina" ? 220 : 221);
}

TEST_P(AllenReference, Vertices) {
  const test::Csv csv(reference("primary_vertices", ".csv"));
  std::map<uint64_t, std::vector<FoundVertex>> found;
  for (size_t i = 0; i < csv.size(); ++i) {
    const auto value = [&](const char* column) { return static_cast<float>(csv.number(i, column)); };
    found[csv.integer(i, "event")].push_back(
        {value("x"), value("y"), value("z"), value("var_x"), value("var_y"), value("var_z")});
  }
  VertexValidator validator;
  for (const auto& [event, truth] : truth_) validator.add(truth, found[event]);
  const Json result = validator.summary();

  const std::string allen = allen_output("pv_validator");
  const auto expect_line = [&](const char* name, double rate, int count, int total) {
    EXPECT_THAT(allen, HasSubstr(fmt::format("\n{}:{:.3f}({}/{})", name, rate, count, total)));
  };
  for (const auto& [name, group] :
       {std::pair("All", result), {"Isolated", result["isolated"]}, {"Close", result["close"]}}) {
    expect_line(name, group["efficiency"], group["matched"], group["reconstructible"]);
  }
  expect_line("Falserate", result["fake_rate"], result["fakes"], result["found"]);
  expect_line("Clones", result["clone_rate"], result["clones"], result["matched"]);
  EXPECT_NEAR(result["residual_rms"]["x"], 0.018, 0.002);
  if (GetParam() == "retina") {
    EXPECT_NEAR(result["residual_rms"]["z"], 0.16, 0.005);
  }
  EXPECT_NEAR(result["pull_width"]["z"], 1.2, 0.1);
}

INSTANTIATE_TEST_SUITE_P(Lhcb, AllenReference, testing::Values("retina", "pixel"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace sluice::test::validation_test
