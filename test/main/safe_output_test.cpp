// No run destroys output, and no output hides that events are missing.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "host/io/output_lock.h"
#include "test/support/program.h"

namespace sluice::test::safe_output_test {
namespace {

using Json = nlohmann::json;

class SafeOutput : public Program {
 protected:
  SafeOutput() { write_events(folder / "in.mdf", events); }

  [[nodiscard]] std::string command(const std::string& arguments) const {
    return fmt::format("'{}' run {} --backend cpu", executable, arguments);
  }
  int run(const std::string& arguments) { return shell(command(arguments)); }

  // Runs on a pipe that stays silent, until out.mdf is begun and `meanwhile` is done.
  int run_on_pipe(const std::string& arguments, const std::function<void(Process&, int pipe)>& meanwhile) {
    mkfifo((folder / "pipe").c_str(), 0600);
    remove(folder / ".partial.out.mdf");
    const int pipe = open((folder / "pipe").c_str(), O_RDWR | O_CLOEXEC);
    Process process(folder, command(arguments + " -o out.mdf") + " >stdout 2>stderr");
    while (!exists(folder / ".partial.out.mdf") && !process.has_ended())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    meanwhile(process, pipe);
    const int status = process.wait(SIGTERM);
    close(pipe);
    read_streams();
    return status;
  }
  int interrupt(const std::string& arguments) {
    return run_on_pipe(arguments, [](Process&, int) {});
  }

  [[nodiscard]] std::set<std::string> names_in(const std::string& subfolder) const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder))
      names.insert(entry.path().filename());
    return names;
  }

  const Events events = simulated({.seed = 9, .events = 6, .pile_up = 2});
};

TEST_F(SafeOutput, AGivenDescriptorIsAppendedTo) {
  const std::string input = text("in.mdf");
  std::ofstream(folder / "all.mdf") << input;
  ASSERT_EQ(run("velo_ut in.mdf -o - >>all.mdf"), 0) << err;
  EXPECT_TRUE(text("all.mdf") == input + input);
  for (const char* way : {"- >>log", "/dev/fd/3 3>>log", "/dev/stderr 2>>log"}) {
    std::ofstream(folder / "log") << "earlier\n";
    ASSERT_EQ(run(fmt::format("velo_ut in.mdf --json {}", way)), 0) << err;
    EXPECT_TRUE(text("log").starts_with("earlier\n{")) << way;
  }
}

TEST_F(SafeOutput, AClosedPipeIsAFailedWrite) {
  shell(fmt::format("{{ {}; echo $? >status; }} | head -c 10", command("velo_ut in.mdf -o - --json s.json")));
  EXPECT_EQ(text("status"), "1\n");
  EXPECT_CONTAINS(err, "Broken pipe");
  EXPECT_EQ(names_in("."), (std::set<std::string>{"in.mdf", "status", "stderr", "stdout"}));
}

TEST_F(SafeOutput, ASecondJobIsRefusedBeforeItTouchesAnything) {
  create_directory(folder / "d");
  for (const auto& [option, name] : {std::pair{"-o x", "x"},
                                     {"-o x --resume", "x"},
                                     {"--json x", "x"},
                                     {"--trace x", "x"},
                                     {"--report x", "x"},
                                     {"--dump d", "d/flagged.csv"}}) {
    const OutputLock first(folder / name);
    std::ofstream(partial_name(folder / name)) << "the first job's";
    expect_refusal(fmt::format("run velo_ut in.mdf {}", option), "another run is still writing it");
    EXPECT_EQ(read_text(partial_name(folder / name)), "the first job's");
  }
  run_on_pipe("velo_ut pipe", [&](Process&, int) {
    expect_refusal("simulate lhcb -n 1 -o out.mdf", "another run is still writing it");
  });
}

