// The ITS automaton against the expected roads, and against a literal version of it in double precision.
#include <cmath>
#include <random>
#include <set>
#include <utility>

#include "device/its/collections.h"
#include "test/support/its_events.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::its_roads_test {
namespace {

using Road = std::vector<int>;  // its vertex, then its clusters from the inside out
using Roads = std::set<Road>;

// Crowded into a wedge across the seam, and smeared, so that every cut has something to reject.
ItsHits jet(int seed, int particles) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  ItsHits clusters;
  for (int p = 0; p < particles; ++p) {
    const double phi = 0.4 * uniform(random), slope = 0.1 * uniform(random), bend = uniform(random);
    add_helix(clusters, phi, slope, 700 / bend, p % 2 * 5);
  }
  for (its::Cluster& c : clusters) {
    for (float* coordinate : {&c.x, &c.y, &c.z})
      *coordinate += static_cast<float>(0.03 * (1 + c.layer * c.layer / 4.) * uniform(random));
  }
  std::ranges::shuffle(clusters, random);
  return clusters;
}

// Every tracklet and every cell, in cm, with the published cuts.
Roads literal_roads(const ItsHits& clusters, its::Vertex vertex, int number) {
  struct P {
    double x, y, z, r;
  };
  struct Circle {
    std::array<double, 3> n;
    double curvature;
  };
  std::vector<P> p;
  for (const its::Cluster& c : clusters) {
    const double x = (c.x - vertex.x) / 10., y = (c.y - vertex.y) / 10.;
    p.push_back({x, y, (c.z - vertex.z) / 10., std::hypot(x, y)});
  }
  const auto apart = [](double a, double b) { return std::abs(std::remainder(a - b, turn)); };
  const auto is_tracklet = [&](P a, P b, int l) {
    return std::abs(b.z - b.r * a.z / a.r) < (l < 2 ? 0.1 : 0.3) &&
           apart(std::atan2(a.y, a.x), std::atan2(b.y, b.x)) < 0.3;
  };
  const auto cell = [&](P a, P b, P c, int l) -> std::optional<Circle> {
    const double t1 = (b.z - a.z) / (b.r - a.r), t2 = (c.z - b.z) / (c.r - b.r);
    if (std::abs(t1 - t2) >= 0.025 ||
        apart(std::atan2(b.y - a.y, b.x - a.x), std::atan2(c.y - b.y, c.x - b.x)) >= 0.14 ||
        std::abs(a.z - a.r * (t1 + t2) / 2) >= std::array{0.2, 0.4, 0.5, 0.6, 3.0}[l]) {
      return {};
    }
    const std::array u{b.x - a.x, b.y - a.y, b.r * b.r - a.r * a.r},
        v{c.x - a.x, c.y - a.y, c.r * c.r - a.r * a.r};
    std::array n{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
    const double length = std::hypot(n[0], n[1], n[2]);
    for (double& component : n) component /= length;
    const double x0 = -n[0] / (2 * n[2]), y0 = -n[1] / (2 * n[2]);
    const double rho = std::hypot(b.x - x0, b.y - y0);
    if (std::abs(rho - std::hypot(x0, y0)) > std::array{0.05, 0.04, 0.05, 0.2, 0.4}[l]) return {};
    return Circle{n, 1 / rho};
  };
  const auto extends = [&](const Road& path, int next) {
    const int l = static_cast<int>(path.size());
    if (clusters[next].layer != l || (l > 0 && !is_tracklet(p[path[l - 1]], p[next], l - 1))) return false;
    if (l < 2) return true;
    const auto outer = cell(p[path[l - 2]], p[path[l - 1]], p[next], l - 2);
    if (!outer || l < 3) return outer.has_value();
    const Circle inner = *cell(p[path[l - 3]], p[path[l - 2]], p[path[l - 1]], l - 3);
    const double dn =
        std::hypot(inner.n[0] - outer->n[0], inner.n[1] - outer->n[1], inner.n[2] - outer->n[2]);
    return dn * dn < std::array{0.002, 0.009, 0.002, 0.005}[l - 3] &&
           std::abs(inner.curvature - outer->curvature) < std::array{0.008, 0.0025, 0.003, 0.0035}[l - 3];
  };
  std::vector<Road> paths(1);
  for (int l = 0; l < its::layers; ++l) {
    for (const Road& path : std::exchange(paths, {})) {
      for (int next = 0; next < std::ssize(p); ++next) {
        if (extends(path, next)) paths.emplace_back(path).push_back(next);
      }
    }
  }
  for (Road& path : paths) path.insert(path.begin(), number);
  return {paths.begin(), paths.end()};
}

Roads roads_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
  const auto roads = outcome.read<ItsRoads>();
  const int32_t* ids = outcome.read<TrackHits>().id;
  Roads all;
  for (int t = 0; t < roads.size; ++t) {
    Road road{roads.vertex[t]};
    road.insert(road.end(), ids + roads.hits[t].begin, ids + roads.hits[t].end);
    EXPECT_TRUE(all.insert(road).second) << "a road comes twice";
  }
  return all;
}

