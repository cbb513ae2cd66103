// From a decay to a tuned line and its output, as a physicist does it.
#include <fstream>
#include <regex>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/mdf_header.h"
#include "host/io/mdf/signal_bank.h"
#include "test/support/program.h"

namespace sluice::test::commissioning_test {
namespace {

using Json = nlohmann::json;

class Commissioning : public Program {
 protected:
  Json json_of(const std::string& arguments) {
    EXPECT_EQ(sluice(arguments), 0) << err;
    return Json::parse(out);
  }
  // Quick lines on the VELO alone.
  void write_sequence() const {
    std::ofstream(folder / "s.json")
        << R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}, {"type": "velo_tracks"}],
      "lines": [{"type": "cuts", "name": "many", "parameters": {"collection": "velo_tracks", "cuts": "hits > least", "least": 4, "min_count": 12}},
                {"type": "no_bias", "name": "some/all", "prescale": 0.3}, {"type": "flagged_events"}]})";
  }

  struct Record {
    MdfHeader header;
    std::map<int, std::vector<uint32_t>> words;  // of the last bank of each type
  };
  [[nodiscard]] std::vector<Record> records(const std::string& file) const {
    const Buffer bytes = read_file(folder / file);
    std::vector<Record> all;
    for (size_t at = 0; at < bytes.size(); at += all.back().header.length[0]) {
      Record& record = all.emplace_back(Record{load_unaligned<MdfHeader>(bytes, at), {}});
      for_each_bank(Bytes(bytes).subspan(at + 48, record.header.length[0] - 48), [&](const RawBank& bank) {
        std::vector<uint32_t>& words = record.words[bank.type] = {};
        for (size_t w = 0; w + 4 <= bank.payload.size(); w += 4)
          words.push_back(load_unaligned<uint32_t>(bank.payload, w));
      });
    }
    return all;
  }
  // What LHCb's readers need.
  void expect_only_events(const std::string& file) const {
    for (const Record& record : records(file)) {
      EXPECT_TRUE(record.words.contains(16)) << file;
      EXPECT_LE(record.words.rbegin()->first, 94) << file;
    }
  }
};

TEST_F(Commissioning, TheTutorialRuns) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "it simulates too many events for a build with sanitizers";
#endif
  const std::string page = read_text(source_folder / "docs/tutorial.md");
  std::string script;
  for (size_t at = 0; (at = page.find("```sh\n", at)) != std::string::npos; at += 6)
    script += page.substr(at + 6, page.find("```\n", at) - at - 6);
  // With fewer events.
  script = std::regex_replace(std::regex_replace(script, std::regex("-n 2000"), "-n 60"),
                              std::regex("-n 5000"), "-n 100");
  std::ofstream(folder / "tutorial") << script;
  ASSERT_EQ(shell(fmt::format("PATH='{}':$PATH sh -e tutorial", own_file().parent_path().string())), 0)
      << err;
  EXPECT_CONTAINS(out, "d0.min_pt\n");
  EXPECT_CONTAINS(out, "d0: fired with");
  EXPECT_CONTAINS(out, "lifetime_chi2");
  expect_only_events("kept.charm.mdf");

  const Json signal =
      json_of("scan d0.json --vary d0.min_pt=400:400:1 --signal signal.mdf --background minbias.mdf --json -")
          ["signal"];
  EXPECT_NEAR(signal["mass_peaks"][0]["signal"]["centre"], 1865, 15);
  // A value that would flag events must not take them from the others.
  const std::string limited =
      "scan d0.json --signal signal.mdf --background minbias.mdf --set d0.max_combinations=10 --json - ";
  EXPECT_EQ(json_of(limited + "--vary d0.min_pt=0:1000:2")["scans"],
            json_of(limited + "--vary d0.min_pt=1000:1000:1")["scans"]);
  if (shell("command -v chromium") != 0)
    GTEST_SKIP() << "chromium is not installed, so the page was not drawn";
  ASSERT_EQ(sluice("run d0.json signal.mdf --set d0.min_pt=400 --validate --report run.html"), 0) << err;
  for (const char* report : {"scan.html", "run.html"}) {
    ASSERT_EQ(
        shell(fmt::format("chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                          "--user-data-dir=profile --dump-dom {}",
                          report)),
        0);
    for (const char* shown :
         {"data-errors=\"0\"", "aria-label=\"Mass in d0", "aria-label=\"Turn-on for charm signal"})
      EXPECT_NE(out.find(shown), std::string::npos) << report << " lacks " << shown;
  }
}

