// What the user wrote is followed or refused, never passed over.
#include <fmt/format.h>

#include <fstream>

#include "host/detectors/barrel/trackml/truth.h"
#include "host/detectors/lhcb/truth.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/text/column_names.h"
#include "host/io/text/text_lines.h"
#include "test/support/program.h"

namespace sluice::test::as_written_test {
namespace {

using Json = nlohmann::json;

class AsWritten : public Program {
 protected:
  Json summary_of(const std::string& arguments, const std::string& table = "", int status = 0) {
    std::ofstream(folder / "t.csv") << table;
    EXPECT_EQ(sluice("run --backend cpu --json - " + arguments), status) << err;
    return Json::parse(out);
  }
};

TEST(ColumnNames, UnitsConvertWithinTheirKind) {
  EXPECT_DOUBLE_EQ(factor_to("cm", "x [mm]"), 0.1);
  EXPECT_DOUBLE_EQ(factor_to("GeV", "px (mev/c)"), 1e-3);
  EXPECT_DOUBLE_EQ(factor_to("deg", "angle[ rad ]"), 57.29577951308232);
  EXPECT_EQ(factor_to("cm", "x [cm]"), 1);
  EXPECT_EQ(factor_to("cm", "x"), 1);
  for (const char* heading : {"x [inch]", "x [GeV]"}) EXPECT_THROW(factor_to("cm", heading), MalformedLine);
}

TEST_F(AsWritten, UnitsAreConvertedWhereTheChainNeedsItsOwn) {
  const std::string cm = "x,y,layer,energy\n50,60,1,2\n51,60,1,1\n",
                    mm = "x [mm],y [mm],layer,energy [MeV]\n500,600,1,2000\n510,600,1,1000\n";
  EXPECT_EQ(summary_of("clue3d t.csv", mm).at("digest"), summary_of("clue3d t.csv", cm).at("digest"));
  EXPECT_EQ(summary_of("clue t.csv", mm).at("digest"),
            summary_of("clue t.csv", "x,y,layer,energy" + mm.substr(mm.find('\n'))).at("digest"));
  std::ofstream(folder / "t.csv") << "x [ft],y,energy\n1,1,1\n";
  expect_refusal("run clue3d t.csv", "t.csv: line 1: column x [ft] has the unit 'ft'");
}

TEST_F(AsWritten, EventsAndLayersAreNeverMergedForTheirHeading) {
  const std::string rows = "\n0,0,1,1,1\n0,1,1,1,1\n1,1,1,1,1\n";
  const Json digest = summary_of("clue t.csv", "event,layer,x,y,weight" + rows).at("digest");
  for (const std::string headings : {"EvtNum,plane", "event_number,LayerID", "ievt,plane_no"})
    EXPECT_EQ(summary_of("clue t.csv", fmt::format("{},x,y,weight{}", headings, rows)).at("digest"), digest)
        << headings;
  EXPECT_EQ(summary_of("clue t.csv --column layer=hgcal_layer --column event=Frame --column weight=E",
                       "frame,hgcal_layer,x,y,E [GeV]" + rows)
                .at("digest"),
            digest);
  expect_refusal("run clue t.csv --column weight=E",
                 "no column layer, but has hgcal_layer; give --column layer=hgcal_layer");
  expect_refusal("run clue t.csv --column event=frme",
                 "t.csv: line 1: --column event: unknown heading 'frme'");
  expect_refusal("run clue t.csv --column evet=frame", "--column: unknown column 'evet'");
  expect_refusal("run its t.csv --column event=frame", "this input is no CSV");
}

TEST_F(AsWritten, TheStrawTrackerHasTheFieldOfASimulatedFile) {
  ASSERT_EQ(sluice("simulate stt -n 20 --field 1 -o one.mdf"), 0) << err;
  const Json told = summary_of("stt one.mdf --set stt_tracks.field=1").at("digest");
  EXPECT_EQ(summary_of("stt one.mdf").at("digest"), told);
  EXPECT_EQ(summary_of("stt -n 20 --field 1").at("digest"), told);
  EXPECT_NE(summary_of("stt one.mdf --set stt_tracks.field=1.5").at("digest"), told);
}

TEST_F(AsWritten, AShortOrMistypedHeadingMergesNothing) {
  const std::string rows = ",x,y,weight\n0,1,1,1\n1,1,1,1\n";
  for (const std::string heading : {"ev", "evNo", "iev", "evnt", "run"})
    EXPECT_EQ(summary_of("clue t.csv", heading + rows).at("events").at("read"), 2) << heading;
  for (const std::string heading : {"Evnet", "eid", "entry", "layr"}) {
    std::ofstream(folder / "t.csv") << heading + rows;
    expect_refusal("run clue t.csv", "but has " + heading);
  }
  EXPECT_EQ(summary_of("clue t.csv", "level" + rows).at("events").at("read"), 1);
  EXPECT_EQ(
      summary_of("clue t.csv", "run,event,x,y,weight\n1,0,1,1,1\n2,0,1,1,1\n").at("events").at("accepted"),
      2);
  summary_of("hough t.csv", "event,hit_id,x,y,z,volume_id,layer_id\n0,1,9,9,9,7,2\n1,2,9,9,9,7,2\n", 1);
  EXPECT_CONTAINS(err, "line 3: another event begins");
}

TEST_F(AsWritten, UnitsAreNeverMixed) {
  EXPECT_EQ(summary_of("clue t.csv", "x [mm],y [cm],weight\n1,2,1\n").at("digest"),
            summary_of("clue t.csv", "x,y,weight\n1,20,1\n").at("digest"));
  std::ofstream(folder / "t.txt") << "layer x[mm] y[mm] z[mm]\n-1 0 0 0\n";
  expect_refusal("run its t.txt", "t.txt: line 1: the header says mm, but this format is in cm");
  expect_refusal("run clue t.csv --set clue.period=5", "period needs periodic");
}

TEST_F(AsWritten, TruthMayHaveAnyName) {
  std::ofstream data(folder / "data.txt");
  data << "-1 0 0 0\n";
  int layer = 0;
  for (const double r : {2.34, 3.14, 3.92, 19.6, 24.6, 34.4, 39.3})
    data << fmt::format("{} {} {} {} 2.5e-7 2.5e-7 0 0 7\n", layer++, r, 7.5e-4 * r * r, 0.1 * r);
  data.close();
  std::ofstream(folder / "labels.txt") << "-1\n7 1 0 0.1 211 7\n";
  expect_refusal("run its data.txt --validate", "name another file with --truth");
  const Json found = summary_of("its data.txt --truth labels.txt --set its_vertices.source=input");
  EXPECT_EQ(found.at("validation").at("its_tracks").at("efficiency").at("all"), 1);
  expect_refusal("run its data.txt data.txt --truth labels.txt", "once for each of the 2 inputs");
  expect_refusal("run its data.txt --truth labels.txt --json labels.txt", "already reads");
}

TEST_F(AsWritten, AFaultOfTheTruthCountsOnce) {
  std::ofstream(folder / "t-truth.csv") << "hit_id,particle_id\n1,-1\n";
  std::ofstream(folder / "t-particles.csv") << "particle_id,vx,vy,vz,px,py,pz,q\n";
  EXPECT_EQ(summary_of("hough t.csv --validate", "hit_id,x,y,z\n1,32,0,5\n", 1).at("input").at("faults"), 1);
  std::ofstream(folder / "e.txt") << "-1 0 0 0\n0 2.3 0 0 0 0 0 0 7\n";
  std::ofstream(folder / "e.labels.txt") << "-1\n7 1 0\n";
  EXPECT_EQ(summary_of("its e.txt --validate", "", 1).at("input").at("faults"), 1);
  EXPECT_CONTAINS(err, "event 0: not validated");
}

TEST_F(AsWritten, TruthThatNamesNoHitGivesNoFigures) {
  Events events = simulated({.events = 1});
  LhcbTruth truth = read_truth(events[0]).value_or(LhcbTruth{});
  for (TruthParticle& particle : truth.particles) {
    for (auto* hits : {&particle.velo_hits, &particle.ut_hits}) std::ranges::fill(*hits, 5);
  }
  std::vector<std::byte> banks;
  for_each_bank(events[0], [&](const RawBank& one) {
    if (one.type != bank::truth_particles && one.type != bank::truth_vertices) append_bank(banks, one);
  });
  append_truth(banks, truth);
  write_events(folder / "in.mdf", {banks});
  const Json tracks = summary_of("velo_ut in.mdf --validate").at("validation").at("velo_tracks");
  EXPECT_FALSE(tracks.contains("efficiency"));
  EXPECT_CONTAINS(err, "the truth names none of the decoded hits");
}

TEST_F(AsWritten, AGeometrysUnknownKeyIsRefused) {
  struct Case {
    std::string run, shipped, name, path, message;
  };
  for (const auto& [run, shipped, name, path, message] :
       {Case{"hough", "barrel12", "barrel", "/telsa", "did you mean 'tesla'"},
        {"hough", "barrel12", "barrel", "/beam/x", "/beam/x: unknown key"},
        {"its", "its", "its", "/layers/2/sensors/tlit", "did you mean 'tilt'"},
        {"clue3d", "calorimeter", "calorimeter", "/layers/0/silicon_radus",
         "did you mean 'silicon_radius'"}}) {
    Json geometry = Json::parse(read_text(source_folder / "configuration" / (shipped + ".json")));
    geometry[Json::json_pointer(path)] = 1;
    std::ofstream(folder / (name + ".json")) << geometry;
    expect_refusal(fmt::format("run {} -n 1 --geometry .", run), message);
  }
}

TEST_F(AsWritten, AKernelsParameterNeedsItsKernel) {
  expect_refusal("plan clue --set clue.sigma=2", "sigma needs kernel=gaussian");
  expect_refusal("plan clue --set clue.decay=2 --set clue.kernel=gaussian", "decay needs kernel=exponential");
}

TEST_F(AsWritten, TruthOfTheOtherKindOfClusterGivesNoFigures) {
  const Events retina = simulated({.events = 1}),
               pixels = simulated({.events = 1, .velo = VeloReadout::pixel});
  std::vector<OwnedBank> banks = split(pixels[0]);
  std::ranges::copy_if(split(retina[0]), std::back_inserter(banks),
                       [](const OwnedBank& bank) { return bank.type == 73; });
  write_events(folder / "in.mdf", {join(banks)});
  EXPECT_FALSE(
      summary_of("velo_ut in.mdf --validate").at("validation").at("ut_tracks").contains("efficiency"));
  EXPECT_CONTAINS(err, "try the other velo_decode.readout");
  EXPECT_GT(summary_of("velo_ut in.mdf --validate --set velo_decode.readout=pixel")
                .at("validation")
                .at("velo_tracks")
                .at("efficiency")
                .at("velo"),
            0.9);
}

TEST_F(AsWritten, PrescalesDoNotStartAnewWithEachJob) {
  std::ofstream(folder / "s.json")
      << R"({"detector": "calorimeter", "algorithms": [{"type": "busy_event_cut"}],
                                          "lines": [{"type": "no_bias", "prescale": 0.5}]})";
  int kept = 0;
  for (int job = 0; job < 16; ++job) {
    const std::string table =
        fmt::format("event,x,y,weight\n{},{},1,1\n", job < 8 ? job : 0, job < 8 ? 0 : job);
    kept += summary_of("s.json t.csv", table).at("events").at("accepted").get<int>();
  }
  EXPECT_NEAR(kept, 8, 5);
}

