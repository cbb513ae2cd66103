// CLUE3D against a version that tries all pairs, and straight after CLUE.
#include <numbers>
#include <random>

#include "test/support/calorimeter_events.h"

namespace sluice::test::clue3d_tests {

using calorimeter::LayerCluster;
using Clusters = std::vector<LayerCluster>;
constexpr double pi = std::numbers::pi;

SequenceFile small_sequence(const std::string& more = "clue3d.layer_47=use") {
  return load_sequence("clue3d",
                       {"calorimeter_decode.max_points=5000", "layer_clusters.max_clusters=5000", more});
}

LayerCluster cluster_at(int layer, double eta, double phi, double energy, bool is_silicon = true) {
  const double z = (layer < 47 ? -1 : 1) * (322 + 4. * (layer % 47));
  const double r = std::abs(z) / std::sinh(eta);
  const auto f = [](double value) { return static_cast<float>(value); };
  return {f(r * std::cos(phi)),
          f(r * std::sin(phi)),
          f(z),
          f(std::copysign(eta, z)),
          f(std::remainder(phi, 2 * pi)),
          f(r / std::abs(z)),
          is_silicon ? 0 : 3.F,
          f(energy),
          layer,
          is_silicon ? 1 : 0};
}

// Round the seam in phi and the last bin in eta, where the two endcaps' layer numbers meet. Every
// seventh has its phi a turn away.
Clusters random_clusters(unsigned seed, int n, double least_eta) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform;
  Clusters clusters;
  for (int i = 0; i < n; ++i) {
    const int layer = 42 + static_cast<int>(random() % 10);
    const double eta = least_eta + 0.4 * uniform(random);
    const double phi = pi + 0.5 * (uniform(random) - 0.5);
    clusters.push_back(cluster_at(layer, eta, phi, 0.7 * uniform(random), i % 5 != 0));
    if (i % 7 == 0) clusters.back().phi -= std::copysign(static_cast<float>(2 * pi), clusters.back().phi);
  }
  return clusters;
}

bool is_candidate(const LayerCluster& i, const LayerCluster& j, int reach) {
  const auto eta_bin = [](float eta) {
    return std::clamp(static_cast<int>((std::abs(eta) - 1.5F) * (34 / (3.2F - 1.5F))), 0, 33);
  };
  const auto phi_bin = [](float phi) { return std::floor((phi + pi) * static_cast<float>(63 / pi)); };
  return i.layer / 47 == j.layer / 47 && i.layer != j.layer && std::abs(i.layer - j.layer) <= 3 &&
         std::abs(eta_bin(i.eta) - eta_bin(j.eta)) <= reach &&
         std::abs(std::remainder(phi_bin(i.phi) - phi_bin(j.phi), 126)) <= reach;
}

double distance(const LayerCluster& i, const LayerCluster& j) {
  const double b = double{j.r_over_absz} * i.z;
  return std::hypot(double{i.r_over_absz} * i.z - b, b * std::remainder(double{i.phi} - j.phi, 2 * pi));
}

void expect_all_pairs_agree(const Clusters& in, const Outcome& outcome) {
  const auto got = outcome.read<Clue3dPoints>();
  ASSERT_EQ(got.size, std::ssize(in));
  std::vector<int> link(got.size), label(got.size, -1);
  int seeds = 0;
  for (int i = 0; i < got.size; ++i) {
    const double radius = in[i].is_silicon != 0 ? 1.8 : in[i].radius;
    double rho = in[i].energy;
    double delta = INFINITY;
    int nearest = -1;
    for (int j = 0; j < got.size; ++j) {
      const double d = distance(in[i], in[j]);
      if (d < radius && is_candidate(in[i], in[j], 2)) rho += 0.2 * in[j].energy;
      if (d < delta && std::pair(got.rho[j], j) > std::pair(got.rho[i], i) && is_candidate(in[i], in[j], 1))
        std::tie(delta, nearest) = std::pair(d, j);
    }
    ASSERT_NEAR(got.rho[i], rho, 1e-5);
    ASSERT_EQ(got.nearestHigher[i], nearest);
    EXPECT_EQ(got.deltaLayers[i], nearest < 0 ? -1 : std::abs(in[i].layer - in[nearest].layer));
    const bool is_seed = delta > radius && rho >= 0.6 && in[i].energy / rho > 0.15;
    if (is_seed) label[i] = seeds++;
    link[i] = is_seed || (delta > 3.6 && rho < 0.6) ? -1 : nearest;
  }
  const auto showers = outcome.read<Showers>();
  ASSERT_EQ(showers.size, seeds);
  std::vector<double> energy(seeds), moment(seeds);
  for (int i = 0; i < got.size; ++i) {
    int end = i;
    while (link[end] >= 0) end = link[end];
    ASSERT_EQ(got.clusterId[i], label[end]);
    if (label[end] < 0) continue;
    energy[label[end]] += in[i].energy;
    moment[label[end]] += in[i].energy * in[i].z;
  }
  for (int s = 0; s < seeds; ++s) {
    EXPECT_NEAR(showers.energy[s], energy[s], 1e-5);
    EXPECT_NEAR(showers.z[s], moment[s] / energy[s], 1e-3);
  }
}

class Clue3dOn : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(Clue3dOn);

