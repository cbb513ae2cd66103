// What conditions do to the kernels' results, and their histograms, on every back end.
#include <fmt/format.h>

#include <set>

#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "test/support/fill.h"

namespace sluice::test::conditions_test {
namespace {

using Rows = std::vector<Fill::Row>;

class WithConditions : public OnBackend {
 protected:
  WithConditions() { fill.backend = GetParam(); }

  [[nodiscard]] Fill::Seen decode(const std::string& sequence, const std::filesystem::path& input,
                                  const std::string& changes, const std::vector<std::string>& outputs) const {
    JobOptions options = fill.job(sequence, changes.empty() ? "" : R"({"from": 0, )" + changes + "}");
    options.inputs = {input};
    Fill::Seen seen = Fill::run(options, outputs);
    EXPECT_EQ(seen.result.summary.flagged, 0) << changes;
    return seen;
  }

  Fill fill;
};

std::string decoder(const std::string& detector, const std::string& type) {
  return fmt::format(R"({{"detector": "{}", "algorithms": [{{"type": "{}"}}]}})", detector, type);
}

Rows without(Rows rows, const std::function<bool(const Fill::Row&)>& is_gone) {
  const size_t gone = std::erase_if(rows, is_gone);
  EXPECT_TRUE(gone > 0 && !rows.empty()) << "the test's mask takes " << gone;
  return rows;
}

int64_t total(const nlohmann::json& histogram) {
  int64_t sum = histogram.value("below", 0) + histogram.value("above", 0);
  for (const int64_t count : histogram["counts"]) sum += count;
  return sum;
}

TEST_P(WithConditions, EachEventGetsThoseOfItsOwnRun) {
  const std::string sequence = R"({"detector": "lhcb",
    "algorithms": [{"type": "velo_decode"}, {"type": "ut_decode"}, {"type": "velo_tracks"}, {"type": "ut_tracks"}],
    "lines": [{"type": "no_bias"}, {"type": "cuts", "name": "far", "parameters": {"collection": "velo_tracks", "cuts": "z > least", "least": 0}}]})";
  const std::string entries =
      R"({"from": 5}, {"from": 6, "polarity": "up", "set": {"velo_tracks.max_missed_pairs": 0, "no_bias.prescale": 0.5}},
    {"from": 9, "polarity": null, "dead": {"ut": {"sources": [18]}}, "set": {"velo_tracks.max_missed_pairs": null, "far.cuts": "abs(z) < least", "far.least": 30}})";
  const std::map<uint32_t, std::vector<std::string>> plain{
      {5, {}},
      {7, {"velo_tracks.max_missed_pairs=0", "no_bias.prescale=0.5"}},
      {9, {"no_bias.prescale=0.5", "far.cuts=abs(z) < least", "far.least=30"}}};
  // Each run by itself, with options in place of conditions.
  std::map<uint32_t, Events> events;
  std::map<uint32_t, std::vector<uint64_t>> hashes;
  for (const auto& [run, assignments] : plain) {
    JobOptions alone =
        fill.job(sequence, run == 9 ? R"({"from": 9, "dead": {"ut": {"sources": [18]}}})" : "");
    alone.inputs = {fill.simulate("lhcb", entries,
                                  {.events = 4, .seed = run, .given = {{"--pile-up", "1"}}, .run = run})};
    alone.setup.assignments = assignments;
    alone.setup.backend.name = "cpu";
    alone.geometry = run == 7 ? "magnet-up" : "";
    events[run] = read_events(alone.inputs[0]);
    hashes[run] = Fill::run(alone).hashes;
  }
  std::vector<uint64_t> expected;
  MdfWriter mixed(fill.folder / "mixed.mdf");
  std::map<uint32_t, size_t> taken;
  for (const uint32_t run : {9, 5, 7, 7, 7, 5, 9, 9, 5, 5, 7, 9}) {
    mixed.write({events[run][taken[run]], run});
    expected.push_back(hashes[run][taken[run]++]);
  }
  mixed.close();

  JobOptions options = fill.job(sequence, entries);
  options.inputs = {fill.folder / "mixed.mdf"};
  for (const EngineOptions& engine :
       {EngineOptions{.streams = 2, .batch_events = 2, .readers = 2}, {.streams = 1, .batch_events = 5}}) {
    options.setup.engine = engine;
    options.repeat = engine.streams == 1 ? 2 : 0;
    const Fill::Seen seen = Fill::run(options);
    EXPECT_EQ(seen.hashes, expected);
    EXPECT_EQ(seen.result.summary.flagged, 0);
    ASSERT_EQ(seen.summary["runs"].size(), 3);
    EXPECT_EQ(seen.summary["runs"][1]["events"]["read"], 4);
    EXPECT_EQ(seen.summary["runs"][1]["lines"][0]["prescale"], 0.5);
  }
}