TEST_F(SafeOutput, ARefusalLeavesAnEarlierJobsPartialFile) {
  ASSERT_EQ(run("hlt1 in.mdf -o out.mdf"), 0) << err;
  rename(folder / "out.mdf", folder / ".partial.out.mdf");
  const auto files = [&] { return text(".partial.out.mdf") + text(".journal.out.mdf"); };
  const std::string before = files();
  std::vector<OwnedBank> banks = split(events[0]);
  std::erase_if(banks, [](const OwnedBank& bank) { return bank.type == wrapper_type; });
  write_events(folder / "foreign.mdf", {join(banks)});
  for (const char* arguments : {"in.mdf foreign.mdf", "in.mdf --json absent/s.json"}) {
    EXPECT_EQ(run(fmt::format("hlt1 {} -o out.mdf", arguments)), 2);
    EXPECT_TRUE(files() == before) << arguments;
  }
  // Only its first event tells.
  EXPECT_EQ(shell("cat foreign.mdf | " + command("hlt1 - -o out.mdf")), 2);
  EXPECT_TRUE(files() == before);
}

TEST_F(SafeOutput, AnInterruptedRunSaysSoAndReplacesNothing) {
  const std::string outputs = " --json s.json --trace t.json --dump d";
  ASSERT_EQ(interrupt("velo_ut pipe" + outputs), 128 + SIGTERM) << err;
  EXPECT_TRUE(exists(folder / "d/interrupted.txt"));
  EXPECT_EQ(Json::parse(text("t.json")).at("otherData").at("interrupted"), true);
  ASSERT_EQ(sluice("inspect out.mdf"), 0) << err;
  EXPECT_CONTAINS(out, "after an interruption");

  ASSERT_EQ(run("velo_ut in.mdf -o out.mdf" + outputs), 0) << err;
  EXPECT_FALSE(exists(folder / "d/interrupted.txt"));
  const auto files = [&] {
    return text("out.mdf") + text("s.json") + text("t.json") + text("d/ut_hits.csv");
  };
  const std::string finished = files();
  ASSERT_EQ(interrupt("velo_ut pipe" + outputs), 128 + SIGTERM) << err;
  EXPECT_TRUE(files() == finished);
  EXPECT_CONTAINS(err, "out.mdf is unchanged");
  EXPECT_EQ(Json::parse(text(".partial.s.json")).at("interrupted"), true);
}

TEST_F(SafeOutput, ADumpHoldsOneRunsTablesAndTheUsersFiles) {
  ASSERT_EQ(run("hlt1 in.mdf --dump d"), 0) << err;
  std::ofstream(folder / "d/mine.csv") << "event,x\n";
  for (const char* dump : {"d", "fresh"}) ASSERT_EQ(run(fmt::format("stt -n 1 --dump {}", dump)), 0) << err;
  auto expected = names_in("fresh");
  expected.insert("mine.csv");
  EXPECT_EQ(names_in("d"), expected);
}

TEST_F(SafeOutput, MdfIsNotWrittenUnderAnotherFormatsName) {
  for (const char* arguments : {"run velo_ut in.mdf -o k.root", "simulate lhcb -n 1 -o k.CSV.gz"})
    expect_refusal(arguments, "events are written as MDF");
}

TEST_F(SafeOutput, SkippedBytesAreCountedAndOutlastAResume) {
  const std::string sound = text("in.mdf");
  std::ofstream(folder / "hole.mdf") << sound << std::string(1000, '\0') << sound << sound;
  for (const char* sequence : {"hlt1", "velo_ut"}) {
    const std::string job = fmt::format("{0} hole.mdf -o {0}.mdf --resume --json s.json", sequence);
    ASSERT_EQ(run(job), 1) << err;
    const Json loss{{"faults", 1}, {"skipped_bytes", 1000}};
    EXPECT_EQ(Json::parse(text("s.json")).at("input"), loss);
    const std::string name = fmt::format("{}.mdf", sequence), whole = text(name);
    ASSERT_EQ(sluice("inspect " + name), 0) << err;
    EXPECT_CONTAINS(out, "1 fault, 1000 bytes skipped");
    EXPECT_EQ(run(job), 1);
    EXPECT_CONTAINS(err, "already finished, with 1 fault in");

    // As if it was killed behind the hole.
    rename(folder / name, folder / (".partial." + name));
    EXPECT_EQ(run(job), 1);
    EXPECT_GE(Json::parse(text("s.json")).at("resumed_from"), 12);
    EXPECT_EQ(Json::parse(text("s.json")).at("input"), loss);
    EXPECT_TRUE(text(name) == whole);
  }
}

