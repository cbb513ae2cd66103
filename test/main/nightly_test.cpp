// `sluice trends`, and benchmarks/nightly on a repository whose builds are stand-ins.
#include <fstream>

#include "test/support/program.h"

namespace sluice::test::nightly_test {
namespace {

// Of a case and an algorithm whose names look like markup.
std::string result(const std::string& commit, const std::string& device, const std::string& digest,
                   double efficiency) {
  auto json = nlohmann::ordered_json::parse(R"({
    "version": 1, "date": "2026-01-02T03:04:05Z", "build": {"version": "0.1.0", "compiler": "GNU 12"},
    "hardware": {"backend": "cpu", "host": "a processor", "cpus": 2},
    "cases": [{"name": "</script><b>", "sequence": "stt", "input": "1", "events": 9, "peak_megabytes": 30,
               "events_per_second": {"median": 100, "low": 99, "high": 101, "turns": [100]},
               "microseconds": {"<!--<script>": {"median": 5, "low": 4, "high": 6, "turns": [5]}},
               "physics": {"tracks.fake_rate": 0.125, "events.read": 9}}]})");
  json["build"]["commit"] = commit;
  json["hardware"]["device"] = device;
  json["cases"][0]["digest"] = digest;
  json["cases"][0]["physics"]["tracks.efficiency"] = efficiency;
  return json.dump() + "\n";
}

class TrendsPage : public Program {
 protected:
  TrendsPage() {
    std::ofstream(folder / "history")
        << result("one", "A", "aa", 0.9) << result("two", "B", "aa", 0.9) << result("<i>", "A", "bb", 0.8);
  }
};

TEST_F(TrendsPage, HoldsTheChosenFiguresWhereTheyChange) {
  ASSERT_EQ(sluice("trends history -o -"), 0) << err;
  EXPECT_CONTAINS(out, R"("physics":{"tracks.fake_rate":[[0,0.125]],"tracks.efficiency":[[0,0.9],[2,0.8]]})");
  ASSERT_EQ(sluice("trends --figure events. history -o -"), 0) << err;
  EXPECT_CONTAINS(out, R"("physics":{"events.read":[[0,9]]})");
}

TEST_F(TrendsPage, NamesDamagedLinesAndDrawsTheOthers) {
  const std::string lost = result("lost", "A", "cc", 0.1);
  std::ofstream(folder / "history", std::ios::app) << lost.substr(50) << lost.substr(0, 50) << '\n'
                                                   << result("last", "A", "bb", 0.7);
  EXPECT_EQ(sluice("trends history -o page"), 1);
  for (const char* line : {"history: line 4: ", "history: line 5: "}) EXPECT_CONTAINS(err, line);
  EXPECT_CONTAINS(text("page"), R"("tracks.efficiency":[[0,0.9],[2,0.8],[3,0.7]])");

  std::ofstream(folder / "history") << lost.substr(0, 50);
  expect_refusal("trends history -o other", "it holds no result");
  EXPECT_FALSE(exists(folder / "other"));
}

TEST_F(TrendsPage, RefusesWithoutWriting) {
  const std::string before = text("history");
  ASSERT_EQ(shell("ln -s history link && touch empty"), 0);
  for (const char* arguments : {"history -o ./history", "history -o link", "empty -o page", "absent -o page",
                                "history -o page --figure absent"})
    EXPECT_EQ(sluice(std::string("trends ") + arguments), 2) << arguments;
  EXPECT_EQ(text("history"), before);
  EXPECT_FALSE(exists(folder / "page"));
}

TEST_F(TrendsPage, DrawsInChromium) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "the builds without sanitizers test the page";
#endif
  if (shell("command -v chromium") != 0) GTEST_SKIP() << "chromium is not installed";
  ASSERT_EQ(sluice("trends history -o page.html"), 0) << err;
  // A canvas leaves nothing in the document, so this tells which results each chart's lines join.
  std::ofstream(folder / "page.html", std::ios::app) << R"(<script>document.title = JSON.stringify(
      Object.values(Chart.instances).map((c) => c.data.datasets.map((d) => d.data.map((p) => p.x))))</script>)";
  ASSERT_EQ(shell("chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                  "--user-data-dir=profile --dump-dom page.html"),
            0)
      << err;
  for (const char* part : {
           R"(<body data-errors="0" data-charts="4">)",
           "<title>[[[0,2],[1]],[[0,2],[1]],[[0,2],[1]],[[0,1,2]]]</title>",
           "<h2>&lt;/script&gt;&lt;b&gt;</h2>",
           "<figcaption>&lt;!--&lt;script&gt;</figcaption>",
           "<td>two</td><td>&lt;i&gt;</td><td>the same</td><td>bb</td>",
           "<td>tracks.fake_rate</td><td>0.125</td>",
       })
    EXPECT_TRUE(out.find(part) != std::string::npos) << part;
}

