// Several readers, and packets that are unpacked on the device, give what one plain reader does.
#include <fmt/format.h>

#include <fstream>
#include <random>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/checksum.h"
#include "host/io/mdf/mdf_writer.h"
#include "stream/cpu_targets.h"
#include "stream/placement.h"
#include "test/support/program.h"

namespace sluice::test::readers_test {
namespace {

using Json = nlohmann::json;

TEST(Checksums, EveryWidthGivesTheDefinition) {
  std::mt19937 random(1);
  Buffer bytes(3000);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  for (const size_t count : {1, 2, 9, 17, 33, 300}) {
    std::vector<Bytes> inputs;
    std::vector<uint32_t> expected, sums(count);
    for (size_t i = 0; i < count; ++i) {
      uint32_t hash = 0;
      for (const std::byte byte :
           inputs.emplace_back(Bytes(bytes).subspan(random() % 1000, random() % 8 * (random() % 250)))) {
        hash = (hash + static_cast<int8_t>(byte)) * 1025;
        hash ^= hash >> 6;
      }
      hash *= 9;
      expected.push_back((hash ^ hash >> 11) * 32769);
    }
    for (const std::string& target : cpu_targets()) {
      mdf_checksums(inputs, sums, target);
      EXPECT_EQ(sums, expected) << target << count;
    }
  }
}

TEST(CpuQuota, IsTheLeastOfAGroupAndThoseAbove) {
  const ScratchFolder root;
  const auto put = [&](const std::string& file, const char* text) {
    create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  put("proc/self/cgroup", "2:cpu,cpuacct:/old\n0::/job/step\n");
  put("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "-1\n");
  put("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.path()), HUGE_VAL);
  put("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
  put("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
}

class Readers : public Program {
 protected:
  // All that a run gives, but for its times.
  Json outcome(const std::string& arguments, const std::string& before = "") {
    remove(folder / "out.mdf");
    const int status =
        shell(fmt::format("{} '{}' run {} --backend cpu --json s.json", before, executable, arguments));
    const Json summary = Json::parse(text("s.json"));
    Json all{{"status", status},
             {"output", exists(folder / "out.mdf") ? std::hash<std::string>()(text("out.mdf")) : 0}};
    for (const char* key :
         {"digest", "events", "input", "first_flagged", "missing_banks", "error_banks", "trigger"})
      all[key] = summary.value(key, Json());
    return all;
  }
};

TEST_F(Readers, AnyNumberOfThemReadsDamagedFilesAsAPipeIsRead) {
  ASSERT_EQ(sluice("simulate lhcb -n 150 --pile-up 0.5 -o a.mdf"), 0) << err;
  ASSERT_EQ(sluice("run hlt1 a.mdf --set no_bias.prescale=1 --compress zlib -o z.mdf --backend cpu"), 0)
      << err;
  ASSERT_EQ(sluice("convert a.mdf p.mep --events-per-packet 40"), 0) << err;
  ASSERT_EQ(shell("cat a.mdf z.mdf p.mep a.mdf a.mdf >all.mdf"), 0);
  std::mt19937 random(2);
  Buffer bytes = read_file(folder / "all.mdf");
  for (int round = 0; round < 2; ++round) {
    const std::string job = " -o out.mdf --set no_bias.prescale=0.3";
    const Json piped = outcome("hlt1 -" + job, "cat all.mdf |");
    const size_t faults = std::ranges::count(err, '\n');
    for (const char* how : {" --readers 1", " --readers 3 --batch 1", " --readers 4 --batch 100"}) {
      EXPECT_EQ(outcome("hlt1 all.mdf" + job + how), piped) << how;
      EXPECT_EQ(std::ranges::count(err, '\n'), faults);
    }
    for (int i = 0; i < 3; ++i) {
      flip_bit(bytes, random() % (8 * bytes.size()));
      std::fill_n(&bytes[random() % (bytes.size() - 50000)], 50000, std::byte{});
    }
    write_file(folder / "all.mdf", bytes);
  }
  EXPECT_EQ(outcome("hlt1 a.mdf z.mdf p.mep a.mdf -n 470 --readers 3"),
            outcome("hlt1 - -n 470", "cat a.mdf z.mdf p.mep a.mdf |"));
}

TEST_F(Readers, PacketsGiveTheSameAsSingleEventsAndConvertBack) {
  Events events = simulated({.seed = 4, .events = 24, .pile_up = 2, .signal = {0.5}});
  std::vector<OwnedBank> banks = split(events[9]);
  std::erase_if(banks, [](const OwnedBank& bank) { return bank.type == 66 && bank.source == 18; });
  events[9] = join(banks);
  banks = split(events[10]);
  banks.push_back({90, 0, 7, {}});
  events[10] = join(banks);
  MdfWriter file(folder / "a.mdf");
  for (const Event& event : events) file.write({event, LhcbSimulationOptions{}.run});
  file.close();
  const Json kept = outcome("hlt1 a.mdf -o out.mdf"), counted = outcome("hlt1 a.mdf");
  EXPECT_EQ(kept.at("events").at("flagged"), 2);
  for (const std::string how : {"1", "7", "8 --checksums", "1000"}) {
    ASSERT_EQ(sluice("convert a.mdf a.mep --events-per-packet " + how), 0) << err;
    EXPECT_EQ(outcome("hlt1 a.mep -o out.mdf --readers 2 --batch 5"), kept) << how;
    EXPECT_EQ(outcome("hlt1 a.mep --readers 2"), counted) << how;
    EXPECT_EQ(outcome("hlt1 -", "cat a.mep |"), counted) << how;
    ASSERT_EQ(sluice("convert a.mep back.mdf"), 0) << err;
    EXPECT_TRUE(text("back.mdf") == text("a.mdf")) << how;
  }
  expect_refusal("convert a.mdf a.mdf", "already reads");
}

TEST_F(Readers, BlocksThatOverlapOrAreOutOfStepFlagTheirPacket) {
  ASSERT_EQ(sluice("simulate lhcb -n 2 --pile-up 0 -o a.mdf"), 0) << err;
  ASSERT_EQ(sluice("convert a.mdf a.mep"), 0) << err;
  const Buffer sound = read_file(folder / "a.mep");
  const size_t blocks = load_unaligned<uint16_t>(sound, 48), offsets = 64 + 2 * round_up(2 * blocks, 4);
  // Blocks 1 and 2 are of empty VELO sensors, and so alike.
  Buffer aliased = sound, late = sound;
  std::copy_n(&sound[offsets + 4], 4, &aliased[offsets + 8]);
  late[offsets + 4 * blocks + load_unaligned<uint32_t>(sound, offsets + 8)] ^= std::byte{4};
  for (const auto& [bytes, cause] :
       {std::pair(aliased, "blocks overlap"), std::pair(late, "starts at another event")}) {
    write_file(folder / "a.mep", bytes);
    EXPECT_EQ(outcome("hlt1 a.mep").at("events").at("flagged"), 2);
    EXPECT_CONTAINS(err, cause);
  }
}

TEST_F(Readers, AJobOverPacketsResumesAfterTheyWereCopied) {
  ASSERT_EQ(sluice("simulate lhcb -n 12 --pile-up 1 -o a.mdf"), 0) << err;
  ASSERT_EQ(sluice("convert a.mdf a.mep --events-per-packet 5"), 0) << err;
  const std::string job = "run hlt1 a.mep -o out.mdf --resume --backend cpu";
  ASSERT_EQ(sluice(job), 0) << err;
  ASSERT_EQ(shell("cp a.mep b && mv b a.mep"), 0);
  EXPECT_EQ(sluice(job), 0);
  EXPECT_CONTAINS(err, "already finished");
}

TEST_F(Readers, FeedingAloneCountsEventsAndFaults) {
  ASSERT_EQ(sluice("simulate lhcb -n 12 --pile-up 1 -o a.mdf"), 0) << err;
  Buffer bytes = read_file(folder / "a.mdf");
  flip_bit(bytes, 8000);
  write_file(folder / "a.mdf", bytes);
  EXPECT_EQ(outcome("hlt1 a.mdf --feed-only").at("events"),
            (Json{{"read", 12}, {"accepted", 11}, {"rejected", 0}, {"flagged", 1}}));
  EXPECT_CONTAINS(out, "nothing was reconstructed");
  EXPECT_TRUE(Json::parse(text("s.json")).contains("limited_by"));
  expect_refusal("run hlt1 a.mdf --feed-only -o out.mdf", "--feed-only reconstructs nothing");
}

TEST_F(Readers, LargeTextIsParsedAlikeOnSeveralThreads) {
  std::mt19937 random(3);
  const auto real = [&] { return static_cast<double>(random() % 100000) / 997; };
  std::ofstream table(folder / "a.csv"), lines(folder / "a.txt");
  table << "event,x,y,layer,weight\n";
  for (int row = 0; row < 16000; ++row) {
    const char* end = std::array{"\n", "\r\n", "\n\n# note\n", " \n"}[random() % 4];
    table << fmt::format("{},{},\"{}\",{},{}{}", row / 2000, real(), -real(), row % 9,
                         row == 9000 ? "x" : "1e0", end);
    if (row % 2000 == 0) lines << "-1 0 0 0\n";
    lines << fmt::format("{} {} {} -0 1e-6 1e-6 0 0 -1{}{}", row == 9000 ? 7 : row % 7, real(), real(),
                         row % 50 == 0 ? " # 5" : "", end);
  }
  table.close();
  lines.close();
  for (const std::string job : {"clue a.csv", "its a.txt"}) {
    const Json alone = outcome(job + " -o out.mdf --readers 1");
    const std::string messages = err;
    EXPECT_EQ(alone.at("input").at("faults"), 1);
    EXPECT_EQ(outcome(job + " -o out.mdf --readers 3"), alone);
    EXPECT_EQ(err, messages);
  }
}

}  // namespace
}  // namespace sluice::test::readers_test
