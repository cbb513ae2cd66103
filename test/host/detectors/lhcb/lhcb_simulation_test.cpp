#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/detectors/lhcb/nominal_geometry.h"
#include "host/detectors/lhcb/simulation/simulation.h"
#include "host/detectors/lhcb/truth.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/odin.h"
#include "stream/error.h"
#include "test/host/detectors/lhcb/plain_decoder.h"
#include "test/support/reference.h"

namespace sluice::test::lhcb_simulation_test {
namespace {

using test::decode;
using test::PlainEvent;

const LhcbGeometry& nominal() {
  static const LhcbGeometry geometry = nominal_lhcb();
  return geometry;
}

std::vector<std::byte> copy(const RawEvent& event) { return {event.banks.begin(), event.banks.end()}; }

LhcbTruth truth_of(Bytes banks) { return read_truth(banks).value_or(LhcbTruth{}); }

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(share * static_cast<double>(values.size())));
}

// Every VELO cluster belongs to a particle, and every hit that truth names is in the banks.
void expect_banks_match_truth(const LhcbGeometry& geometry, const LhcbSimulationOptions& options) {
  LhcbSimulation simulation(geometry, options);
  while (const auto event = simulation.next()) {
    PlainEvent decoded = decode(geometry, event->banks);
    const bool retina = options.velo == VeloReadout::retina;
    EXPECT_EQ(decoded.banks[velo::retina_bank], retina ? velo::sensors : 0);
    EXPECT_EQ(decoded.banks[velo::pixel_bank], retina ? 0 : velo::sensors);
    EXPECT_EQ(decoded.wrong_hints, 0);

    std::set<uint32_t> named;
    for (const TruthParticle& particle : truth_of(event->banks).particles) {
      named.insert(particle.velo_hits.begin(), particle.velo_hits.end());
      for (const uint32_t id : particle.velo_hits) ASSERT_TRUE(decoded.velo.contains(id)) << id;
      for (const uint32_t id : particle.ut_hits) ASSERT_TRUE(decoded.ut.contains(id)) << id;
    }
    EXPECT_GT(named.size(), 0U);
    EXPECT_EQ(named.size(), decoded.velo.size());
  }
}

// Fast primaries keep close to their first direction in the VELO, and bend as the tables say in the UT.
void expect_hits_on_paths(const LhcbGeometry& geometry, VeloReadout velo) {
  LhcbSimulation simulation(geometry, {.seed = 4, .events = 20, .velo = velo});
  std::vector<double> velo_misses, ut_misses, bend_ratios;
  int off_strip = 0;
  while (const auto event = simulation.next()) {
    const PlainEvent decoded = decode(geometry, event->banks);
    for (const TruthParticle& particle : truth_of(event->banks).particles) {
      if (particle.mother_pdg != 0 || particle.p < 5000 || !particle.is_long) continue;
      const Vector3 origin{particle.x, particle.y, particle.z};
      const double sinh_eta = std::sinh(particle.eta);
      const Vector3 slopes{std::cos(particle.phi) / sinh_eta, std::sin(particle.phi) / sinh_eta, 1};
      const Vector3 first = decoded.velo.at(particle.velo_hits.front());
      velo_misses.push_back(norm(origin + (first.z - origin.z) * slopes - first));

      for (const uint32_t id : particle.ut_hits) {
        const test::PlainUtHit& hit = decoded.ut.at(id);
        const Vector3 straight = origin + (hit.z - origin.z) * slopes;
        const auto row = std::min<size_t>(std::lround(std::abs(slopes.y) / 0.01), 30);
        const double expected = -geometry.polarity * particle.charge /
                                (ut::kick_scale * particle.p * geometry.deflection.at(4 * row + hit.layer));
        const double bend = hit.x_at_y0 + ut_dxdy.at(hit.layer) * straight.y - straight.x;
        bend_ratios.push_back(bend / expected);
        ut_misses.push_back(std::abs(bend - expected));
        if (straight.y < hit.y_begin - 5 || straight.y > hit.y_end + 5) ++off_strip;
      }
    }
  }
  ASSERT_GT(velo_misses.size(), 400U);
  EXPECT_LT(quantile(velo_misses, 0.5), 0.025);
  EXPECT_LT(quantile(velo_misses, 0.95), 0.1);
  EXPECT_NEAR(quantile(bend_ratios, 0.5), 1, 0.1);
  EXPECT_LT(quantile(ut_misses, 0.9), 3.5);  // 2.9 in the full simulation
  EXPECT_LT(off_strip, 10);
}

TEST(LhcbSimulation, AnEventDependsOnlyOnSeedAndIndex) {
  LhcbSimulation in_order(nominal(), {.seed = 7, .events = 3});
  std::vector<std::vector<std::byte>> events;
  while (const auto event = in_order.next()) events.push_back(copy(*event));
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(in_order.progress(), 1);

  LhcbSimulation shuffled(nominal(), {.seed = 7});
  EXPECT_EQ(shuffled.progress(), 0);
  for (const int index : {2, 0, 1}) EXPECT_EQ(copy(shuffled.event(index)), events[index]);
  LhcbSimulation other(nominal(), {.seed = 8});
  for (const int index : {0, 1}) EXPECT_NE(truth_of(other.event(index).banks), truth_of(events[1]));
}