size_t differences(const Roads& a, const Roads& b) {
  std::vector<Road> odd;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(odd));
  return odd.size();
}

class ItsSample : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, ItsSample, testing::Values("pp", "pbpb_central", "pbpb_pileup4"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(ItsSample, GivesTheExpectedRoads) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::string stem = reference_data() / "its" / GetParam();
  const Events events = its_sample(GetParam());
  std::vector<Roads> expected(events.size());
  std::istringstream lines(read_text(stem + ".roads.txt.gz"));
  size_t total = 0;
  for (size_t event = 0; lines >> event; ++total) {
    Road road(1 + its::layers);
    for (int& field : road) lines >> field;
    expected.at(event).insert(road);
  }
  const Result result = Trial{.sequence = load_sequence("its_classic")}.run(events);
  size_t wrong = 0;
  for (size_t e = 0; e < events.size(); ++e) wrong += differences(roads_of(result.events[e]), expected[e]);
  EXPECT_GT(total, 500);
  EXPECT_LE(wrong, total / 200) << "only roads that sit on a cut may differ";
}

class ItsAutomaton : public OnBackend {
 protected:
  ItsAutomaton() {
    job.sequence =
        load_sequence("its_classic", {"its_decode.max_clusters=80000", "its_index.max_views=80000"});
    job.engine.batch_events = 2;
  }

  static ItsHits one_particle() {
    ItsHits clusters;
    add_helix(clusters, 1, 0.5, 2000);
    return clusters;
  }
};
SLUICE_ON_EVERY_BACKEND(ItsAutomaton);

TEST_P(ItsAutomaton, EqualsTheLiteralAutomatonAndTheCpu) {
  const std::vector<its::Vertex> vertices{{0, 0, 0}, {0.02F, -0.03F, 5}};
  for (int seed = 0; seed < few_on_simt(3, 1); ++seed) {
    const ItsHits clusters = jet(seed, 120);
    Roads expected = literal_roads(clusters, vertices[0], 0);
    expected.merge(literal_roads(clusters, vertices[1], 1));
    ASSERT_GT(expected.size(), 40);
    const Outcome outcome = job.run_one(its_event(clusters, vertices));
    EXPECT_LE(differences(roads_of(outcome), expected), 1);
    EXPECT_EQ(outcome, (Trial{"cpu", job.sequence, job.engine}.run_one(its_event(clusters, vertices))));
  }
}

TEST_P(ItsAutomaton, FindsTracksOnSeamsAndBinEdges) {
  ItsHits clusters;
  Roads expected;
  for (const double phi : {0., -1e-8, turn / 2, -turn / 2, turn / 4, turn / 8, 0.01}) {
    for (const double rho : {1500., -1500., 2e4}) {
      Road road{0};
      for (int l = 0; l < its::layers; ++l) road.push_back(static_cast<int>(clusters.size()) + l);
      add_helix(clusters, phi, 0.05 * static_cast<double>(expected.size()) - 0.5, rho);
      expected.insert(road);
    }
  }
  EXPECT_EQ(roads_of(job.run_one(its_event(clusters))), expected);
}

TEST_P(ItsAutomaton, EmptyAndDegenerateEventsGiveNoRoads) {
  ItsHits gap = one_particle();
  gap.erase(gap.begin() + 3);
  ItsHits on_the_vertex = one_particle();
  for (its::Cluster& cluster : on_the_vertex) cluster.x = cluster.y = cluster.z = 0;
  const Result result = job.run({{},
                                 its_event({}),
                                 its_event(one_particle(), {}),
                                 its_event(gap),
                                 its_event(on_the_vertex),
                                 its_event(one_particle())});
  for (int e = 0; e < 5; ++e) EXPECT_TRUE(roads_of(result.events[e]).empty()) << e;
  EXPECT_EQ(roads_of(result.events[5]).size(), 1);
}