TEST_F(Commissioning, AScanGivesWhatSingleRunsGive) {
  write_sequence();
  ASSERT_EQ(sluice("simulate lhcb -n 16 --pile-up 0.5 --signal charm -o signal.mdf"), 0) << err;
  ASSERT_EQ(sluice("simulate lhcb -n 24 --pile-up 0.7 --signal-fraction 0.2 -o mixed.mdf"), 0) << err;
  const std::string common = " --set many.prescale=0.8 --json -",
                    samples = " --signal signal.mdf --background mixed.mdf";
  const Json scan = json_of("scan s.json --vary many.least=2:6:3 --vary many.min_count=1:30:2 --rate 15000" +
                            samples + common);
  EXPECT_LT(scan["background"]["events"], 24);
  EXPECT_EQ(scan["signal"]["decays"].size(), 2);
  for (const Json& point : scan["scans"][0]["points"]) {
    const std::string setting = " --set many.least=" + point["value"].dump() + common;
    const Json rates = json_of("run s.json mixed.mdf" + setting)["trigger"];
    EXPECT_DOUBLE_EQ(point["rate"]["line"]["rate_khz"], rates["lines"][0]["after_prescale"]["rate_khz"]);
    EXPECT_DOUBLE_EQ(point["rate"]["all_lines"]["rate_khz"], rates["kept"]["rate_khz"]);
    const Json kept = json_of("run s.json signal.mdf --validate" + setting)["validation"]["lines"]["charm"];
    EXPECT_EQ(point["efficiency"]["line"]["efficiency"], kept["lines"]["many"]["efficiency"]);
    EXPECT_EQ(point["efficiency"]["all_lines"]["efficiency"], kept["all"]["efficiency"]);
    EXPECT_EQ(point["efficiency"]["on_signal"]["passed"], 0);  // no charm decay has twelve tracks
    if (point["value"] == scan["scans"][0]["best"]) {
      EXPECT_LE(point["rate"]["line"]["rate_khz"], 15000);
    }
  }
  EXPECT_GT(scan["scans"][1]["points"][0]["efficiency"]["on_signal"]["passed"], 0);

  expect_refusal("scan s.json --vary many.lest=2:6:3" + samples, "did you mean 'least'");
  expect_refusal("scan s.json --vary many.least=2:6" + samples, "FROM:TO:STEPS");
  expect_refusal("scan s.json --vary velo_tracks.max_tracks=2:6:3" + samples, "is an algorithm");
  expect_refusal("scan s.json --vary many.least=2:6:3 --signal signal.mdf --background signal.mdf",
                 "without embedded signal");
}

TEST_F(Commissioning, BandwidthsLeaveOutTruthInEveryKindOfInput) {
  write_sequence();
  ASSERT_EQ(sluice("simulate lhcb -n 8 --pile-up 1 --signal-fraction 0.4 -o a.mdf"), 0) << err;
  ASSERT_EQ(sluice("convert a.mdf a.mep"), 0) << err;
  double bytes = 0, events = 0;
  for (const Event& event : read_events(folder / "a.mdf")) {
    if (read_signal_mark(event)) continue;
    ++events;
    for_each_bank(event, [&](const RawBank& bank) {
      if (bank.type != 15 && bank.type != 32 && bank.type != 33)
        bytes += 8. + static_cast<double>(round_up(bank.payload.size(), 4));
    });
  }
  for (const char* input : {"a.mdf", "a.mep", "a.mdf --repeat 2"}) {
    const Json trigger =
        json_of(fmt::format("run s.json {} --set some/all.prescale=1 --json -", input))["trigger"];
    EXPECT_EQ(trigger["events_without_signal"], events) << input;
    EXPECT_NEAR(trigger["bandwidth_mb_per_s"], 30 * bytes / events, 1e-3) << input;
  }
}

