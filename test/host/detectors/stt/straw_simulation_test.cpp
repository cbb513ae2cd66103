#include <gmock/gmock.h>

#include <map>
#include <set>
#include <utility>

#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/geometry.h"
#include "host/detectors/stt/neighbours.h"
#include "host/detectors/stt/nominal_geometry.h"
#include "host/detectors/stt/simulation/antiproton_collisions.h"
#include "host/detectors/stt/simulation/simulation.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/bank_types.h"
#include "stream/error.h"
#include "test/support/reference.h"

namespace sluice::stt::simulation_test {

using testing::AllOf, testing::Ge, testing::Le;

bool is_axial(const Straws::Wire& wire) { return wire.dx_dz == 0 && wire.dy_dz == 0; }

std::span<const uint16_t> neighbours_of(const Straws& straws, int tube) {
  return {straws.neighbours + straws.first_link[tube], straws.neighbours + straws.first_link[tube + 1]};
}

TEST(StrawNeighbours, HoldTheRealTable) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto table = read_straws(test::reference_data() / "stt");
  const auto computed = std::make_unique<Straws>(*table);
  link_neighbours(*computed);
  for (int tube = 1; tube < table->id_count; ++tube) {
    for (const int other : neighbours_of(*table, tube))
      ASSERT_TRUE(std::ranges::binary_search(neighbours_of(*computed, tube), other)) << tube << ' ' << other;
  }
  EXPECT_EQ(computed->first_link[table->id_count], 2 * (22500 + 238));
}

TEST(StrawNeighbours, RefuseMoreThanFit) {
  // Heaps of tubes in one place, too many layers apart to touch each other.
  const auto link_heaps = [](int tubes, int heap) {
    const auto straws = std::make_unique<Straws>();
    straws->id_count = tubes + 1;
    straws->tube_radius = 1;
    for (int i = 0; i < tubes; ++i) {
      const int place = i / heap;
      straws->wires[i + 1] = {0, 0, 0, 0, 0, 1};
      straws->layers[i + 1] = static_cast<uint8_t>(2 * place);
    }
    link_neighbours(*straws);
  };
  EXPECT_NO_THROW(link_heaps(66, 33));
  EXPECT_THROW(link_heaps(34, 34), ConfigurationError);
  EXPECT_THROW(link_heaps(125 * 33, 33), ConfigurationError);
}

TEST(NominalStraws, ArePackedLikeTheRealOnes) {
  const auto straws = nominal_straws();
  EXPECT_EQ(straws->id_count - 1, 4542);
  EXPECT_EQ(std::ranges::count_if(straws->wires, std::not_fn(is_axial)), 1744);
  EXPECT_TRUE(std::is_sorted(straws->layers, straws->layers + straws->id_count));
  EXPECT_NEAR(straws->first_link[straws->id_count], 2 * 22500, 500);
  // No tubes overlap: none are linked if the reach is a diameter, for axial pairs or for those with a skewed
  // one.
  for (const float radii : {2.4F, 2.6F}) {
    straws->tube_radius = 10 / radii;
    link_neighbours(*straws);
    for (int tube = 1; tube < straws->id_count; ++tube) {
      for (const int other : neighbours_of(*straws, tube))
        ASSERT_FALSE(radii > 2.5F || (is_axial(straws->wires[tube]) && is_axial(straws->wires[other])));
    }
  }
}

// Compares the crossings with `distance`, which is from a wire to the track or negative to leave it out.
template <class Distance>
void expect_isochrones(const Straws& straws, double tesla, const Particle& muon, Distance distance) {
  Random random(1, 0);
  std::map<int, double> crossed;
  for (const Crossing& crossing : Transport(straws, tesla, Matter::none).follow(muon, random))
    EXPECT_TRUE(crossed.emplace(crossing.tube, crossing.distance).second);
  int compared = 0;
  for (int tube = 1; tube < straws.id_count; ++tube) {
    const double expected = distance(straws.wires[tube]);
    if (expected < 0) continue;
    ASSERT_EQ(crossed.contains(tube), expected < straws.tube_radius) << tube;
    if (!crossed.contains(tube)) continue;
    EXPECT_NEAR(crossed[tube], expected, 1e-3) << tube;
    ++compared;
  }
  EXPECT_GE(compared, 12);
}

