// The fit as the sequence `its` runs it, on toy pions.
#include <numbers>

#include "device/common/fit_status.h"
#include "device/its/collections.h"
#include "host/detectors/its/simulation/simulation.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/figures.h"
#include "test/support/barrel_toy.h"
#include "test/support/trial.h"

namespace sluice::test::its_fit_test {
namespace {

struct Found : BarrelToy::Fit {
  int particle, status, outlier;

  [[nodiscard]] double off(const Helix& other, size_t i) const {
    const double difference = value[i] - other[i];
    return (i == 2 ? std::remainder(difference, 2 * std::numbers::pi) : difference) / std::sqrt(variance[i]);
  }
};

// The search's cuts are wide, so that they do not trim the tails.
Trial fit_job(const std::string& backend = "cpu") {
  return {.backend = backend,
          .sequence =
              load_sequence("its", {"its_vertices.source=input", "its_tracks.min_pt=50",
                                    "its_tracks.max_pull=8", "its_tracks.max_chi2=50", "its_tracks.rounds=1",
                                    "its_tracks.heavy_scattering=1", "its_tracks.first_min_pt=50"}),
          .engine = {.streams = 1, .batch_events = 1}};
}

Event toy_event(const std::vector<ToyHits>& particles) {
  std::vector<its::Cluster> clusters;
  for (const ToyHits& hits : particles) clusters.insert(clusters.end(), hits.begin(), hits.end());
  Event event;
  append_bank_array(event, its::vertex_bank, its::bank_version, std::vector{BarrelToy::vertex});
  append_bank_array(event, its::cluster_bank, its::bank_version, clusters, its::clusters_per_bank);
  return event;
}

// Those whose clusters are all one particle's.
std::vector<Found> pure_tracks(const Outcome& outcome) {
  EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
  const auto in = outcome.read<ItsTracks>();
  const int32_t* ids = outcome.read<TrackHits>().id;
  std::vector<Found> tracks;
  for (int t = 0; t < in.size; ++t) {
    const int particle = ids[in.hits[t].begin] / its::layers;
    const auto is_its_own = [&](int id) { return id / its::layers == particle; };
    if (!std::all_of(ids + in.hits[t].begin, ids + in.hits[t].end, is_its_own)) continue;
    const double pt = in.status[t] == fit_failed ? 1 : in.pt[t];
    tracks.push_back(
        {{{in.dca_xy[t], in.dca_z[t], std::atan2(in.py[t], in.px[t]), in.pz[t] / pt, in.charge[t] / pt},
          {in.var_xy[t], in.var_z[t], in.var_phi[t], in.var_tan_lambda[t], in.var_q_over_pt[t]},
          in.chi2[t]},
         particle,
         in.status[t],
         in.outlier[t]});
  }
  return tracks;
}

struct Sample {
  BarrelToy toy;
  std::vector<Helix> truth;
  std::vector<ToyHits> hits;

