// Verdicts on a recorded result and edited copies of it, and the history that holds them.
#include "host/bench/verdict.h"

#include <fstream>

#include "host/bench/history.h"
#include "host/bench/physics.h"
#include "host/io/scratch_folder.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::verdict_test {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

class Verdicts : public testing::Test {
 protected:
  [[nodiscard]] Names subjects(Finding::Kind kind = Finding::Kind::regression, bool in_turn = true) const {
    Names names;
    for (const CaseVerdict& one : Verdict(before, after, in_turn).cases) {
      for (const Finding& finding : one.findings) {
        if (finding.kind == kind) names.push_back(finding.subject);
      }
    }
    return names;
  }
  static void scale(Json& values, double factor) {
    for (Json& value : values) value = factor * value.get<double>();
  }
  std::vector<Json> read(const std::string& text) {
    std::ofstream(folder / "h.jsonl", std::ios::binary) << text;
    return read_history(folder / "h.jsonl");
  }

  const Json before = read_history(source_folder / "test/host/bench/history_v1.jsonl").at(0);
  Json after = before;
  Json &velo_ut = after["cases"][0], &ecal = after["cases"][1];
  const ScratchFolder folder;
};

TEST_F(Verdicts, AResultAgreesWithItself) {
  EXPECT_EQ(before["cases"][0]["events_per_second"]["median"], 1734);
  EXPECT_CONTAINS(Verdict(before, after, true).text(), "\nNo regression.\n");
  EXPECT_EQ(subjects(Finding::Kind::change), Names{});
}

TEST_F(Verdicts, TheAlgorithmThatSlowedIsNamed) {
  scale(velo_ut["microseconds"]["vertices"]["turns"], 1.1);
  scale(velo_ut["microseconds"]["ut_tracks"]["turns"], 0.8);
  EXPECT_EQ(subjects(), Names{"vertices"});
  EXPECT_EQ(subjects(Finding::Kind::change), Names{"ut_tracks"});
  EXPECT_CONTAINS(Verdict(before, after, true).text(), "REGRESSION  vertices: 10.0% slower");
}

TEST_F(Verdicts, AQuietSpellDoesNotClearAnAlgorithmThatGrewAgainstTheOthers) {
  for (Json& time : velo_ut["microseconds"]) scale(time["turns"], 0.95);
  scale(velo_ut["microseconds"]["vertices"]["turns"], 1.1);
  EXPECT_EQ(subjects(Finding::Kind::undecided), Names{"vertices"});
}

TEST_F(Verdicts, ALowerRateAndMoreMemoryAreRegressions) {
  scale(ecal["events_per_second"]["turns"], 0.9);
  ecal["peak_megabytes"] = 40;
  EXPECT_EQ(subjects(), (Names{"whole sequence", "peak memory"}));
}

TEST_F(Verdicts, OtherHardwareIsJudgedOnPhysicsAlone) {
  scale(ecal["events_per_second"]["turns"], 0.1);
  EXPECT_EQ(subjects(Finding::Kind::regression, false), Names{"whole sequence"});
  after["hardware"]["device"] = "another";
  velo_ut["physics"]["ut_tracks.fake_rate"] = 0.5;
  EXPECT_EQ(subjects(Finding::Kind::regression, false), Names{"ut_tracks.fake_rate"});
  EXPECT_CONTAINS(Verdict(before, after, false).text(), "the hardware differs");
}

TEST_F(Verdicts, EveryEfficiencyIsGuardedAgainstALossOfOnePercent) {
  int efficiencies = 0;
  for (const auto& [name, value] : before["cases"][0]["physics"].items()) {
    if (name.find("efficiency") == std::string::npos || value == 0) continue;
    velo_ut["physics"][name] = 0.99 * value.get<double>();
    EXPECT_EQ(subjects(), Names{name});
    velo_ut["physics"][name] = 1.01 * value.get<double>();
    EXPECT_EQ(subjects(), Names{});
    EXPECT_EQ(subjects(Finding::Kind::change), Names{name});
    velo_ut["physics"][name] = value;
    ++efficiencies;
  }
  EXPECT_GT(efficiencies, 30);
  velo_ut["physics"].erase("vertices.efficiency");
  EXPECT_EQ(subjects(), Names{"vertices.efficiency"});
}

