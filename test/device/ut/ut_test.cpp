// The UT's hits and tracks: on LHCb's sample, and for ideal particles.
#include <numbers>

#include "host/detectors/lhcb/truth.h"
#include "test/device/lhcb_sample.h"

namespace sluice::test::ut_test {
namespace {

class UtSample : public LhcbSample {};
class UtChain : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(UtChain);

// Measured over true q/p, for tracks all of whose hits are from one long particle that is no electron.
std::vector<double> qop_ratios(const Events& events, const Result& result) {
  std::vector<double> ratios;
  for (size_t e = 0; e < events.size(); ++e) {
    const std::vector<Ids> tracks = result.events[e].ut_tracks();
    const LhcbTruth truth = read_truth(events[e]).value_or(LhcbTruth{});
    for (const TruthParticle& particle : truth.particles) {
      if (!particle.is_long || std::abs(particle.pdg) == 11) continue;
      std::set<uint32_t> hits(particle.velo_hits.begin(), particle.velo_hits.end());
      hits.insert(particle.ut_hits.begin(), particle.ut_hits.end());
      for (size_t t = 0; t < tracks.size(); ++t) {
        if (std::ranges::includes(hits, tracks[t]))
          ratios.push_back(result.events[e].read<UtTracks>().qop[t] * particle.p / particle.charge);
      }
    }
  }
  return ratios;
}

// Scattering limits the resolution. Allen has 68% of the sample's momenta within 21%, and they are 5% high.
void expect_momenta(std::vector<double> ratios) {
  ASSERT_GT(ratios.size(), 250);
  EXPECT_GT(value_at_share(ratios, 0.02), 0) << "wrong charges";
  EXPECT_NEAR(value_at_share(ratios, 0.5), 1, 0.07);
  for (double& ratio : ratios) ratio = std::abs(1 / ratio - 1);
  EXPECT_LT(value_at_share(ratios, 0.68), 0.23);
}

TEST_F(UtSample, UtHitsEqualAllens) { expect_hits<UtHits>("retina_truth", "ut_hits.csv.gz", 12868); }

TEST_F(UtSample, UtTracksAreAsGoodAsRequired) {
  const auto tracks = figures("ut_tracks");
  EXPECT_GE(tracks["efficiency"]["long_p5"].get<double>(), 0.855);
  EXPECT_GE(tracks["efficiency"]["long_p3_pt500"].get<double>(), 0.945);
  EXPECT_LE(tracks["fake_rate"].get<double>(), 0.045);
}

TEST_F(UtSample, MomentaFollowTheTruth) {
  const Events input = events("retina_truth");
  expect_momenta(qop_ratios(input, job.run(input)));
}

TEST(UtPhysics, MomentaFollowTheSimulatedTruth) {
  const Events events = simulated({.seed = 11, .events = 100});
  expect_momenta(qop_ratios(events, Trial().run(events)));
}

TEST_P(UtChain, BentTracksGiveTheirChargeAndMomentum) {
  Readout readout;
  std::map<Ids, std::pair<double, double>> particles;  // q/p and pT
  for (int i = 0; i < 16; ++i) {
    const double azimuth = 2 * std::numbers::pi * (i + 0.4) / 16, slope = 0.09 + 0.02 * (i % 3);
    const double p = 5000 + 1500 * i, qop = (i % 2 == 0 ? 1 : -1) / p;
    const Path path = bent({0, 0, 0}, slope * std::cos(azimuth), slope * std::sin(azimuth), qop);
    Ids hits = readout.cross_velo(path);
    std::ranges::copy(readout.cross_ut(path), std::back_inserter(hits));
    particles[hits] = {qop, p * slope / std::hypot(1, slope)};
  }
  const Outcome outcome = job.run_one(readout.event());
  const auto tracks = outcome.read<UtTracks>();
  ASSERT_EQ(tracks.size, particles.size());
  for (int t = 0; t < tracks.size; ++t) {
    const Ids hits = outcome.ut_tracks()[t];
    ASSERT_TRUE(particles.contains(hits)) << "track " << t << " has other hits than any particle";
    const auto [qop, pt] = particles[hits];
    // A quarter of a strip over the 315 mm of the UT is a kink of 1.5e-4, which is 4e-6 / MeV.
    const double tolerance = 0.05 + 5e-6 / std::abs(qop);
    EXPECT_NEAR(tracks.qop[t] / qop, 1, tolerance) << 1 / qop;
    EXPECT_NEAR(pt / tracks.pt[t], 1, tolerance) << 1 / qop;
    EXPECT_TRUE(std::ranges::includes(hits, outcome.velo_tracks().at(tracks.velo_track[t])));
  }
}

}  // namespace
}  // namespace sluice::test::ut_test
