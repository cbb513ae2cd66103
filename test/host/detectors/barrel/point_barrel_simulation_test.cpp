#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "host/detectors/barrel/banks.h"
#include "host/detectors/barrel/simulation.h"
#include "host/detectors/barrel/transport.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/shipped_files.h"
#include "stream/error.h"

namespace sluice::hough::simulation_test {

Description shipped(const char* file = "barrel12.json") {
  return read_description(shipped_file("configuration") / file);
}

Description without_material(Description geometry) {
  geometry.tracker.pipe_thickness = 0;
  geometry.tubes.clear();
  for (Surface& layer : geometry.tracker.surfaces) layer.thickness = 0;
  return geometry;
}

struct Made {
  Made(const Description& geometry, const Beams& beams, uint64_t index = 0) {
    Simulation simulation(geometry, beams);
    const Bytes bytes = simulation.event(index).banks;
    banks.assign(bytes.begin(), bytes.end());
    hits = read_bank_array<Hit>(banks, hit_bank, bank_version).value();
    labels = read_bank_array<Label>(banks, label_bank, bank_version).value();
    particles = read_bank_array<TrueParticle>(banks, particle_bank, bank_version).value();
    hits_of.resize(particles.size());
    for (size_t h = 0; h < hits.size(); ++h) {
      if (labels.at(h).particle >= 0) hits_of.at(labels[h].particle).push_back(h);
    }
  }

