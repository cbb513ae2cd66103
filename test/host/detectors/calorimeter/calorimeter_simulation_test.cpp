#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <set>

#include "host/detectors/calorimeter/calorimeter.h"
#include "host/detectors/calorimeter/simulation.h"
#include "host/detectors/calorimeter/truth.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "host/io/shipped_files.h"
#include "stream/error.h"

namespace sluice::calorimeter::simulation_test {

Calorimeter shipped() { return read_calorimeter(shipped_file("configuration") / "calorimeter.json"); }

auto refuses(const std::string& part) {
  return testing::ThrowsMessage<ConfigurationError>(testing::HasSubstr(part));
}

struct Made {
  explicit Made(const Sample& sample, uint64_t index = 0, const Calorimeter& geometry = shipped()) {
    Simulation simulation(geometry, sample);
    const Bytes bytes = simulation.event(index).banks;
    banks.assign(bytes.begin(), bytes.end());
    hits = read_bank_array<Hit>(banks, hit_bank, bank_version).value_or(hits);
    labels = read_bank_array<int32_t>(banks, label_bank, bank_version).value_or(labels);
    showers = read_bank_array<TrueShower>(banks, shower_bank, bank_version).value_or(showers);
  }

  std::vector<std::byte> banks;
  std::vector<Hit> hits;
  std::vector<int32_t> labels;
  std::vector<TrueShower> showers;
};

TEST(CalorimeterSimulation, AnEventDependsOnlyOnItsSeedAndPosition) {
  const Sample sample{.seed = 3, .events = 2, .pile_up = 0.1};
  Simulation simulation(shipped(), sample);
  for (uint64_t index = 0; index < 2; ++index)
    EXPECT_TRUE(std::ranges::equal(simulation.next().value_or(RawEvent{}).banks, Made(sample, index).banks));
  EXPECT_FALSE(simulation.next());
  EXPECT_NE(Made(sample).banks, Made(sample, 1).banks);
  EXPECT_NE(Made(sample).banks, Made({.seed = 4, .pile_up = 0.1}).banks);
}

TEST(CalorimeterSimulation, ShowersLeaveTheirEnergyAlongTheirAxes) {
  const Calorimeter geometry = shipped();
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    const Made event({.seed = seed, .pile_up = 0.25});
    ASSERT_EQ(event.showers.size(), 10);
    ASSERT_EQ(event.labels.size(), event.hits.size());
    std::vector<double> energy(10), miss(10);
    std::set<std::tuple<int, float, float>> cells;
    for (size_t h = 0; h < event.hits.size(); ++h) {
      const Hit& hit = event.hits[h];
      ASSERT_TRUE(cells.emplace(hit.layer, hit.x, hit.y).second);
      ASSERT_GE(hit.weight, 0.01F);
      if (event.labels[h] == noise_label) continue;
      const TrueShower& shower = event.showers.at(event.labels[h]);
      const double r = geometry.z[hit.layer] / std::sinh(shower.eta);
      ASSERT_GT(r, 0);
      energy[event.labels[h]] += hit.weight;
      miss[event.labels[h]] +=
          hit.weight * std::hypot(hit.x - r * std::cos(shower.phi), hit.y - r * std::sin(shower.phi));
    }
    for (size_t s = 0; s < 10; ++s) {
      const bool is_photon = event.showers[s].pdg == 22;
      EXPECT_NEAR(energy[s] / event.showers[s].energy, is_photon ? 1 : 0.8, is_photon ? 0.2 : 0.3);
      EXPECT_LT(miss[s] / energy[s], is_photon ? 1.5 : 5);
    }
  }
}

TEST(CalorimeterSimulation, WithoutPileUpThereIsOnlyNoise) {
  const Made event({.pile_up = 0});
  EXPECT_NEAR(static_cast<double>(event.hits.size()), 3000, 250);
  EXPECT_THAT(event.labels, testing::Each(noise_label));
}