// Far from the beam a point's radius is a fraction of a bin, and close to it many bins.
TEST_P(Clue3dOn, AgreesWithAllPairs) {
  job.sequence = small_sequence();
  for (const double eta : {1.4, 2.9, 5.5}) {
    SCOPED_TRACE(eta);
    const Clusters in = random_clusters(1, 700, eta);
    const Outcome outcome = job.run_one(calorimeter_event(in));
    EXPECT_EQ(outcome, Trial{.sequence = job.sequence}.run_one(calorimeter_event(in)));
    expect_all_pairs_agree(in, outcome);
    EXPECT_TRUE(eta > 5 || outcome.read<Showers>().size > 10);
  }
}

TEST(Clue3d, TheSlipAtLayer47IsAnOption) {
  const Event event = calorimeter_event(Clusters{cluster_at(47, 2, 1, 5), cluster_at(48, 2, 1, 1)});
  EXPECT_EQ(Trial{.sequence = small_sequence()}.run_one(event).read<Showers>().size, 1);
  EXPECT_EQ(Trial{.sequence = small_sequence("clue3d.layer_47=skip")}.run_one(event).read<Showers>().size, 2);
}

TEST(Clue3d, EqualDensitiesMakeOneShower) {
  const Event event =
      calorimeter_event(Clusters{cluster_at(50, 2, 1, 2), cluster_at(51, 2, 1, 2), cluster_at(52, 2, 1, 2)});
  EXPECT_EQ(Trial{.sequence = small_sequence()}.run_one(event).read<Showers>().size, 1);
  EXPECT_EQ(Trial{.sequence = small_sequence("clue3d.ties=none")}.run_one(event).read<Showers>().size, 3);
}

TEST(Clue3d, TheSignOfZTellsTheEndcap) {
  Clusters pair{cluster_at(46, 2, 1, 5), cluster_at(47, 2, 1, 1)};
  const Trial job{.sequence = small_sequence()};
  EXPECT_EQ(job.run_one(calorimeter_event(pair)).read<Showers>().size, 2);
  pair[1].z = pair[0].z - 4;
  EXPECT_EQ(job.run_one(calorimeter_event(pair)).read<Showers>().size, 1);
}

TEST_P(Clue3dOn, PairsCountWhereNoBinIsCrowded) {
  job.sequence = small_sequence("clue3d.max_pairs=1000");
  EXPECT_EQ(job.run_one(calorimeter_event(random_clusters(1, 700, 2))).cause, Cause::too_many_combinations);
}

// Hits that come with a bank of coordinates may have any layer.
TEST_P(Clue3dOn, AClusterOnNoLayerOfTheCalorimeterFlagsItsEvent) {
  job.sequence = small_sequence();
  for (const int layer : {3, -1, -8388609, 100}) {
    Event event = calorimeter_event(std::vector<calorimeter::Hit>{{50, 50, 5, layer}});
    append_bank_array(event, calorimeter::coordinate_bank, 1, std::vector<float>{2});
    EXPECT_EQ(job.run_one(event).cause, layer == 3 ? Cause::none : Cause::channel) << layer;
  }
}

TEST_P(Clue3dOn, BadAndCrowdedEventsAreFlagged) {
  const LayerCluster good = cluster_at(3, 2, 1, 5);
  job.sequence = small_sequence("clue3d.max_pairs=1000");
  job.sequence.set("clue.layers=1");
  const Result result = job.run({{},
                                 calorimeter_event(Clusters{cluster_at(3, 2, NAN, 5)}),
                                 calorimeter_event(Clusters{cluster_at(100, 2, 1, 5)}),
                                 calorimeter_event(Clusters(40, good)),
                                 calorimeter_event(Clusters{good})});
  std::vector<Cause> causes;
  causes.reserve(result.events.size());
  for (const Outcome& outcome : result.events) causes.push_back(outcome.cause);
  EXPECT_EQ(causes, (std::vector{Cause::none, Cause::channel, Cause::channel, Cause::too_many_combinations,
                                 Cause::none}));
  EXPECT_EQ(result.events.back().read<Showers>().size, 1);
}

TEST(Clue3d, FollowsClueInOneSequence) {
  // Each of 40 directions has a hit on two layers.
  std::vector<calorimeter::Hit> hits;
  for (int k = 0; k < 80; ++k) {
    const int direction = k / 2;
    const auto phi = static_cast<float>(direction * pi / 20);
    const auto r = static_cast<float>(40 + 2 * direction);
    hits.push_back(
        {r * std::cos(phi), r * std::sin(phi), k % 2 == 0 ? 1.F : 2.F, direction % 2 * 50 + k % 2});
  }
  const Outcome outcome = Trial{.sequence = small_sequence()}.run_one(calorimeter_event(hits));
  const auto placed = outcome.read<LayerClusters>();
  ASSERT_EQ(placed.size, 80);
  for (int i = 0; i < placed.size; ++i) {
    EXPECT_EQ(placed.z[i] > 0, hits[i].layer >= 50);
    EXPECT_NEAR(placed.phi[i], std::atan2(hits[i].y, hits[i].x), 1e-6);
    EXPECT_NEAR(placed.eta[i], std::asinh(placed.z[i] / std::hypot(hits[i].x, hits[i].y)), 1e-6);
  }
  const auto showers = outcome.read<Showers>();
  EXPECT_EQ(std::vector(showers.energy, showers.energy + showers.size), std::vector(40, 3.F));
}

}  // namespace sluice::test::clue3d_tests
