// Several ranks under mpirun, on this machine alone.
#include <fmt/format.h>

#include <fstream>

#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "stream/modules.h"
#include "test/support/program.h"

namespace sluice::test::ranks_test {
namespace {

// Records of many sizes, sound and damaged in every way, between the records of runs.
TEST(Skipping, SharesHoldTheEventsAndFaultsOfOneReader) {
  const ScratchFolder folder;
  std::vector<std::filesystem::path> files;
  for (const auto& [name, codec] : {std::pair{"a.mdf", "none"}, {"b.mdf", "zstd"}, {"c.mdf.gz", "none"}}) {
    MdfWriter writer(files.emplace_back(folder / name), codec_named(codec));
    for (size_t i = 0; i < 300; ++i) {
      Buffer banks;
      const uint8_t type = i % 70 == 0 ? bank::configuration : i % 70 == 50 ? bank::end_of_run : 63;
      append_bank(banks, {type, 1, static_cast<uint16_t>(i), Buffer(i * 37 % 200)});
      writer.write({banks});
    }
    writer.close();
    Buffer bytes = read_file(files.back());
    for (size_t bit = 40'000; bit < 8 * bytes.size(); bit += 5003) flip_bit(bytes, bit);
    write_file(files.back(), Bytes(bytes).first(bytes.size() - 9));
  }
  const auto read_in_shares = [&](size_t count) {
    std::vector<std::string> seen;
    for (size_t index = 0; index < count; ++index) {
      EventFiles source(files, [&](const std::string& fault) { seen.push_back(fault); });
      for (size_t position = 0;; ++position) {
        if (position % count != index) {
          if (!source.skip()) break;
        } else if (const auto event = source.next()) {
          seen.push_back(fmt::format("{} {} ", position, static_cast<int>(event->damage)));
          seen.back().append(reinterpret_cast<const char*>(event->banks.data()), event->banks.size());
        } else {
          break;
        }
      }
    }
    std::ranges::sort(seen);
    return seen;
  };
  const auto whole = read_in_shares(1);
  EXPECT_GT(whole.size(), 600);
  for (const size_t count : {2, 3, 17}) EXPECT_TRUE(read_in_shares(count) == whole) << count;
}

class SeveralRanks : public Program {
 protected:
  void SetUp() override {
    if (!exists(default_module_folder() / "mpi.so") || shell("command -v mpirun") != 0)
      GTEST_SKIP() << "needs mpirun, and a build with MPI and without sanitizers";
    std::ofstream(folder / "s.json")
        << R"({"detector": "lhcb", "algorithms": [{"type": "busy_event_cut"}], "lines": [
        {"type": "no_bias", "prescale": 0.3}, {"type": "no_bias", "name": "other", "prescale": 0.5}]})";
  }

  // Shared memory between the ranks, and loopback to mpirun.
  static std::string mpirun(int ranks) {
    return fmt::format(
        "timeout 120 mpirun -n {} --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
        "--mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated --mca ras ^slurm "
        "--mca orte_tmpdir_base \"$PWD\" --mca odls_base_sigkill_timeout 0 ",
        ranks);
  }
  [[nodiscard]] bool is_told_once(const std::string& part) const {
    return err.find(part) != std::string::npos && err.find(part) == err.rfind(part);
  }
  [[nodiscard]] std::vector<Buffer> kept(const std::vector<std::filesystem::path>& names) const {
    std::vector<Buffer> events;
    for (const auto& name : names) {
      EventFiles file({folder / name}, [](const std::string&) {});
      while (const auto event = file.next()) {
        // Without what the first and the last say of their run.
        size_t framing = 0;
        for_each_unwrapped(event->banks, [&](const RawBank& bank) {
          if (event->frames_run && is_run_bank(bank.type)) framing += 8 + round_up(bank.payload.size(), 4);
        });
        events.emplace_back(event->banks.subspan(framing).begin(), event->banks.end());
      }
    }
    std::ranges::sort(events);
    return events;
  }

  const std::string run = fmt::format("'{}' run s.json --backend cpu --streams 1 ", executable);
};

