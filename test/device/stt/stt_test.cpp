// The straw finder: the automaton against the expected states and the baseline, physics floors, and hard
// inputs.
#include <random>

#include "benchmarks/map_straw_finder.h"
#include "device/stt/collections.h"
#include "host/detectors/detector.h"
#include "host/detectors/stt/nominal_geometry.h"
#include "host/detectors/stt/simulation/transport.h"
#include "host/io/mdf/bank_arrays.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::stt_test {
namespace {

using Hits = std::vector<stt::Isochrone>;

const Straws& straws() {
  static const auto nominal = nominal_straws();
  return *nominal;
}

Event event_of(const Hits& hits) {
  Event event;
  append_bank_array(event, stt::isochrone_bank, stt::bank_version, hits, stt::isochrones_per_bank);
  return event;
}

Hits random_hits(double occupancy, int seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform;
  Hits hits;
  for (int tube = 1; tube < straws().id_count; ++tube) {
    if (uniform(random) < occupancy) hits.push_back({tube, 5 * uniform(random)});
  }
  return hits;
}

// A negative muon's exact isochrones.
Hits muon(Vector3 from, double pt, double phi, double slope, double tesla) {
  Particle particle{};
  particle.pdg = 13;
  particle.position = from;
  particle.momentum = pt * Vector3{std::cos(phi), std::sin(phi), slope};
  Random random(1, 0);
  Hits hits;
  for (const auto& crossing : stt::Transport(straws(), tesla, stt::Matter::none).follow(particle, random))
    hits.push_back({crossing.tube, static_cast<float>(crossing.distance)});
  return hits;
}

Events collisions(uint64_t events, double pile_up = 1) {
  return drain(std::move(
      *make_detector("stt", {}, "test")
           ->simulate({.events = events, .seed = 41, .given = {{"--pile-up", std::to_string(pile_up)}}})));
}

Ids touching_of(const Outcome& outcome, int cell) {
  const Range set = outcome.read<SttCells>().touching[cell];
  return {outcome.read<SttTouching>().tracklet + set.begin, outcome.read<SttTouching>().tracklet + set.end};
}

class SttSample : public testing::Test {
 protected:
  void load(const std::string& name) {
    const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
    const auto detector = make_detector("stt", job.geometry_folder, "test");
    detector->reading.with_truth = true;
    const auto file = detector->read({job.geometry_folder / (name + "_hits.csv.gz")}, {complain, complain});
    events = drain(std::move(*file));
  }

  Trial job{.sequence = load_sequence("stt"), .geometry_folder = reference_data() / "stt"};
  Events events;
};

TEST_F(SttSample, TheAutomatonGivesTheExpectedStates) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  for (const std::string name : {"pbarp", "muon"}) {
    load(name);
    const Csv expected(job.geometry_folder / (name + "_cells.csv.gz"));
    size_t row = 0;
    for (int event = 0; const Outcome& outcome : job.run(events).events) {
      const auto cells = outcome.read<SttCells>();
      for (int c = 0; c < cells.size; ++c, ++row) {
        ASSERT_EQ(event, expected.integer(row, "event"));
        ASSERT_EQ(cells.tube_id[c], expected.integer(row, "tube_id"));
        ASSERT_EQ(cells.degree[c], expected.integer(row, "degree"));
        ASSERT_EQ(cells.tracklet[c], expected.integer(row, "tracklet"));
        ASSERT_EQ(touching_of(outcome, c), expected.ids(row, "touching"));
      }
      ++event;
    }
    EXPECT_EQ(row, expected.size());
  }
}

TEST_F(SttSample, CollisionsAndMuonsAreAsGoodAsRequired) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  load("pbarp");
  const auto tracks = job.validate(events).at("stt_tracks");
  EXPECT_GE(tracks.at("efficiency").at("loose"), 0.92);
  EXPECT_GE(tracks.at("efficiency").at("strict"), 0.9);
  EXPECT_LE(tracks.at("fake_rate"), 0.06);
  EXPECT_LE(tracks.at("clone_rate"), 0.06);
  load("muon");
  EXPECT_GE(job.validate(events).at("stt_tracks").at("efficiency").at("strict"), 0.9);
}

TEST(SttPhysics, IsochronesResolveMomentumFarBetterThanTubeCentres) {
  const auto tracks = Trial{.sequence = load_sequence("stt")}.validate(collisions(300)).at("stt_tracks");
  const auto& resolution = tracks.at("resolution");
  EXPECT_LE(resolution.at("tracks").at("curvature").at("core"),
            resolution.at("tube_centres").at("curvature").at("core").get<double>() / 5);
  EXPECT_GE(tracks.at("efficiency").at("strict"), 0.88);
}

