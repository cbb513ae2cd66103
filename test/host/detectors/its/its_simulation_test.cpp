// The ITS simulation, and the decoding of its pixels.
#include <set>

#include "device/its/collections.h"
#include "device/its/sensor.h"
#include "host/detectors/its/simulation/simulation.h"
#include "host/io/barrel_file.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/simulation/random.h"
#include "test/support/trial.h"

namespace sluice::test::its_simulation_test {
namespace {

using Pixels = std::vector<its::Pixel>;
using Channel = std::array<int, 4>;  // layer, sensor, column, row

Barrel shipped_barrel() { return read_barrel(shipped_file("configuration") / "its.json"); }

Event pixel_event(const std::vector<Channel>& channels, uint8_t version = its::bank_version) {
  Pixels pixels;
  for (const auto& [l, s, c, r] : channels)
    pixels.push_back({uint16_t(l), uint16_t(s), uint16_t(c), uint16_t(r)});
  Event event;
  append_bank_array(event, its::pixel_bank, version, pixels, its::pixels_per_bank);
  return event;
}

Event copy_of(const RawEvent& event) { return {event.banks.begin(), event.banks.end()}; }

class ItsPixels : public OnBackend {
 protected:
  ItsPixels() {
    job.sequence = sequence_of({"its_decode"});
    job.sequence.detector = "its";
  }
};
SLUICE_ON_EVERY_BACKEND(ItsPixels);

TEST_P(ItsPixels, ClustersEqualAFloodFillAndTheCpu) {
  const Barrel barrel = shipped_barrel();
  Random random(1, 0);
  std::set<Channel> left;
  // Patches so dense that clusters wind, at the edges of sensors, and over two banks.
  for (int i = 0; i < 11000; ++i) {
    const int layer = random.below(its::layers), last = barrel.sensors[layer].rows - 1;
    left.insert({layer, 7 * random.below(2), random.below(40), (last + random.below(40)) % (last + 1)});
  }
  const Event event = pixel_event({left.begin(), left.end()});
  const Outcome outcome = job.run_one(event);
  const auto found = outcome.read<ItsClusters>();
  int n = 0;
  for (; !left.empty(); ++n) {
    std::vector cluster{left.extract(left.begin()).value()};
    double column = 0, row = 0;
    for (size_t k = 0; k < cluster.size(); ++k) {
      const auto [l, s, c, r] = cluster[k];
      column += c + 0.5;
      row += r + 0.5;
      for (int step = 0; step < 9; ++step) {
        const Channel near{l, s, c + step / 3 - 1, r + step % 3 - 1};
        if (left.erase(near) > 0) cluster.push_back(near);
      }
    }
    const int layer = cluster[0][0];
    const its::SensorPlace at = its::place_of(barrel, layer, cluster[0][1]);
    const auto size = static_cast<double>(cluster.size());
    const double u = (row / size - barrel.sensors[layer].rows / 2.) * barrel.row_pitch;
    ASSERT_LT(n, found.size);
    ASSERT_EQ(found.layer[n], layer);
    ASSERT_NEAR(found.x[n], at.radius * std::cos(at.azimuth) - u * std::sin(at.alpha), 3e-4);
    ASSERT_NEAR(found.y[n], at.radius * std::sin(at.azimuth) + u * std::cos(at.alpha), 3e-4);
    ASSERT_NEAR(found.z[n], (column / size - barrel.sensors[layer].columns / 2.) * barrel.column_pitch, 3e-4);
  }
  EXPECT_EQ(found.size, n);
  EXPECT_EQ(outcome, (Trial{"cpu", job.sequence}.run_one(event)));
}

TEST_P(ItsPixels, ABadBankFlagsItsEventAlone) {
  std::vector<Channel> line(20000);
  for (int c = 0; c < std::ssize(line); ++c) line[c] = {6, 0, c, 0};
  const std::vector<std::pair<Event, Cause>> cases{
      {pixel_event({{7, 0, 0, 0}}), Cause::channel},
      {pixel_event({{0, 12, 0, 0}}), Cause::channel},
      {pixel_event({{0, 0, 20000, 0}}), Cause::channel},
      {pixel_event({{0, 0, 0, 600}}), Cause::channel},
      {pixel_event({{0, 0, 1, 0}, {0, 0, 0, 0}}), Cause::channel},
      {pixel_event({{0, 0, 0, 0}, {0, 0, 0, 0}}), Cause::channel},
      {pixel_event({{0, 0, 0, 0}}, 2), Cause::bank_version},
      {pixel_event(line), Cause::too_many_combinations},
      {pixel_event({}), Cause::none},
      {pixel_event({{0, 0, 0, 0}}), Cause::none}};
  Events events;
  for (const auto& one : cases) events.push_back(one.first);
  const Result result = job.run(events);
  for (size_t e = 0; e < cases.size(); ++e) EXPECT_EQ(result.events[e].cause, cases[e].second) << e;
}

TEST(ItsSimulation, AnEventDependsOnlyOnSeedAndPosition) {
  its::Simulation one(shipped_barrel(), {.events = 2, .lead = false});
  const Event first = copy_of(*one.next()), second = copy_of(*one.next());
  EXPECT_FALSE(one.next());
  EXPECT_NE(first, second);
  EXPECT_EQ(copy_of(its::Simulation(shipped_barrel(), {.lead = false}).event(1)), second);
  EXPECT_NE(copy_of(its::Simulation(shipped_barrel(), {.seed = 2, .lead = false}).event(1)), second);
}

TEST(ItsSimulation, ACentralEventIsTrackedWell) {
  const Event event = copy_of(its::Simulation(shipped_barrel(), {}).event(0));
  const auto summary = Trial{.sequence = load_sequence("its")}.validate({event}).at("its_tracks");
  EXPECT_GE(summary.at("efficiency").at("all"), 0.86);
  EXPECT_LE(summary.at("fake_rate"), 0.08);
}

}  // namespace
}  // namespace sluice::test::its_simulation_test
