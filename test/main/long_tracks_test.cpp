// All of LHCb's first trigger, from files: the banks of recorded data, missing parts, and LHCb's own samples.
#include <set>

#include "device/ecal/readout.h"
#include "host/detectors/lhcb/validation/track_validator.h"
#include "test/support/program.h"

namespace sluice::test::long_tracks_test {
namespace {

using Json = nlohmann::json;
using Rows = std::multiset<std::vector<int64_t>>;

// A reference file has ODIN's numbers for its events.
Rows rows_of(const std::filesystem::path& file, const std::vector<std::string>& columns,
             int first_event = 0) {
  const Csv table(file);
  Rows rows;
  for (size_t i = 0; i < table.size(); ++i) {
    std::vector<int64_t> row{table.integer(i, "event") - first_event};
    for (const std::string& column : columns) row.push_back(table.integer(i, column));
    rows.insert(row);
  }
  return rows;
}

class FirstTrigger : public Program {
 protected:
  Json summary(const std::string& arguments) {
    EXPECT_EQ(sluice("run " + arguments + " --backend cpu --json s.json"), 0) << err;
    return Json::parse(text("s.json"));
  }
  const std::string with_digits = " --set ecal_decode.digits=all";
};

TEST_F(FirstTrigger, RecordedBanksHoldTheSameEvents) {
  const Json old = summary("hlt1_pp -n 4 --validate --dump old" + with_digits);
  ASSERT_EQ(sluice("simulate lhcb -n 4 --banks recorded -o a.mdf"), 0) << err;
  const Json recorded = summary("hlt1_pp a.mdf --validate --dump new" + with_digits);
  EXPECT_EQ(recorded["events"]["flagged"], 0);
  for (const char* same : {"velo_clusters.csv", "vertices.csv", "ecal_digits.csv"})
    EXPECT_TRUE(read_text(folder / "old" / same) == read_text(folder / "new" / same)) << same;
  EXPECT_TRUE(rows_of(folder / "old/ut_hits.csv", {"lhcb_id"}) ==
              rows_of(folder / "new/ut_hits.csv", {"lhcb_id"}));
  // Where the readout became pads, strips no longer cross by chance.
  EXPECT_TRUE(std::ranges::includes(rows_of(folder / "old/muon_hits.csv", {"tile"}),
                                    rows_of(folder / "new/muon_hits.csv", {"tile"})));
  const Json::json_pointer efficiency("/validation/long_tracks/efficiency/long");
  EXPECT_NEAR(recorded.at(efficiency), old.at(efficiency), 0.03);
  EXPECT_CONTAINS(text("new/long_tracks.csv").substr(0, 200), ",hits,is_muon,");
  ASSERT_EQ(sluice("convert a.mdf a.mep"), 0) << err;
  EXPECT_EQ(summary("hlt1_pp a.mep" + with_digits)["digest"], recorded["digest"]);
}

TEST_F(FirstTrigger, TheBuiltInDetectorHasBothPolarities) {
  ASSERT_EQ(sluice("simulate lhcb -n 2 --geometry magnet-up -o up.mdf"), 0) << err;
  EXPECT_GT(
      summary(
          "long_tracks up.mdf --geometry magnet-up --validate")["validation"]["long_tracks"]["right_charge"],
      0.97);
  expect_refusal("run long_tracks up.mdf", "--geometry");
}

TEST_F(FirstTrigger, AMissingRepeatedOrForeignBankFlagsItsEvent) {
  for (const bool is_recorded : {false, true}) {
    const std::vector<OwnedBank> whole =
        split(simulated({.events = 1, .pile_up = 1, .is_recorded = is_recorded})[0]);
    Events events;
    std::vector<std::string> reasons;
    for (const auto& [type, detector] :
         std::map<int, std::string>{{velo::retina_bank, "VELO"},
                                    {ut::bank, "UT"},
                                    {scifi::bank, "SciFi"},
                                    {muon::bank, "muon"},
                                    {is_recorded ? ecal::recorded_bank : ecal::bank, "ECAL"}}) {
      const auto first = std::ranges::find(whole, type, &OwnedBank::type) - whole.begin();
      const auto add = [&](const std::string& reason, auto change) {
        std::vector<OwnedBank> banks = whole;
        change(banks);
        events.push_back(join(banks));
        reasons.push_back(detector + reason);
      };
      add("", [&](auto& banks) { banks.erase(banks.begin() + first); });
      add(": there is no bank", [&](auto& banks) {
        std::erase_if(banks, [&](const OwnedBank& bank) { return bank.type == type; });
      });
      add(fmt::format(" bank type {}, source {}: unsupported version (version 99)", type,
                      whole[first].source),
          [&](auto& banks) { banks[first].version = 99; });
      add(" bank", [&](auto& banks) { banks[first].payload.resize(type == muon::bank ? 0 : 3); });
      add(" bank", [&](auto& banks) {
        banks.push_back(whole[first]);
        banks.back().source ^= 1 << 12;
      });
    }
    for (const auto& [type, version] : {std::pair(16, 99), std::pair(77, 4)}) {
      std::vector<OwnedBank> banks = whole;
      const auto changed = std::ranges::find(banks, type, &OwnedBank::type);
      if (changed == banks.end()) continue;
      changed->version = version;
      events.push_back(join(banks));
      reasons.emplace_back("unsupported version");
    }
    write_events(folder / "a.mdf", events);
    const Json flagged = summary("hlt1_pp a.mdf")["first_flagged"];
    ASSERT_EQ(flagged.size(), events.size());
    for (size_t e = 0; e < events.size(); ++e)
      EXPECT_CONTAINS(flagged[e]["reason"].get<std::string>(), reasons[e]) << e;
  }
}

TEST_F(FirstTrigger, TheRepackedSampleGivesTheExpectedHits) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::string data = lhcb_data("").string();
  ASSERT_EQ(shell(fmt::format("mkdir g && ln -s '{0}'geometry/* g && ln -sf '{0}'repacked/*.bin g", data)),
            0);
  const auto expect_rows = [&](const std::string& table, const char* from,
                               const std::vector<std::string>& columns, const char* kind = "") {
    EXPECT_TRUE(rows_of(folder / "out" / (table + ".csv"), columns) ==
                rows_of(lhcb_data(from) / (table + kind + ".csv.gz"), columns, 6001))
        << table;
  };
  for (const char* file : {"scifi7_calo4", "scifi8_calo5"}) {
    summary(fmt::format("hlt1_pp '{}repacked/{}.mdf' --geometry g --dump out{}", data, file, with_digits));
    expect_rows("scifi_hits", "repacked", {"lhcb_id", "half"});
    expect_rows("muon_hits", "repacked", {"tile", "crossed", "time"});
    expect_rows("velo_clusters", "reference", {"lhcb_id"}, "_retina");
    expect_rows("ut_hits", "reference", {"lhcb_id"});
    expect_rows("ecal_digits", "reference", {"cell", "adc"});
  }
  summary(fmt::format("hlt1_pp '{0}minbias_retina_truth.mdf' --geometry '{0}geometry' --dump out", data));
  expect_rows("muon_hits", "reference", {"tile", "crossed", "time"});
  EXPECT_EQ(Csv(folder / "out/scifi_hits.csv").size(), 38599);

