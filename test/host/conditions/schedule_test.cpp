// Conditions files, their record in the output, and tracking with a detector that is not ideal.
#include <fmt/format.h>

#include "device/common/channel_mask.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/packet_builder.h"
#include "test/support/allocations.h"
#include "test/support/fill.h"
#include "test/support/program.h"

namespace sluice::test::schedule_test {
namespace {

const std::string decoders =
    R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}, {"type": "ut_decode"}], "lines": [{"type": "no_bias", "prescale": 0.5}]})";

SimulationOptions light(uint64_t events, uint32_t run) {
  return {.events = events, .seed = run, .given = {{"--pile-up", "0.5"}}, .run = run};
}

TEST(ChannelRanges, AgreeWithASetOfChannels) {
  Random random(3, 0);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<bool> is_listed(300);
    Adjustments::Part part;
    for (Faulty* faulty : {&part.dead, &part.noisy, &part.dead}) {
      std::vector<std::array<int32_t, 2>> ranges(random.below(12));
      for (auto& [begin, end] : ranges) {
        begin = random.below(280), end = begin + 1 + random.below(10);
        std::fill(is_listed.begin() + begin, is_listed.begin() + end, true);
      }
      faulty->add_ranges(ranges);
    }
    const Faulty masked = part.masked();
    for (int channel = 0; channel < 300; ++channel)
      ASSERT_EQ(masked.has_channel(channel), is_listed[channel]);
  }
  int in_share = 0;
  for (int channel = 0x30000000; channel < 0x30000000 + 100'000; ++channel)
    in_share += is_in_share(UINT32_MAX / 20, channel) ? 1 : 0;
  EXPECT_NEAR(in_share, 5000, 250);
}

TEST(ConditionsFile, IsRefusedWithThePlaceAndTheCause) {
  const Fill fill;
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("beem": {})", "/runs/1/beem: unknown key 'beem'"},
      {R"("beam": {"x": "0.3"})", "/runs/1/beam/x: expected a number"},
      {R"("beam": [0.3, 0])", "/runs/1/beam: expected object"},
      {R"("dead": {"utt": null})", "/runs/1/dead/utt: no earlier entry gives this"},
      {R"("polarity": 0)", "/runs/1/polarity: expected"},
      {R"("geometry": "nowhere")", "/runs/1/geometry: "},
      {R"("dead": {"tt": {}})", "/runs/1/dead/tt: unknown part 'tt'"},
      {R"("dead": {"ut": {"sources": [18, 999]}})", "/runs/1/dead/ut/sources/1: 'ut' has no such source"},
      {R"("noisy": {"ut": {"channels": [18]}})", "/runs/1/noisy/ut/channels/0: expected a channel"},
      {R"("dead": {"ecal": {"channels": [[9, 3]]}})", "/runs/1/dead/ecal/channels/0: the range ends before"},
      {R"("dead": {"ut": {"share": 5}})", "for 5%, write 0.05"},
      {R"("align": {"velo": {"52": {}}})",
       "/runs/1/align/velo/52: expected the number of a module or layer, from 0 to 51"},
      {R"("align": {"velo": {"5": {"x": 200}}})",
       "/runs/1/align/velo/5/x: expected a number from -5 to 5, in mm"},
      {R"("align": {"scifi": {"5": {"rz": 0.001}}})", "has only x, y, z"},
      {R"("set": {"no_bias.prescale": 100})", "/runs/1/set/no_bias.prescale: a prescale is the share"},
      {R"("set": {"no_bias.prescale": "0.5"})", "prescale: expected a number, found the text '0.5'"},
      {R"("dead": {"ut": {"sources": [18.0]}})", "sources/0: expected a whole number with no point"},
      {R"("set": {"nobias.prescale": 1})", "/runs/1/set/nobias.prescale: unknown algorithm"},
      {R"("set": {"velo_decode.max_clusters": 50000})",
       "/runs/1/set/velo_decode.max_clusters: this would change the memory plan"}};
  for (const auto& [change, message] : cases)
    EXPECT_CONTAINS(refusal([&, entry = change] {
                      Job(fill.job(decoders, R"({"from": 1}, {"from": 2, )" + entry + "}"));
                    }),
                    message);
  EXPECT_CONTAINS(refusal([&] { Job(fill.job(decoders, R"({"from": 1000.0})")); }),
                  "/runs/0/from: expected a whole number with no point or exponent, found 1000.0");
  JobOptions twice = fill.job(decoders, R"({"from": 1, "set": {"no_bias.prescale": 1}})");
  twice.setup.assignments = {"no_bias.prescale=0"};
  EXPECT_CONTAINS(refusal([&] { Job{twice}; }), "no_bias.prescale is given here and by --set");
  EXPECT_CONTAINS(refusal([&] { Job(fill.job(decoders, R"({"from": 2}, {"from": 2})")); }),
                  "/runs/1/from: entries rise");
  EXPECT_CONTAINS(refusal([&] { Job(fill.job("clue", R"({"from": 0, "beam": {"x": 1}})")); }),
                  "/runs/0/beam: nothing in this detector");
}

