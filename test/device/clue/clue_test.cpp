// CLUE against a version that tries all pairs, against the reference's results, and on hard inputs.
#include <fmt/format.h>

#include <random>

#include "test/support/calorimeter_events.h"

namespace sluice::test::clue_tests {

using calorimeter::Hit;
using Hits = std::vector<Hit>;
using Numbers = std::vector<int>;

struct Cuts {
  float dc = 5, rhoc = 3, odf = 2, seed_distance = 0;
  std::string kernel = "flat", periodic = "none";
  float period = 60, sigma = 3, decay = 0.3F;

  [[nodiscard]] SequenceFile sequence(int max_points = 5000,
                                      const std::string& more = "clue.layers=100") const {
    return load_sequence(
        "clue",
        {fmt::format("clue.dc={}", dc), fmt::format("clue.rhoc={}", rhoc), fmt::format("clue.odf={}", odf),
         fmt::format("clue.seed_distance={}", seed_distance), "clue.kernel=" + kernel,
         "clue.periodic=" + periodic, fmt::format("clue.period={}", periodic == "none" ? 6.2831855F : period),
         fmt::format("clue.sigma={}", kernel == "gaussian" ? sigma : 1),
         fmt::format("clue.decay={}", kernel == "exponential" ? decay : 1),
         fmt::format("calorimeter_decode.max_points={}", max_points), more});
  }

  [[nodiscard]] float distance2(const Hit& a, const Hit& b) const {
    const float dx = periodic == "x" ? std::remainder(a.x - b.x, period) : a.x - b.x;
    const float dy = periodic == "y" ? std::remainder(a.y - b.y, period) : a.y - b.y;
    return a.layer == b.layer ? dx * dx + dy * dy : INFINITY;
  }

