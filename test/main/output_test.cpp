// The executable's output file: looking into it, and what signals and a full disk do to it.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "host/io/mdf/event_files.h"
#include "test/support/program.h"

namespace sluice::test::output_test {
namespace {

class OutputFile : public Program {
 protected:
  OutputFile() {
    std::ofstream(folder / "s.json")
        << R"({"detector": "lhcb", "algorithms": [{"type": "busy_event_cut"}], "lines": [
        {"type": "no_bias"}, {"type": "no_bias", "name": "never", "prescale": 0}]})";
    write_events(folder / "empty.mdf", Events(5000));
  }

  // `before` is for the shell.
  void start(const std::string& arguments, const std::string& before = "true") {
    child.emplace(folder, fmt::format("'{}' {} >stdout 2>stderr", executable, arguments), before);
  }
  // As Process::wait, and sets `out` and `err`.
  int finish(int signal = 0) {
    const int status = child->wait(signal);
    read_streams();
    return status;
  }

  // Until a run's unfinished output has so many events.
  [[nodiscard]] bool await(const std::string& output, size_t events) const {
    const auto partial = folder / (".partial." + output);
    for (int tries = 0; tries < 6000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (!exists(partial)) continue;
      EventFiles file({partial}, [](const std::string&) {});
      size_t seen = 0;
      while (file.next()) ++seen;
      if (seen >= events) return true;
    }
    return false;
  }

  std::optional<Process> child;
};

TEST_F(OutputFile, InspectSaysWhyAndGivesTheConfigurationBack) {
  std::ofstream(folder / "s.json")
      << R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}], "lines": [
        {"type": "cuts", "name": "far", "parameters": {"collection": "velo_decode", "cuts": "z > 0"}},
        {"type": "no_bias"}, {"type": "no_bias", "name": "never", "prescale": 0}]})";
  const std::string run = " -n 2 --pile-up 12 --backend cpu --compress zstd -o ";
  ASSERT_EQ(sluice("run s.json --set far.min_count=2" + run + "a.mdf"), 0) << err;
  ASSERT_EQ(sluice("inspect a.mdf"), 0) << err;
  for (const char* part : {"2 events", "finished: 2 read, 2 accepted", "2          0  never"})
    EXPECT_CONTAINS(out, part);
  ASSERT_EQ(sluice("inspect a.mdf --event 1"), 0) << err;
  for (const char* part : {"as event 1 of its input", "far: fired with", "row        value",
                           "never: fired, but was dropped by its prescale of 0"})
    EXPECT_CONTAINS(out, part);

  ASSERT_EQ(sluice("inspect a.mdf --configuration"), 0) << err;
  rename(folder / "stdout", folder / "again.json");
  ASSERT_EQ(sluice("run again.json --streams 3 --batch 1" + run + "b.mdf"), 0) << err;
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
    for (const char* name : {"out.mdf", "summary.json"}) remove(folder / name);
    start(fmt::format("run s.json {} --backend cpu -o out.mdf --json summary.json", input));
    ASSERT_TRUE(await("out.mdf", events)) << text("stderr");
    ASSERT_EQ(finish(signal), 128 + signal) << input << err;
    EXPECT_CONTAINS(out, "interrupted");
    const auto summary = nlohmann::json::parse(text("summary.json"));
    EXPECT_EQ(summary.at("interrupted"), true);
    const size_t accepted = summary.at("events").at("accepted");
    EXPECT_EQ(read_events(folder / "out.mdf").size(),
              events > 0 ? std::min<size_t>(accepted, 5000) : accepted);
  }
  close(pipe);
  EXPECT_EQ(sluice("inspect out.mdf"), 0);
  EXPECT_CONTAINS(out, "finished after an interruption");
}

TEST_F(OutputFile, AKilledRunLeavesItsRecordsButNoFinishedFile) {
  for (const std::string name : {"out.mdf", "out.mdf.gz"}) {
    start("run s.json empty.mdf --backend cpu --repeat 1000000000 -o " + name);
    ASSERT_TRUE(await(name, 4095)) << text("stderr");
    EXPECT_EQ(finish(SIGKILL), -1);
    EXPECT_FALSE(exists(folder / name));
    rename(folder / (".partial." + name), folder / name);
    EXPECT_EQ(sluice("inspect " + name), 1);
    EXPECT_CONTAINS(out, "events, 0 damaged");
    EXPECT_CONTAINS(out, "unfinished");
    EXPECT_CONTAINS(err, "the end record is missing");
  }
}

TEST_F(OutputFile, AFullDiskIsAnErrorAndAnInputIsNeverOverwritten) {
  EXPECT_EQ(sluice("run s.json empty.mdf --backend cpu -o /dev/full"), 1);
  EXPECT_CONTAINS(err, "No space left");
  rename(folder / "empty.mdf", folder / ".partial.out.mdf");
  EXPECT_EQ(sluice("run s.json .partial.out.mdf --backend cpu -o out.mdf"), 2);
  EXPECT_CONTAINS(err, "already reads or writes");
  EXPECT_EQ(read_events(folder / ".partial.out.mdf").size(), 5000);
}

class Resume : public OutputFile {
 protected:
  Resume() {
    const std::string start = R"({"detector": "lhcb", "algorithms": [{"type": "probe_fault"}])";
    std::ofstream(folder / "all.json") << start << "}";
    std::ofstream(folder / "some.json") << start << R"(, "lines": [{"type": "no_bias", "prescale": 0.3}]})";
    write_events(folder / "in.mdf", numbered(0));
  }