TEST(ConditionsFile, ARunThatItDoesNotCoverIsRefusedAtTheStartOfAFileAndElseFlagged) {
  const Fill fill;
  JobOptions options = fill.job(decoders, R"({"from": 10})");
  options.inputs = {fill.simulate("lhcb", "", light(2, 10), "a.mdf"),
                    fill.simulate("lhcb", "", light(3, 9), "b.mdf")};
  EXPECT_CONTAINS(refusal([&] { (void)Job(options); }), "/runs/0/from: run 9 is not covered");
  options.inputs = {fill.file("joined.mdf", read_text(options.inputs[0]) + read_text(options.inputs[1]))};
  const Fill::Seen seen = Fill::run(options);
  EXPECT_EQ(seen.summary["flagged_by_cause"], nlohmann::json({{"conditions", 3}}));
  EXPECT_EQ(seen.result.summary.input_faults, 1);
}

TEST(ConditionsFile, PacketsOfSeveralRunsGiveTheResultsOfTheirEvents) {
  const Fill fill;
  // Every event lacks the board, which only run 2 may do without. Only run 3 masks the other, whose banks are
  // there.
  const std::string entries = R"({"from": 1, "dead": {"ut": {"sources": [18]}}}, {"from": 2, "dead": null},
      {"from": 3, "dead": {"ut": {"sources": [18]}}, "noisy": {"velo": {"sources": [100]}}})";
  std::vector<Events> runs;
  for (const uint32_t run : {1, 2, 3})
    runs.push_back(read_events(fill.simulate("lhcb", R"({"from": 1, "dead": {"ut": {"sources": [18]}}})",
                                             {.events = 8, .run = run})));
  MdfWriter records(fill.folder / "all.mdf"), packets(fill.folder / "all.mep");
  PacketBuilder packet;
  for (size_t i = 0; i < 24; ++i) {
    const Event& event = runs[i < 6 ? 0 : i / 2 % 3][i % 8];
    records.write({event});
    ASSERT_TRUE(packet.add(event));
    if (packet.events() == 6) packets.write_packet(packet.take(), 0, false);
  }
  records.close();
  packets.close();
  JobOptions options = fill.job(decoders, entries);
  options.inputs = {fill.folder / "all.mdf"};
  const Fill::Seen expected = Fill::run(options);
  EXPECT_EQ(expected.result.summary.flagged, 6);
  options.inputs = {fill.folder / "all.mep"};
  for (const int readers : {1, 3}) {
    options.setup.engine.readers = readers;
    const Fill::Seen seen = Fill::run(options);
    EXPECT_EQ(seen.hashes, expected.hashes);
    EXPECT_EQ(seen.summary["missing_banks"], expected.summary["missing_banks"]);
    EXPECT_EQ(seen.summary["histograms"], expected.summary["histograms"]);
  }
}