  [[nodiscard]] double share(double d) const {
    return 0.5 * (kernel == "flat"
                      ? 1
                      : std::exp(kernel == "gaussian" ? -d * d / (2 * sigma * sigma) : -decay * d));
  }
};

// Checks the densities, and then all that follows from those that the kernel found.
void expect_all_pairs_agree(const Hits& hits, const Cuts& cuts, const Outcome& outcome) {
  const auto got = outcome.read<CluePoints>();
  const auto n = static_cast<int>(hits.size());
  ASSERT_EQ(got.size, n) << outcome.reason;
  Numbers label(n, -1), seeds;
  for (int i = 0; i < n; ++i) {
    double rho = hits[i].weight;
    int nearest = -1;
    float best = INFINITY;
    const bool is_dense = got.rho[i] >= cuts.rhoc;
    const float reach = std::max(cuts.dc * cuts.odf, is_dense ? cuts.seed_distance : 0);
    for (int j = 0; j < n; ++j) {
      const float d2 = cuts.distance2(hits[i], hits[j]);
      if (j != i && std::sqrt(d2) <= cuts.dc) rho += cuts.share(std::sqrt(d2)) * hits[j].weight;
      if (d2 < best && std::sqrt(d2) <= reach && std::pair(got.rho[j], j) > std::pair(got.rho[i], i))
        std::tie(best, nearest) = std::pair(d2, j);
    }
    ASSERT_NEAR(got.rho[i], rho, 1e-5 * rho) << i;
    ASSERT_EQ(got.nearestHigher[i], nearest) << i;
    ASSERT_EQ(got.delta[i], std::sqrt(best)) << i;
    ASSERT_EQ(got.isSeed[i],
              is_dense && std::sqrt(best) > (cuts.seed_distance > 0 ? cuts.seed_distance : cuts.dc));
    if (got.isSeed[i] == 0) continue;
    label[i] = static_cast<int>(seeds.size());
    seeds.push_back(i);
  }
  std::vector<std::array<double, 4>> sums(seeds.size());
  for (int i = 0; i < n; ++i) {
    int end = i;
    while (got.isSeed[end] == 0 && got.nearestHigher[end] >= 0) end = got.nearestHigher[end];
    ASSERT_EQ(got.clusterId[i], label[end]) << i;
    const double w = hits[i].weight;
    const std::array<double, 4> terms{1, w, w * hits[i].x, w * hits[i].y};
    for (int k = 0; k < 4 && label[end] >= 0; ++k) sums[label[end]][k] += terms[k];
  }
  const auto clusters = outcome.read<ClueClusters>();
  ASSERT_EQ(Numbers(clusters.seed, clusters.seed + clusters.size), seeds);
  for (int c = 0; c < clusters.size; ++c) {
    const auto [points, energy, x, y] = sums[c];
    EXPECT_EQ(clusters.layer[c], hits[seeds[c]].layer);
    EXPECT_EQ(clusters.points[c], points);
    EXPECT_NEAR(clusters.energy[c], energy, 1e-6 * energy);
    if (cuts.periodic != "none" || energy == 0) continue;
    EXPECT_NEAR(clusters.x[c], x / energy, 1e-3 + 2e-7 * std::abs(x / energy));
    EXPECT_NEAR(clusters.y[c], y / energy, 1e-3 + 2e-7 * std::abs(y / energy));
  }
}

// On a grid of quarters, so that equal distances and equal densities abound.
Hits random_hits(unsigned seed, int n, int half_width, float centre = 0) {
  std::mt19937 random(seed);
  const auto place = [&] {
    return centre +
           static_cast<float>(static_cast<int>(random() % (8 * size_t(half_width))) - 4 * half_width) / 4;
  };
  Hits hits;
  for (int i = 0; i < n; ++i) {
    const float weight =
        seed % 2 == 0 ? static_cast<float>(random() % 3) : static_cast<float>(random() % 9973) / 5e3F;
    hits.push_back({place(), place(), weight, static_cast<int>(random() % 3)});
  }
  return hits;
}

class ClueOn : public OnBackend {
 protected:
  // Also compares the bits with the CPU's.
  void check(const std::vector<Hits>& samples, const Cuts& cuts) {
    job.sequence = cuts.sequence(5000, "clue.layers=3");
    Events events;
    for (const Hits& hits : samples) events.push_back(calorimeter_event(hits));
    const Result result = job.run(events);
    for (size_t e = 0; e < samples.size(); ++e) expect_all_pairs_agree(samples[e], cuts, result.events[e]);
    EXPECT_EQ(result.summary.digest, (Trial{.sequence = job.sequence}.run(events).summary.digest));
  }
};
SLUICE_ON_EVERY_BACKEND(ClueOn);

TEST_P(ClueOn, AgreesWithAllPairs) {
  Hits with_stray = random_hits(5, 300, 30);
  with_stray.push_back({1e5F, -1e15F, 7, 1});
  check({{},
         random_hits(1, 500, 40),
         random_hits(2, 500, 30),
         with_stray,
         random_hits(4, 300, 30, 3e6F),
         {{1, 2, 3, 2}},
         {}},
        {});
}

TEST_P(ClueOn, OptionsAgreeWithAllPairs) {
  const std::vector<Cuts> all{
      {.odf = 7.5F, .kernel = "gaussian", .periodic = "y"},
      {.dc = 2, .rhoc = 1.5F, .seed_distance = 9, .kernel = "exponential", .periodic = "x"},
      {.odf = 0.5F},
      {.odf = 1.25F, .seed_distance = 2},
      {.dc = 1, .rhoc = 0, .odf = 100},
      {.periodic = "y", .period = 7},
      {.periodic = "x", .period = 21},
      {.periodic = "y", .period = 32}};
  for (int k = 0; k < few_on_simt(8, 2); ++k) {
    SCOPED_TRACE(k);
    if (job.backend != "simt") check({random_hits(k, 9, 10), random_hits(k + 1, 600, 200)}, all[k]);
    check({random_hits(k, 300, 30)}, all[k]);
  }
}

TEST_P(ClueOn, AClusterAcrossTheSeamHasItsCentreThere) {
  job.sequence = Cuts{.periodic = "x"}.sequence(10, "clue.layers=1");
  const Outcome outcome = job.run_one(calorimeter_event(Hits{{29, 1, 3, 0}, {-29, 3, 1, 0}}));
  const auto clusters = outcome.read<ClueClusters>();
  ASSERT_EQ(clusters.size, 1);
  EXPECT_NEAR(clusters.x[0], 29.5, 1e-5);
  EXPECT_NEAR(clusters.y[0], 1.5, 1e-5);
}

TEST_P(ClueOn, NothingLimitsAChainATileOrFollowers) {
  const int n = few_on_simt(70000, 1500);
  Hits chain;
  for (int i = 0; i < n; ++i) chain.push_back({0, static_cast<float>(4 * i), 1, 0});
  const Hits heap(few_on_simt(5000, 300), {3, 3, 1, 0});
  job.sequence = Cuts{.rhoc = 2}.sequence(n, "clue.layers=1");
  job.sequence.set("clue.max_pairs_per_hit=1e5");
  const Result result = job.run({calorimeter_event(chain), calorimeter_event(heap)});
  for (const Outcome& outcome : result.events) {
    ASSERT_EQ(outcome.read<ClueClusters>().size, 1);
    EXPECT_EQ(outcome.read<ClueClusters>().points[0], outcome.read<CaloHits>().size);
    EXPECT_EQ(outcome.read<ClueClusters>().energy[0], outcome.read<CaloHits>().size);
  }
  EXPECT_NEAR(result.events[0].read<ClueClusters>().y[0], 2 * (n - 1), 0.1);
}

// Groups that only their last coordinate or their layer tells apart.
TEST_P(ClueOn, FurtherCoordinatesAndAnyLayersSeparateClusters) {
  job.sequence = Cuts{}.sequence();
  Events events;
  for (const int dimensions : {3, 10}) {
    Hits hits;
    std::vector<float> more{static_cast<float>(dimensions)};
    for (int i = 0; i < 61; ++i) {
      hits.push_back({static_cast<float>(i % 5), 1, 1, i % 2 == 0 ? -5 : 1000});
      more.resize(more.size() + dimensions - 2);
      more.back() = static_cast<float>(20 * (i % 3));
    }
    events.push_back(calorimeter_event(hits));
    append_bank_array(events.back(), calorimeter::coordinate_bank, 1, more);
  }
  for (const std::vector<float>& wrong : {std::vector<float>{}, {3}, {11}, {2.5F}, {NAN}, {3, NAN}}) {
    events.push_back(calorimeter_event(Hits(1, {0, 0, 1, 0})));
    append_bank_array(events.back(), calorimeter::coordinate_bank, 1, wrong);
  }
  const Result result = job.run(events);
  for (size_t e = 0; e < events.size(); ++e) {
    const Outcome& outcome = result.events[e];
    EXPECT_EQ(outcome.cause == Cause::none, e < 2) << e;
    if (e >= 2) continue;
    ASSERT_EQ(outcome.read<ClueClusters>().size, 6);
    const int* labels = outcome.read<CluePoints>().clusterId;
    for (int i = 6; i < 61; ++i) EXPECT_EQ(labels[i], labels[i % 6]);
  }
}

TEST_P(ClueOn, ALargeLayerAmongSmallOnesGivesTheSameBits) {
  Hits hits = random_hits(1, 70000, 1000);
  for (size_t i = 0; i < hits.size(); ++i) hits[i].layer = i % 50 == 0 ? hits[i].layer : 1;
  job.sequence = Cuts{}.sequence(70000, "clue.layers=3");
  const Event event = calorimeter_event(hits);
  const Outcome outcome = job.run_one(event);
  EXPECT_GT(outcome.read<ClueClusters>().size, 100);
  EXPECT_TRUE(outcome == Trial{.sequence = job.sequence}.run_one(event));
}

TEST_P(ClueOn, BadAndExcessiveEventsAreFlaggedAlone) {
  job.sequence = Cuts{}.sequence(300, "clue.max_pairs=19000");
  job.sequence.algorithms.at(1).parameters["layers"] = {3., "test"};
  const Event good = calorimeter_event(random_hits(1, 300, 30));
  const auto one = [](Hit hit) { return calorimeter_event(Hits{hit}); };
  const auto bank = [](int version, int source, size_t bytes) {
    return join({{calorimeter::hit_bank, version, source, std::vector<std::byte>(bytes)}});
  };
  const std::vector<std::pair<Event, Cause>> cases{
      {one({NAN, 0, 1, 0}), Cause::channel},
      {one({0, INFINITY, 1, 0}), Cause::channel},
      {one({0, 0, -1, 0}), Cause::channel},
      {one({0, 0, 1, 100}), Cause::channel},
      {one({0, 0, 1, 3}), Cause::channel},
      {bank(1, 0, 5), Cause::bank_length},
      {bank(2, 0, 16), Cause::bank_version},
      {bank(1, 1, 16), Cause::bank_source},
      {calorimeter_event(random_hits(1, 3000, 30)), Cause::too_many_bytes},
      {calorimeter_event(Hits(100, {0, 0, 1, 0})), Cause::too_many_combinations}};
  Events events{good};
  for (const auto& [event, cause] : cases) events.push_back(event);
  events.push_back(good);
  const Result result = job.run(events);
  for (size_t k = 0; k < cases.size(); ++k) EXPECT_EQ(result.events[k + 1].cause, cases[k].second) << k;
  EXPECT_EQ(result.events.front().cause, Cause::none);
  EXPECT_EQ(result.events.front().tables, result.events.back().tables);
  EXPECT_NE(job.run_one(calorimeter_event(random_hits(1, 301, 30))).cause, Cause::none);
}

// Sorting this heap as a GPU does would take many minutes.
TEST_P(ClueOn, ACrowdIsFlaggedBeforeItIsSorted) {
  job.sequence = Cuts{}.sequence(400000, "clue.layers=1");
  EXPECT_EQ(job.run_one(calorimeter_event(Hits(400000, {1, 1, 1, 0}))).cause, Cause::too_many_combinations);
}

TEST(Clue, ResultsDependOnNoSetting) {
  Events events;
  for (unsigned e = 0; e < 30; ++e)
    events.push_back(calorimeter_event(random_hits(e, e % 3 == 0 ? 4500 : 20, 90)));
  Trial job{.sequence = Cuts{}.sequence()};
  const uint64_t digest = job.run(events).summary.digest;
  for (const int batch : {1, 30}) {
    job.engine = {.streams = 2, .batch_events = batch, .arena_bytes = 2'500'000};
    job.options.arena_fill = batch == 1 ? 0x00 : 0xFF;
    EXPECT_EQ(job.run(events).summary.digest, digest);
  }
}

TEST(Clue, TheOrderOfRowsMattersOnlyInTies) {
  std::mt19937 random(3);
  std::uniform_real_distribution<float> uniform(0, 100);
  Hits hits(2000);
  for (Hit& hit : hits)
    hit = {uniform(random), uniform(random), uniform(random) / 50, static_cast<int>(random() % 4)};
  const Result result = Trial{.sequence = Cuts{}.sequence()}.run(
      {calorimeter_event(hits), calorimeter_event(Hits(hits.rbegin(), hits.rend()))});
  const int* forward = result.events[0].read<CluePoints>().clusterId;
  const int* backward = result.events[1].read<CluePoints>().clusterId;
  Numbers reversed(backward, backward + hits.size());
  std::ranges::reverse(reversed);
  EXPECT_GT(result.events[0].read<ClueClusters>().size, 100);
  EXPECT_EQ(moved_points({forward, forward + hits.size()}, reversed), 0);
}

TEST(ClueSamples, GiveTheExpectedClusters) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const Csv cases(reference_data() / "clue/cases.csv");
  for (size_t k = 0; k < cases.size(); ++k) {
#ifdef SLUICE_SANITIZED
    if (cases.integer(k, "points") > 60000) continue;
#endif
    const bool is_3d = cases.text(k, "algorithm") == "clue3d";
    const auto cut = [&](const char* name) { return static_cast<float>(cases.number(k, name)); };
    const Trial job{.sequence = is_3d ? load_sequence("clue3d", {"clue3d.layer_47=skip", "clue3d.ties=none"})
                                      : Cuts{cut("dc"), cut("rhoc"), cut("odf")}.sequence(1000000)};
    std::istringstream expected(read_text(reference_data() / "clue" / cases.text(k, "expected")));
    std::string line;
    std::getline(expected, line);
    int moved = 0;
    int points = 0;
    for (const Outcome& outcome : job.run(clue_sample(cases.text(k, "input"))).events) {
      const int n = is_3d ? outcome.read<Clue3dPoints>().size : outcome.read<CluePoints>().size;
      const int* found =
          is_3d ? outcome.read<Clue3dPoints>().clusterId : outcome.read<CluePoints>().clusterId;
      Numbers wanted;
      while (std::ssize(wanted) < n && std::getline(expected, line))
        wanted.push_back(std::stoi(line.substr(line.rfind(',') + 1)));
      if (!std::equal(wanted.begin(), wanted.end(), found)) moved += moved_points(wanted, {found, found + n});
      points += n;
    }
    EXPECT_EQ(points, cases.integer(k, "points"));
    // Two points of the edge cases have higher points at equal distances.
    EXPECT_LE(moved, cases.text(k, "input") == "input/edge_cases.csv.gz" ? 2 : points / 2000)
        << cases.text(k, "expected");
  }
}

}  // namespace sluice::test::clue_tests
