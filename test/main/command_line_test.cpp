// The executable, as a user runs it.
#include <fmt/format.h>

#include <fstream>

#include "device/velo/readout.h"
#include "host/detectors/barrel/hits.h"
#include "test/support/program.h"
#include "test/support/reference.h"

namespace sluice::test::command_line_test {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

class CommandLine : public Program {
 protected:
  CommandLine() { write_events(folder / "in.mdf", events); }

  Json summary_of(const std::string& arguments, int status = 0) {
    EXPECT_EQ(sluice("run " + arguments + " --json summary.json"), status) << err;
    return Json::parse(text("summary.json"));
  }

  const Events events = simulated({.seed = 9, .events = 4, .pile_up = 4});
};

TEST_F(CommandLine, SummaryHasItsKeys) {
  const Json summary = summary_of("velo_ut in.mdf --backend cpu --streams 2 --batch 3 --validate");
  EXPECT_EQ(summary.at("backend"), "cpu");
  EXPECT_TRUE(summary.at("device").is_string());
  EXPECT_EQ(summary.at("streams"), 2);
  EXPECT_EQ(summary.at("digest"), fmt::format("{:016x}", Trial().run(events).summary.digest));
  EXPECT_EQ(summary.at("events"), Json({{"read", 4}, {"accepted", 4}, {"rejected", 0}, {"flagged", 0}}));
  EXPECT_GT(summary.at("events_per_second"), 0);
  EXPECT_GT(summary.at("memory").at("peak_arena_bytes"), 0);
  EXPECT_LE(summary.at("memory").at("peak_arena_bytes"), summary.at("memory").at("arena_bytes"));
  Names algorithms;
  for (const Json& algorithm : summary.at("algorithms")) {
    algorithms.push_back(algorithm.at("name"));
    EXPECT_GE(algorithm.at("seconds"), 0);
    EXPECT_CONTAINS(out, algorithms.back());
  }
  EXPECT_EQ(algorithms, (Names{"velo_decode", "velo_tracks", "vertices", "ut_decode", "ut_tracks"}));
  const Json& velo = summary.at("validation").at("velo_tracks");
  for (const Json& rate : {velo.at("efficiency").at("long"), velo.at("fake_rate"), velo.at("clone_rate")})
    EXPECT_NEAR(rate.get<double>(), 0.5, 0.5);
  EXPECT_CONTAINS(out, summary.at("digest").get<std::string>());
}

TEST_F(CommandLine, EveryWayToTheSameEventsGivesOneDigest) {
  const Json digest = summary_of("velo_ut in.mdf").at("digest");
  ASSERT_EQ(sluice("simulate lhcb -n 6 --seed 9 --pile-up 4 -o made.mdf.gz"), 0) << err;
  write_events(folder / "first.mdf", {events[0]});
  write_events(folder / "rest.mdf", {events.begin() + 1, events.end()});
  for (const char* way : {"made.mdf.gz -n 4", "-n 4 --seed 9 --pile-up 4", "first.mdf rest.mdf",
                          "in.mdf --backend simt", "in.mdf --repeat 3"})
    EXPECT_EQ(summary_of(fmt::format("velo_ut {}", way)).at("digest"), digest) << way;
  EXPECT_CONTAINS(out, "12 read in 3 passes");
  EXPECT_NE(summary_of("velo_ut -n 4 --seed 10 --pile-up 4").at("digest"), digest);
  EXPECT_NE(summary_of("velo_ut in.mdf --set velo_tracks.hit_error=0.1").at("digest"), digest);
}

TEST_F(CommandLine, EveryInstructionSetGivesOneDigest) {
  const Json best = summary_of("full -n 6 --backend cpu");
  int targets = 0;
  for (const std::string target : {"portable", "avx2", "avx512", "avx512x16"}) {
    if (sluice("run full -n 6 --json summary.json --backend " + target) == 2) {
      EXPECT_TRUE(err.find("does not include it") != std::string::npos ||
                  err.ends_with("instructions of " + target + "\n"))
          << err;
      continue;
    }
    const Json summary = Json::parse(text("summary.json"));
    EXPECT_CONTAINS(summary.at("device").get<std::string>(), target);
    EXPECT_EQ(summary.at("digest"), best.at("digest")) << target;
    ++targets;
  }
  EXPECT_GT(targets, 0);
}

TEST_F(CommandLine, DumpHoldsEveryCollection) {
  ASSERT_EQ(sluice("run velo_ut in.mdf --dump csv"), 0) << err;
  EXPECT_EQ(Csv(folder / "csv/velo_clusters.csv").columns(),
            (Names{"event", "lhcb_id", "module", "x", "y", "z", "run", "event_number"}));
  EXPECT_EQ(Csv(folder / "csv/ut_hits.csv").columns(),
            (Names{"event", "lhcb_id", "layer", "xAtYEq0", "zAtYEq0", "yBegin", "yEnd", "weight", "run",
                   "event_number"}));
  EXPECT_GT(Csv(folder / "csv/vertices.csv").size(), 0);
  EXPECT_EQ(Csv(folder / "csv/flagged.csv").size(), 0);

  const Result result = Trial().run(events);
  for (const auto& [file, lists] : {std::pair("csv/velo_tracks.csv", &Outcome::velo_tracks),
                                    {"csv/ut_tracks.csv", &Outcome::ut_tracks}}) {
    const Csv csv(folder / file);
    std::vector<std::vector<Ids>> dumped(events.size());
    for (size_t row = 0; row < csv.size(); ++row)
      std::ranges::sort(dumped.at(csv.integer(row, "event")).emplace_back(csv.ids(row, "hits")));
    for (size_t e = 0; e < events.size(); ++e) EXPECT_EQ(dumped[e], (result.events[e].*lists)()) << file;
  }
}

TEST_F(CommandLine, TraceHasEachStreamAndEveryEvent) {
  ASSERT_EQ(sluice("run velo_ut in.mdf --streams 3 --batch 1 --repeat 5 --trace trace.json"), 0) << err;
  const Json trace = Json::parse(text("trace.json"));
  std::set<int> streams;
  int traced = 0;
  for (const Json& entry : trace.at("traceEvents")) {
    if (entry.at("name") == "thread_name") streams.insert(entry.at("tid").get<int>());
    if (entry.at("ph") != "X") continue;
    EXPECT_TRUE(streams.contains(entry.at("tid").get<int>()));
    EXPECT_GE(entry.at("ts"), 0);
    EXPECT_GE(entry.at("dur"), 0);
    if (entry.at("name") == "velo_tracks") traced += entry.at("args").at("events").get<int>();
  }
  EXPECT_EQ(streams, (std::set{0, 1, 2}));
  EXPECT_EQ(traced, 20);
}

TEST_F(CommandLine, AFlaggedEventIsWrittenWholeAndTheRunSucceeds) {
  Events input = events;
  std::vector<OwnedBank> banks = split(input[2]);
  banks.push_back({ut::bank, ut::bank_version, ut::boards, bytes_of<uint32_t>({0})});
  input[2] = join(banks);
  write_events(folder / "bad.mdf", input);
  for (const char* mode : {"", "--repeat 2"}) {
    const Json summary = summary_of(fmt::format("velo_ut bad.mdf -o kept.mdf --dump csv {}", mode));
    EXPECT_EQ(summary.at("events").at("flagged").get<int>() * 4, summary.at("events").at("read"));
    EXPECT_CONTAINS(out, "event 2: UT bank type 66, source 240");
    EXPECT_CONTAINS(text("csv/flagged.csv"), "\n2,bank_source,");
    EXPECT_TRUE(read_events(folder / "kept.mdf") == input);
  }
}

TEST_F(CommandLine, ADamagedFileIsRunAsFarAsItCanBe) {
  constexpr size_t header = 48;
  const size_t third = 2 * header + events[0].size() + events[1].size();
  auto bytes = read_file(folder / "in.mdf");
  write_file(folder / "cut.mdf", Bytes(bytes).first(third + 100));
  EXPECT_EQ(summary_of("velo_ut cut.mdf", 1).at("events").at("accepted"), 2);
  EXPECT_CONTAINS(err, fmt::format("cut.mdf: byte {}", third));
  EXPECT_EQ(sluice("inspect cut.mdf"), 1);

  flip_bit(bytes, 8 * (third + 500));
  write_file(folder / "corrupt.mdf", bytes);
  const Json summary = summary_of("velo_ut corrupt.mdf --validate", 1);
  EXPECT_EQ(summary.at("events"), Json({{"read", 4}, {"accepted", 3}, {"rejected", 0}, {"flagged", 1}}));
  EXPECT_CONTAINS(err, fmt::format("corrupt.mdf: byte {}", third));

  std::ofstream(folder / "prose.mdf") << std::string(1000, 'x');
  EXPECT_EQ(summary_of("velo_ut prose.mdf", 1).at("events").at("read"), 0);
  EXPECT_CONTAINS(err, "prose.mdf: byte 0");
}

TEST_F(CommandLine, AFileWithoutEventsIsNoError) {
  write_events(folder / "none.mdf", {});
  for (const char* mode : {"--validate", "--repeat 2"}) {
    const Json summary = summary_of(fmt::format("velo_ut none.mdf {}", mode));
    EXPECT_EQ(summary.at("events").at("read"), 0);
    EXPECT_EQ(summary.at("events_per_second"), 0);
  }
}

TEST_F(CommandLine, WrongUsageIsRefused) {
  expect_refusal("run", "sequence");
  expect_refusal("frobnicate", "frobnicate");
  expect_refusal("run velo_tu", "did you mean 'velo_ut'");
  expect_refusal("run absent.json", "absent.json");
  expect_refusal("run velo_ut absent.mdf", "absent.mdf");
  expect_refusal("run velo_ut in.mdf --geometry absent", "absent");
  expect_refusal("run velo_ut in.mdf --backend opencl", "opencl");
  expect_refusal("run velo_ut in.mdf --streams 0", "--streams");
  expect_refusal("run velo_ut in.mdf -n -1", "--events");
  expect_refusal("run velo_ut in.mdf --seed 3", "--seed");
  expect_refusal("run velo_ut in.mdf --memory 1", "which needs");
  expect_refusal("run velo_ut in.mdf --set ut_tracks.sector=1", "did you mean 'sectors'");
  expect_refusal("run velo_ut in.mdf -o absent/out.mdf", "absent/out.mdf");
  expect_refusal("simulate lchb -o out.mdf", "did you mean 'lhcb'");
  expect_refusal("inspect in.mdf --event 4", "no event 4");
}

TEST_F(CommandLine, DataFromElsewhereNeedsItsGeometry) {
  Readout readout;
  readout.add_cluster(0, 0, 0);
  write_events(folder / "foreign.mdf", {readout.event()});
  std::ofstream(folder / "old.json") << "earlier results";
  expect_refusal("run velo_ut foreign.mdf --json old.json", "--geometry");
  EXPECT_EQ(text("old.json"), "earlier results");
  expect_refusal("run velo_ut in.mdf foreign.mdf", "foreign.mdf");
}

TEST_F(CommandLine, RunsLhcbsSampleOnlyWithItsGeometry) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto on = [](const char* file) { return fmt::format("velo_ut '{}'", lhcb_data(file).string()); };
  const std::string geometry = fmt::format(" --geometry '{}' --validate", lhcb_data("geometry").string());
  expect_refusal("run " + on("minbias_retina_truth.mdf"), "--geometry");
  expect_refusal("run " + on("minbias_notruth.mep") + geometry, "no truth");
  EXPECT_EQ(summary_of(on("minbias_retina_truth.mdf") + geometry).at("events").at("accepted"), 10);
}