// Each commit is tagged with what it is like. Its "build" compares two recorded results, so nothing is timed.
class Nightly : public Program {
 protected:
  void SetUp() override {
    if (shell("command -v git") != 0) GTEST_SKIP() << "git is not installed";
    create_directories(folder / "source/benchmarks");
    std::filesystem::copy(source_folder / "benchmarks/nightly", folder / "source/benchmarks");
    std::ofstream(folder / "source/sluice") << R"sh(#!/bin/sh -e
      cd "$(dirname "$0")"
      [ "$1" != python ] || exec sh "$2"
      [ -s result ] || { echo 'error: no result'; exit 1; }
      [ ! -d build ] || exit 0
      git log -1 --format=%s >>../../../built
      mkdir -p build/default/bin
      cp executable build/default/bin/sluice
      cp result build/default/bin/sluice.jsonl)sh";
    std::ofstream(folder / "source/executable") << R"sh(#!/bin/sh -e
      [ "$1" = compare ] || exec "$sluice" "$@"
      ! grep crash "$3.jsonl" || exit 1
      old=$2.jsonl new=$3.jsonl history=$5
      shift 5
      cat "$new" >>"$history"
      exec "$sluice" compare "$old" "$new" "$@")sh";
    ASSERT_EQ(shell("cd source && chmod +x sluice executable && git init"), 0) << err;
    // One turn leaves a time undecided, and on other hardware only the physics is judged.
    commit("good", result("good", "A", "aa", 0.9));
    commit("unsure", result("unsure", "A", "aa", 0.9));
    commit("better", result("better", "B", "bb", 0.95));
    commit("worse", result("worse", "C", "cc", 0.8));
    commit("crashing", "crash");
    commit("broken", "");
  }

  void commit(const std::string& tag, const std::string& recorded) {
    std::ofstream(folder / "source/result") << recorded;
    ASSERT_EQ(shell(fmt::format("export GIT_CONFIG_GLOBAL=/dev/null && cd source && git add . && git -c "
                                "user.name=a -c user.email=a@invalid commit -m {0} && git tag {0}",
                                tag)),
              0)
        << err;
  }
  int night(const std::string& revisions) {
    return shell(fmt::format("sluice='{}' SLUICE_PRESET= source/benchmarks/nightly {} 'the nights'",
                             executable, revisions));
  }
  std::string output(const std::string& command) {
    EXPECT_EQ(shell(command), 0) << err;
    return out;
  }
  std::string baseline() { return output("git -C source describe --tags $(cat 'the nights/baseline')"); }
};

TEST_F(Nightly, AFailedBenchmarkOfThePythonPackageIsARegression) {
  std::ofstream(folder / "source/benchmarks/python_speed.py") << "echo too slow; exit 1";
  commit("python", result("python", "B", "bb", 0.95));
  EXPECT_EQ(night("good python"), 1) << err;
  EXPECT_CONTAINS(text("the nights/summary.md"), "## Python\n\n    too slow");
  EXPECT_EQ(baseline(), "good\n");
}

TEST_F(Nightly, OnlyAPassMovesTheBaseline) {
  ASSERT_EQ(night("good better"), 0) << err;
  EXPECT_EQ(baseline(), "better\n");

  ASSERT_EQ(night("better worse"), 1) << err;
  EXPECT_EQ(baseline(), "better\n");
  EXPECT_CONTAINS(text("the nights/summary.md"), "**REGRESSION** tracks.efficiency: from 0.95 to 0.8");
  EXPECT_CONTAINS(text("the nights/trends.html"), R"("tracks.efficiency":[[0,0.95],[1,0.8]])");
  EXPECT_EQ(text("built"), "good\nbetter\nworse\n");
  EXPECT_EQ(output("ls -d 'the nights'/builds/*/ | wc -l"), "2\n");

  ASSERT_EQ(night("worse worse"), 0) << err;
  EXPECT_EQ(baseline(), "worse\n");
  EXPECT_CONTAINS(text("the nights/summary.md"), "another old commit than the baseline");
  EXPECT_CONTAINS(output("cut -f 4 'the nights/nights.tsv'"), "passed\nregression\n");
  EXPECT_EQ(output("git -C source status --porcelain --ignored && git -C source describe --tags"),
            "broken\n");
}

TEST_F(Nightly, AnUndecidedTimeKeepsTheBaseline) {
  ASSERT_EQ(night("good unsure"), 0) << err;
  EXPECT_EQ(baseline(), "good\n");
  EXPECT_EQ(output("cut -f 4 'the nights/nights.tsv'"), "undecided\n");
}

TEST_F(Nightly, AFailureIsNoRegression) {
  EXPECT_EQ(night("good absent"), 2);
  EXPECT_CONTAINS(err, "'absent' is not a revision");
  ASSERT_EQ(night("good better"), 0) << err;
  EXPECT_EQ(night("better crashing"), 4);
  EXPECT_CONTAINS(text("the nights/summary.md"), "# Comparison failed");
  EXPECT_EQ(night("better broken"), 3);
  EXPECT_CONTAINS(text("the nights/summary.md"), "    error: no result");
  EXPECT_EQ(baseline(), "better\n");
  EXPECT_EQ(output("cut -f 4 'the nights/nights.tsv'"), "passed\ncomparison failed\nbuild failed\n");
}

}  // namespace
}  // namespace sluice::test::nightly_test
