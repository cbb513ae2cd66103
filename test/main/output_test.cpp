// The executable's output file: looking into it, and what signals and a full disk do to it.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "host/io/event_files.h"
#include "test/support/job.h"
#include "test/support/reference.h"
#include "test/support/scratch_folder.h"

namespace sluice::test::output_test {
namespace {

class OutputFile : public testing::Test {
 protected:
  OutputFile() {
    std::ofstream(folder / "s.json")
        << R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}], "lines": [
        {"type": "cuts", "name": "far", "parameters": {"collection": "velo_decode", "cuts": "z > 0"}},
        {"type": "no_bias"}, {"type": "no_bias", "name": "never", "prescale": 0}]})";
    write_events(folder / "empty.mdf", Events(5000));
  }
  ~OutputFile() override {
    if (child != 0) finish(SIGKILL);
  }

  void start(const std::string& arguments) {
    const auto executable = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sluice");
    const std::string command = fmt::format("cd '{}' && exec '{}' {} >stdout 2>stderr",
                                            folder.path().string(), executable.string(), arguments);
    child = fork();
    ASSERT_GE(child, 0);
    if (child != 0) return;
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  // Returns the exit status, or -1 if a signal ended it.
  int finish(int signal = 0) {
    int status = -1;
    if (child > 0 && kill(child, signal) == 0) waitpid(child, &status, 0);
    child = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  int sluice(const std::string& arguments) {
    start(arguments);
    return finish();
  }
  [[nodiscard]] std::string text(const std::string& file) const { return read_text(folder / file); }

  // Until a run's unfinished output has its configuration and so many events.
  [[nodiscard]] bool await(const std::string& output, size_t events) const {
    const auto partial = folder / (".partial." + output);
    for (int tries = 0; tries < 6000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (!exists(partial)) continue;
      EventFiles file({partial}, [](const std::string&) {});
      size_t seen = 0;
      while (file.next()) ++seen;
      if (seen >= events && file.runs().begun > 0) return true;
    }
    return false;
  }

  const ScratchFolder folder;
  pid_t child = 0;
};

TEST_F(OutputFile, InspectSaysWhyAndGivesTheConfigurationBack) {
  const std::string run = " -n 2 --pile-up 12 --backend cpu --compress zstd -o ";
  ASSERT_EQ(sluice("run s.json --set far.min_count=2" + run + "a.mdf"), 0) << text("stderr");
  ASSERT_EQ(sluice("inspect a.mdf"), 0) << text("stderr");
  for (const char* part : {"2 events", "finished: 2 read, 2 accepted", "2          0  never"})
    EXPECT_CONTAINS(text("stdout"), part);
  ASSERT_EQ(sluice("inspect a.mdf --event 1"), 0) << text("stderr");
  for (const char* part : {"as event 1 of its input", "far: fired with", "row        value",
                           "never: fired, but was dropped by its prescale of 0"})
    EXPECT_CONTAINS(text("stdout"), part);

  ASSERT_EQ(sluice("inspect a.mdf --configuration"), 0) << text("stderr");
  rename(folder / "stdout", folder / "again.json");
  ASSERT_EQ(sluice("run again.json --streams 3 --batch 1" + run + "b.mdf"), 0) << text("stderr");
  EXPECT_TRUE(text("a.mdf") == text("b.mdf"));
  EXPECT_EQ(sluice("inspect empty.mdf --configuration"), 2);
}

TEST_F(OutputFile, ASignalDrainsTheStreamsAndLeavesAFinishedFile) {
  // A pipe that stays open and silent.
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int pipe = open((folder / "pipe").c_str(), O_RDWR | O_CLOEXEC);
  struct Case {
    const char* input;
    int signal;
    size_t events;
  };
  for (const auto& [input, signal, events] : {Case{"empty.mdf --repeat 1000000000", SIGINT, 100},
                                              {"-n 1000000000", SIGTERM, 0},
                                              {"-n 1000000000 --repeat 2", SIGINT, 0},
                                              {"pipe", SIGTERM, 0}}) {
    start(fmt::format("run s.json {} --backend cpu -o out.mdf --json summary.json", input));
    ASSERT_TRUE(await("out.mdf", events)) << text("stderr");
    ASSERT_EQ(finish(signal), 128 + signal) << input << text("stderr");
    EXPECT_CONTAINS(text("stdout"), "interrupted");
    const auto summary = nlohmann::json::parse(text("summary.json"));
    EXPECT_EQ(summary.at("interrupted"), true);
    const size_t accepted = summary.at("events").at("accepted");
    EXPECT_EQ(read_events(folder / "out.mdf").size(),
              events > 0 ? std::min<size_t>(accepted, 5000) : accepted);
  }
  close(pipe);
  EXPECT_EQ(sluice("inspect out.mdf"), 0);
  EXPECT_CONTAINS(text("stdout"), "finished after an interruption");
}

TEST_F(OutputFile, AKilledRunLeavesItsRecordsButNoFinishedFile) {
  for (const std::string name : {"out.mdf", "out.mdf.gz"}) {
    start("run s.json empty.mdf --backend cpu --repeat 1000000000 -o " + name);
    ASSERT_TRUE(await(name, 4096)) << text("stderr");
    EXPECT_EQ(finish(SIGKILL), -1);
    EXPECT_FALSE(exists(folder / name));
    rename(folder / (".partial." + name), folder / name);
    EXPECT_EQ(sluice("inspect " + name), 1);
    EXPECT_CONTAINS(text("stdout"), "events, 0 damaged");
    EXPECT_CONTAINS(text("stdout"), "unfinished");
    EXPECT_CONTAINS(text("stderr"), "the end record is missing");
  }
}

TEST_F(OutputFile, AFullDiskIsAnErrorAndAnInputIsNeverOverwritten) {
  EXPECT_EQ(sluice("run s.json empty.mdf --backend cpu -o /dev/full"), 1);
  EXPECT_CONTAINS(text("stderr"), "No space left");
  rename(folder / "empty.mdf", folder / ".partial.out.mdf");
  EXPECT_EQ(sluice("run s.json .partial.out.mdf --backend cpu -o out.mdf"), 2);
  EXPECT_CONTAINS(text("stderr"), "already reads or writes");
  EXPECT_EQ(read_events(folder / ".partial.out.mdf").size(), 5000);
}

}  // namespace
}  // namespace sluice::test::output_test