TEST_F(Verdicts, WrongPullsAndResponsesAndDeadLinesAreRegressions) {
  EXPECT_TRUE(is_clearly_worse("vertices.pull_width.z", 1.2, 1.35));
  EXPECT_TRUE(is_clearly_worse("vertices.pull_width.z", 1.2, 0.6));
  EXPECT_FALSE(is_clearly_worse("vertices.pull_width.z", 1.2, 1));
  EXPECT_TRUE(is_clearly_worse("its_tracks.fit.all.pull_mean.phi", 0.01, -0.2));
  EXPECT_TRUE(is_clearly_worse("clue.energy_response.mean", 0.95, 0.47));
  EXPECT_FALSE(is_clearly_worse("clue.energy_response.mean", 0.95, 1.01));
  const auto figures = physics_figures(Json::parse(R"({"events": {}, "algorithms": [],
      "trigger": {"lines": [{"name": "muon", "after_prescale": {"count": 4}}]}})"));
  EXPECT_EQ(figures.dump(), R"({"kept_by.muon":4})");
  EXPECT_TRUE(is_clearly_worse("kept_by.muon", 4, 0));
  EXPECT_FALSE(is_clearly_worse("kept_by.muon", 4, 3));
}

TEST_F(Verdicts, OtherEventsAreNotComparedAndOtherOptionsAreNamed) {
  velo_ut["input"] = "1";
  velo_ut["physics"]["ut_tracks.fake_rate"] = 0.5;
  ecal["options"] = Names{"--streams", "2"};
  EXPECT_EQ(subjects(), Names{});
  EXPECT_EQ(subjects(Finding::Kind::undecided), Names{"input"});
  EXPECT_EQ(subjects(Finding::Kind::change), Names{"options"});
}

TEST_F(Verdicts, AnotherDigestFailsOnlyWithoutTruth) {
  velo_ut["digest"] = "1";
  EXPECT_EQ(subjects(), Names{});
  ecal["digest"] = "1";
  EXPECT_EQ(subjects(), Names{"digest"});
}

TEST_F(Verdicts, NamesStayTextInMarkdown) {
  ecal["name"] = "<b>|[x](y)\n# z";
  EXPECT_CONTAINS(Verdict(before, after, true).markdown(), R"(## \<b\>\|\[x\](y) \# z)");
}

TEST_F(Verdicts, AHistoryIsReadHoweverItWasSaved) {
  const std::string line = before.dump();
  const std::vector two{before, before};
  EXPECT_EQ(read("\xEF\xBB\xBF" + line + "\r\n\r\n" + line), two);
  EXPECT_EQ(read("\n" + before.dump(2) + "\n" + before.dump(1, '\t') + "\n\n"), two);
  after["date"] = "later";
  read(line);
  append_to_history(folder / "h.jsonl", after);
  EXPECT_EQ(read_history(folder / "h.jsonl"), (std::vector{before, after}));
  EXPECT_EQ(read_history(folder / "h.jsonl", 1), std::vector<Json>(1, after));
}

TEST_F(Verdicts, AWrongHistoryIsRefusedWithItsLine) {
  const auto second_line = [&](const std::string& text) {
    return refusal([&] { read(before.dump() + "\n" + text); });
  };
  EXPECT_CONTAINS(second_line(before.dump().substr(0, 500)), "h.jsonl: line 2: not JSON");
  EXPECT_CONTAINS(second_line("{}"), "line 2: not a result");
  EXPECT_CONTAINS(second_line(std::string(17 << 20, '{')), "line 2: over 16 MiB");
  ecal["events_per_second"]["turns"][3] = "fast";
  EXPECT_CONTAINS(second_line(after.dump()),
                  "/cases/1/events_per_second/turns/3: expected number, found string");
  after["version"] = 2;
  EXPECT_CONTAINS(second_line(after.dump()), "reads version 1");
}

}  // namespace
}  // namespace sluice::test::verdict_test