  // Only a sequence that needs a file misses it.
  ASSERT_EQ(shell("rm g/muon_tables.bin"), 0);
  EXPECT_EQ(summary(fmt::format("long_tracks '{}repacked/scifi8_calo5.mdf' --geometry g",
                                data))["events"]["flagged"],
            0);
  expect_refusal(fmt::format("run hlt1_pp '{}repacked/scifi8_calo5.mdf' --geometry g", data),
                 "muon_tables.bin");
}

TEST_F(FirstTrigger, PhysicsOnTheFullSimulationBeatsAllens) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::string data = lhcb_data("").string();
  const std::string retina =
      fmt::format(" '{0}minbias_retina_truth.mdf' --geometry '{0}geometry' --validate", data);
  const Json tracks = summary(
      fmt::format("long_tracks '{}minbias_a_truth.mdf'{}", data, retina))["validation"]["long_tracks"];
  EXPECT_GE(tracks["efficiency"]["long"], 0.78);
  EXPECT_GE(tracks["efficiency"]["long_p5"], 0.9);
  EXPECT_LE(tracks["fake_rate"], 0.045);
  EXPECT_LE(tracks["momentum_resolution"], 0.008);
  EXPECT_LE(summary("hlt1_pp" + retina)["validation"]["muon_id"]["misidentification_rate"], 0.045);
}

TEST(LongTrackValidation, GivesAllensTracksTheirPublishedFigures) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const Csv table(lhcb_data("reference/long_tracks_all_methods_retina.csv.gz"));
  std::map<int64_t, std::vector<Ids>> tracks;
  for (size_t i = 0; i < table.size(); ++i) {
    if (table.text(i, "method") == "both")
      tracks[table.integer(i, "event")].push_back(table.ids(i, "lhcb_ids"));
  }
  TrackValidator validator(TrackKind::long_track);
  for (int number = 6001; const Event& event : read_events(lhcb_data("minbias_retina_truth.mdf")))
    validator.add(read_truth(event).value_or(LhcbTruth{}), tracks[number++]);
  const auto figures = validator.summary();
  // Relatives may be credited in another order.
  EXPECT_NEAR(figures["categories"]["long"]["found"], 442, 1);
  EXPECT_NEAR(figures["categories"]["long_p5"]["found"], 351, 1);
  EXPECT_NEAR(figures["fakes"], 57, 1);
}

}  // namespace
}  // namespace sluice::test::long_tracks_test