TEST(SttPhysics, FitsStayWithinTheirTubesUnderPileUp) {
  for (const Outcome& outcome : Trial{.sequence = load_sequence("stt")}.run(collisions(5, 15)).events) {
    const auto tracks = outcome.read<SttTracks>();
    for (int t = 0; t < tracks.size; ++t) {
      EXPECT_LT(tracks.rms[t], 2 * straws().tube_radius);
      EXPECT_LT(std::abs(tracks.tan_lambda[t]), 10);
    }
  }
}

class SttFinder : public OnBackend {
 protected:
  SttFinder() { job.sequence = load_sequence("stt"); }
};
SLUICE_ON_EVERY_BACKEND(SttFinder);

TEST_P(SttFinder, TheAutomatonAgreesWithTheBaselineAtAnyOccupancy) {
  job.sequence.algorithms.resize(2);
  size_t largest = 0;
  for (const double occupancy : {0.02, 0.2, 0.45, 1.}) {
    const Hits hits = random_hits(occupancy, 5);
    baseline::StrawStates expected = baseline::MapStrawFinder(straws()).run_automaton(hits);
    const Outcome outcome = job.run_one(event_of(hits));
    const auto cells = outcome.read<SttCells>();
    ASSERT_EQ(cells.size, hits.size());
    for (int c = 0; c < cells.size; ++c) {
      const int tube = cells.tube_id[c];
      ASSERT_EQ(cells.degree[c], expected.neighbours[tube].size());
      ASSERT_EQ(cells.tracklet[c], expected.tracklet.contains(tube) ? expected.tracklet[tube] : -1);
      ASSERT_EQ(touching_of(outcome, c), Ids(expected.touching[tube].begin(), expected.touching[tube].end()));
      largest = std::max(expected.touching[tube].size(), largest);
    }
  }
  EXPECT_GT(largest, 20);  // where the original gives up
}

TEST_P(SttFinder, RecoversHelicesFromTheBeamLine) {
  for (const double pt : {300., 600., 1500.}) {
    for (const double phi : {0., 0.9, std::numbers::pi}) {
      const Hits hits = muon({0, 0, 0}, pt, phi, 0.5, 2);
      const Outcome outcome = job.run_one(event_of(hits));
      const auto track = outcome.read<SttTracks>();
      ASSERT_EQ(track.size, 1) << pt << ' ' << phi;
      EXPECT_EQ(track.hits[0].size(), hits.size());
      EXPECT_NEAR(track.charge[0] * track.pt[0], -pt, 0.01 * pt);
      EXPECT_NEAR(track.tan_lambda[0], 0.5, 0.02);
      const double half_turn = std::asin(0.5 * track.curvature[0] * std::hypot(track.x[0], track.y[0]));
      EXPECT_NEAR(std::remainder(track.phi[0] - 2 * half_turn - phi, 2 * std::numbers::pi), 0, 5e-3);
      EXPECT_NEAR(track.z[0], half_turn / track.curvature[0], 2);
    }
  }
}

TEST_P(SttFinder, AnyMomentumGivesATrackAndAnyLayerMayBeEmpty) {
  Events events;
  for (const double pt : {50., 1e6}) events.push_back(event_of(muon({200, 0, 0}, pt, 0.1, 0.2, 2)));
  for (int dead = 0; dead < 26; dead += few_on_simt(1, 9)) {
    Hits hits = muon({0, 0, 0}, 600, 0.9, 0.5, 2);
    std::erase_if(hits, [&](const stt::Isochrone& hit) { return straws().layers[hit.tube] == dead; });
    events.push_back(event_of(hits));
  }
  for (int e = 0; const Outcome& outcome : job.run(events).events) {
    SCOPED_TRACE(e++);
    EXPECT_EQ(outcome.read<SttTracks>().size, 1) << "from " << outcome.read<SttHits>().size << " hits";
    expect_finite(outcome);
  }
}