TEST_P(WithConditions, LhcbsMaskedChannelsGiveNoHits) {
  constexpr int64_t velo_id = 0x20000000, ut_id = 0x30000000, scifi_id = 0x50000000;
  const std::vector<std::tuple<std::string, std::string, int64_t, int64_t>> parts{
      {"velo", "velo_decode.clusters", velo_id + (40 << 18) + 77, velo_id + (90 << 18)},
      {"ut", "ut_decode.hits", ut_id + (2 << 21) + 5000, ut_id + (2 << 21) + 400'000},
      {"scifi", "scifi_decode.hits", scifi_id + 300'000, scifi_id + 500'000}};
  for (const auto& [option, value] : {std::pair("--banks", "recorded"), {"--velo", "pixel"}}) {
    const auto input =
        fill.simulate("lhcb", "", {.events = 2, .given = {{"--pile-up", "3"}, {option, value}}});
    for (const auto& [part, output, first, last] : parts) {
      const std::string type = part + "_decode", sequence = decoder("lhcb", type);
      const Rows all = decode(sequence, input, "", {output}).rows[type];
      const auto channel = [bits = part == "velo" ? ~(3 << 26) : -1](const Fill::Row& hit) {
        return static_cast<int>(hit.at("lhcb_id")) & bits;
      };
      const auto one = static_cast<int64_t>(all.back().at("lhcb_id"));
      Fill::Seen masked = decode(
          sequence, input,
          fmt::format(
              R"("dead": {{"{0}": {{"channels": [[{1}, {2}]]}}}}, "noisy": {{"{0}": {{"channels": [{3}]}}}})",
              part, first, last, one),
          {output});
      const auto is_masked = [&, from = first, to = last](const Fill::Row& hit) {
        return (channel(hit) >= from && channel(hit) <= to) || channel(hit) == channel(all.back());
      };
      EXPECT_TRUE(masked.rows[type] == without(all, is_masked)) << part << value;
      EXPECT_EQ(total(histogram_of(masked.summary, type, "hits_per_source")), masked.rows[type].size())
          << part << value;
    }
  }
}

TEST_P(WithConditions, MaskedSourcesAreThoseThatTheHistogramsCount) {
  const std::vector<std::array<std::string, 3>> parts{{"lhcb", "velo", "velo_decode"},
                                                      {"lhcb", "ut", "ut_decode"},
                                                      {"lhcb", "scifi", "scifi_decode"},
                                                      {"lhcb", "muon", "muon_decode"},
                                                      {"lhcb", "ecal", "ecal_decode"},
                                                      {"its", "its", "its_decode"},
                                                      {"stt", "stt", "stt_decode"},
                                                      {"barrel12", "barrel", "barrel_index"},
                                                      {"calorimeter", "calorimeter", "calorimeter_decode"}};
  for (const auto& [detector, part, type] : parts) {
    SimulationOptions sample{.events = 2, .given = {{"--pile-up", detector == "calorimeter" ? "0.1" : "2"}}};
    if (detector == "its") sample.given["--system"] = "pp";
    if (part == "ut" || part == "muon") sample.given["--banks"] = "recorded";
    const std::string sequence = part == "barrel" ? "hough" : decoder(detector, type);
    const auto input = fill.simulate(detector, "", sample);
    nlohmann::json expected = histogram_of(decode(sequence, input, "", {}).summary, type, "hits_per_source");
    const auto busiest = std::ranges::max_element(expected["counts"]) - expected["counts"].begin();
    ASSERT_GT(expected["counts"][busiest], 0) << part;
    expected["counts"][busiest] = 0;
    const std::string listed =
        fmt::format(R"({{"{}": {{"sources": [{}]}}}})", part, expected["sources"][busiest].dump());
    EXPECT_EQ(
        histogram_of(decode(sequence, input, R"("noisy": )" + listed, {}).summary, type, "hits_per_source"),
        expected)
        << part;
    // One that is really dead sends nothing.
    const auto dead = fill.simulate(detector, R"({"from": 0, "dead": )" + listed + "}", sample);
    EXPECT_EQ(histogram_of(decode(sequence, dead, R"("dead": )" + listed, {}).summary, type,
                           "hits_per_source")["counts"][busiest],
              0)
        << part;
  }
}

TEST_P(WithConditions, NoTrackUsesAMaskedHit) {
  for (const auto& [sequence, detector, part, decode_type, output] :
       {std::tuple<std::string, std::string, std::string, std::string, std::string>{"its", "its", "its",
                                                                                    "its_decode", "clusters"},
        {"hough", "barrel12", "barrel", "barrel_decode", "hits"}}) {
    SimulationOptions sample{.events = 1};
    if (detector == "its") sample.given["--system"] = "pp";
    const std::string tracks = sequence + "_tracks";
    Fill::Seen seen = decode(sequence, fill.simulate(detector, "", sample),
                             fmt::format(R"("dead": {{"{}": {{"share": 0.1}}}})", part),
                             {fmt::format("{}.{}", decode_type, output), tracks + ".hits"});
    std::set<double> masked;
    const Rows& hits = seen.rows[decode_type];
    for (size_t row = 0; row < hits.size(); ++row) {
      if (hits[row].at("layer") < 0)
        masked.insert(detector == "its" ? static_cast<double>(row) : hits[row].at("id"));
    }
    EXPECT_NEAR(static_cast<double>(masked.size()) / static_cast<double>(hits.size()), 0.1, 0.04) << part;
    EXPECT_GT(seen.rows[tracks].size(), 0) << part;
    for (const Fill::Row& hit : seen.rows[tracks]) EXPECT_FALSE(masked.contains(hit.at("id"))) << part;
  }
}

TEST_P(WithConditions, TheSearchRoundDeadFibresGivesTheSameBitsEverywhere) {
  JobOptions options = fill.job("long_tracks", R"({"from": 1, "dead": {"scifi": {"share": 0.05}}})");
  options.events = few_on_simt(8, 2);
  options.simulation.given = {{"--pile-up", "3"}};
  const Fill::Seen seen = Fill::run(options);
  options.setup.backend.name = "cpu";
  EXPECT_EQ(seen.hashes, Fill::run(options).hashes);
}

TEST_P(WithConditions, AModuleTurnsAndThenShifts) {
  const std::vector<std::array<std::string, 4>> parts{{"lhcb", "velo", "velo_decode.clusters", "module"},
                                                      {"its", "its", "its_decode.clusters", "layer"},
                                                      {"barrel12", "barrel", "barrel_decode.hits", "layer"}};
  for (const auto& [detector, part, output, column] : parts) {
    SimulationOptions sample{.events = 1, .given = {{"--pile-up", "4"}}};
    if (detector == "its") sample.given["--system"] = "pp";
    const auto input = fill.simulate(detector, "", sample);
    const std::string type = part + "_decode";
    const int module = part == "velo" ? 30 : 3;
    const auto hits = [&, sequence = decoder(detector, type), name = output](const std::string& changes) {
      Rows rows = decode(sequence, input, changes, {name}).rows[type];
      if (rows[0].contains("lhcb_id"))
        std::ranges::stable_sort(rows, {}, [](const Fill::Row& row) { return row.at("lhcb_id"); });
      return rows;
    };
    const Rows before = hits(""),
               after = hits(fmt::format(
                   R"("align": {{"{}": {{"{}": {{"x": 0.2, "z": -0.5, "rz": 0.004}}}}}})", part, module));
    ASSERT_EQ(after.size(), before.size());
    int moved = 0;
    for (size_t i = 0; i < before.size(); ++i) {
      const double on = before[i].at(column) == module ? 1 : 0, c = std::cos(0.004 * on),
                   s = std::sin(0.004 * on);
      moved += static_cast<int>(on);
      ASSERT_NEAR(after[i].at("x"), c * before[i].at("x") - s * before[i].at("y") + 0.2 * on, 1e-3) << part;
      ASSERT_NEAR(after[i].at("y"), s * before[i].at("x") + c * before[i].at("y"), 1e-3) << part;
      ASSERT_NEAR(after[i].at("z"), before[i].at("z") - 0.5 * on, 1e-3) << part;
    }
    EXPECT_GT(moved, 5) << part;
  }
}

TEST_P(WithConditions, HistogramsCountWhatTheTablesHold) {
  JobOptions options =
      fill.job(R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}, {"type": "ut_decode"},
    {"type": "velo_tracks", "histograms": [{"column": "tx", "bins": 8, "from": -0.25, "to": 0.25}, {"column": "backward", "bins": 1, "from": 1, "to": 2}]},
    {"type": "vertices"}, {"type": "ut_tracks"}, {"type": "fitted_tracks"}],
    "lines": [{"type": "combine", "name": "ks", "parameters": {"decay": "K_S0 -> pi+ pi-", "cuts": "mass < 700 && chi2 < 2"}}]})");
  options.events = 5;
  options.simulation.given = {{"--pile-up", "1.5"}};
  Fill::Seen seen = Fill::run(options, {"velo_decode.clusters", "velo_tracks.tracks", "vertices.vertices",
                                        "fitted_tracks.tracks", "ks.candidates"});
  const auto expect_counts = [&](const std::string& algorithm, const std::string& name,
                                 const std::vector<double>& values) {
    const nlohmann::json got = histogram_of(seen.summary, algorithm, name);
    const double from = got["from"], to = got["to"], bins = static_cast<double>(got["counts"].size());
    std::vector<int> counts(got["counts"].size() + 2);
    for (const double value : values)
      ++counts[static_cast<size_t>(
          std::clamp(std::floor((value - from) * bins / (to - from)) + 1, 0., bins + 1))];
    EXPECT_FALSE(values.empty()) << name;
    EXPECT_EQ(got["below"], counts.front()) << name;
    EXPECT_EQ(got["above"], counts.back()) << name;
    EXPECT_EQ(got["counts"], std::vector(counts.begin() + 1, counts.end() - 1)) << name;
  };
  for (const auto& [algorithm, column] : {std::pair("velo_tracks", "tx"),
                                          {"velo_tracks", "backward"},
                                          {"vertices", "z"},
                                          {"fitted_tracks", "pt"},
                                          {"ks", "mass"}}) {
    std::vector<double> values;
    for (const Fill::Row& row : seen.rows[algorithm]) values.push_back(row.at(column));
    expect_counts(algorithm, column, values);
  }
  expect_counts("vertices", "vertices_per_event",
                {seen.sizes["vertices"].begin(), seen.sizes["vertices"].end()});
  std::vector<int> by_sensor(208);
  for (const Fill::Row& cluster : seen.rows["velo_decode"])
    ++by_sensor[static_cast<int>(cluster.at("lhcb_id")) >> 18 & 255];
  EXPECT_EQ(histogram_of(seen.summary, "velo_decode", "hits_per_source")["counts"], by_sensor);
}

TEST_P(WithConditions, APluginsKernelEntersItsOwnValues) {
  JobOptions options = fill.job(
      R"({"detector": "lhcb", "algorithms": [{"type": "velo_decode"}, {"type": "velo_tracks"}, {"type": "displaced_tracks"}]})");
  options.setup.backend.plugins = {"test_algorithms"};
  options.events = 3;
  options.simulation.given = {{"--pile-up", "2"}};
  Fill::Seen seen = Fill::run(options, {"displaced_tracks.tracks"});
  const nlohmann::json histogram = histogram_of(seen.summary, "displaced_tracks", "radius");
  EXPECT_EQ(total(histogram), seen.rows["displaced_tracks"].size());
  EXPECT_EQ(histogram["counts"][0],
            std::ranges::count_if(seen.rows["displaced_tracks"],
                                  [](const Fill::Row& row) { return row.at("distance") < 1; }));
  EXPECT_GT(histogram["counts"][0], 0);
}

SLUICE_ON_EVERY_BACKEND(WithConditions);

}  // namespace
}  // namespace sluice::test::conditions_test