TEST(ConditionsFile, ASwitchAllocatesNothing) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "a sanitizer replaces the allocator that this test counts in";
#endif
  const Fill fill;
  std::string entries, all;
  for (uint32_t run = 1; run <= 30; ++run) {
    entries += fmt::format(
        R"({}{{"from": {}, "beam": {{"x": {}}}, "dead": {{"ut": {{"sources": [{}]}}}}, "set": {{"velo_tracks.max_shared": {}}}}})",
        run > 1 ? "," : "", run, 0.001 * run, run, 0.01 * run);
    all += read_text(fill.simulate("lhcb", "", light(5, run)));
  }
  JobOptions options = fill.job("velo_ut", entries);
  options.inputs = {fill.file("all.mdf", all)};
  struct : Sink {
    void event(const EventResult& result) override { counts.at(result.raw.run) = allocations(); }
    std::array<uint64_t, 31> counts{};
  } counter;
  EXPECT_EQ(Job(options).run({&counter}).summary.flagged, 0);
  EXPECT_EQ(counter.counts[20], counter.counts[2]);
}

// Within 2% of the efficiency of an ideal detector, where ignoring the moves costs far more.
TEST(ConditionsPhysics, AlignmentRestoresTheTracking) {
  const Fill fill;
  struct Chain {
    std::string sequence, detector, part, figure;
    int modules;
    SimulationOptions sample;
    double shift = 0.2;
  };
  for (const Chain& chain : std::vector<Chain>{
           {"velo_ut", "lhcb", "velo", "/velo_tracks/efficiency/long", 52, {.events = 30}},
           {"velo_ut", "lhcb", "ut", "/ut_tracks/efficiency/long", 4, {.events = 60}, 1},
           {"long_tracks", "lhcb", "scifi", "/long_tracks/efficiency/long", 12, {.events = 60}, 1},
           {"its", "its", "its", "/its_tracks/efficiency/all", 7, {.events = 2}},
           {"hough", "barrel12", "barrel", "/hough_tracks/efficiency/above_300_mev", 12, {.events = 100}, 1},
           {"stt", "stt", "stt", "/stt_tracks/efficiency/strict", 26, {.events = 2000}, 1}}) {
    nlohmann::json moves;
    for (int module = 0; module < chain.modules; ++module) {
      const double angle = 2.4 * module;
      moves[std::to_string(module)] = {{"x", chain.shift * std::cos(angle)},
                                       {"y", chain.shift * std::sin(angle)}};
      if (chain.part != "scifi") moves[std::to_string(module)]["rz"] = module % 2 == 0 ? 3e-4 : -3e-4;
    }
    const std::string moved = nlohmann::json({{"from", 0}, {"align", {{chain.part, moves}}}}).dump();
    const auto efficiency = [&](const std::filesystem::path& input, const std::string& entry) -> double {
      JobOptions options = fill.job(chain.sequence, entry);
      options.inputs = {input};
      options.validate = true;
      return Fill::run(options).summary["validation"].at(nlohmann::json::json_pointer(chain.figure));
    };
    const double ideal = efficiency(fill.simulate(chain.detector, "", chain.sample), "");
    const auto input = fill.simulate(chain.detector, moved, chain.sample);
    EXPECT_GT(efficiency(input, moved), ideal - 0.02) << chain.part;
    EXPECT_LT(efficiency(input, ""), ideal - 0.03) << chain.part;
  }
}

// The truth counts only particles that the remaining hits leave reconstructible.
TEST(ConditionsPhysics, TrackingAllowsForDeadChannels) {
  const Fill fill;
  for (const auto& [sequence, detector, part, figure, events] :
       {std::tuple("long_tracks", "lhcb", "scifi", "/long_tracks/efficiency/long", 100U),
        {"hough", "barrel12", "barrel", "/hough_tracks/efficiency/above_300_mev", 100U}}) {
    JobOptions options = fill.job(sequence);
    options.events = events;
    options.validate = true;
    const nlohmann::json::json_pointer place(figure);
    const double ideal = Fill::run(options).summary["validation"].at(place);
    options.conditions = fill.conditions(
        fmt::format(R"({{"from": 1, "beam": {{"x": 1.5}}, "dead": {{"{}": {{"share": 0.05}}}}}})", part));
    EXPECT_GT(Fill::run(options).summary["validation"].at(place), ideal - 0.025) << part;
  }
}