TEST_F(CommandLine, AMissingGpuIsAnnouncedOrRefused) {
  expect_refusal("run velo_ut in.mdf --device 99", "--device needs a GPU");
  expect_refusal("run velo_ut in.mdf --backend cpu --device 99", "no cpu device 99");
  if (Backend({}).device().kind() == Device::Kind::gpu)
    GTEST_SKIP() << "the rest needs a machine without a GPU";
  expect_refusal("run velo_ut in.mdf --backend cuda", "no cuda device 0");
  EXPECT_EQ(summary_of("velo_ut in.mdf").at("backend"), "cpu");
  EXPECT_CONTAINS(err, "running on the CPU");
}

TEST_F(CommandLine, BackEndsAreFoundByTheirModules) {
  ASSERT_EQ(sluice("devices"), 0) << err;
  EXPECT_CONTAINS(out, "simt           3  emulated GPU");
  EXPECT_CONTAINS(out, "auto takes " + Backend({}).name());
  expect_refusal("run velo_ut in.mdf --backend metal", "this build does not include it");

  const std::filesystem::path modules = folder / "modules";
  create_directory(modules);
  for (const std::string& target : built_targets()) {
    const std::string name = "sluice." + target + ".so";
    if (target == "simt") create_symlink(default_module_folder() / name, modules / "sluice.another.so");
    if (target == "portable" || target.starts_with("avx"))
      create_symlink(default_module_folder() / name, modules / name);
  }
  std::ofstream(modules / "sluice.broken.so") << "no library";
  EXPECT_EQ(Backend({.name = "another", .folder = modules}).device().name(), "emulated GPU");
  const Backend chosen({.folder = modules});
  EXPECT_EQ(chosen.name(), "cpu");
  EXPECT_CONTAINS(chosen.fallback_reason(), "sluice.broken.so");
}

