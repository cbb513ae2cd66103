// The SciFi's decoder, and long tracks.
#include <fmt/format.h>

#include <random>
#include <set>

#include "device/scifi/collections.h"
#include "host/detectors/lhcb/simulation/scifi_banks.h"
#include "test/support/trial.h"

namespace sluice::test::scifi_test {
namespace {

class ScifiChain : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(ScifiChain);

uint16_t word(int link, int channel, int half, int is_wide) {
  return link << 9 | channel << 2 | half << 1 | is_wide;
}

// From the first board, whose first channel is 4 << 16.
OwnedBank bank_of(int version, std::vector<uint16_t> words) {
  words.insert(words.begin(), 2, 0);
  return {scifi::bank, version, version < 7 ? 0 : nominal_geometry().scifi.data->sources[0], bytes_of(words)};
}

// In half channels from there.
std::multiset<int> places_in(const Outcome& outcome) {
  const auto hits = outcome.read<ScifiHits>();
  std::multiset<int> places;
  for (int h = 0; h < hits.size; ++h) places.insert(2 * (hits.lhcb_id[h] - 0x50040000) + hits.half[h]);
  return places;
}

TEST_P(ScifiChain, WideClustersBecomeTheHitsOfTheirVersion) {
  job.sequence = sequence_of({"scifi_decode"});
  const auto clusters = [](int version) {
    const int opens = version == 7 ? 0 : 1;
    return join(
        {bank_of(version, {word(0, 5, 1, 0), word(0, 10, opens, 1), word(0, 13, 0, 1), word(0, 20, opens, 1),
                           word(0, 31, 0, 1), word(0, 90, 0, 1), word(1, 2, 0, 1), 0})});
  };
  const auto outcomes = job.run({clusters(4), clusters(5), clusters(6), clusters(7), clusters(8)}).events;
  for (const int old : {0, 1})
    EXPECT_EQ(places_in(outcomes[old]), (std::multiset{11, 22, 49, 57, 62, 180, 260}));
  for (const int recorded : {2, 3, 4})
    EXPECT_EQ(places_in(outcomes[recorded]), (std::multiset{11, 22, 41, 49, 57, 62, 180, 260}));
  // The first mat starts 3.6 mm from the beam, with channels of 0.25 mm.
  const auto hits = outcomes[1].read<ScifiHits>();
  EXPECT_NEAR(hits.xAtYEq0[hits.size - 1], -3.6 - 6 * 0.25, 1e-4);
  EXPECT_TRUE(std::is_sorted(hits.xAtYEq0, hits.xAtYEq0 + hits.size));
}

// Long rows of flagged words, whose pairs lie across the ends of vectors and warps.
TEST_P(ScifiChain, WordsPairOffAsIfReadOneByOne) {
  job.sequence = sequence_of({"scifi_decode"});
  std::mt19937 random(5);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  Events events;
  std::vector<std::multiset<int>> expected(20);
  for (std::multiset<int>& places : expected) {
    std::vector<uint16_t> words;
    for (int link = 0; link < 8; ++link) {
      for (int channel = 1 + below(9); channel < 128; channel += 1 + below(12))
        words.push_back(word(link, channel, below(2), std::min(below(8), 1)));
    }
    for (size_t i = 0; i < words.size(); ++i) {
      const int own = words[i], next = i + 1 < words.size() ? words[i + 1] : 0, apart = next / 4 - own / 4;
      if ((own & next & 1) == 0 || own >> 9 != next >> 9 || apart <= 2) {
        places.insert(own / 2);
        continue;
      }
      for (int step = 4; step < apart; step += 4) places.insert(own / 2 + 2 * step);
      places.insert(next / 2 - (apart <= 4 ? 4 : 0));
      ++i;
    }
    events.push_back(join({bank_of(5, words)}));
  }
  for (size_t e = 0; const Outcome& outcome : job.run(events).events)
    EXPECT_EQ(places_in(outcome), expected[e++]);
}

TEST_P(ScifiChain, ABadBankFlagsItsEventWithSourceAndVersion) {
  job.sequence = sequence_of({"scifi_decode"});
  const std::vector<std::pair<OwnedBank, Cause>> cases{
      {bank_of(3, {}), Cause::bank_version},
      {bank_of(9, {}), Cause::bank_version},
      {{scifi::bank, 5, 240, Event(4)}, Cause::bank_source},
      {{scifi::bank, 8, 1, Event(4)}, Cause::bank_source},
      {{scifi::bank, 5, 0, Event(2)}, Cause::bank_length},
      {bank_of(8, std::vector<uint16_t>(744, 4)), Cause::bank_length},
      {bank_of(5, {word(80, 0, 0, 0)}), Cause::channel},
      {bank_of(8, {word(16, 0, 0, 0)}), Cause::channel},
      {bank_of(8, {word(24, 0, 0, 0)}), Cause::channel},
      {bank_of(8, {word(0, 9, 1, 1), word(0, 14, 0, 0)}), Cause::channel},
      {bank_of(8, {word(0, 9, 1, 1), word(0, 9, 0, 1)}), Cause::channel},
      {bank_of(7, {word(0, 9, 1, 1), word(0, 14, 0, 1)}), Cause::channel}};
  Events events;
  for (const auto& [bank, cause] : cases) events.push_back(join({bank}));
  for (size_t e = 0; const Outcome& outcome : job.run(events).events) {
    const auto& [bank, cause] = cases[e++];
    EXPECT_EQ(outcome.cause, cause) << e;
    EXPECT_CONTAINS(outcome.reason, fmt::format("SciFi bank type 64, source {}:", bank.source));
    EXPECT_CONTAINS(outcome.reason, fmt::format("version {}", bank.version));
  }
}

// A straight line that turns once in the magnet, and bends on as the field fades.
TEST_P(ScifiChain, CurvesThroughTheLayersGiveTheirParameters) {
  job.sequence = sequence_of({"scifi_decode", "scifi_tracks"});
  const ScifiGeometry& detector = *nominal_geometry().scifi.data;
  const ScifiResponse response(nominal_geometry().scifi.data);
  struct Truth {
    double tx, ty, turn;
    [[nodiscard]] double x(double z) const {
      const double dz = z - 8520;
      return 5200 * tx + (z - 5200) * (tx + turn) + 2.1e-5 * turn * dz * dz * (1 - 2.8e-4 * dz);
    }
  };
  const std::vector<Truth> tracks{
      {0.05, -0.04, 0.002}, {-0.1, 0.08, 0.1}, {0.02, 0.03, -0.25}, {-0.03, -0.1, -0.05}};
  std::vector<FibreLight> light;
  Random random(1, 0);
  for (const Truth& track : tracks) {
    for (int layer = 0; layer < scifi::layers; ++layer) {
      const double z = detector.z[layer];
      response.cross_layer(
          layer,
          {{pdg::muon, {track.x(z), track.ty * z, z}, {1e4 * (track.tx + track.turn), 1e4 * track.ty, 1e4}},
           0},
          random, light);
    }
  }
  Event event;
  append_scifi_banks(event, detector, light, false);
  const Outcome outcome = job.run_one(event);
  const auto found = outcome.read<ScifiTracks>();
  ASSERT_EQ(found.size, tracks.size());
  for (const Truth& track : tracks) {
    const auto t = std::min_element(found.x, found.x + found.size,
                                    [&](float a, float b) {
                                      return std::abs(a - track.x(8520)) < std::abs(b - track.x(8520));
                                    }) -
                   found.x;
    EXPECT_NEAR(found.x[t], track.x(8520), 0.3);
    EXPECT_NEAR(found.tx[t], track.tx + track.turn, 4e-4);
    EXPECT_NEAR(found.y[t], track.ty * 8520, 3);
    EXPECT_NEAR(found.ty[t], track.ty, 5e-3);
  }
}

TEST_P(ScifiChain, NoiseOfAnyDensityGivesOneResultOrAFlag) {
  job.sequence = sequence_of({"scifi_decode", "scifi_tracks"});
  std::mt19937 random(2);
  Events events;
  for (const int per_board : {1, few_on_simt(30, 12), 700}) {
    std::vector<OwnedBank> banks;
    for (int board = 0; board < 160; ++board) {
      std::vector<uint16_t> words(2 + per_board);
      for (uint16_t& one : std::span(words).subspan(2)) one = random() % (16 << 9) & ~1;
      banks.push_back({scifi::bank, 5, board, bytes_of(words)});
    }
    events.push_back(join(banks));
  }
  events.push_back(join({bank_of(5, std::vector<uint16_t>(700, 40))}));
  const auto outcomes = job.run(events).events;
  EXPECT_EQ(outcomes, (Trial{"cpu", job.sequence, {1, 1}}.run(events).events));
  EXPECT_EQ(outcomes[1].cause, Cause::none);
  EXPECT_NE(outcomes[2].cause, Cause::none);
  EXPECT_EQ(outcomes[3].cause, Cause::too_many_combinations);
}

TEST(LongTrackPhysics, HoldsForBothPolarities) {
  for (const float polarity : {-1.F, 1.F}) {
    LhcbGeometry geometry = nominal_geometry();
    geometry.polarity = polarity;
    const auto figures = Trial{.sequence = load_sequence("hlt1_pp", {}), .geometry = &geometry}.validate(
        drain(LhcbSimulation(geometry, {.seed = 31, .events = 60, .signal = {0.5}})));
    const auto& tracks = figures["long_tracks"];
    EXPECT_GT(tracks["efficiency"]["long"], 0.78);
    EXPECT_GT(tracks["efficiency"]["long_p5"], 0.91);
    EXPECT_LT(tracks["fake_rate"], 0.05);
    EXPECT_GT(tracks["right_charge"], 0.99);
    EXPECT_LT(tracks["momentum_resolution"], 0.007);
    for (const auto& width : figures["long_fit"]["pull_width"]) EXPECT_NEAR(width, 1, 0.15);
    EXPECT_LT(figures["muon_id"]["misidentification_rate"], 0.04);
    EXPECT_GT(figures["electron_id"]["efficiency"], 0.6);
  }
}

TEST(LongTrackPhysics, TenTimesThePileUpIsReconstructedOrFlagged) {
  for (const Outcome& outcome :
       Trial{.sequence = load_sequence("hlt1_pp", {})}.run(simulated({.events = 2, .pile_up = 76})).events) {
    if (outcome.cause == Cause::none) {
      EXPECT_GT(outcome.read<LongTracks>().size, 0);
    } else {
      EXPECT_CONTAINS(outcome.reason, "past the limit");
    }
  }
}

}  // namespace
}  // namespace sluice::test::scifi_test