class RecordedFill : public Program {
 protected:
  RecordedFill() {
    std::ofstream(folder / "lhcb.json") << decoders;
    std::ofstream(folder / "stt.json")
        << R"({"detector": "stt", "algorithms": [{"type": "stt_decode"}], "lines": [{"type": "no_bias", "prescale": 0.5}]})";
  }

  // Runs 1 and 4 keep nothing.
  void simulate_runs(const std::string& detector) {
    std::ofstream(folder / "c.json") << fmt::format(
        R"({{"runs": [{{"from": 1, "set": {{"no_bias.prescale": 0}}}},
        {{"from": 2, "polarity": "up", "dead": {{"{}": {{"sources": [18]}}}}, "set": {{"no_bias.prescale": 0.9}}}},
        {{"from": 4, "set": {{"no_bias.prescale": 0}}}}, {{"from": 5, "dead": null, "set": null}}]}})",
        detector == "lhcb" ? "ut" : "stt");
    for (int run = 1; run <= 5; ++run)
      ASSERT_EQ(sluice(fmt::format(
                    "simulate {0} -n 12 --pile-up 1 --seed {1} --run {1} --conditions c.json -o r{1}.mdf",
                    detector, run)),
                0)
          << err;
  }
};

TEST_F(RecordedFill, RunningOnTheOutputGivesTheSameDecisions) {
  for (const std::string detector : {"lhcb", "stt"}) {
    simulate_runs(detector);
    const std::string run = fmt::format("run {}.json --backend cpu ", detector);
    ASSERT_EQ(sluice(run + "r?.mdf --conditions c.json -o kept.mdf --json first.json"), 0) << err;
    ASSERT_EQ(sluice("inspect kept.mdf --json"), 0) << err;
    const auto shown = nlohmann::json::parse(out)["conditions"];
    EXPECT_EQ(shown.size(), 5);
    EXPECT_EQ(shown["4"]["polarity"], "up");
    EXPECT_EQ(shown["4"]["set"]["no_bias.prescale"], 0);
    EXPECT_EQ(shown["5"], nlohmann::json({{"polarity", "up"}}));
    ASSERT_EQ(sluice("convert kept.mdf kept.mep"), 0) << err;
    for (const char* input : {"kept.mdf", "kept.mep"}) {
      ASSERT_EQ(sluice(run + input + " --json again.json"), 0) << err;
      const auto first = nlohmann::json::parse(text("first.json"))["events"],
                 again = nlohmann::json::parse(text("again.json"))["events"];
      EXPECT_GT(first["accepted"], 20);
      EXPECT_EQ(again["accepted"], first["accepted"]) << detector;
      EXPECT_EQ(again["read"], first["accepted"]);
    }
  }
}

TEST_F(RecordedFill, AResumedJobWritesTheSameBytesAndRefusesOtherConditions) {
  for (const std::string detector : {"lhcb", "stt"}) {
    simulate_runs(detector);
    const std::string run = fmt::format(
        "run {}.json --backend cpu --batch 2 r?.mdf --resume --conditions c.json -o {}", detector, detector);
    ASSERT_EQ(sluice(run + "whole.mdf"), 0) << err;
    for (const int tenths : {3, 7}) {
      const auto blocks = file_size(folder / (detector + "whole.mdf")) * tenths / 5120;
      ASSERT_EQ(shell(fmt::format("ulimit -f {}; '{}' {}cut.mdf", blocks, executable, run)), 1) << err;
    }
    ASSERT_EQ(sluice(run + "cut.mdf"), 0) << err;
    EXPECT_TRUE(text(detector + "cut.mdf") == text(detector + "whole.mdf")) << detector;
    ASSERT_EQ(shell("sed -i s/0.9/0.8/ c.json"), 0);
    expect_refusal(run + "cut.mdf", "has other conditions for run 2");
  }
}

}  // namespace
}  // namespace sluice::test::schedule_test
