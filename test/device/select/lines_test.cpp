// Selection lines: cuts against brute force, prescales, busy events, and the fits behind hlt1.
#include <fmt/format.h>

#include "device/kalman/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "host/detectors/detector.h"
#include "stream/decision.h"
#include "test/support/trial.h"

namespace sluice::test::lines_test {
namespace {

const Events& crossings() {
  static const Events events = simulated({.seed = 21, .events = 6, .pile_up = 3});
  return events;
}

Events beauty(uint64_t events) {
  SimulationOptions options{.events = events, .seed = 5, .given = {{"--pile-up", "2"}}};
  options.given["--signal"] = "beauty";
  return drain(std::move(*make_detector("lhcb", {}, "test")->simulate(options)));
}

SequenceFile with_lines(const std::string& lines, const std::string& first = "") {
  return parse_sequence(
      fmt::format(
          R"({{"detector": "lhcb", "algorithms": [{} {{"type": "velo_decode"}}, {{"type": "velo_tracks"}}], "lines": [{}]}})",
          first, lines),
      "test");
}

std::string cut_line(const std::string& cuts, const std::string& collection = "velo_tracks") {
  return fmt::format(
      R"({{"type": "cuts", "name": "{0} ", "parameters": {{"collection": "{1}", "cuts": "{0}"}}}})", cuts,
      collection);
}

TEST(Lines, WrongOnesAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {cut_line("chi > 2"), "chi2"},
      {cut_line("x = 2"), "expected one of <"},
      {cut_line("x > 2 GeV"), "as in '2 * GeV'"},
      {cut_line("x > nan"), "unknown column of velo_tracks 'nan'"},
      {cut_line("x > 2 &&"), "at the end"},
      {cut_line("", "velo_track.tracks"), "velo_tracks.tracks"},
      {R"({"type": "no_bias", "prescale": 100})", "write 0.01"},
      {R"({"type": "flagged_events", "prescale": 0.5})", "always kept"},
      {R"({"type": "vertices"})", "is no line"},
      {R"({"type": "no_bias"}, {"type": "no_bias"})", "appears twice"},
  };
  for (const auto& one : cases)
    EXPECT_CONTAINS(refusal([&] { (void)Trial{.sequence = with_lines(one.first)}.run({}); }), one.second);
}

TEST(Lines, AnyNameCanBeSet) {
  SequenceFile file = with_lines(cut_line("x >= 0.5"));
  file.set("x >= 0.5 .cuts=y >= 1.5");
  EXPECT_EQ(std::get<std::string>(file.lines[0].parameters.at("cuts").value), "y >= 1.5");
}

TEST(Lines, PrescalesKeepTheirShareIndependently) {
  const Line a{"a", 0, Fires::always, -1, 0.1}, b{"b", 0, Fires::always, -1, 0.1},
      wider{"a", 0, Fires::always, -1, 0.2};
  int by_a = 0, by_both = 0, in_two_runs = 0;
  for (uint64_t number = 0; number < 100000; ++number) {
    if (!passes_prescale(a, a.prescale, 7, number)) continue;
    ++by_a;
    by_both += passes_prescale(b, b.prescale, 7, number) ? 1 : 0;
    in_two_runs += passes_prescale(a, a.prescale, 8, number) ? 1 : 0;
    ASSERT_TRUE(passes_prescale(wider, wider.prescale, 7, number));
  }
  EXPECT_NEAR(by_a, 10000, 400);
  EXPECT_NEAR(by_both, 1000, 130);
  EXPECT_NEAR(in_two_runs, 1000, 130);
}

class LineKernels : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(LineKernels);

TEST_P(LineKernels, CutsPickTheRowsThatBruteForceDoes) {
  using Tracks = VeloTracks::View;
  const float some_z = Trial{.sequence = with_lines("")}.run_one(crossings()[0]).read<VeloTracks>().z[3];
  const std::vector<std::pair<std::string, std::function<bool(const Tracks&, int)>>> cases{
      {"", [](const Tracks&, int) { return true; }},
      {"tx<-0.02", [](const Tracks& in, int t) { return in.tx[t] < -0.02F; }},
      {"abs(ty) >= +0.05 && backward != 1",
       [](const Tracks& in, int t) { return std::abs(in.ty[t]) >= 0.05F && in.backward[t] != 1; }},
      {"hits > 6.5, x <= 0", [](const Tracks& in, int t) { return in.hits[t].size() > 6 && in.x[t] <= 0; }},
      {"hits < 1e30 and backward == 0.5", [](const Tracks&, int) { return false; }},
      {fmt::format("z == {}", some_z), [&](const Tracks& in, int t) { return in.z[t] == some_z; }},
      {fmt::format("z > {}", some_z), [&](const Tracks& in, int t) { return in.z[t] > some_z; }},
  };
  std::vector<std::string> lines;
  lines.reserve(cases.size());
  for (const auto& one : cases) lines.push_back(cut_line(one.first));
  job.sequence = with_lines(fmt::format("{}", fmt::join(lines, ",")));
  const Outcome outcome = job.run_one(crossings()[0]);
  const Tracks tracks = outcome.read<VeloTracks>();
  for (size_t c = 0; c < cases.size(); ++c) {
    std::vector<int> expected;
    for (int t = 0; t < tracks.size; ++t) {
      if (cases[c].second(tracks, t)) expected.push_back(t);
    }
    const Outcome::Table& table = outcome.tables[outcome.tables.size() - cases.size() + c];
    const auto* rows = reinterpret_cast<const int*>(table.columns.data());
    EXPECT_EQ(std::vector(rows, rows + table.size), expected) << cases[c].first;
  }
}

TEST_P(LineKernels, EveryEventIsAcceptedRejectedOrFlaggedAndCounted) {
  const Event few = Readout().event(), many = crossings()[0];
  Event broken = many;
  broken[0] = std::byte{0};
  const std::string lines =
      R"({"type": "track_multiplicity", "parameters": {"min_tracks": 5}}, {"type": "flagged_events"},
      {"type": "cuts", "parameters": {"collection": "velo_tracks", "min_count": 5}, "prescale": 0}, {"type": "no_bias", "prescale": 0})";
  job.sequence = with_lines(lines);
  const RunSummary summary = job.run({few, many, broken, many}).summary;
  EXPECT_EQ((std::array{summary.accepted, summary.rejected, summary.flagged}),
            (std::array<uint64_t, 3>{2, 1, 1}));
  EXPECT_EQ(summary.lines.fired, (std::vector<uint64_t>{2, 1, 2, 3}));
  EXPECT_EQ(summary.lines.alone, (std::vector<uint64_t>{2, 1, 0, 0}));
  EXPECT_EQ(summary.lines.read_bytes, 3 * many.size() + few.size());

