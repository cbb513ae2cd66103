// Inputs of the kinds that have crashed other triggers, or made them lose data in silence, for LHCb's chain.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "test/support/trial.h"

namespace sluice::test::hard_inputs_test {
namespace {

using std::numbers::pi;

Path from_origin(double azimuth, double slope, double z = 0) {
  return straight({0, 0, z}, slope * std::cos(azimuth), slope * std::sin(azimuth));
}

int sensor_of(uint32_t id) { return static_cast<int>(id >> 18 & 0xFF); }

Ids joined(Ids velo_hits, const Ids& ut_hits) {
  velo_hits.insert(velo_hits.end(), ut_hits.begin(), ut_hits.end());
  return velo_hits;
}

// A particle of 10 GeV that crosses all four UT layers.
const Path& stiff_particle() {
  static const Path path = bent({0, 0, 0}, 0.06, 0.05, 1e-4);
  return path;
}

// No two of these hits are neighbours. One sensor holds 12,288.
void add_grid(Readout& readout, int sensor, int n) {
  for (int i = 0; i < n; ++i) readout.add_cluster(sensor, i % 192 * 16, i / 192 * 16);
}

void add_collision(Readout& readout, double z, int tracks) {
  for (int t = 0; t < tracks; ++t)
    readout.cross_velo(from_origin(2 * pi * t / tracks + 0.011 * z + 0.1, 0.15, z));
}

// What holds for any input whatever.
void expect_sound(const Outcome& outcome) {
  expect_finite(outcome);
  const auto tracks = outcome.read<VeloTracks>();
  for (int t = 0; t < tracks.size; ++t) {
    ASSERT_GT(tracks.var_position[t], 0);
    ASSERT_GT(tracks.var_slope[t], 0);
    ASSERT_GE(tracks.hits[t].size(), 3);
  }
  const auto vertices = outcome.read<Vertices>();
  for (int v = 0; v < vertices.size; ++v) ASSERT_GT(vertices.var_z[v], 0);

  const auto clusters = outcome.read<VeloClusters>();
  const auto strips = outcome.read<UtHits>();
  Ids decoded(clusters.lhcb_id, clusters.lhcb_id + clusters.size);
  decoded.insert(decoded.end(), strips.lhcb_id, strips.lhcb_id + strips.size);
  std::sort(decoded.begin(), decoded.end());
  for (const auto& lists : {outcome.velo_tracks(), outcome.ut_tracks()}) {
    for (const Ids& hits : lists) {
      for (const uint32_t id : hits)
        ASSERT_TRUE(std::binary_search(decoded.begin(), decoded.end(), id)) << id;
    }
  }
}

class HardInputs : public OnBackend {
 protected:
  // Both start with all of velo_ut. These events have no ECAL, whose many blocks take simt long.
  HardInputs() {
    job.sequence = job.backend == "simt" ? sequence_of({"velo_decode", "velo_tracks", "vertices", "ut_decode",
                                                        "ut_tracks", "fitted_tracks", "two_track_vertices"})
                                         : load_sequence("hlt1", {"busy_event_cut.max_bytes=2000000000"});
  }

  // Runs the events between two ordinary ones, which must not notice. Every result must be sound, and equal
  // to that of the cpu back end with each event alone.
  [[nodiscard]] std::vector<Outcome> run(Events events) const {
    Readout ordinary;
    ordinary.cross_velo(stiff_particle());
    ordinary.cross_ut(stiff_particle());
    events.insert(events.begin(), ordinary.event());
    events.push_back(ordinary.event());
    Trial alone = job;
    alone.backend = "cpu";
    alone.engine = {1, 1};
    const std::vector<Outcome> outcomes = job.run(events).events;
    EXPECT_EQ(outcomes, alone.run(events).events);
    EXPECT_EQ(outcomes.front().ut_tracks().size(), 1);
    EXPECT_EQ(outcomes.front(), outcomes.back());
    for (const Outcome& outcome : outcomes) expect_sound(outcome);
    return {outcomes.begin() + 1, outcomes.end() - 1};
  }
  [[nodiscard]] Outcome run(const Readout& readout) const { return run(Events{readout.event()}).at(0); }