TEST_P(ItsAutomaton, NoClusterNumberWrapsAt16Bits) {
  ItsHits clusters;
  for (int i = 0; i < 70000; ++i)
    clusters.push_back({0, -20, -10, static_cast<float>(i % 300 - 150), 0, 0, 0, 0});
  add_helix(clusters, 1, 0.5, 2000);
  EXPECT_EQ(roads_of(job.run_one(its_event(clusters))),
            (Roads{{0, 70000, 70001, 70002, 70003, 70004, 70005, 70006}}));
}

// Each case has more paths in one layer than the search holds at a time.
TEST_P(ItsAutomaton, EveryCombinationOfRepeatedClustersIsARoad) {
  job.sequence.set("its_roads.max_combinations_per_hit=1e6");
  using Copies = std::array<int, its::layers>;
  for (const Copies copies :
       {Copies{3, 3, 3, 3, 3, 2, 1}, Copies{1, 1, 1, 300, 1, 1, 1}, Copies{2, 1, 1, 1, 1, 1, 200},
        Copies{1100, 1, 1, 1, 1, 1, 2}, Copies{1, 1, 1, 1, 1, 17, 70}}) {
    ItsHits clusters;
    size_t combinations = 1;
    for (int l = 0; l < its::layers; ++l) {
      clusters.insert(clusters.end(), copies[l], one_particle()[l]);
      combinations *= copies[l];
    }
    EXPECT_EQ(roads_of(job.run_one(its_event(clusters))).size(), combinations);
  }
}

// Copies of one cluster of each outer layer make waves with too many steps, whose windows have several rows.
TEST_P(ItsAutomaton, AWaveThatIsSearchedInPiecesLosesNoOtherRoad) {
  job.sequence.set("its_roads.max_combinations_per_hit=1e6");
  ItsHits clusters;
  for (int i = 0; i < 40; ++i) add_helix(clusters, 0.16 * i, 0.5, i % 2 == 0 ? 1800 : -1800);
  const Roads alone = roads_of(job.run_one(its_event(clusters)));
  ASSERT_GE(alone.size(), 40);
  const auto outer = ItsHits(clusters.begin() + 5, clusters.begin() + 7);
  clusters.insert(clusters.end(), 60, outer[0]);
  clusters.insert(clusters.end(), 20, outer[1]);
  Roads all = roads_of(job.run_one(its_event(clusters)));
  EXPECT_GE(all.size(), 61 * 21 + 39);
  std::erase_if(all, [](const auto& road) { return std::ranges::max(road) >= 40 * its::layers; });
  EXPECT_EQ(all, alone);
}

TEST_P(ItsAutomaton, AnEventPastALimitIsFlaggedAlone) {
  const auto copies = [](int n) {
    ItsHits clusters;
    for (int copy = 0; copy < n; ++copy) add_helix(clusters, 1, 0.5, 2000);
    return its_event(clusters);
  };
  job.sequence.set("its_roads.max_roads=128");  // two clusters in each layer
  job.sequence.set("its_roads.max_combinations_per_hit=1e6");
  const Result result = job.run({copies(2), copies(3), copies(200), copies(1)});
  EXPECT_EQ(roads_of(result.events[0]).size(), 128);
  EXPECT_EQ(result.events[1].cause, Cause::too_many_rows);
  EXPECT_EQ(result.events[2].cause, Cause::too_many_combinations);
  EXPECT_EQ(roads_of(result.events[3]).size(), 1);
}

TEST_P(ItsAutomaton, ABadBankFlagsItsEvent) {
  const auto with = [](auto change) {
    ItsHits clusters = one_particle();
    change(clusters[2]);
    return its_event(clusters);
  };
  const auto bank = [](uint8_t version, uint16_t source, size_t bytes) {
    Event event;
    append_bank(event, {its::cluster_bank, version, source, Event(bytes)});
    return event;
  };
  const Result result =
      job.run({with([](its::Cluster& c) { c.layer = its::layers; }), with([](its::Cluster& c) { c.x = NAN; }),
               bank(2, 0, 32), bank(1, 1, 32), bank(1, 0, 5), with([](its::Cluster& c) { c.alpha = NAN; }),
               with([](its::Cluster& c) { c.var_z = INFINITY; })});
  const std::array causes{Cause::channel,     Cause::channel, Cause::bank_version, Cause::bank_source,
                          Cause::bank_length, Cause::channel, Cause::channel};
  for (size_t e = 0; e < causes.size(); ++e) EXPECT_EQ(result.events[e].cause, causes[e]) << e;
  EXPECT_CONTAINS(result.events[0].reason, "ITS bank type 201, source 0");
}

}  // namespace
}  // namespace sluice::test::its_roads_test