TEST(LhcbSimulation, AnEventCarriesItsNumberAndTheGeometrysFingerprint) {
  LhcbSimulation simulation(nominal(), {});
  const RawEvent event = simulation.event(41);
  EXPECT_EQ(read_odin(event.banks), (EventId{event.run, 42}));
  uint64_t stored = 0;
  for_each_unwrapped(event.banks, [&](const RawBank& bank) {
    if (bank.type == bank::simulation && bank.version == 1 && bank.payload.size() == sizeof stored) {
      std::memcpy(&stored, bank.payload.data(), sizeof stored);
    }
  });
  EXPECT_EQ(stored, fingerprint(nominal()));
}

TEST(LhcbSimulation, BanksDecodeToTheHitsInTruth) {
  for (const VeloReadout velo : {VeloReadout::retina, VeloReadout::pixel}) {
    expect_banks_match_truth(nominal(), {.seed = 2, .events = 5, .velo = velo});
    expect_banks_match_truth(nominal(), {.seed = 3, .events = 1, .pile_up = 100, .velo = velo});
  }
}

TEST(LhcbSimulation, HitsLieOnTheirParticlesPaths) {
  expect_hits_on_paths(nominal(), VeloReadout::retina);
  expect_hits_on_paths(nominal(), VeloReadout::pixel);
}

TEST(LhcbSimulation, FollowsAMovedBeamMovedSensorsAndTheOtherPolarity) {
  LhcbGeometry geometry = nominal();
  geometry.polarity = 1;
  geometry.beam_x = 0.8F;
  for (VeloSensor& sensor : geometry.velo_sensors) sensor.translation[1] += 0.5F;
  for (UtSector& sector : geometry.ut_sectors) sector.x0 += 7;
  expect_hits_on_paths(geometry, VeloReadout::retina);
  const LhcbTruth truth = truth_of(LhcbSimulation(geometry, {}).event(0).banks);
  EXPECT_NEAR(truth.vertices.at(0).x, 0.8, 0.15);
}

TEST(LhcbSimulation, WorksWithTheDetectorsOwnGeometry) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const LhcbGeometry geometry = read_lhcb_geometry(test::lhcb_data("geometry"));
  expect_banks_match_truth(geometry, {.events = 3});
  expect_hits_on_paths(geometry, VeloReadout::pixel);
}

// The numbers are the means of LHCb's full simulation, per collision.
TEST(LhcbSimulation, OccupancyIsLikeTheFullSimulations) {
  LhcbSimulation simulation(nominal(), {.seed = 5, .events = 100, .velo = VeloReadout::pixel});
  size_t collisions = 0, clusters = 0, super_pixels = 0, ut_hits = 0, velo_tracks = 0, long_tracks = 0;
  while (const auto event = simulation.next()) {
    const PlainEvent decoded = decode(nominal(), event->banks);
    const LhcbTruth truth = truth_of(event->banks);
    collisions += truth.vertices.size();
    clusters += decoded.velo.size();
    super_pixels += decoded.super_pixels;
    ut_hits += decoded.ut.size();
    for (const TruthParticle& particle : truth.particles) {
      if (particle.eta < 2 || particle.eta > 5 || std::abs(particle.pdg) == 11) continue;
      velo_tracks += particle.has_velo ? 1 : 0;
      long_tracks += particle.is_long ? 1 : 0;
    }
  }
  const auto per_collision = [&](size_t n) {
    return static_cast<double>(n) / static_cast<double>(collisions);
  };
  EXPECT_NEAR(static_cast<double>(collisions), 760, 90);
  EXPECT_NEAR(per_collision(clusters) / 264, 1, 0.12);
  EXPECT_NEAR(per_collision(super_pixels) / 360, 1, 0.12);
  EXPECT_NEAR(per_collision(ut_hits) / 169, 1, 0.12);
  EXPECT_NEAR(per_collision(velo_tracks) / 14.8, 1, 0.12);
  EXPECT_NEAR(per_collision(long_tracks) / 8.3, 1, 0.12);
}

TEST(LhcbSimulation, AnEmptyCrossingHoldsOnlyNoise) {
  LhcbSimulation simulation(nominal(), {.pile_up = 0});
  const RawEvent event = simulation.event(0);
  EXPECT_EQ(read_truth(event.banks), LhcbTruth{});
  const PlainEvent decoded = decode(nominal(), event.banks);
  EXPECT_TRUE(decoded.velo.empty());
  EXPECT_NEAR(static_cast<double>(decoded.ut.size()), 66, 30);
}

TEST(LhcbSimulation, RefusesAnImpossiblePileUp) {
  for (const double pile_up : {-1.0, 1001.0, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_THROW(LhcbSimulation(nominal(), {.pile_up = pile_up}), ConfigurationError);
  }
}

}  // namespace
}  // namespace sluice::test::lhcb_simulation_test