TEST_F(SafeOutput, AnInputThatShrinksIsAFault) {
  mkfifo((folder / "pipe").c_str(), 0600);
  Process process(folder, command("velo_ut pipe in.mdf") + " >stdout 2>stderr");
  {
    const std::ofstream opens_once_the_run_reads(folder / "pipe");
    resize_file(folder / "in.mdf", 0);
  }
  EXPECT_EQ(process.wait(), 1);
  EXPECT_CONTAINS(text("stderr"), "in.mdf: it shrank");
}

TEST_F(SafeOutput, MalformedTextIsKeptAsItsPlace) {
  std::ofstream(folder / "hits.csv") << "event,x,y,weight\n0,1,1,1\n1,nan,1,1\n2,1,1,1\n";
  EXPECT_EQ(run("clue hits.csv -o out.mdf"), 1);
  EXPECT_CONTAINS(text("out.mdf"), "hits.csv: line 3: x is 'nan'");
}

TEST_F(SafeOutput, AnEventTooLargeToWriteIsKeptAsItsPlace) {
  ASSERT_EQ(shell("{ echo event,x,y,weight; yes 1,1,1,1 | head -2100000; echo 2,1,1,1; } >big.csv"), 0);
  EXPECT_EQ(run("clue big.csv -o out.mdf --json s.json"), 1) << err;
  EXPECT_EQ(Json::parse(text("s.json")).at("events"),
            (Json{{"read", 2}, {"accepted", 1}, {"rejected", 0}, {"flagged", 1}}));
  EXPECT_CONTAINS(text("out.mdf"), "big.csv: lines 2 to 2100001");
}

TEST_F(SafeOutput, ARunWithoutASoundEventReplacesNothing) {
  ASSERT_EQ(run("hlt1 in.mdf -o out.mdf --dump tables"), 0) << err;
  const std::string output = text("out.mdf"), table = text("tables/velo_tracks.csv");
  std::ofstream(folder / "wrong.csv") << std::string(1000, 'x');
  EXPECT_EQ(run("hlt1 wrong.csv -o out.mdf --dump tables"), 1);
  EXPECT_CONTAINS(err, "no event was sound, so out.mdf is unchanged");
  EXPECT_EQ(text("out.mdf"), output);
  EXPECT_EQ(text("tables/velo_tracks.csv"), table);
}

TEST_F(SafeOutput, DamageShowsInADumpATraceAndTheNextRun) {
  ASSERT_EQ(shell("head -c -100 in.mdf >cut.mdf"), 0);
  EXPECT_EQ(run("velo_ut cut.mdf -o out.mdf --dump tables --trace trace.json"), 1);
  EXPECT_TRUE(exists(folder / "tables/damaged.txt"));
  EXPECT_EQ(Json::parse(text("trace.json")).at("otherData").at("damaged"), true);
  EXPECT_EQ(run("velo_ut out.mdf --dump tables"), 0);
  EXPECT_CONTAINS(err, "had damaged input, so it may lack events");
  EXPECT_FALSE(exists(folder / "tables/damaged.txt"));
}

TEST_F(SafeOutput, AnOutputNamesItsGeometry) {
  Json barrel = Json::parse(read_text(source_folder / "configuration/its.json"));
  barrel["tesla"] = 1;
  std::ofstream(folder / "its.json") << barrel;
  Json sequence = Json::parse(read_text(source_folder / "sequences/its.json"));
  sequence["lines"] = {{{"type", "no_bias"}}};
  std::ofstream(folder / "s.json") << sequence;
  write_events(folder / "empty.mdf", Events(1));
  ASSERT_EQ(run("s.json -n 1 --system pp -o out.mdf --json summary.json"), 0) << err;
  ASSERT_EQ(sluice("inspect out.mdf"), 0) << err;
  EXPECT_CONTAINS(out, "geometry " + Json::parse(text("summary.json")).at("geometry").get<std::string>());

  // Without the simulation's mark, only the end record can tell.
  ASSERT_EQ(run("s.json empty.mdf -o out.mdf"), 0) << err;
  ASSERT_EQ(run("s.json out.mdf"), 0) << err;
  EXPECT_EQ(err.find("another geometry"), std::string::npos);
  ASSERT_EQ(run("s.json out.mdf --geometry ."), 0) << err;
  EXPECT_CONTAINS(err, "the run that wrote it had another geometry");
}

}  // namespace
}  // namespace sluice::test::safe_output_test
