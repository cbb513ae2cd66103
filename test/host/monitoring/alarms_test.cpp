// The alarms and `sluice conditions`, on simulated faults.
#include "host/monitoring/alarms.h"

#include <fmt/format.h>

#include <fstream>

#include "host/io/scratch_folder.h"
#include "host/monitoring/reference.h"
#include "test/support/fill.h"
#include "test/support/program.h"

namespace sluice::test::alarms_test {
namespace {

const std::string straws = R"({"detector": "stt", "algorithms": [{"type": "stt_decode"}],
  "lines": [{"type": "cuts", "name": "many", "parameters": {"collection": "stt_decode", "cuts": "tube_id > 0", "min_count": 100}}]})";

TEST(Reference, ASourceMustBeAWholeNumber) {
  const ScratchFolder folder;
  const auto with_source = [&](const char* source) {
    std::ofstream(folder / "summary")
        << R"({"events": {"read": 4, "flagged": 0}, "histograms": [)"
        << R"({"algorithm": "a", "counts": [8], "sources": [)" << source << "]}]}";
    return Reference(folder / "summary");
  };
  EXPECT_EQ(with_source("3").hits["a"][3], 2);
  for (const char* source : {"1e15", "2.5", "4294967299"})
    EXPECT_CONTAINS(refusal([&] { with_source(source); }), "is no number of a source");
}

std::vector<std::string> alarms_of(const JobOptions& options) {
  std::vector<std::string> all;
  const Fill::Seen seen = Fill::run(options);
  for (const nlohmann::json& alarm : seen.summary["alarms"])
    all.push_back(fmt::format("{} {}{}", alarm["kind"].get<std::string>(),
                              alarm["subject"].get<std::string>(), alarm["active"] == true ? "" : " (over)"));
  return all;
}

TEST(AlarmPhysics, SourcesAndLinesRaiseThemInTimeAndOnlyWhenFaulty) {
  using Names = std::vector<std::string>;
  const Fill fill;
  const std::string faults =
      R"({"from": 0}, {"from": 2, "dead": {"stt": {"sources": [7]}}, "noisy": {"stt": {"sources": [12]}}})";
  const auto sound = fill.simulate("stt", "", {.events = 5000, .seed = 1}, "sound.mdf");
  const auto faulty = fill.simulate("stt", faults, {.events = 4000, .seed = 2, .run = 2}, "faulty.mdf");
  JobOptions options = fill.job(straws);
  options.events = 5000;
  options.simulation.seed = 3;
  const auto reference = fill.file("reference.json", Fill::run(options).result.json);

  options = fill.job(straws);
  options.inputs = {sound, faulty};
  EXPECT_EQ(alarms_of(options), (Names{"quiet_source stt source 7", "hot_source stt source 12"}));
  options.inputs = {faulty, sound};
  options.reference = reference;
  EXPECT_EQ(alarms_of(options), (Names{"quiet_source stt source 7 (over)", "hot_source stt source 12 (over)",
                                       "line_rate many (over)"}));
  options.inputs = {sound};
  EXPECT_EQ(alarms_of(options), Names{});
  // What the conditions know of is no news.
  options.inputs = {sound, faulty};
  options.conditions = fill.conditions(faults);
  EXPECT_EQ(alarms_of(options), Names{});
}

TEST(SourceJudge, DoesNotTakeAMendedSourceForAHotOne) {
  using enum SourceJudge::Health;
  SourceJudge judge({nullptr, nullptr, {0, 1, 2, 3, 4}, {0, 1, 2, 3, 4}});
  const auto first_with = [&](uint64_t hits) {
    const std::vector<uint64_t> counts{hits, 5000, 6000, 5500, 5000};
    return judge.judge(counts, std::vector<bool>(5), 1000)[0].health;
  };
  first_with(1300);
  EXPECT_EQ(first_with(5400), sound);
  EXPECT_EQ(first_with(16000), hot);
}

TEST(AlarmPhysics, AMovedBeamAndAMissingBoardRaiseThemUntilTheConditionsKnow) {
  const Fill fill;
  const std::string moved = R"({"from": 0, "beam": {"x": 0.06, "y": -0.06}})",
                    dead = R"({"from": 0, "dead": {"ut": {"sources": [18]}}})";
  for (const auto& [entry, name] :
       {std::pair(moved, "beam_moved vertices"), {dead, "quiet_source ut source 18"}}) {
    JobOptions options = fill.job("velo_ut");
    options.inputs = {fill.simulate("lhcb", entry, {.events = 250, .given = {{"--pile-up", "3"}}})};
    EXPECT_EQ(alarms_of(options), std::vector<std::string>{name});
    options.conditions = fill.conditions(entry);
    EXPECT_EQ(alarms_of(options), std::vector<std::string>{});
  }
}

TEST(AlarmBoard, TellsOfAStormAtABoundedRate) {
  std::vector<std::string> told;
  AlarmBoard board([&](const std::string& text) { told.push_back(text); });
  for (int i = 0; i < 1000; ++i) {
    board.raise(AlarmBoard::hot_source, i % 5, "a source", "it is hot", i);
    board.clear(AlarmBoard::hot_source, i % 5);
  }
  board.catch_up(true);
  ASSERT_EQ(told.size(), 13);
  EXPECT_CONTAINS(told.back(), "1988 more alarms");
  ASSERT_EQ(board.raised().size(), 5);
  EXPECT_EQ(board.raised()[2].times, 200);
  EXPECT_EQ(board.raised()[2].event, 2);
}

using SurveyPhysics = Program;

TEST_F(SurveyPhysics, PrintsEntriesThatAreReadyToUse) {
  std::ofstream(folder / "true.json") << R"({"runs": [
      {"from": 3, "beam": {"x": 0.8, "y": -0.4}, "dead": {"ut": {"sources": [18]}, "ecal": {"sources": [150]}}, "noisy": {"scifi": {"sources": [7]}}},
      {"from": 4, "beam": {"x": 0}, "dead": {"ut": null, "ecal": null}, "noisy": {"scifi": null, "velo": {"sources": [9]}}}]})";
  for (const int run : {3, 4})
    ASSERT_EQ(sluice(fmt::format(
                  "simulate lhcb -n 250 --seed {0} --run {0} --conditions true.json -o r{0}.mdf", run)),
              0)
        << err;
  ASSERT_EQ(sluice("conditions r3.mdf r4.mdf --backend cpu"), 0) << err;
  std::ofstream(folder / "measured.json") << out;
  const auto runs = nlohmann::json::parse(out)["runs"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_NEAR(runs[0]["beam"]["x"], 0.8, 0.015);
  EXPECT_NEAR(runs[1]["beam"]["x"], 0, 0.015);
  EXPECT_NEAR(runs[1]["beam"]["y"], -0.4, 0.015);
  EXPECT_EQ(runs[0]["dead"], R"({"ut": {"sources": [18]}, "ecal": {"sources": [150]}})"_json);
  EXPECT_EQ(runs[0]["noisy"], R"({"scifi": {"sources": [7]}})"_json);
  EXPECT_EQ(runs[1]["dead"], R"({"ut": {"sources": []}, "ecal": {"sources": []}})"_json);
  EXPECT_EQ(runs[1]["noisy"], R"({"scifi": {"sources": []}, "velo": {"sources": [9]}})"_json);
  ASSERT_EQ(sluice("run hlt1 r3.mdf r4.mdf --backend cpu --conditions measured.json"), 0) << err;
  EXPECT_CONTAINS(out, " 0 flagged");
  EXPECT_EQ(err, "");
}

}  // namespace
}  // namespace sluice::test::alarms_test