TEST_F(CommandLine, OutputsNeverOverwriteInputs) {
  create_symlink(folder / "in.mdf", folder / "soft.mdf");
  create_hard_link(folder / "in.mdf", folder / "hard.mdf");
  create_directory(folder / "csv");
  create_hard_link(folder / "in.mdf", folder / "csv/vertices.csv");
  copy_file(source_folder / "sequences/velo_ut.json", folder / "mine.json");
  const std::string input = text("in.mdf"), sequence = text("mine.json");
  for (const char* outputs :
       {"-o in.mdf", "-o ./soft.mdf", "-o hard.mdf", "--json in.mdf", "--trace in.mdf", "--json mine.json",
        "-o both --trace both", "--dump csv", "--dump new --json new/ut_hits.csv"}) {
    expect_refusal(fmt::format("run mine.json in.mdf {}", outputs), "already reads or writes");
    ASSERT_TRUE(text("in.mdf") == input && text("mine.json") == sequence) << outputs;
  }
}

TEST_F(CommandLine, ARefusedRunLeavesOlderOutputsAlone) {
  // An event without the simulation's mark.
  Events mixed;
  append_bank(mixed.emplace_back(), {velo::retina_bank, velo::retina_version, 0, std::vector<std::byte>(4)});
  write_events(folder / "mixed.mdf", mixed);
  for (const char* file : {"old.mdf", "old.json"}) std::ofstream(folder / file) << "older";
  expect_refusal("run velo_ut in.mdf mixed.mdf --batch 1 -o old.mdf --json old.json", "--geometry");
  expect_refusal("run velo_ut in.mdf -o old.mdf --json absent/x", "absent/x");
  EXPECT_EQ(text("old.mdf") + text("old.json"), "olderolder");
  EXPECT_FALSE(exists(folder / ".partial.old.mdf"));
}