TEST_F(AsWritten, ANegativeTrackIdIsATrackAndOnlyAScoreNeedsWeights) {
  std::ofstream(folder / "s.csv") << "event_id,hit_id,track_id\n7,1,-1\n7,2,-1\n7,3,-2\n7,4,5\n";
  std::ofstream(folder / "event7-truth.csv") << "hit_id,particle_id,weight\n1,1,3\n2,1,3\n3,2,1\n4,2,1\n";
  EXPECT_EQ(sluice("score s.csv event7-truth.csv"), 0);
  EXPECT_EQ(out + err, "0.750000\n");
  std::ofstream(folder / "event7-truth.csv") << "hit_id,particle_id\n1,1\n2,1\n3,2\n4,2\n";
  EXPECT_EQ(trackml::read_truth(folder / "event7-truth.csv").labels.size(), 4);
  EXPECT_EQ(sluice("score s.csv event7-truth.csv"), 1);
  EXPECT_CONTAINS(err, "no hit has a weight");
}

TEST(Polarity, ChargesAreRightWithTheMagnetUpAndDown) {
  for (const float polarity : {-1.F, 1.F}) {
    LhcbGeometry geometry = nominal_geometry();
    geometry.polarity = polarity;
    const Events events = drain(LhcbSimulation(geometry, {.seed = 5, .events = 30}));
    const auto tracks = Trial{.geometry = &geometry}.validate(events).at("ut_tracks");
    EXPECT_GT(tracks.at("right_charge"), 0.98) << polarity;
    EXPECT_LT(tracks.at("momentum_resolution"), 0.25) << polarity;
  }
}

TEST(TruthOfHits, OlderDetectorCodesGiveTheSameFigures) {
  const Events events = simulated({.seed = 5, .events = 1, .pile_up = 3});
  LhcbTruth truth = read_truth(events[0]).value_or(LhcbTruth{});
  for (TruthParticle& particle : truth.particles) {
    for (uint32_t& id : particle.velo_hits) id = (id & 0x0FFFFFFF) | 0x80000000;
  }
  std::vector<OwnedBank> banks = split(events[0]);
  std::erase_if(banks, [](const OwnedBank& bank) { return bank.type == 32 || bank.type == 33; });
  Event older = join(banks);
  append_truth(older, truth);
  EXPECT_EQ(Trial{}.validate({older}), Trial{}.validate(events));
}

}  // namespace
}  // namespace sluice::test::as_written_test