  std::vector<std::byte> banks;
  std::vector<Hit> hits;
  std::vector<Label> labels;
  std::vector<TrueParticle> particles;
  std::vector<std::vector<size_t>> hits_of;
};

struct Miss {
  double across, z;
  double turn;  // from the vertex to the hit, from 0 to 2 pi
};

// In a field along +z, a positive particle turns clockwise.
Miss miss_of(const Hit& hit, const TrueParticle& particle, double tesla) {
  const double scale = particle.charge / (0.299792458 * tesla);
  const double u = -scale * particle.py, v = scale * particle.px;  // the vertex, from the centre
  const double x = hit.x - particle.x + u, y = hit.y - particle.y + v;
  double turn = std::atan2((x * v - y * u) * (scale > 0 ? 1 : -1), x * u + y * v);
  if (turn < 0) turn += 2 * std::numbers::pi;
  return {std::hypot(x, y) - std::hypot(u, v), hit.z - particle.z - turn * std::abs(scale) * particle.pz,
          turn};
}

TEST(PointBarrelSimulation, AnEventDependsOnlyOnItsSeedAndPosition) {
  const Description geometry = shipped();
  const Beams beams{.seed = 3, .events = 2};
  Simulation simulation(geometry, beams);
  for (uint64_t index = 0; index < 2; ++index) {
    EXPECT_EQ(simulation.progress(), static_cast<double>(index) / 2);
    EXPECT_TRUE(std::ranges::equal(simulation.next().value().banks, Made(geometry, beams, index).banks));
  }
  EXPECT_FALSE(simulation.next());
  EXPECT_NE(Made(geometry, beams).banks, Made(geometry, beams, 1).banks);
  EXPECT_NE(Made(geometry, beams).banks, Made(geometry, {.seed = 4}).banks);
}

TEST(PointBarrelSimulation, WithoutMaterialOrErrorsHitsLieOnTheHelix) {
  for (const auto& [file, tesla] :
       {std::pair{"barrel12.json", 2.F}, {"trackml.json", -3.F}, {"barrel_with_discs.json", 2.F}}) {
    Description geometry = without_material(shipped(file));
    geometry.tracker.tesla = tesla;
    for (Surface& surface : geometry.tracker.surfaces) surface.error_u = surface.error_v = 0;
    const Made event(geometry, {.pile_up = 5});
    int returning = 0;
    for (size_t p = 0; p < event.particles.size(); ++p) {
      for (const size_t h : event.hits_of[p]) {
        const Miss miss = miss_of(event.hits[h], event.particles[p], tesla);
        ASSERT_NEAR(miss.across, 0, 1e-3);
        // The last turn of a particle that curls up may end a little past the first.
        const double pitch = 2 * std::numbers::pi * event.particles[p].pz / (0.299792458 * tesla);
        ASSERT_NEAR(std::remainder(miss.z, pitch), 0, 5e-3);
        if (miss.turn > std::numbers::pi) ++returning;
      }
    }
    EXPECT_GT(returning, 20);
  }
}

TEST(PointBarrelSimulation, HitsHaveTheirErrorsAndMaterialAddsToThem) {
  // The rms pulls in the second layer, where these tracks are nearly radial.
  const auto pulls = [](const Description& geometry) {
    const Made event(geometry, {.pile_up = 20});
    double across = 0, z = 0, count = 0;
    for (size_t p = 0; p < event.particles.size(); ++p) {
      if (std::hypot(event.particles[p].px, event.particles[p].py) < 300) continue;
      for (const size_t h : event.hits_of[p]) {
        if (event.hits[h].layer != 1) continue;
        const Miss miss = miss_of(event.hits[h], event.particles[p], geometry.tracker.tesla);
        across += std::pow(miss.across / geometry.tracker.surfaces[1].error_u, 2);
        z += std::pow(miss.z / geometry.tracker.surfaces[1].error_v, 2);
        ++count;
      }
    }
    return std::pair{std::sqrt(across / count), std::sqrt(z / count)};
  };
  const auto [across, z] = pulls(without_material(shipped()));
  EXPECT_NEAR(across, 1, 0.07);
  EXPECT_NEAR(z, 1, 0.07);
  EXPECT_GT(pulls(shipped()).first, 5);
}

TEST(PointBarrelSimulation, Barrel12HasAHundredSoftParticlesInUpTo5000Hits) {
  const Description geometry = shipped();
  constexpr int events = 40;
  std::vector<size_t> sizes;
  double particles = 0, pt = 0, in_first_layer = 0, z2 = 0;
  for (int index = 0; index < events; ++index) {
    const Made event(geometry, {}, index);
    sizes.push_back(event.hits.size());
    z2 += std::pow(event.particles.at(0).z, 2);
    for (size_t p = 0; p < event.particles.size(); ++p) {
      ++particles;
      pt += std::hypot(event.particles[p].px, event.particles[p].py);
      in_first_layer +=
          std::ranges::any_of(event.hits_of[p], [&](size_t h) { return event.hits[h].layer == 0; });
    }
  }
  EXPECT_THAT(std::ranges::min(sizes), testing::AllOf(testing::Ge(1500), testing::Lt(2000)));
  EXPECT_THAT(std::ranges::max(sizes), testing::AllOf(testing::Gt(4500), testing::Le(5000)));
  EXPECT_NEAR(particles / events, 100, 15);
  EXPECT_NEAR(pt / particles, 510, 25);
  EXPECT_NEAR(in_first_layer / particles, 0.99, 0.005);
  EXPECT_NEAR(std::sqrt(z2 / events), geometry.tracker.beam_length, 15);
}

TEST(PointBarrelSimulation, BanksReadBackInAnyBarrel) {
  Description single = shipped();
  single.tracker.count = 1;
  for (const Description& geometry :
       {shipped(), shipped("trackml_whole.json"), shipped("barrel_with_discs.json"), single}) {
    const Made event(geometry, {.pile_up = 5});
    ASSERT_EQ(event.labels.size(), event.hits.size());
    for (int h = 0; h < std::ssize(event.hits); ++h)
      ASSERT_TRUE(event.hits[h].id == h + 1 && is_on_its_layer(event.hits[h], geometry.tracker));
    EXPECT_THAT(event.hits_of, testing::Each(testing::Not(testing::IsEmpty())));
    EXPECT_FALSE(std::ranges::is_partitioned(event.labels, [](Label label) { return label.particle >= 0; }));
    EXPECT_EQ(read_bank_array<uint64_t>(event.banks, bank::simulation, 1),
              std::vector{fingerprint(geometry)});
  }
}

TEST(PointBarrelSimulation, WeightsAreTrackMls) {
  Description geometry = without_material(shipped());
  geometry.tracker.count = 5;
  const Made event(geometry, {.pile_up = 5});
  const auto momentum_weight = [](const TrueParticle& particle) {
    const double pt = std::hypot(particle.px, particle.py);
    return pt < 50 ? 0 : std::clamp(0.2 + 0.8 * (pt - 500) / 2500, 0.2, 1.);
  };
  double total = 0, sum = 0;
  for (size_t p = 0; p < event.particles.size(); ++p)
    total += event.hits_of[p].size() < 4 ? 0 : momentum_weight(event.particles[p]);
  for (const Label& label : event.labels) sum += label.weight;
  EXPECT_NEAR(sum, 1, 1e-6);

  // Five hits take every other value of the list.
  constexpr std::array<double, 5> order{10, 6, 3, 3, 6};
  for (size_t p = 0; p < event.particles.size(); ++p) {
    const double weight = momentum_weight(event.particles[p]) / total;
    const bool turns_back = std::hypot(event.particles[p].px, event.particles[p].py) < 60;
    for (const size_t h : event.hits_of[p]) {
      if (event.hits_of[p].size() < 4) {
        ASSERT_EQ(event.labels[h].weight, 0);
      } else if (event.hits_of[p].size() == 5 && !turns_back) {
        ASSERT_NEAR(event.labels[h].weight, weight * order.at(event.hits[h].layer) / 28, 1e-9);
      }
    }
  }
}

TEST(PointBarrelSimulation, OverlappingModulesGiveTwoHitsAtTwoDepths) {
  Description geometry = shipped("trackml_whole.json");
  for (Response& response : geometry.responses) response.efficiency = 1;
  const Made event(geometry, {.pile_up = 20});
  double crossings = 0, twins = 0;
  for (const std::vector<size_t>& hits : event.hits_of) {
    std::vector<float> depths;
    for (const size_t h : hits) {
      if (event.hits[h].layer == 31) depths.push_back(event.hits[h].z);
    }
    crossings += depths.empty() ? 0 : 1;
    if (depths.size() < 2) continue;
    ++twins;
    EXPECT_GT(std::abs(depths[0] - depths[1]), 0.39 * geometry.tracker.surfaces[31].half_depth);
  }
  ASSERT_GT(crossings, 100);
  EXPECT_NEAR(twins / crossings, geometry.responses[31].overlap, 0.08);
}

// In a field that is the same at every azimuth, r (p_phi + q A_phi) does not change.
TEST(PointBarrelSimulation, AFieldMapKeepsTheCanonicalAngularMomentum) {
  // Bz = 2 (1 - z / 2000) and Br = r / 2000 have no divergence, and A_phi = r Bz / 2.
  nlohmann::json json =
      nlohmann::json::parse(R"({"version": 1, "beam": {"width": 0, "length": 0}, "min_pt": 100,
    "field": {"r": [0, 1000], "z": [-1000, 1000], "bz": [[3, 1], [3, 1]], "br": [[0, 0], [0.5, 0.5]]}})");
  for (const double z : {300., 600., 900., 900.5})
    json["surfaces"].push_back({{"shape", "disc"},
                                {"z", z},
                                {"min_radius", 0},
                                {"max_radius", 900},
                                {"thickness", 0},
                                {"error_u", 1},
                                {"error_r", 1}});
  const Description geometry = description_in(json, "map");
  const Adjustments::Part state;
  Random random(1, 1);
  std::vector<Vector3> at;
  Transport(geometry, state)
      .follow({pdg::pion, {}, {300, 100, 700}}, random,
              [&](int /*surface*/, const Vector3& point) { at.push_back(point); });
  ASSERT_EQ(at.size(), 4);
  const Vector3 middle = 0.5 * (at[2] + at[3]), p = norm(Vector3{300, 100, 700}) * unit(at[3] - at[2]);
  const double potential = 0.299792458 * perp2(middle) * (1 - middle.z / 2000);
  EXPECT_NEAR((middle.x * p.y - middle.y * p.x) / potential, -1, 2e-3);
}

TEST(PointBarrelSimulation, WithoutCollisionsThereIsOnlyNoise) {
  const Made event(shipped(), {.pile_up = 0});
  EXPECT_GE(event.hits.size(), 1500);
  EXPECT_THAT(event.labels, testing::Each(testing::FieldsAre(-1, 0)));
}

TEST(PointBarrelSimulation, ThePileUpIsAWholeNumberThatAnEventHolds) {
  for (const double pile_up : {-1., 0.5, Beams::max_pile_up + 1., std::nan("")})
    EXPECT_THROW(Simulation(shipped(), {.pile_up = pile_up}), ConfigurationError);
  Simulation fullest(shipped(), {.pile_up = Beams::max_pile_up});
  EXPECT_LT(fullest.event(0).banks.size(), max_event_bytes / 2);
}

}  // namespace sluice::hough::simulation_test