  template <class Collection>
  void expect_capacity(const std::string& parameter, int n, const std::function<void(Readout&, int)>& add) {
    job.sequence.set(fmt::format("{}={}", parameter, n));
    Events events;
    for (const int entries : {n - 1, n, n + 1, 10 * n}) {
      Readout readout;
      add(readout, entries);
      events.push_back(readout.event());
    }
    const std::vector<Outcome> outcomes = run(events);
    EXPECT_EQ(outcomes[0].read<Collection>().size, n - 1) << outcomes[0].reason;
    EXPECT_EQ(outcomes[1].read<Collection>().size, n) << outcomes[1].reason;
    EXPECT_EQ(outcomes[2].cause, Cause::too_many_rows) << outcomes[2].reason;
    EXPECT_NE(outcomes[3].cause, Cause::none);
  }

  std::mt19937 random{1};
};
SLUICE_ON_EVERY_BACKEND(HardInputs);

TEST_P(HardInputs, EmptyBanksAndNoEvents) {
  EXPECT_EQ(run(Readout{{{0, {}}}, {}, {{0, {}}}}), job.run_one({}));
  for (const uint64_t repeat : {0, 3}) {
    job.options.repeat = repeat;
    EXPECT_EQ(job.run({}).summary.batches, 0);
  }
}

TEST_P(HardInputs, OneHitInTheWholeDetector) {
  Readout cluster, pixel, strip;
  cluster.add_cluster(207, 3071, 1023);
  pixel.add_super_pixel(0, 0, 0, 1);
  strip.add_strip(nominal_geometry().ut_sectors.back(), 2047);
  for (const Outcome& outcome : run({cluster.event(), pixel.event(), strip.event()})) {
    EXPECT_EQ(outcome.read<VeloClusters>().size + outcome.read<UtHits>().size, 1) << outcome.reason;
    EXPECT_EQ(outcome.read<VeloTracks>().size, 0);
  }
}

TEST_P(HardInputs, ALayerWithoutHitsLeavesTheTrackFromTheOthers) {
  Events events;
  std::vector<Ids> expected;
  for (int layer = 0; layer < ut::layers; ++layer) {
    Readout readout;
    Ids hits = readout.cross_velo(stiff_particle());
    const auto dead = hits.end() - 4 - layer;
    readout.retina.erase(sensor_of(*dead));
    hits.erase(dead);
    expected.push_back(joined(hits, readout.cross_ut(stiff_particle(), layer)));
    events.push_back(readout.event());
  }
  const std::vector<Outcome> outcomes = run(events);
  for (int layer = 0; layer < ut::layers; ++layer)
    EXPECT_EQ(outcomes[layer].ut_tracks(), std::vector<Ids>{expected[layer]}) << "layer " << layer;
}

TEST_P(HardInputs, RetinaClustersAtTheLimit) {
  expect_capacity<VeloClusters>("velo_decode.max_clusters", 128,
                                [](Readout& r, int n) { add_grid(r, 100, n); });
}

TEST_P(HardInputs, PixelClustersAtTheLimit) {
  expect_capacity<VeloClusters>("velo_decode.max_clusters", 128, [](Readout& readout, int n) {
    for (int i = 0; i < n; ++i) readout.add_super_pixel(100, i / 64, i % 64, 1);
  });
}

TEST_P(HardInputs, UtHitsAtTheLimit) {
  expect_capacity<UtHits>("ut_decode.max_hits", 128, [](Readout& readout, int n) {
    for (int i = 0; i < n; ++i) readout.add_strip(nominal_geometry().ut_sectors[500], i);
  });
}

TEST_P(HardInputs, TracksAtTheLimit) {
  expect_capacity<VeloTracks>("velo_tracks.max_tracks", 8, [](Readout& r, int n) { add_collision(r, 0, n); });
}

TEST_P(HardInputs, VerticesAtTheLimit) {
  expect_capacity<Vertices>("vertices.max_vertices", 3, [](Readout& readout, int n) {
    for (int v = 0; v < n; ++v) add_collision(readout, 9. * v - 130, 7);
  });
}

// `candidates` is a physics cut: past it a track may be lost, but never without a count.
TEST_P(HardInputs, MoreUtCandidatesThanAreKept) {
  constexpr int kept = 8;
  job.sequence.set(fmt::format("ut_tracks.candidates={}", kept));
  const Sequence sequence = resolve(job.sequence, open_backend("cpu"));
  const auto counter = std::ranges::find(sequence.slots, "narrowed", &Slot::name) - sequence.slots.begin();
  for (const int hits : {kept - 1, kept, kept + 1, 10 * kept}) {
    Readout readout;
    const Ids velo_hits = readout.cross_velo(stiff_particle());
    // Copies, so that all tie.
    for (int h = 1; h < hits; ++h) readout.cross_ut(stiff_particle());
    const Ids expected = joined(velo_hits, readout.cross_ut(stiff_particle()));
    const std::vector<Ids> tracks = run(readout).ut_tracks();
    EXPECT_TRUE(tracks == std::vector<Ids>{expected} || (hits > kept && tracks.empty())) << hits;
    EXPECT_EQ(job.run({readout.event()}).summary.totals.at(counter) > 0, hits > kept) << hits;
  }
}

TEST_P(HardInputs, NoHitNumberWrapsAt16Bits) {
  job.sequence.set("velo_decode.max_clusters=65535");
  job.sequence.set("ut_decode.max_hits=65535");
  Readout quiet;
  const Ids velo_hits = quiet.cross_velo(stiff_particle());
  const Ids expected = joined(velo_hits, quiet.cross_ut(stiff_particle()));

  // The noise sorts before the track. It is in four module pairs too far apart to seed tracks, and in the
  // far half of the UT's first layer.
  const auto noisy = [&](int clusters, int strips) {
    Readout readout = quiet;
    for (int i = 0; i < 32; ++i) add_grid(readout, i / 8 * 24 + i % 8, (clusters + i) / 32);
    for (int quarters = 0; strips > 0; ++quarters) {
      for (const UtSector& sector : nominal_geometry().ut_sectors) {
        if (sector.layer == 0 && sector.x0 < -100 && strips-- > 0) readout.add_strip(sector, quarters);
      }
    }
    return readout.event();
  };
  const int most_clusters = 65535 - static_cast<int>(velo_hits.size());
  const int most_strips = 65535 - ut::layers;
  const std::vector<Outcome> outcomes =
      run({noisy(32768, 32768), noisy(0, most_strips), noisy(most_clusters, 0), noisy(most_clusters + 1, 0),
           noisy(0, most_strips + 1)});
  EXPECT_EQ(outcomes[0].ut_tracks(), std::vector<Ids>{expected}) << outcomes[0].reason;
  EXPECT_EQ(outcomes[1].ut_tracks(), std::vector<Ids>{expected}) << outcomes[1].reason;
  EXPECT_TRUE(outcomes[2].ut_tracks() == std::vector<Ids>{expected} ||
              outcomes[2].cause == Cause::too_many_combinations);
  EXPECT_EQ(outcomes[3].cause, Cause::too_many_rows);
  EXPECT_EQ(outcomes[4].cause, Cause::too_many_rows);
}

TEST_P(HardInputs, NearlyCollinearTracksEndInAResultOrAFlag) {
  Readout jet;
  std::normal_distribution<double> spread(0, 3e-4);
  for (int t = 0; t < 200; ++t) {
    const double tx = 0.06 + spread(random);
    const Path path = bent({0, 0, 0}, tx, 0.05 + spread(random), 1e-5);
    jet.cross_velo(path);
    jet.cross_ut(path);
  }
  const Outcome outcome = run(jet);
  EXPECT_TRUE(outcome.cause == Cause::too_many_combinations || !outcome.velo_tracks().empty());
  job.sequence.set("velo_tracks.max_combinations=100");
  EXPECT_EQ(run(jet).cause, Cause::too_many_combinations);
}

TEST_P(HardInputs, EveryChannelFired) {
  // A bank holds at most two thirds of a sensor's super-pixels.
  Readout sensor, pixels, clusters, strips;
  const int columns = few_on_simt(255, 31);
  for (int i = 0; i < columns * 64; ++i) sensor.add_super_pixel(0, i / 64, i % 64, 0xFF);
  add_grid(clusters, 0, 12288);
  for (int s = 0; s < velo::sensors; ++s) {
    pixels.pixels[s] = sensor.pixels[0];
    clusters.retina[s] = clusters.retina[0];
  }
  for (const UtSector& sector : nominal_geometry().ut_sectors) {
    for (int strip = 0; strip < ut::strips; ++strip) strips.add_strip(sector, 4 * strip);
  }
  const std::vector<Outcome> outcomes =
      run({sensor.event(), pixels.event(), clusters.event(), strips.event()});
  ASSERT_EQ(outcomes[0].read<VeloClusters>().size, 1) << outcomes[0].reason;
  EXPECT_EQ(outcomes[0].read<VeloClusters>().lhcb_id[0], velo::lhcb_id_prefix | (columns - 1) << 8 | 127);
  for (int i = 1; i < 4; ++i) EXPECT_EQ(outcomes[i].cause, Cause::too_many_bytes) << outcomes[i].reason;
}

// Just inside the limits on hits, so that only the searches' own bounds are left.
TEST_P(HardInputs, DenseNoiseEndsInAResultOrAFlag) {
  const int n = few_on_simt(59000, 9000);
  Readout even, copies;
  for (int i = 0; i < n; ++i) {
    const auto word = static_cast<int>(random() % (3072 << 10));
    even.add_cluster(i % velo::sensors, word >> 10, word & 1023);
    if (i % 2 == 0) even.add_strip(nominal_geometry().ut_sectors[i / 2 % ut::sectors], word & 2047);
  }
  for (int i = 0; i < n / 30; ++i) copies.cross_velo(stiff_particle());
  for (const Outcome& outcome : run({even.event(), copies.event()})) {
    EXPECT_TRUE(outcome.cause == Cause::too_many_combinations || outcome.cause == Cause::too_many_rows ||
                outcome.read<VeloClusters>().size > 0)
        << outcome.reason;
  }
}

TEST_P(HardInputs, LoopersAndTracksThroughEveryModule) {
  Readout looper, parallel, overlapping;
  looper.cross_velo([](double z) { return Vector3{15 * std::cos(z / 200), 15 * std::sin(z / 200), z}; },
                    true);
  // Along the beam, so that no point is nearest to it.
  const Ids all_pairs = parallel.cross_velo(straight({15, 3, -1000}, 0, 0));
  ASSERT_EQ(all_pairs.size(), velo::pairs);
  // Somewhere round the beam, sensors overlap.
  size_t hits = 0;
  for (int step = 0; step < 2000 && hits < size_t{2} * velo::pairs; ++step) {
    const double x = std::cos(pi * step / 1000), y = std::sin(pi * step / 1000);
    overlapping = {};
    hits = overlapping.cross_velo(straight({12 * x, 12 * y, -1000}, 1e-5 * x, 1e-5 * y), true).size();
  }
  ASSERT_GE(hits, 2 * velo::pairs);

  const std::vector<Outcome> outcomes = run({looper.event(), parallel.event(), overlapping.event()});
  EXPECT_EQ(outcomes[0].cause, Cause::none);
  EXPECT_EQ(outcomes[1].velo_tracks(), std::vector<Ids>{all_pairs});
  EXPECT_FALSE(outcomes[2].velo_tracks().empty());
}

TEST_P(HardInputs, OrderOfBanksAndWordsChangesNothing) {
  for (const VeloReadout kind : {VeloReadout::retina, VeloReadout::pixel}) {
    const Event event = simulated({.events = 1, .velo = kind})[0];
    std::vector<OwnedBank> banks = split(event);
    std::ranges::shuffle(banks, random);
    for (OwnedBank& bank : banks) {
      if (bank.type == ut::bank) {
        auto* halves = reinterpret_cast<uint16_t*>(bank.payload.data());
        std::shuffle(halves + 2, halves + 2 + halves[0], random);
      } else if (bank.type == velo::retina_bank || bank.type == velo::pixel_bank) {
        auto* words = reinterpret_cast<uint32_t*>(bank.payload.data());
        std::shuffle(words + 1, words + 1 + words[0], random);
      }
    }
    const std::vector<Outcome> outcomes = run({event, join(banks)});
    EXPECT_FALSE(outcomes[0].ut_tracks().empty());
    EXPECT_EQ(outcomes[0], outcomes[1]);
  }
}

TEST_P(HardInputs, AChannelThatComesTwiceIsDecodedTwice) {
  Readout twice, pixels;
  size_t velo_hits = 0;
  for (int copy = 0; copy < 2; ++copy) {
    velo_hits += twice.cross_velo(stiff_particle()).size();
    twice.cross_ut(stiff_particle());
  }
  // Rows 0 and 1, and twice row 2 of them: the mean is 1.25.
  pixels.add_super_pixel(5, 10, 0, 0b0111);
  pixels.add_super_pixel(5, 10, 0, 0b0100);
  Readout mean;
  mean.add_cluster(5, 4 * 20, 5);

  const std::vector<Outcome> outcomes = run({twice.event(), pixels.event(), mean.event()});
  EXPECT_EQ(outcomes[0].read<VeloClusters>().size, velo_hits);
  EXPECT_EQ(outcomes[0].read<UtHits>().size, 2 * ut::layers);
  EXPECT_FALSE(outcomes[0].ut_tracks().empty());
  ASSERT_EQ(outcomes[1].read<VeloClusters>().size, 1);
  EXPECT_EQ(outcomes[1].read<VeloClusters>().x[0], outcomes[2].read<VeloClusters>().x[0]);
  EXPECT_EQ(outcomes[1].read<VeloClusters>().y[0], outcomes[2].read<VeloClusters>().y[0]);
}

TEST_P(HardInputs, TracksOnSeamsAndBinEdgesAreFoundWhole) {
  std::vector<Path> paths;
  for (const double azimuth : {0., -1e-8, 1e-8, pi, -pi, pi / 2, -pi / 2, pi / 4, -3 * pi / 4})
    paths.push_back(from_origin(azimuth, 0.08));
  // These cross y = 0 between their hits.
  for (const double tx : {0.08, -0.08}) {
    for (const double y : {0.1, -0.1}) paths.push_back(straight({0, y, 0}, tx, -y / 200));
  }
  for (int bin = 1; bin < velo::azimuth_bins / 2; bin += few_on_simt(1, 16)) {
    const double x = 1 - 4. * bin / velo::azimuth_bins;
    paths.push_back(from_origin(std::atan2(1 - std::abs(x), x), 0.08));
  }
  Events events;
  std::vector<Ids> expected;
  for (const Path& path : paths) {
    Readout readout;
    Ids hits = readout.cross_velo(path);
    // A track can pass between two sensors, and no seed starts across such a gap. So it ends there.
    int pair = readout.retina.begin()->first / 8;
    std::erase_if(readout.retina, [&](const auto& bank) { return bank.first / 8 != pair++; });
    std::erase_if(hits, [&](uint32_t id) { return !readout.retina.contains(sensor_of(id)); });
    expected.push_back(hits);
    events.push_back(readout.event());
  }
  const std::vector<Outcome> outcomes = run(events);
  for (size_t i = 0; i < paths.size(); ++i)
    EXPECT_EQ(outcomes[i].velo_tracks(), std::vector<Ids>{expected[i]}) << i;
}

TEST_P(HardInputs, AnyMomentumAndNoFieldGiveFiniteResults) {
  Events events;
  for (const double qop : {0., 1e-6, -1e-6, 1e-5, 1 / 1500., -1 / 300., 1 / 50.}) {
    Readout readout;
    const Path path = bent({0, 0, 0}, 0.06, 0.05, qop);
    readout.cross_velo(path);
    readout.cross_ut(path);
    events.push_back(readout.event());
  }
  const std::vector<Outcome> outcomes = run(events);
  for (int stiff = 0; stiff < 4; ++stiff) {
    const auto tracks = outcomes[stiff].read<UtTracks>();
    ASSERT_EQ(tracks.size, 1) << stiff;
    EXPECT_LT(std::abs(tracks.qop[0]), 2e-5);
  }
  LhcbGeometry no_field = nominal_geometry();
  no_field.field_integral.fill(0);
  job.geometry = &no_field;
  for (const Outcome& outcome : job.run(events).events) {
    EXPECT_EQ(outcome.cause, Cause::none);
    expect_sound(outcome);
  }
}

TEST_P(HardInputs, ABadBankFlagsItsEventWithDetectorSourceAndCause) {
  struct Kind {
    const char* detector;
    int type, version, sources;
    uint32_t good_word, word_past_the_last_channel;
  };
  const Kind kinds[]{
      {"VELO", velo::retina_bank, velo::retina_version, velo::sensors, 767 << 12, 768 << 12},
      {"VELO", velo::pixel_bank, velo::pixel_version, velo::sensors, 383 << 14 | 1, 384 << 14 | 1},
      {"UT", ut::bank, ut::bank_version, ut::boards, 2047, ut::slots_per_board << 11}};
  const int source = nominal_geometry().ut_sectors[0].board;
  Events events;
  std::vector<std::pair<Cause, std::string>> expected;
  for (const Kind& kind : kinds) {
    const auto add = [&](Cause cause, const std::vector<OwnedBank>& banks) {
      events.push_back(join(banks));
      expected.emplace_back(
          cause, cause == Cause::none
                     ? ""
                     : fmt::format("{} bank type {}, source {}:", kind.detector, kind.type, banks[0].source));
    };
    const auto with = [&](const std::vector<uint32_t>& words) {
      return OwnedBank{kind.type, kind.version, source, bytes_of(words)};
    };
    const OwnedBank good = with({1, kind.good_word});
    add(Cause::none, {good});
    add(Cause::repeated_bank, {good, good});
    add(Cause::bank_version, {{kind.type, kind.version + 9, source, good.payload}});
    add(Cause::bank_source, {{kind.type, kind.version, kind.sources, good.payload}});
    add(Cause::bank_source, {{kind.type, kind.version, 0xFFFF, good.payload}});
    add(Cause::channel, {with({1, kind.word_past_the_last_channel})});
    for (const uint32_t count : {3U, 0xFFFFU, 0xFFFFFFFFU})
      add(Cause::bank_length, {with({count, kind.good_word})});
    for (const size_t bytes : {0, 1, 3, 5})
      add(Cause::bank_length, {{kind.type, kind.version, source, std::vector<std::byte>(bytes)}});
  }
  const Event sound = events.front();
  events.emplace_back(sound.begin(), sound.end() - 1);
  expected.emplace_back(Cause::framing, "header");

  const std::vector<Outcome> outcomes = run(events);
  for (size_t i = 0; i < events.size(); ++i) {
    EXPECT_EQ(outcomes[i].cause, expected[i].first) << i << ": " << outcomes[i].reason;
    EXPECT_CONTAINS(outcomes[i].reason, expected[i].second);
  }
}

TEST_P(HardInputs, FlippedBitsGiveAFlagOrASoundResult) {
  Events events;
  for (const VeloReadout kind : {VeloReadout::retina, VeloReadout::pixel}) {
    const auto n = static_cast<uint64_t>(few_on_simt(100, 8));
    for (const Event& event : simulated({.seed = 8, .events = n, .pile_up = 2, .velo = kind})) {
      std::vector<OwnedBank> banks = split(event);
      for (int flips = 1 << random() % 6; flips > 0; --flips) {
        // Fuller banks are likelier, or most flips would only hit a count.
        std::vector<std::byte>* payload = nullptr;
        do payload = &banks[random() % banks.size()].payload;
        while (payload->size() <= random() % 40);
        const size_t bit = random() % (8 * payload->size());
        (*payload)[bit / 8] ^= std::byte{1} << bit % 8;
      }
      events.push_back(join(banks));
    }
  }
  const auto flagged =
      std::ranges::count_if(run(events), [](const Outcome& outcome) { return outcome.cause != Cause::none; });
  EXPECT_GT(flagged, 0);
  EXPECT_LT(flagged, events.size());
}

}  // namespace
}  // namespace sluice::test::hard_inputs_test