TEST_F(Commissioning, TheOutputHasLhcbsReportsAndStreams) {
  write_sequence();
  ASSERT_EQ(sluice("simulate lhcb -n 16 --pile-up 0.7 --signal-fraction 0.2 -o a.mdf"), 0) << err;
  const std::string options =
      " --tck 0x10000001 --key 7 --routing-bit 3=many,some/all --stream b=many --stream none=flagged_events";
  const Json trigger = json_of("run s.json a.mdf -o kept.mdf --dump out --json -" + options)["trigger"];
  for (const char* file : {"a.mdf", "kept.mdf", "kept.b.mdf", "kept.none.mdf"}) expect_only_events(file);
  std::array<int, 2> passed{};
  for (const auto& [header, words] : records("kept.mdf")) {
    const uint32_t many = words.at(17).at(3) & 1, some = words.at(17).at(4) & 1;
    EXPECT_EQ(words.at(17),
              (std::vector<uint32_t>{7, 0x10000001, 1, 0x10110 | many, 0x20110 | some, 0x30110}));
    EXPECT_EQ(words.at(53), (std::vector<uint32_t>{8 | many << 14 | some << 16, 0, 0}));
    EXPECT_EQ(header.trigger_mask, (std::array<uint32_t, 4>{words.at(53)[0], 0, 0, UINT32_MAX}));
    passed[0] += static_cast<int>(many), passed[1] += static_cast<int>(some);
  }
  for (const int l : {0, 1}) EXPECT_EQ(passed[l], trigger["lines"][l]["after_prescale"]["count"]);
  EXPECT_GT(passed[0], 0);
  EXPECT_EQ(records("kept.b.mdf").size(), passed[0]);
  EXPECT_EQ(Json::parse(text("kept.mdf.names.json"))["Hlt1SelectionID"]["2"], "some/allDecision");
  EXPECT_EQ(json_of("inspect kept.b.mdf --json")["run"]["accepted"], passed[0]);
  EXPECT_EQ(json_of("inspect kept.none.mdf --json")["run"]["rejected"], 16);

  const Json shown = json_of("inspect kept.b.mdf --event 0 --json");
  const Json& candidate = shown["decision"]["lines"][0]["candidates"][0];
  EXPECT_FALSE(shown.contains("banks"));
  const Csv dumped(folder / "out/line.many.csv");
  EXPECT_EQ(candidate["tx"], dumped.number(0, "tx"));
  EXPECT_EQ(candidate["hits"], candidate["value"]);
  EXPECT_EQ(Csv(folder / "out/line.some%2Fall.csv").size(), 16);

  // A second pass replaces what the first said, and packets change nothing.
  json_of("run s.json kept.mdf -o twice.mdf --json -" + options);
  EXPECT_EQ(file_size(folder / "twice.mdf"), file_size(folder / "kept.mdf"));
  ASSERT_EQ(sluice("convert kept.mdf kept.mep"), 0) << err;
  EXPECT_EQ(json_of("inspect kept.mep --json")["run"], json_of("inspect kept.mdf --json")["run"]);
  const Buffer whole = read_file(folder / "kept.mdf");
  write_file(folder / "cut.mdf",
             Buffer(whole.begin(), whole.end() - records("kept.mdf").back().header.length[0]));
  EXPECT_EQ(sluice("inspect cut.mdf"), 1);
  EXPECT_CONTAINS(err, "the end record is missing");
  expect_refusal("run s.json a.mdf --stream b=mny", "did you mean 'many'");
  expect_refusal("run s.json a.mdf --stream b=many --stream b=many", "");
}

TEST_F(Commissioning, APauseOfTheInputChangesNoByte) {
  write_sequence();
  ASSERT_EQ(sluice("simulate lhcb -n 4 --pile-up 0.7 -o a.mdf"), 0) << err;
  ASSERT_EQ(sluice("run s.json a.mdf --set some/all.prescale=1 -o file.mdf"), 0) << err;
  ASSERT_EQ(shell(fmt::format("(cat a.mdf; until [ -s .partial.pipe.mdf ]; do sleep 0.1; done; sleep 0.5) | "
                              "'{}' run s.json - --set some/all.prescale=1 -o pipe.mdf",
                              executable)),
            0)
      << err;
  EXPECT_TRUE(read_file(folder / "pipe.mdf") == read_file(folder / "file.mdf"));
}

TEST_F(Commissioning, StreamsAreResumedWhereverEachStopped) {
  write_sequence();
  ASSERT_EQ(sluice("simulate lhcb -n 40 --pile-up 1 -o a.mdf"), 0) << err;
  const std::string job = "run s.json a.mdf --batch 2 --stream b=many --stream c=some/all -o ";
  ASSERT_EQ(sluice(job + "whole.mdf"), 0) << err;
  ASSERT_EQ(shell(fmt::format("ulimit -f {}; '{}' {}cut.mdf", file_size(folder / "whole.mdf") / 1200,
                              executable, job)),
            1)
      << err;
  ASSERT_EQ(sluice(job + "cut.mdf --resume"), 0) << err;
  for (const std::string end : {".mdf", ".b.mdf", ".c.mdf"})
    EXPECT_TRUE(read_file(folder / ("cut" + end)) == read_file(folder / ("whole" + end))) << end;
}

// The file is three events of `run hlt1 --signal beauty`, as the release 5684a8f wrote them.
TEST_F(Commissioning, AnOutputOfVersion1OpensWhole) {
  const std::string old = (source_folder / "test/main/output_v1.mdf.gz").string();
  const Json totals = json_of(fmt::format("inspect '{}' --json", old));
  EXPECT_EQ(totals["events"], 3);
  EXPECT_EQ(totals["run"]["finished"], true);
  const Json line = json_of(fmt::format("inspect '{}' --event 0 --json", old))["decision"]["lines"][0];
  EXPECT_EQ(line["name"], "displaced_track");
  EXPECT_NEAR(line["candidates"][0]["pt"], 5909.16, 0.01);
  ASSERT_EQ(sluice(fmt::format("inspect '{}' --configuration >old.json", old)), 0) << err;
  const Json again = json_of(fmt::format("run old.json '{}' --validate -o new.mdf --json -", old));
  EXPECT_EQ(again["validation"]["lines"]["beauty"]["reconstructible"], 2);
  EXPECT_EQ(records("new.mdf").size(), 3);
  expect_only_events("new.mdf");
  EXPECT_EQ(json_of("run old.json new.mdf --validate --json -")["validation"], again["validation"]);
}

}  // namespace
}  // namespace sluice::test::commissioning_test
