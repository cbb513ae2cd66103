// `sluice bench` and `sluice compare`. The suites here have too few turns for a time to decide anything.
#include <fstream>
#include <set>

#include "host/bench/history.h"
#include "host/bench/suite.h"
#include "test/support/program.h"

namespace sluice::test::bench_test {
namespace {

class Bench : public Program {
 protected:
  Bench() { write_suite(R"({"sequence": "velo_ut", "simulate": ["lhcb", "-n", 3, "--seed", 5]})"); }

  void write_suite(const std::string& cases) const {
    std::ofstream(folder / "suite.json")
        << R"({"turns": 2, "turn_seconds": 0, "most_seconds": 0, "cases": [)" << cases << "]}";
  }
  // A stand-in for another build: `before` runs first, and `more` are more options for `run`.
  void write_executable(const std::string& name, const std::string& before, const std::string& more) const {
    std::ofstream(folder / name) << fmt::format(
        "#!/bin/sh\n{}\n[ \"$1\" = run ] && set -- \"$@\" {}\nexec '{}' \"$@\"\n", before, more, executable);
    permissions(folder / name, std::filesystem::perms::owner_all);
  }
};

TEST_F(Bench, TheShippedSuiteCoversEverySequence) {
  std::set<std::string> shipped, covered;
  for (const auto& file : std::filesystem::directory_iterator(source_folder / "sequences"))
    shipped.insert(file.path().stem());
  for (const BenchCase& one : read_suite(source_folder / "suites/nightly.json").cases)
    covered.insert(one.sequence);
  EXPECT_EQ(covered, shipped);
}

TEST_F(Bench, RecordsWhatARunOfTheSameEventsGives) {
  ASSERT_EQ(sluice("bench suite.json"), 0) << err;
  ASSERT_EQ(sluice("run velo_ut -n 3 --seed 5 --validate --json -"), 0) << err;
  const auto summary = nlohmann::ordered_json::parse(out);
  const auto result = read_history(folder / "history.jsonl").at(0), one = result["cases"][0];
  EXPECT_EQ(result["hardware"]["device"], summary["device"]);
  EXPECT_NE(result["build"]["compiler"], "unknown");
  EXPECT_EQ(one["digest"], summary["digest"]);
  EXPECT_EQ(one["physics"]["velo_tracks.efficiency.long"],
            summary["validation"]["velo_tracks"]["efficiency"]["long"]);
  EXPECT_EQ(one["microseconds"].size(), 5);
  EXPECT_GT(one["events_per_second"]["median"], 0);
  EXPECT_GT(one["peak_megabytes"], 1);

  expect_refusal("compare history.jsonl", "fewer than two results");
  EXPECT_EQ(sluice("compare history.jsonl history.jsonl"), 0) << out;
}

TEST_F(Bench, AWrongCaseIsNamed) {
  std::ofstream(folder / "s.json")
      << R"({"cases": [{"name": "a", "sequence": "sst", "simulate": ["stt", "-n", 1]}]})";
  expect_refusal("bench s.json", "s.json: /cases/0 (a): ");
}

TEST_F(Bench, AnExecutableThatFindsFewerTracksFails) {
  write_executable("worse", "", "--set ut_tracks.candidates=1");
  EXPECT_EQ(sluice(fmt::format("compare '{}' worse --suite suite.json --markdown v.md --history h.jsonl",
                               executable)),
            1)
      << err;
  EXPECT_CONTAINS(out, "REGRESSION  ut_tracks.efficiency.long: from");
  EXPECT_EQ(out.find("velo_tracks.efficiency"), std::string::npos);
  EXPECT_TRUE(text("v.md").starts_with("# Regression\n"));
  EXPECT_EQ(read_history(folder / "h.jsonl").size(), 1);
}

TEST_F(Bench, ACaseThatTheOldExecutableLacksDoesNotStopTheOthers) {
  write_suite(
      R"({"sequence": "stt", "simulate": ["stt", "-n", 2]}, {"sequence": "hough", "simulate": ["barrel12", "-n", 1]})");
  // Refused only when it is timed, and at once.
  for (const char* refusal :
       {R"(case "$*" in "run stt "*--repeat*) exit 2 ;; esac)", R"([ "$2" = stt ] && exit 2)"}) {
    write_executable("older", refusal, "");
    EXPECT_EQ(sluice(fmt::format("compare older '{}' --suite suite.json", executable)), 0) << err;
    EXPECT_CONTAINS(out, "stt           \n  changed     case: only in the new result\nhough ");
  }
  expect_refusal(fmt::format("compare '{}' older --suite suite.json --case stt", executable), "failed");
}

TEST_F(Bench, WrongUsageIsRefusedBeforeAnyWork) {
  expect_refusal("bench suite.json --case velo", "velo_ut");
  expect_refusal("bench suite.json --history suite.json", "not a result of `sluice bench`");
  expect_refusal("compare suite.json missing", "missing: no such file");
  expect_refusal(fmt::format("compare suite.json '{}'", executable), "two executables, two histories or one");
  expect_refusal("compare suite.json --markdown suite.json", "already reads or writes");
  create_hard_link(folder / "suite.json", folder / "twin");
  expect_refusal("compare suite.json --markdown twin", "already reads or writes");
  write_suite(R"({"sequence": "its", "simulat": []})");
  expect_refusal("bench suite.json", "suite.json: /cases/0/simulat");
  write_suite(R"({"sequence": "its", "inputs": ["a"]}, {"sequence": "its", "inputs": ["b"]})");
  expect_refusal("bench suite.json", "'its' appears twice");
  EXPECT_FALSE(exists(folder / "history.jsonl"));
}

}  // namespace
}  // namespace sluice::test::bench_test
