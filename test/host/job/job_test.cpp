// A Job inside another program, and the tables that it hands out.
#include "host/job/job.h"

#include <csignal>
#include <fstream>

#include "host/io/scratch_folder.h"
#include "host/output/table_view.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::job_test {
namespace {

JobOptions on_cpu(const std::string& sequence) {
  JobOptions options;
  options.setup.sequence = sequence;
  options.setup.backend.name = "cpu";
  return options;
}

TEST(Job, HandsBackFaultsAndPrintsNothing) {
  const ScratchFolder folder;
  std::ofstream(folder / "in.csv") << "event,x,y,weight\n0,1,1,1\n1,1,what,1\n";
  JobOptions options = on_cpu("clue");
  options.inputs = {folder / "in.csv"};
  options.output = folder / "out.mdf";
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const JobResult result = Job(options).run();
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
  EXPECT_EQ(result.summary.flagged, 1);
  EXPECT_EQ(nlohmann::json::parse(result.json).at("input").at("faults"), 1);
  ASSERT_EQ(result.messages.size(), 1);
  EXPECT_EQ(result.messages[0].kind, Message::Kind::fault);
  EXPECT_CONTAINS(result.messages[0].text, "in.csv: line 3: y is 'what'");
}

TEST(Job, IsRefusedBeforeItTouchesAFile) {
  const ScratchFolder folder;
  JobOptions options = on_cpu("stt");
  options.output = folder / "out.mdf";
  options.simulation.given["--velo"] = "pixel";
  EXPECT_CONTAINS(refusal([&] { const Job job(options); }), "--velo: only the detector 'lhcb' takes");
  EXPECT_TRUE(is_empty(folder.path()));
}

TEST(Job, StopsAloneWhenItsOwnFlagIsSet) {
  JobOptions options = on_cpu("stt");
  options.events = 5;
  const std::atomic<bool> stop = true;
  Job stopped(options, {.stop = &stop}), other(options);
  EXPECT_TRUE(stopped.run().summary.interrupted);
  EXPECT_EQ(other.run().summary.read, 5);
}

TEST(Tables, HaveTheColumnsAndValuesOfTheDump) {
  struct FirstTrack final : Sink {
    explicit FirstTrack(TableView of) : table(std::move(of)) {}
    void event(const EventResult& result) override {
      z = table.values<float>(result, *table.find("z"))[0];
      const Range own = table.values<Range>(result, *table.find("hits"))[0];
      TableView::visit_listed(result, *table.find("hits"), [&](auto names) {
        if constexpr (std::is_same_v<decltype(names), std::span<const int32_t>>)
          hits.assign(names.begin() + own.begin, names.begin() + own.end);
      });
    }
    TableView table;
    float z = 0;
    Ids hits;
  };
  const ScratchFolder folder;
  JobOptions options = on_cpu("velo_ut");
  options.events = 1;
  options.dump = folder.path();
  Job job(options);
  FirstTrack first(tables_of(job.engine().sequence()).at(1));
  ASSERT_EQ(first.table.name, "velo_tracks");
  EXPECT_STREQ(first.table.find("z")->unit, "mm");
  job.run({&first});
  const Csv dumped(folder / "velo_tracks.csv");
  EXPECT_EQ(dumped.columns().size(), first.table.columns.size() + 3);
  EXPECT_FLOAT_EQ(first.z, dumped.number(0, "z"));
  EXPECT_EQ(first.hits, dumped.ids(0, "hits"));
}

TEST(Tables, DefineEveryColumn) {
  const Backend backend({.name = "cpu"});
  const Sequence all = describe_algorithms(backend);
  for (const TableView& table : tables_of(all)) EXPECT_STRNE(table.columns[0].meaning, "") << table.name;
}

// No shared folder includes a detector's, and no detector another's, but for the composite.
TEST(Layout, DetectorsStayInTheirFolders) {
  const std::filesystem::path host = source_folder / "host";
  if (!exists(host / "detectors")) GTEST_SKIP() << "needs the source";
  constexpr std::string_view include = "#include \"host/detectors/";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(host)) {
    const std::string name = entry.path().lexically_relative(host);
    std::ifstream file(entry.path());
    for (std::string line; entry.is_regular_file() && std::getline(file, line);) {
      const size_t slash = line.find('/', include.size());
      if (!line.starts_with(include) || slash == std::string::npos) continue;
      const std::string folder = "detectors/" + line.substr(include.size(), slash + 1 - include.size());
      EXPECT_TRUE(name.starts_with(folder) || name.starts_with("detectors/composite/"))
          << name << ": " << line;
    }
  }
}

}  // namespace
}  // namespace sluice::test::job_test