TEST_F(CommandLine, ADashIsAStandardStream) {
  ASSERT_EQ(sluice("run velo_ut - --json - <in.mdf"), 0) << err;
  EXPECT_EQ(Json::parse(out).at("events").at("read"), 4);
  ASSERT_EQ(sluice("run velo_ut in.mdf -o -"), 0) << err;
  EXPECT_TRUE(out == text("in.mdf"));
}

TEST_F(CommandLine, NumbersAreDecimal) {
  const auto digest = [&](const char* seed) {
    return summary_of(fmt::format("velo_ut -n 1 --seed {}", seed)).at("digest");
  };
  EXPECT_EQ(digest("010"), digest("10"));
  for (const char* option : {"--seed -1", "--seed 18446744073709551616", "--memory nan", "-n 0x10"}) {
    expect_refusal(fmt::format("run velo_ut {}", option), "not a whole number");
  }
}

TEST_F(CommandLine, SettingsThatCanFindNothingAreTold) {
  EXPECT_EQ(sluice("run velo_ut in.mdf --set velo_decode.readout=pixel"), 0);
  EXPECT_CONTAINS(out, "VELO: there is no bank of type 63");
  expect_refusal("run velo_ut in.mdf --set vertices.min_z=400", "min_z must be below max_z");
}