TEST(CalorimeterSimulation, SyntheticLayersAreGroupsOfTenAndNoise) {
  for (const int points : {0, 7, 200}) {
    const Made event({.synthetic = true, .points = points});
    ASSERT_EQ(std::ssize(event.hits), int64_t{100} * points);
    for (int h = 0; h < 100 * points; ++h)
      ASSERT_TRUE(event.hits[h].layer == h / points && event.hits[h].weight == 1);
  }
  const Made event({.synthetic = true, .points = 200});
  EXPECT_EQ(std::ranges::count(event.labels, noise_label), 1000);
  EXPECT_EQ(std::set(event.labels.begin(), event.labels.end()).size(), 1900 + 1);
  double squares = 0;
  for (size_t h = 0; h < event.hits.size(); h += 2) {
    if (event.labels[h] != noise_label) squares += std::pow(event.hits[h].x - event.hits[h + 1].x, 2);
  }
  EXPECT_NEAR(std::sqrt(squares / 19'000), 3, 0.1);
}

TEST(CalorimeterSimulation, RefusesOptionsThatItWouldIgnoreOrCannotMeet) {
  const auto starting = [](const char* detector, const SimulationOptions& options) {
    return [=] {
      detector_type(detector, "test").check(options);
      return make_detector(detector, {}, "test")->simulate(options);
    };
  };
  EXPECT_THAT(starting("its", {.given = {{"--sample", "showers"}}}), refuses("--sample"));
  EXPECT_THAT(starting("its", {.given = {{"--points", "10"}}}), refuses("--points"));
  EXPECT_THAT(starting("calorimeter", {.given = {{"--system", "pp"}}}), refuses("--system"));
  EXPECT_THAT(starting("calorimeter", {.given = {{"--velo", "pixel"}}}), refuses("--velo"));
  EXPECT_THAT(starting("calorimeter", {.given = {{"--points", "10"}}}), refuses("--sample synthetic"));
  EXPECT_THAT(starting("calorimeter", {.given = {{"--pile-up", "2"}, {"--sample", "synthetic"}}}),
              refuses("--pile-up"));
  EXPECT_THAT(starting("calorimeter", {.given = {{"--sample", "synthetic"}, {"--points", "16001"}}}),
              refuses("32 MiB"));
  for (const double pile_up : {-1., 26., std::nan("")})
    EXPECT_THAT(starting("calorimeter", {.given = {{"--pile-up", std::to_string(pile_up)}}}),
                refuses("pile-up"));
}

TEST(CalorimeterDetector, ReadsAnotherGeometryOrNamesItsFault) {
  const ScratchFolder folder;
  const auto reading = [&](const std::string& layers) {
    return [&folder, layers] {
      const std::filesystem::path file = folder.path() / "calorimeter.json";
      std::ofstream(file) << R"({"version": 1, "tile_angle": 0.02, "layers": [)" << layers << "]}";
      return read_calorimeter(file);
    };
  };
  EXPECT_THAT(reading(""), refuses("/layers:"));
  EXPECT_THAT(reading("3"), refuses("/layers/0/z"));
  EXPECT_THAT(reading(R"({"z": 0})"), refuses("/layers/0/z"));
  EXPECT_THAT(reading(R"({"z": 300}, {"z": -300})"), refuses("/layers/1/z"));
  EXPECT_THAT(reading(R"({"z": -300}, {"z": -299})"), refuses("/layers/1/z"));
  EXPECT_THAT(reading(R"({"z": 300, "silicon_radius": -1})"), refuses("/layers/0/silicon_radius"));
  const Made event({}, 0, reading(R"({"z": 300}, {"z": 302, "silicon_radius": 50})")());
  EXPECT_THAT(event.hits, testing::Each(testing::Field(&Hit::layer, testing::AnyOf(0, 1))));
  EXPECT_THAT(event.showers, testing::Each(testing::Field(&TrueShower::eta, testing::Gt(0))));
}

TEST(CalorimeterDetector, CsvCannotBeValidatedOrMixedWithMdf) {
  const ScratchFolder folder;
  const std::filesystem::path csv = folder.path() / "hits.csv";
  std::ofstream(csv) << "x,y,weight\n1,2,3\n";
  const auto detector = make_detector("calorimeter", {}, "test");
  EXPECT_THAT([&] { return detector->read({csv, "other.mdf"}, {}); }, refuses("not both"));
  const auto source = detector->read({csv}, {});
  EXPECT_THAT([&] { return detector->validation({}, {}); }, refuses("CSV has no truth"));
}

}  // namespace sluice::calorimeter::simulation_test