TEST(StrawTransport, GivesTheIsochronesOfLinesAndCircles) {
  const auto straws = nominal_straws();
  const Vector3 p{300, 40, 250};
  expect_isochrones(*straws, 0, {pdg::muon, {}, p}, [&](const Straws::Wire& wire) {
    const Vector3 middle{wire.x, wire.y, wire.z}, normal = unit(cross(p, {wire.dx_dz, wire.dy_dz, 1}));
    return wire.x > 0 && wire.half_length == 750 ? std::abs(dot(middle, normal)) : -1;
  });
  for (const double tesla : {2, -2}) {
    const double bend = 0.299792458 * tesla, radius = std::sqrt(perp2(p)) / std::abs(bend);
    expect_isochrones(*straws, tesla, {pdg::muon, {}, p}, [&](const Straws::Wire& wire) {
      if (wire.x < 0 || !is_axial(wire)) return -1.;
      return std::abs(std::hypot(wire.x + p.y / bend, wire.y - p.x / bend) - radius);
    });
  }
}

TEST(StrawTransport, EndsALooperAndIgnoresAPhoton) {
  const auto straws = nominal_straws();
  const Transport transport(*straws, 2, Matter::none);
  Random random(1, 0);
  EXPECT_THAT(transport.follow({pdg::muon, {}, {90, 0, 0}}, random).size(), AllOf(Ge(100U), Le(1000U)));
  EXPECT_TRUE(transport.follow({pdg::photon, {}, {90, 0, 0}}, random).empty());
}

TEST(StrawSimulation, CollisionsKeepMomentumAndCharge) {
  Random random(1, 0);
  for (int i = 0; i < 50; ++i) {
    Vector3 momentum;
    int charge = 0;
    for (const Particle& product : draw_antiproton_collision(0, random)) {
      momentum = momentum + product.momentum;
      charge += charge_of(product.pdg);
    }
    EXPECT_LT(norm(momentum - Vector3{0, 0, 1500}), 0.01);
    EXPECT_EQ(charge, 0);
  }
}

TEST(StrawSimulation, WritesTimesAndTruthThatDependOnSeedAndNumber) {
  const auto straws = nominal_straws();
  const auto copy = [](const RawEvent& event) { return std::vector(event.banks.begin(), event.banks.end()); };
  Simulation simulation(*straws, {.seed = 3, .pile_up = 20, .tesla = 1});
  const std::vector<std::byte> banks = copy(simulation.event(5));
  EXPECT_NE(copy(simulation.event(6)), banks);
  EXPECT_EQ(copy(simulation.event(5)), banks);
  EXPECT_NE(copy(Simulation(*straws, {.seed = 4, .pile_up = 20, .tesla = 1}).event(5)), banks);
  EXPECT_EQ(read_bank_array<uint64_t>(banks, bank::simulation, 1)->at(0), fingerprint(*straws));

  const auto times = *read_bank_array<DriftTime>(banks, time_bank, bank_version);
  const auto labels = *read_bank_array<int32_t>(banks, label_bank, bank_version);
  const auto particles = *read_bank_array<TrueParticle>(banks, particle_bank, bank_version);
  ASSERT_EQ(labels.size(), times.size());
  EXPECT_THAT(times.size(), AllOf(Ge(600U), Le(4000U)));
  std::map<int, int> latest;
  size_t same_as_next = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    EXPECT_GE(times[i].ticks, std::exchange(latest[times[i].tube], times[i].ticks));
    if (i > 0 && labels[i] == labels[i - 1]) ++same_as_next;
  }
  EXPECT_LT(same_as_next, times.size() / 4);
  std::set<int32_t> rows(labels.begin(), labels.end());
  rows.erase(-1);
  EXPECT_EQ(rows.size(), particles.size());
  EXPECT_EQ(*rows.rbegin(), std::ssize(particles) - 1);
  for (const TrueParticle& particle : particles)
    EXPECT_NEAR(particle.curvature * particle.pt, -0.2998 * charge_of(particle.pdg), 1e-4);
}

TEST(StrawSimulation, RefusesBadBeams) {
  const auto straws = nominal_straws();
  for (const Beams& beams :
       {Beams{.pile_up = -1}, {.pile_up = 1.5}, {.pile_up = 201}, {.tesla = 11}, {.tesla = NAN}})
    EXPECT_THROW(Simulation(*straws, beams), ConfigurationError);
}

}  // namespace sluice::stt::simulation_test