TEST_F(CommandLine, TheItsRefusesTheWrongIndexOrGeometry) {
  expect_refusal("plan its --set its_index.origin=beam", "needs its_index_from_vertices");
  expect_refusal("plan its --set beam_index.origin=vertices", "needs its_index_from_the_beam");
  Json barrel = Json::parse(read_text(source_folder / "configuration/its.json"));
  barrel["tesla"] = 1;
  std::ofstream(folder / "its.json") << barrel;
  ASSERT_EQ(sluice("simulate its --system pp -n 1 --geometry . -o other.mdf"), 0) << err;
  expect_refusal("run its other.mdf", "not simulated with the built-in geometry");
  EXPECT_EQ(sluice("run its other.mdf --geometry ."), 0) << err;
  EXPECT_EQ(sluice(fmt::format("run its '{}' --validate", (source_folder / "input/its_pp.mdf.gz").string())),
            0)
      << err;
}

class BarrelCommandLine : public CommandLine {
 protected:
  BarrelCommandLine() {
    save("decode.json", R"({"detector": "barrel12", "algorithms": [{"type": "barrel_decode"}]})");
    save("event7-hits.csv", "hit_id,x,y,z,volume_id,layer_id\n4,32,0,0,8,2\n5,0,90,1500,9,2\n6,72,0,0,8,4\n");
  }
  void save(const std::string& name, const std::string& content) { std::ofstream(folder / name) << content; }
};

TEST_F(BarrelCommandLine, TheInputChoosesTheBuiltInBarrel) {
  const Json digest = summary_of("decode.json event7-hits.csv -o event7.mdf").at("digest");
  EXPECT_EQ(summary_of("decode.json event7.mdf").at("digest"), digest);
  ASSERT_EQ(sluice("simulate barrel12 -n 1 -o twelve.mdf"), 0) << err;
  EXPECT_EQ(summary_of("decode.json twelve.mdf").at("digest"), summary_of("decode.json -n 1").at("digest"));
  expect_refusal("run decode.json twelve.mdf event7.mdf", "event7.mdf: it was not simulated with");
  expect_refusal("run decode.json twelve.mdf event7-hits.csv", "CSV or MDF, not both");
  for (const char* option : {"--velo retina", "--system pp", "--sample showers", "--points 5"})
    expect_refusal(fmt::format("simulate trackml -o x.mdf {}", option), std::string(option, 6));
}

TEST_F(BarrelCommandLine, TakesAnyBarrelAndDoesNotOverwriteIt) {
  Json barrel = Json::parse(read_text(source_folder / "configuration/barrel12.json"));
  barrel["layers"][11]["radius"] = 5000;
  save("barrel.json", barrel.dump());
  save("points.csv", "hit_id,x,y,z\n1,3000,4000,0\n");
  EXPECT_EQ(summary_of("decode.json points.csv --geometry . -o own.mdf").at("events").at("accepted"), 1);
  EXPECT_EQ(summary_of("decode.json own.mdf --geometry barrel.json").at("events").at("accepted"), 1);
  expect_refusal("run decode.json own.mdf", "--geometry");
  for (const char* output : {"--json barrel.json", "--submission points.csv", "-o points-truth.csv.gz"})
    expect_refusal(fmt::format("run decode.json points.csv --geometry . {}", output),
                   "already reads or writes");
}