TEST_F(SeveralRanks, FourGiveTheSummaryAndTheEventsOfOne) {
  ASSERT_EQ(sluice("simulate lhcb -n 31 --pile-up 1 -o in.mdf"), 0);
  Buffer bytes = read_file(folder / "in.mdf");
  for (const size_t quarter : {1, 2, 3}) flip_bit(bytes, 2 * quarter * bytes.size());
  write_file(folder / "in.mdf", bytes);
  ASSERT_EQ(shell(run + "in.mdf -o one.mdf --json one.json"), 1);
  const std::string fault = err.substr(0, err.find('\n'));
  ASSERT_EQ(shell(mpirun(4) + run + "in.mdf -o k.mdf --json four.json"), 1) << err;
  EXPECT_TRUE(is_told_once(fault)) << err;
  const auto one = nlohmann::json::parse(text("one.json")), four = nlohmann::json::parse(text("four.json"));
  EXPECT_EQ(four.at("ranks"), 4);
  for (const char* key : {"digest", "events", "trigger", "flagged_by_cause", "first_flagged"})
    EXPECT_EQ(four.at(key), one.at(key));
  EXPECT_EQ(four.at("algorithms").at(0).at("counts"), one.at("algorithms").at(0).at("counts"));
  EXPECT_TRUE(kept({"k.0.mdf", "k.1.mdf", "k.2.mdf", "k.3.mdf"}) == kept({"one.mdf"}));

  ASSERT_EQ(shell(run + "-n 11 --pile-up 1 --json one.json"), 0);
  ASSERT_EQ(shell(mpirun(3) + run + "-n 11 --pile-up 1"), 0) << err;
  EXPECT_CONTAINS(out, nlohmann::json::parse(text("one.json")).at("digest").get<std::string>());
}

TEST_F(SeveralRanks, AddUpTheirRunsAndHistogramsAndAllFindTheRecordedConditions) {
  std::ofstream(folder / "c.json")
      << R"({"runs": [{"from": 1}, {"from": 2, "dead": {"ut": {"sources": [18]}}}]})";
  for (const char* number : {"1", "2"})
    ASSERT_EQ(sluice(fmt::format("simulate lhcb -n 5 --pile-up 2 --run {0} --conditions c.json -o r{0}.mdf",
                                 number)),
              0);
  ASSERT_EQ(sluice("run velo_ut --backend cpu r1.mdf r2.mdf --conditions c.json -o all.mdf --json one.json"),
            0)
      << err;
  ASSERT_EQ(
      shell(mpirun(3) +
            fmt::format("'{}' run velo_ut --backend cpu --streams 1 all.mdf --json three.json", executable)),
      0)
      << err;
  const auto one = nlohmann::json::parse(text("one.json")), three = nlohmann::json::parse(text("three.json"));
  EXPECT_EQ(one["events"]["flagged"], 0);
  for (const char* key : {"digest", "runs", "histograms"}) EXPECT_EQ(three.at(key), one.at(key)) << key;
}

TEST_F(SeveralRanks, EachResumesItsOwnOutput) {
  const std::string job = run + "-n 9 --pile-up 1 -o k.mdf --resume";
  ASSERT_EQ(shell(mpirun(2) + job), 0) << err;
  const std::string whole = text("k.0.mdf") + text("k.1.mdf");
  rename(folder / "k.1.mdf", folder / ".partial.k.1.mdf");
  resize_file(folder / ".partial.k.1.mdf", file_size(folder / ".partial.k.1.mdf") - 9);
  EXPECT_EQ(shell(mpirun(3) + job), 2);
  EXPECT_CONTAINS(err, "begun by rank 1 of 2");
  EXPECT_EQ(shell(job), 2);
  EXPECT_CONTAINS(err, "another number of ranks");
  ASSERT_EQ(shell(mpirun(2) + job), 0) << err;
  EXPECT_CONTAINS(err, "k.0.mdf is already finished");
  EXPECT_TRUE(text("k.0.mdf") + text("k.1.mdf") == whole);
}

TEST_F(SeveralRanks, ARefusalIsToldOnceAndStopsAll) {
  std::ofstream(folder / "in.1.mdf").close();
  for (const auto& [arguments, message] :
       {std::pair{"--validate", "cannot be merged"}, {"in.1.mdf -o in.mdf", "already reads"}}) {
    EXPECT_EQ(shell(mpirun(2) + run + arguments), 2);
    EXPECT_TRUE(is_told_once(message)) << err;
  }
  EXPECT_FALSE(exists(folder / "in.0.mdf"));
}

TEST_F(SeveralRanks, AKilledRankEndsTheJob) {
  std::ofstream(folder / "rank.sh") << "echo $$ >pid.$OMPI_COMM_WORLD_RANK\nexec " << run
                                    << "-n 1000000000 -o k.mdf\n";
  const int status =
      shell(mpirun(2) +
            "sh rank.sh & until grep -qs simulating stderr || ! kill -0 $!; do sleep 0.02; done; "
            "kill -KILL $(cat pid.1); wait $!");
  EXPECT_EQ(status, 137) << err;
  EXPECT_CONTAINS(err, "rank 1");
}

}  // namespace
}  // namespace sluice::test::ranks_test