TEST_P(SttFinder, ATrackAlongARowOfWiresIsFoundThoughNoTwoOfItsAxialCellsTouch) {
  Events events{event_of(muon({200, 0, 0}, 1e6, 0, 0.2, 2))};
  for (int row = 0; row < 6; row += few_on_simt(1, 4)) {
    const double phi = row * std::numbers::pi / 3;
    for (const double aside : {0., -3 * 5.05, 10 * 5.05, 45 * 5.05})
      events.push_back(event_of(muon(aside * Vector3{-std::sin(phi), std::cos(phi), 0}, 1e6, phi, 0.2, 2)));
  }
  for (int e = 0; const Outcome& outcome : job.run(events).events) {
    SCOPED_TRACE(e++);
    const auto tracks = outcome.read<SttTracks>();
    ASSERT_EQ(tracks.size, 1);
    EXPECT_GE(tracks.hits[0].size(), 0.9 * outcome.read<SttHits>().size);
    EXPECT_LT(std::abs(tracks.curvature[0]), 1e-5);
    expect_finite(outcome);
  }
}

TEST_P(SttFinder, ChordsCurlersAndRingsAreOneTrackEach) {
  const std::vector<Hits> particles{
      muon({-300, 300, 0}, 1000, -0.5, 0.1, 0),  // across the pipe's gap
      muon({-300, 300, 0}, 1000, -1.0, 0, 0),    // across the hole in the middle
      muon({200, 0, 0}, 40, 0, 0.3, 2),          // a curler of many turns
      muon({0, -200, 0}, 120, 0, 0.5, 2),        // round the whole ring
  };
  for (const Hits& hits : particles) {
    const Outcome outcome = job.run_one(event_of(hits));
    ASSERT_EQ(outcome.read<SttTracks>().size, 1) << &hits - particles.data();
    EXPECT_GE(outcome.read<SttTracks>().hits[0].size(), 0.9 * outcome.read<SttHits>().size);
  }
}

TEST_P(SttFinder, BackToBackParticlesAreTwoTracks) {
  Hits hits = muon({0, 0, 0}, 500, 0.3, 0, 2);
  std::ranges::copy(muon({0, 0, 0}, 500, 0.3 + std::numbers::pi, 0, -2), std::back_inserter(hits));
  EXPECT_EQ(job.run_one(event_of(hits)).read<SttTracks>().size, 2);
}

TEST_P(SttFinder, OnlyATubesFirstRecordCountsAndNoOtherOrder) {
  Hits hits = random_hits(0.01, 1);
  for (int t = 0; t < 6; ++t)
    std::ranges::copy(muon({0, 0, 0}, 200 + 100 * t, 0.2 * t, 0.4, 2), std::back_inserter(hits));
  const Outcome usual = job.run_one(event_of(hits));
  std::ranges::stable_sort(hits, {}, &stt::Isochrone::tube);
  hits.erase(std::ranges::unique(hits, {}, &stt::Isochrone::tube).begin(), hits.end());
  std::shuffle(hits.begin(), hits.end(), std::mt19937(2));
  hits.push_back({hits[0].tube, 4.9F});
  EXPECT_EQ(job.run_one(event_of(hits)), usual);
}

TEST_P(SttFinder, NoResultDependsOnBackEndBatchOrArena) {
  Events events = collisions(few_on_simt(200, 12));
  events.insert(events.begin(), {Event{}, collisions(1, 8).at(0), event_of({}), event_of({{7, 0}})});
  const Result usual = Trial{.sequence = load_sequence("stt")}.run(events);
  EXPECT_EQ(usual.summary.flagged, 0);
  for (const int fill : {0, 0xFF}) {
    job.options.arena_fill = fill;
    job.engine.batch_events = fill == 0 ? 1 : 64;
    EXPECT_EQ(job.run(events).events, usual.events);
  }
}

TEST_P(SttFinder, EveryStrawFiredAndBadEventsAreFlagged) {
  const Hits good = muon({0, 0, 0}, 400, 1, 0.5, 2);
  const Result result = job.run({event_of(random_hits(1, 1)), event_of(random_hits(0.4, 1)), event_of(good),
                                 event_of({{straws().id_count, 1}}), event_of({{0, 1}}), event_of({{5, -1}}),
                                 event_of({{5, NAN}})});
  EXPECT_EQ(result.events[0].cause, Cause::too_many_combinations);
  EXPECT_EQ(result.events[1].cause, Cause::too_many_combinations);
  EXPECT_EQ(result.events[2], job.run_one(event_of(good)));
  for (int e = 3; e < 7; ++e) EXPECT_EQ(result.events[e].cause, Cause::channel) << e;
}

}  // namespace
}  // namespace sluice::test::stt_test