TEST_F(BarrelCommandLine, OnlyAValidationOpensTheTruth) {
  expect_refusal("run decode.json event7-hits.csv --validate", "there is no event7-truth.csv");
  save("event7-truth.csv", "hit_id,particle_id,weight\n4,x,1\n");
  expect_refusal("run decode.json event7-hits.csv --validate", "there is no event7-particles.csv");
  save("event7-particles.csv", "");
  EXPECT_EQ(sluice("run decode.json event7-hits.csv"), 0) << err;
  EXPECT_EQ(summary_of("decode.json event7-hits.csv --validate", 1).at("events").at("accepted"), 1);
  EXPECT_CONTAINS(err, "event7-truth.csv: line 2: particle_id is 'x'");
}

TEST_F(BarrelCommandLine, AScoreIsTheMeanOverEvents) {
  for (const char* name : {"event7-truth.csv", "event8-truth.csv"})
    save(name, "hit_id,particle_id,weight\n4,1,2\n5,1,1\n6,1,1\n");
  save("s.csv", "event_id,hit_id,track_id\n7,4,1\n7,5,1\n8,4,0\n8,5,0\n8,6,0\n");
  EXPECT_EQ(sluice("score s.csv event7-hits.csv event7-truth.csv event8-truth.csv"), 0) << err;
  EXPECT_EQ(out, "0.875000\n");
  EXPECT_CONTAINS(err, "event 7: the submission lacks 1 of its 3 hits");
  save("event9-truth.csv", "");
  expect_refusal("score s.csv event9-truth.csv", "none of those given");
  expect_refusal("score absent.csv event7-truth.csv", "cannot read absent.csv");
  EXPECT_EQ(sluice("score event7-truth.csv event7-hits.csv"), 1);
  EXPECT_CONTAINS(err, "the submission comes before");
}

TEST_F(BarrelCommandLine, ASubmissionListsEveryHitOnce) {
  expect_refusal("run decode.json event7-hits.csv --submission s.csv", "makes no hough_tracks");
  expect_refusal("run hough event7-hits.csv event7-hits.csv --submission s.csv",
                 "two events have the event_id 7");
  EXPECT_FALSE(exists(folder / "s.csv"));
  for (const char* flagging : {"", "--set barrel_decode.max_hits=1"}) {
    EXPECT_EQ(sluice(fmt::format("run hough event7-hits.csv --submission - {}", flagging)), 0) << err;
    EXPECT_EQ(out, "event_id,hit_id,track_id\n7,4,0\n7,5,0\n7,6,0\n");
  }

  const Json summary = summary_of("hough -n 2 --validate --submission s.csv -o made.mdf");
  const Csv submission(folder / "s.csv");
  const Events made = read_events(folder / "made.mdf");
  EXPECT_EQ(submission.size(),
            hough::read_event_hits(made[0]).size() + hough::read_event_hits(made[1]).size());
  EXPECT_EQ(submission.integer(submission.size() - 1, "event_id"), 1);
  EXPECT_GT(summary.at("validation").front().at("score"), 0.5);
}

TEST_F(BarrelCommandLine, ScoresTheChallengesEventAsItsLibraryDoes) {
  if (reference_data().empty()) GTEST_SKIP() << "needs SLUICE_REFERENCE_DATA";
  create_directory_symlink(absolute(reference_data()) / "trackml/barrel", folder / "data");
  const auto score_of = [&](const char* submission) {
    EXPECT_EQ(sluice(fmt::format("score {} data/event000001000-hits.csv.gz", submission)), 0) << err;
    return out;
  };
  EXPECT_EQ(score_of("data/submission-perfect.csv.gz"), "1.000000\n");
  EXPECT_EQ(score_of("data/submission-degraded.csv.gz"), "0.718995\n");

  const Json tracks = summary_of("hough data/event000001000-hits.csv.gz --validate --submission s.csv")
                          .at("validation")
                          .front();
  EXPECT_EQ(score_of("s.csv"), fmt::format("{:.6f}\n", tracks.at("score").get<double>()));
  for (const auto& [category, particles] : {std::pair("selected", 2512),
                                            {"below_500_mev", 1178},
                                            {"500_mev_to_1_gev", 880},
                                            {"above_1_gev", 454}})
    EXPECT_EQ(tracks.at("categories").at(category).at("particles"), particles);
}