  Sample(unsigned seed, int size, double min_pt, double max_pt) : toy(seed) {
    for (int i = 0; i < size; ++i) hits.push_back(toy.shoot(truth.emplace_back(toy.draw(min_pt, max_pt))));
  }
  [[nodiscard]] std::vector<Found> tracks() const { return pure_tracks(fit_job().run_one(toy_event(hits))); }
};

TEST(ItsFit, PullsAreStandardAtEveryMomentum) {
  for (const auto& [min_pt, max_pt] : {std::pair{120., 250.}, {250., 2e3}, {2e3, 1e6}}) {
    std::array<Moments, 5> pulls;
    Moments chi2;
    int good = 0;
    for (unsigned seed = 0; seed < 6; ++seed) {
      const Sample sample(seed, 400, min_pt, max_pt);
      for (const Found& track : sample.tracks()) {
        if (track.status != fit_good) continue;
        ++good;
        chi2.add(track.chi2);
        const Helix& truth = sample.truth[track.particle];
        // With the charge's sign, or a wrong energy loss would cancel between the charges.
        for (size_t i = 0; i < 5; ++i) pulls[i].add(track.off(truth, i) * (i == 4 && truth[4] < 0 ? -1 : 1));
      }
    }
    ASSERT_GT(good, 2300) << min_pt;
    EXPECT_NEAR(*chi2.mean(), 2 * its::layers - 5, 0.5) << min_pt;
    for (size_t i = 0; i < 5; ++i) {
      EXPECT_NEAR(*pulls[i].mean(), 0, 0.1) << "parameter " << i << " from " << min_pt << " MeV";
      EXPECT_NEAR(*pulls[i].width(), 1, 0.1) << "parameter " << i << " from " << min_pt << " MeV";
    }
  }
}

TEST(ItsFit, AgreesWithAGlobalFitInDoublePrecision) {
  const Sample sample(7, 150, 150, 1e5);
  const std::vector<Found> tracks = sample.tracks();
  ASSERT_GT(tracks.size(), 145);
  // The filter takes the scattering from the momentum of three hits, so errors and chi2 agree only on
  // average.
  std::array<Moments, 5> error_ratios;
  Moments chi2_ratio;
  for (const Found& track : tracks) {
    const Helix& truth = sample.truth[track.particle];
    SCOPED_TRACE(1 / truth[4]);
    const BarrelToy::Fit exact = sample.toy.fit(sample.hits[track.particle], truth);
    ASSERT_EQ(track.status, fit_good);
    chi2_ratio.add(track.chi2 / exact.chi2);
    for (size_t i = 0; i < 5; ++i) {
      EXPECT_NEAR(track.off(exact.value, i), 0, 0.15) << "parameter " << i;
      error_ratios[i].add(std::sqrt(track.variance[i] / exact.variance[i]));
    }
  }
  EXPECT_NEAR(*chi2_ratio.mean(), 1, 0.03);
  EXPECT_LT(*chi2_ratio.width(), 0.1);
  for (const Moments& errors : error_ratios) {
    EXPECT_NEAR(*errors.mean(), 1, 0.015);
    EXPECT_LT(*errors.width(), 0.05);
  }
}

TEST(ItsFit, NamesADisplacedClusterAndLeavesItOut) {
  Sample sample(8, 70, 2e4, 1e5);
  for (int p = 0; p < 70; ++p) sample.hits[p][p % its::layers].z += 0.15F;
  Trial job = fit_job();
  job.sequence.set("its_tracks.hit_error=0.05");
  const std::vector<Found> tracks = pure_tracks(job.run_one(toy_event(sample.hits)));
  ASSERT_GT(tracks.size(), 65);
  for (const Found& track : tracks) {
    EXPECT_EQ(track.status, fit_dropped_a_hit);
    EXPECT_EQ(track.outlier, track.particle % its::layers);
    EXPECT_LT(track.chi2, 30);
    for (size_t i = 0; i < 5; ++i) EXPECT_NEAR(track.off(sample.truth[track.particle], i), 0, 4.5);
  }
}

TEST(ItsFit, ValidationScoresVerticesAndPullsOfASimulatedEvent) {
  its::Simulation simulation(BarrelToy(0).barrel, {});
  const RawEvent event = simulation.event(0);
  const Trial job{.sequence = load_sequence("its"), .engine = {.streams = 1, .batch_events = 1}};
  const auto summary = job.validate({{event.banks.begin(), event.banks.end()}});
  EXPECT_FALSE(summary.contains("its_decode"));
  EXPECT_EQ(summary.at("its_vertices").at("matched"), 1);
  EXPECT_LT(summary.at("its_vertices").at("largest_z_residual"), 0.05);
  const auto& pions = summary.at("its_tracks").at("fit").at("pions");
  EXPECT_GT(pions.at("tracks"), 1000);
  for (const char* key : {"dca_xy", "dca_z", "phi", "tan_lambda", "q_over_pt"}) {
    EXPECT_NEAR(pions.at("pull_mean").at(key).get<double>(), 0, 0.1) << key;
    EXPECT_NEAR(pions.at("pull_width").at(key).get<double>(), 1, 0.1) << key;
  }
}

class ItsFitOn : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(ItsFitOn);

TEST_P(ItsFitOn, GivesTheBitsOfTheCpuAndZerosWhereItFails) {
  Sample sample(9, 19, 150, 1e6);
  for (its::Cluster& hit : sample.hits[0]) hit.var_u = hit.var_z = hit.cov_uz = 0;
  sample.hits[2][1].z += 0.08F;
  sample.hits[3] = sample.toy.ideal({0, 0, 0, 0, 0});
  const Event event = toy_event(sample.hits);
  const Outcome outcome = fit_job(job.backend).run_one(event);
  EXPECT_EQ(outcome, fit_job().run_one(event));
  const std::vector<Found> tracks = pure_tracks(outcome);
  ASSERT_EQ(tracks.size(), sample.hits.size());
  for (const Found& track : tracks) {
    ASSERT_EQ(track.status == fit_failed, track.particle == 0) << track.particle;
    if (track.status != fit_failed) continue;
    EXPECT_EQ(track.value, Helix{});
    EXPECT_EQ(track.variance, Helix{});
    EXPECT_EQ(track.chi2, 0);
  }
}

}  // namespace
}  // namespace sluice::test::its_fit_test
