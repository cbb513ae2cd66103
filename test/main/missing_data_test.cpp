// An event that lacks some of the detector's data is flagged and kept.
#include <fmt/format.h>

#include "device/ecal/readout.h"
#include "test/support/program.h"

namespace sluice::test::missing_data_test {
namespace {

using Json = nlohmann::json;
using OwnedBanks = std::vector<OwnedBank>;

class MissingData : public Program {
 protected:
  Json summary_of(const Events& input, const std::string& more = "") {
    write_events(folder / "in.mdf", input);
    EXPECT_EQ(sluice("run hlt1 in.mdf --backend cpu --json - " + more), 0) << err;
    return Json::parse(out);
  }
  [[nodiscard]] Event without(const std::function<bool(const OwnedBank&)>& is_lost) const {
    OwnedBanks banks = split(whole);
    std::erase_if(banks, is_lost);
    return join(banks);
  }
  static std::string reason(const Json& summary, int place = 0) {
    return summary.at("first_flagged").at(place).at("reason");
  }

  const Event whole = simulated({.seed = 3, .events = 1, .pile_up = 2})[0];
};

TEST_F(MissingData, AnyOneBankIsMissed) {
  Events input{whole};
  const OwnedBanks banks = split(whole);
  std::set<Json> expected;
  for (const OwnedBank& lost : banks) {
    const bool is_ecal = lost.type == ecal::bank;
    if (!is_ecal && lost.type != velo::retina_bank && lost.type != ut::bank) continue;
    input.push_back(
        without([&](const OwnedBank& one) { return one.type == lost.type && one.source == lost.source; }));
    if (!is_ecal) expected.insert(Json{{"bank_type", lost.type}, {"source", lost.source}, {"events", 1}});
  }
  const Json summary = summary_of(input);
  EXPECT_EQ(summary.at("flagged_by_cause"), (Json{{"missing_bank", 208 + 176}, {"missing_card", 24}}));
  EXPECT_EQ(summary.at("missing_banks").get<std::set<Json>>(), expected);
  EXPECT_EQ(summary.at("first_flagged").at(0).at("event"), 1);
}

TEST_F(MissingData, EveryDetectorNeedsItsHitsAndHearsErrorBanks) {
  struct Case {
    std::string detector, sequence;
    int type;
  };
  for (const Case& one : {Case{"its --system pp", "its", 205},
                          {"calorimeter --pile-up 0.1", "clue3d", 206},
                          {"barrel12", "hough", 210},
                          {"stt", "stt", 215},
                          {"composite", "full", 205},
                          {"composite", "full", 210},
                          {"composite", "full", 215}}) {
    ASSERT_EQ(sluice("simulate -n 1 -o in.mdf " + one.detector), 0) << err;
    const Event sound = read_events(folder / "in.mdf").at(0);
    OwnedBanks lacking = split(sound), in_error = lacking;
    std::erase_if(lacking, [&](const OwnedBank& bank) { return bank.type == one.type; });
    in_error.push_back({89, 0, 1, {}});
    write_events(folder / "in.mdf", {sound, join(lacking), join(in_error)});
    ASSERT_EQ(sluice("run " + one.sequence + " in.mdf --backend cpu --json -"), 0) << err;
    EXPECT_EQ(Json::parse(out).at("flagged_by_cause"), (Json{{"missing_bank", 1}, {"readout_error", 1}}))
        << one.sequence << one.type;
  }
}

TEST_F(MissingData, AnEmptyReadoutHidesNoOther) {
  const Event pixels = simulated({.events = 1, .velo = VeloReadout::pixel})[0];
  OwnedBanks banks = split(pixels);
  for (int sensor = 0; sensor < velo::sensors; ++sensor)
    banks.push_back({velo::retina_bank, velo::retina_version, sensor, std::vector<std::byte>(4)});
  EXPECT_EQ(summary_of({join(banks)}).at("digest"), summary_of({pixels}).at("digest"));

  ASSERT_EQ(sluice("simulate its --system pp -n 1 -o its.mdf"), 0) << err;
  banks = split(read_events(folder / "its.mdf").at(0));
  banks.push_back({201, 1, 0, {}});
  write_events(folder / "both.mdf", {join(banks)});
  const auto digest = [&](const std::string& file) {
    EXPECT_EQ(sluice("run its --backend cpu --json - " + file), 0) << err;
    return Json::parse(out).at("digest");
  };
  EXPECT_EQ(digest("both.mdf"), digest("its.mdf"));
}

TEST_F(MissingData, AWholeDetectorIsMissed) {
  Events input{whole};
  for (const int type : {velo::retina_bank, ut::bank, ecal::bank})
    input.push_back(without([&](const OwnedBank& one) { return one.type == type; }));
  const Json summary = summary_of(input, "-o kept.mdf");
  EXPECT_EQ(reason(summary, 0), "VELO: there is no bank of type 73");
  EXPECT_EQ(reason(summary, 1), "UT: there is no bank of type 66");
  EXPECT_EQ(reason(summary, 2), "ECAL: there is no bank of type 21");
  EXPECT_GE(read_events(folder / "kept.mdf").size(), 3);
}

TEST_F(MissingData, AnErrorBankFlagsItsEvent) {
  OwnedBanks replaced = split(whole), added = replaced;
  OwnedBank& board = *std::ranges::find(replaced, ut::bank, &OwnedBank::type);
  board.type = 89;
  added.push_back({94, 0, 4000, {}});
  const Json summary = summary_of({join(replaced), whole, join(added)});
  EXPECT_EQ(summary.at("flagged_by_cause"), (Json{{"readout_error", 2}}));
  EXPECT_CONTAINS(reason(summary), fmt::format("UT bank type 66, source {}: a readout error", board.source));
  EXPECT_EQ(summary.at("error_banks"),
            (Json{{{"source", board.source}, {"banks", 1}}, {{"source", 4000}, {"banks", 1}}}));
}

TEST_F(MissingData, RetinaBanksThatAreFewOrUnreadableDoNotHideThePixels) {
  const Event pixels = simulated({.seed = 3, .events = 1, .pile_up = 2, .velo = VeloReadout::pixel})[0];
  const Json digest = summary_of({pixels}).at("digest");
  for (const auto& [count, version] : {std::pair{1, 3}, {velo::sensors, 2}}) {
    OwnedBanks banks = split(pixels);
    for (int s = 0; s < count; ++s) banks.push_back({velo::retina_bank, version, s, bytes_of<uint32_t>({0})});
    EXPECT_EQ(summary_of({join(banks)}).at("digest"), digest) << count;
  }
}

TEST_F(MissingData, NoEventIsCutUnlessAskedAndADamagedOneNever) {
  EXPECT_EQ(summary_of(simulated({.seed = 3, .events = 1, .pile_up = 60})).at("trigger").at("busy"), 0);
  OwnedBanks banks = split(whole);
  std::ranges::find(banks, ut::bank, &OwnedBank::type)->payload.assign(60000, std::byte{0xFF});
  const Json summary = summary_of({join(banks), whole}, "--set busy_event_cut.max_bytes=100");
  EXPECT_EQ(summary.at("events").at("flagged"), 1);
  EXPECT_EQ(summary.at("trigger").at("busy"), 1);
}

TEST_F(MissingData, AnEventOfAnotherGeometryInMidStreamIsFlagged) {
  OwnedBanks banks = split(whole);
  std::ranges::find(banks, wrapper_type, &OwnedBank::type)->payload[0] ^= std::byte{1};
  const Json summary = summary_of({whole, join(banks), whole});
  EXPECT_EQ(summary.at("flagged_by_cause"), (Json{{"geometry", 1}}));
  EXPECT_EQ(summary.at("events").at("read"), 3);
}

TEST_F(MissingData, LhcbsSamplesAreComplete) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  for (const auto& [sequence, file] : {std::pair{"hlt1", "minbias_retina_truth.mdf"},
                                       {"hlt1", "minbias_pixel_truth.mdf"},
                                       {"hlt1", "minbias_zlib_notruth.mdf"},
                                       {"velo_ut", "minbias_notruth.mep"},
                                       {"velo_ut", "minbias_a_truth.mdf"}}) {
    ASSERT_EQ(sluice(fmt::format("run {} '{}' --geometry '{}' --json -", sequence, lhcb_data(file).string(),
                                 lhcb_data("geometry").string())),
              0);
    EXPECT_EQ(Json::parse(out).at("events").at("flagged"), 0) << file;
  }
}

}  // namespace
}  // namespace sluice::test::missing_data_test