  static Events numbered(int first) {
    Events events(9000);
    for (Event& event : events) append_bank(event, {9, 1, 0, bytes_of(std::vector(8, first++))});
    return events;
  }
  static std::string job(const std::string& arguments) {
    return "run --plugin test_algorithms --backend cpu --streams 1 " + arguments;
  }
  // The bytes of an undisturbed run.
  std::string undisturbed(const std::string& arguments, const std::string& output) {
    EXPECT_EQ(sluice(job(arguments + " -o whole." + output)), 0) << err;
    return text("whole." + output);
  }
  [[nodiscard]] uintmax_t size_of(const std::string& name) const {
    std::error_code missing;
    const uintmax_t size = file_size(folder / name, missing);
    return missing ? 0 : size;
  }

  std::mt19937 random{8};
};

TEST_F(Resume, KilledAtRandomMomentsItGivesTheBytesOfAnUndisturbedRun) {
#ifdef SLUICE_SANITIZED
  constexpr int kills = 4;
#else
  constexpr int kills = 20;
#endif
  const std::string whole = undisturbed("some.json in.mdf", "out.mdf");
  std::vector<size_t> moments(kills);
  for (size_t& bytes : moments) bytes = random() % whole.size();
  std::ranges::sort(moments);
  const std::string resume = job("some.json in.mdf --batch 1 -o out.mdf --resume");
  for (const size_t bytes : moments) {
    start(resume);
    while (!child->has_ended() && (size_of(".partial.out.mdf") < bytes || size_of("stderr") == 0))
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    const int status = finish(bytes % 4 == 0 ? SIGTERM : SIGKILL);
    ASSERT_TRUE(status == -1 || status == 0 || status == 128 + SIGTERM) << err;
    remove(folder / "stderr");
  }
  ASSERT_EQ(sluice(resume), 0) << err;
  EXPECT_TRUE(text("out.mdf") == whole);
  ASSERT_EQ(sluice(resume), 0) << err;
  EXPECT_CONTAINS(err, "already finished");
  EXPECT_TRUE(text("out.mdf") == whole);
}

TEST_F(Resume, ADeviceErrorSaysWhatWasFinishedAndTornFilesAreMended) {
  for (const auto& [arguments, output] : {std::pair<std::string, std::string>{"all.json in.mdf", "a.mdf"},
                                          {"some.json in.mdf --compress zstd", "b.mdf"},
                                          {"some.json in.mdf", "c.mdf.gz"},
                                          {"all.json in.mdf", "d.mdf.gz"}}) {
    const std::string whole = undisturbed(arguments, output);
    const std::string command = job(fmt::format("{} --batch 100 -o {}", arguments, output));
    start(command, "export SLUICE_TEST_SOUND_BATCHES=50");
    ASSERT_EQ(finish(), 1) << err;
    for (const char* part : {"the device is lost", "failed after finishing", ".partial.", "--resume"})
      EXPECT_CONTAINS(err, part);
    EXPECT_FALSE(exists(folder / output));

    for (const std::string& name : {".partial." + output, ".journal." + output}) {
      if (output == "b.mdf") resize_file(folder / name, random() % size_of(name));
    }
    std::ofstream(folder / (".partial." + output), std::ios::app) << "half a record";
    ASSERT_EQ(sluice(command + " --resume --json summary.json"), 0) << err;
    EXPECT_TRUE(text(output) == whole) << output;
    const auto summary = nlohmann::json::parse(text("summary.json"));
    const int first = summary.value("resumed_from", 0);
    EXPECT_EQ(summary.at("events").at("read"), 9000 - first);
    EXPECT_TRUE(first >= 4000 || output == "b.mdf" || output == "d.mdf.gz") << output;
  }
}

TEST_F(Resume, AFailedWriteIsTakenUpByTheSameJobOnly) {
  const std::string whole = undisturbed("some.json in.mdf", "out.mdf");
  start(job("some.json in.mdf -o out.mdf"), "ulimit -f 64");
  ASSERT_EQ(finish(), 1) << err;
  for (const char* part : {"cannot write out.mdf: File too large", ".partial.out.mdf holds"})
    EXPECT_CONTAINS(err, part);
  // So that there is a journal, however early the write failed.
  start(job("some.json in.mdf -o out.mdf --resume"), "export SLUICE_TEST_SOUND_BATCHES=50");
  ASSERT_EQ(finish(), 1) << err;

  write_events(folder / "other.mdf", numbered(1));
  const std::string partial = text(".partial.out.mdf");
  for (const auto& [arguments, why] : {std::pair{"all.json in.mdf -o out.mdf", "another configuration"},
                                       {"some.json other.mdf -o out.mdf", "other inputs"},
                                       {"some.json /dev/null -o out.mdf", "not a file"},
                                       {"some.json in.mdf -o out.mdf --dump d", "--dump"},
                                       {"some.json in.mdf -o -", "needs an --output"},
                                       {"some.json in.mdf -o other.mdf", "it has no .journal.other.mdf"}}) {
    EXPECT_EQ(sluice(job(arguments) + " --resume"), 2) << arguments;
    EXPECT_CONTAINS(err, why);
  }
  EXPECT_TRUE(text(".partial.out.mdf") == partial);

  rename(folder / "in.mdf", folder / "moved.mdf");
  ASSERT_EQ(sluice(job("some.json moved.mdf -o out.mdf --resume")), 0) << err;
  EXPECT_TRUE(text("out.mdf") == whole);
  resize_file(folder / "out.mdf", whole.size() - 1);
  EXPECT_EQ(sluice(job("some.json moved.mdf -o out.mdf --resume")), 2);
  EXPECT_CONTAINS(err, "not the file that the job left");
}

}  // namespace
}  // namespace sluice::test::output_test