  job.sequence = with_lines(lines, R"({"type": "busy_event_cut", "parameters": {"max_bytes": 500}},)");
  const Result cut = job.run({many, broken, few});
  EXPECT_EQ(cut.summary.lines.busy, 1);
  EXPECT_EQ(cut.summary.rejected, 2);
  EXPECT_EQ(cut.summary.lines.fired, (std::vector<uint64_t>{0, 1, 0, 2}));
  EXPECT_EQ(cut.events[0].read<VeloClusters>().size, 0);
}

TEST_P(LineKernels, Hlt1DecidesAlikeOnEveryBackEndAndInAnyBatch) {
  const Events events = beauty(few_on_simt(20, 3));
  job.sequence = load_sequence(
      "hlt1", {"no_bias.prescale=0.3", "track_cluster.min_pt=300", "track_cluster.min_ip_chi2=0"});
  const Result usual = Trial{.sequence = job.sequence}.run(events);
  job.engine = {.streams = 2, .batch_events = 1};
  job.options.arena_fill = 0xFF;
  const Result result = job.run(events);
  EXPECT_EQ(result.events, usual.events);
  EXPECT_EQ(result.summary.lines.together, usual.summary.lines.together);
}

// By a search in double precision.
TEST(Hlt1, VerticesAreWhereTheirTracksComeClosest) {
  int checked = 0;
  for (const Outcome& outcome : Trial{.sequence = load_sequence("hlt1")}.run(beauty(10)).events) {
    const auto in = outcome.read<FittedTracks>();
    const auto vertices = outcome.read<TwoTrackVertices>();
    for (int v = 0; v < vertices.size; ++v, ++checked) {
      const auto direction = [&](int t) { return unit({in.tx[t], in.ty[t], 1}); };
      const auto at = [&](int t, double z) {
        return Vector3{in.x[t], in.y[t], in.z[t]} + (z - in.z[t]) * Vector3{in.tx[t], in.ty[t], 1};
      };
      const int a = vertices.first[v], b = vertices.second[v];
      const double z = vertices.z[v], gap = norm(at(a, z) - at(b, z));
      for (const double step : {-0.1, 0.1}) EXPECT_LE(gap, norm(at(a, z + step) - at(b, z + step)));
      EXPECT_LE(norm(Vector3{vertices.x[v], vertices.y[v], z} - at(a, z)), gap + 1e-3);
      const double energy = std::hypot(double{in.p[a]}, 139.57) + std::hypot(double{in.p[b]}, 139.57);
      const double p = norm(in.p[a] * direction(a) + in.p[b] * direction(b));
      EXPECT_NEAR(vertices.mass[v] / std::sqrt(energy * energy - p * p), 1, 2e-3);
      EXPECT_GE(vertices.corrected_mass[v], vertices.mass[v]);
    }
  }
  EXPECT_GT(checked, 10);
}

TEST(Hlt1, MostTracksComeFromTheirVertexAsTheirErrorsSay) {
  std::vector<float> chi2;
  for (const Outcome& outcome :
       Trial{.sequence = load_sequence("hlt1")}.run(simulated({.seed = 21, .events = 12})).events)
    chi2.insert(chi2.end(), outcome.read<FittedTracks>().ip_chi2,
                outcome.read<FittedTracks>().ip_chi2 + outcome.read<FittedTracks>().size);
  std::ranges::sort(chi2);
  EXPECT_NEAR(chi2.at(chi2.size() / 2), 2 * std::numbers::ln2, 0.6);
}

TEST(Hlt1, KeepsBeautyAndLittleElse) {
  const Trial job{.sequence = load_sequence("hlt1")};
  EXPECT_GE(job.run(beauty(60)).summary.accepted, 20);
  EXPECT_LE(job.run(simulated({.seed = 22, .events = 60, .pile_up = 2})).summary.accepted, 3);
}

}  // namespace
}  // namespace sluice::test::lines_test
