// Text that is damaged, or changed under a job, never passes for sound.
#include <fmt/format.h>

#include <fstream>

#include "host/output/journal.h"
#include "host/output/output_configuration.h"
#include "test/support/program.h"

namespace sluice::test::damaged_text_test {
namespace {

using Json = nlohmann::json;

class DamagedInput : public Program {
 protected:
  // A gzip member with so many events of 1,000 points, whose checksum is wrong unless it is sound.
  void add_member(int first, int events, bool is_sound) {
    std::ofstream text(folder / "part");
    if (first == 0) text << "event,x,y,weight\n";
    for (int row = 0; row < 1000 * events; ++row)
      text << fmt::format("{},{},{},1\n", first + row / 1000, row % 997, row);
    text.close();
    ASSERT_EQ(shell("gzip -f part"), 0);
    Buffer member = read_file(folder / "part.gz");
    if (!is_sound) flip_bit(member, 8 * (member.size() - 8));
    std::ofstream(folder / "in.csv.gz", std::ios::app)
        .write(reinterpret_cast<char*>(member.data()), std::ssize(member));
  }
  void overwrite(const std::string& file, size_t at, const std::string& bytes) {
    std::fstream(folder / file).seekp(static_cast<std::streamoff>(at)) << bytes;
  }
};

TEST_F(DamagedInput, TheEventsOfACorruptMemberAreFlagged) {
  add_member(0, 3, true);
  add_member(3, 4, false);
  EXPECT_EQ(sluice("run clue in.csv.gz --backend cpu --json -"), 1);
  EXPECT_EQ(Json::parse(out).at("events"),
            (Json{{"read", 7}, {"accepted", 3}, {"rejected", 0}, {"flagged", 4}}));
}

TEST_F(DamagedInput, ThoseThatWentBeforeTheChecksumAreSuspect) {
  add_member(0, 400, false);
  EXPECT_EQ(
      shell(fmt::format("cat in.csv.gz | '{}' run clue - --backend cpu --json - -o out.mdf", executable)), 1);
  EXPECT_EQ(Json::parse(out).at("events").at("suspect"), 399);
  EXPECT_EQ(Json::parse(out).at("input").at("suspect_events"), Json::parse(R"([{"first": 0, "last": 398}])"));
  EXPECT_CONTAINS(text("out.mdf"), "the 399 events before this one are suspect");
}

TEST_F(DamagedInput, ALastLineWithoutItsEndIsReadWithAWarning) {
  std::ofstream(folder / "in.csv") << "x,y,weight\n1,1,1\n2,2,1";
  EXPECT_EQ(sluice("run clue in.csv --backend cpu"), 0);
  EXPECT_CONTAINS(err, "warning: in.csv: line 3: the last line has no end");
  EXPECT_CONTAINS(out, "2 hits");
}

TEST_F(DamagedInput, AResumeFollowsACopyButNoRepair) {
  const std::string job = "run velo_ut in.mdf --backend cpu -o out.mdf --resume";
  ASSERT_EQ(sluice("simulate lhcb -n 20 -o in.mdf"), 0);
  // Between the pieces that identify the file.
  const size_t at = text("in.mdf").size() * 3 / 32;
  const std::string sound = text("in.mdf").substr(at, 100);
  overwrite("in.mdf", at, std::string(100, 'x'));
  ASSERT_EQ(sluice(job), 1);
  ASSERT_EQ(shell("cp in.mdf copy && mv copy in.mdf"), 0);
  EXPECT_EQ(sluice(job), 1);
  EXPECT_CONTAINS(err, "already finished");
  const std::string output = text("out.mdf");
  overwrite("in.mdf", at, sound);
  expect_refusal(job, "its input has changed");
  EXPECT_EQ(text("out.mdf"), output);
}

TEST_F(DamagedInput, AJournalOfVersion1StillResumes) {
  const std::string job = "run hlt1 -n 40 --signal beauty --backend cpu --batch 4 -o out.mdf --resume";
  ASSERT_EQ(sluice(job), 0);
  const std::string whole = text("out.mdf"), journal = text(".journal.out.mdf");
  // Its first checkpoint alone, without the fields that version 2 added.
  std::ofstream(folder / ".journal.out.mdf")
      << "SLUICEJ1" << journal.substr(8, offsetof(JobIdentity, dates) - 8)
      << journal.substr(sizeof(JobIdentity), offsetof(Checkpoint, content));
  rename(folder / "out.mdf", folder / ".partial.out.mdf");
  ASSERT_EQ(sluice(job), 0) << err;
  EXPECT_EQ(err.find("from event 0"), std::string::npos) << err;
  EXPECT_EQ(text("out.mdf"), whole);
  ASSERT_EQ(sluice(job), 0) << err;
  EXPECT_CONTAINS(err, "already finished");
}

TEST(StoredJob, GoesOnWithMoreParametersOrOtherLimitsOnly) {
  const auto with = [](const char* parameters) {
    return fmt::format(R"({{"sequence": {{"algorithms": [{{"name": "a", "parameters": {{{}}}}}]}}}})",
                       parameters);
  };
  EXPECT_TRUE(can_go_on(with(R"("dc": 1, "max_pairs": 5)"), with(R"("dc": 1, "max_pairs": 9, "ties": 1)")));
  EXPECT_FALSE(can_go_on(with(R"("dc": 1)"), with(R"("dc": 2)")));
  EXPECT_FALSE(can_go_on("[", with(R"("dc": 1)")));
}

}  // namespace
}  // namespace sluice::test::damaged_text_test