TEST_F(CommandLine, ListsPlansAndInspects) {
  ASSERT_EQ(sluice("list --plugin test_algorithms"), 0) << err;
  for (const char* word : {"velo_ut", "velo_tracks", "max_scatter", "displaced_tracks", "min_distance"})
    EXPECT_CONTAINS(out, word);
  ASSERT_EQ(sluice("plan velo_ut --batch 77"), 0) << err;
  for (const char* word : {"velo_decode.clusters", "ut_tracks.scratch", "batches of 77"})
    EXPECT_CONTAINS(out, word);
  ASSERT_EQ(sluice("inspect in.mdf"), 0) << err;
  EXPECT_CONTAINS(out, "4 events, 0 damaged");
  EXPECT_CONTAINS(out, "VELO retina clusters");
  ASSERT_EQ(sluice("inspect in.mdf --event 3"), 0) << err;
  EXPECT_CONTAINS(out, fmt::format("number 4, {} bytes", events[3].size()));
  ASSERT_EQ(sluice("--help"), 0);
  EXPECT_CONTAINS(out, "simulate");
}

TEST_F(CommandLine, GeneratedFilesAreUpToDate) {
  for (const auto& [command, file] : {std::pair("list --markdown", "docs/algorithms.md"),
                                      {"list --schema", "configuration/sequence.schema.json"}}) {
    ASSERT_EQ(sluice(command), 0) << err;
    EXPECT_TRUE(exists(source_folder / file) && out == read_text(source_folder / file))
        << "renew it: ./sluice " << command << " > " << file;
  }
}

TEST_F(CommandLine, StrawsGoWithTheirGeometry) {
  std::ofstream(folder / "s.json") << R"({"detector": "stt", "algorithms": [{"type": "stt_decode"}]})";
  std::ofstream(folder / "stt.csv")
      << "tube_id,layer_id,sector_id,x,y,z,inner_radius,tube_length,angle\n1,0,0,0,20,35,0.5,150,0\n";
  std::ofstream(folder / "hits.csv") << "event,tube_id,isochrone\n2,1,0.3\n";
  const Json summary = summary_of("s.json hits.csv --geometry . -o hits.mdf");
  EXPECT_EQ(summary.at("events").at("accepted"), 3);
  EXPECT_EQ(summary_of("s.json hits.mdf --geometry .").at("digest"), summary.at("digest"));
  expect_refusal("run s.json hits.csv", "--geometry");
  expect_refusal("run s.json hits.mdf", "--geometry");
  expect_refusal("run s.json hits.csv --geometry . --validate", "no column track_id");
  expect_refusal("run s.json hits.csv --geometry . --json stt.csv", "already reads or writes");

  ASSERT_EQ(sluice("simulate stt -n 3 --field 0 -o straight.mdf"), 0) << err;
  const Json straight = summary_of("s.json straight.mdf --validate").at("digest");
  EXPECT_EQ(summary_of("s.json -n 3 --field 0").at("digest"), straight);
  EXPECT_NE(summary_of("s.json -n 3").at("digest"), straight);
  expect_refusal("simulate stt --system pp -o x.mdf", "--system");
  expect_refusal("simulate its --field 1 -o x.mdf", "--field");
}

TEST_F(CommandLine, ShippedSampleRunsAndValidates) {
  const Json summary =
      summary_of(fmt::format("velo_ut '{}' --validate", (source_folder / "input/lhcb.mdf.gz").string()));
  EXPECT_GT(summary.at("events").at("accepted"), 0);
  EXPECT_EQ(summary.at("events").at("flagged"), 0);
  const Json& validation = summary.at("validation");
  EXPECT_GT(validation.at("velo_tracks").at("efficiency").at("long"), 0.95);
  EXPECT_GT(validation.at("vertices").at("efficiency"), 0.7);
  EXPECT_GT(validation.at("ut_tracks").at("efficiency").at("long_p3_pt500"), 0.8);
}

}  // namespace
}  // namespace sluice::test::command_line_test
