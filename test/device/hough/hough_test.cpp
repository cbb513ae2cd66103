// The Hough finder: physics floors, analytic helices, the dense transform, and hard inputs.
#include <random>
#include <set>

#include "benchmarks/dense_hough.h"
#include "device/common/fit_status.h"
#include "device/hough/collections.h"
#include "host/detectors/detector.h"
#include "host/io/mdf/bank_arrays.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::hough_test {
namespace {

using Hits = std::vector<hough::Hit>;
constexpr double pi = std::numbers::pi, mm_per_mev = 1 / (2 * 0.299792458);
constexpr std::array layer_radii{40., 70., 105., 145., 190., 240., 295., 350., 410., 470., 535., 600.};

Event event_of(const Hits& hits) {
  Event event;
  append_bank_array(event, hough::hit_bank, hough::bank_version, hits, hough::hits_per_bank);
  return event;
}

uint32_t add_hit(Hits& hits, int layer, double phi, double z) {
  const double r = layer_radii[layer];
  hits.push_back({static_cast<int>(hits.size()) + 1, layer, static_cast<float>(r * std::cos(phi)),
                  static_cast<float>(r * std::sin(phi)), static_cast<float>(z)});
  return hits.size();
}

// The sign of `pt` is the charge's.
Ids add_track(Hits& hits, double pt, double phi, double slope, double z0 = 0, int dead_layer = -1) {
  Ids ids;
  const double rho = -pt * mm_per_mev;
  for (int l = 0; l < std::ssize(layer_radii) && layer_radii[l] < 2 * std::abs(rho); ++l) {
    const double half_turn = std::asin(layer_radii[l] / (2 * rho));
    if (l != dead_layer) ids.push_back(add_hit(hits, l, phi + half_turn, z0 + slope * 2 * rho * half_turn));
  }
  return ids;
}

Events barrel12(uint64_t events, double pile_up = 1) {
  return drain(std::move(
      *make_detector("barrel12", {}, "test")
           ->simulate({.events = events, .seed = 77, .given = {{"--pile-up", std::to_string(pile_up)}}})));
}

Hits hits_of(const Event& event) {
  return read_bank_array<hough::Hit>(event, hough::hit_bank, hough::bank_version).value_or(Hits{});
}

std::multiset<Ids> tracks_of(const Outcome& outcome) {
  const auto lists = outcome.hit_lists<HoughTracks>();
  return {lists.begin(), lists.end()};
}

TEST(HoughPhysics, Barrel12IsAsGoodAsRequired) {
  const auto tracks = Trial{.sequence = load_sequence("hough")}.validate(barrel12(30)).at("hough_tracks");
  EXPECT_GE(tracks.at("efficiency").at("above_300_mev"), 0.99);
  EXPECT_LE(tracks.at("fake_rate").get<double>() + tracks.at("clone_rate").get<double>(), 0.005);
  const auto& resolution = tracks.at("resolution");
  for (const char* fit : {"circle_fit", "circle_fit_through_origin"}) {
    for (const char* value : {"radius", "phi"})
      EXPECT_LE(resolution.at("tracks").at(value).at("core"), resolution.at(fit).at(value).at("core"));
  }
}

nlohmann::ordered_json on_trackml(const std::vector<std::string>& assignments, float shift = 0) {
  const Backend backend = open_backend("cpu");
  const Engine engine(backend, load_sequence("hough", assignments), {.streams = 1});
  const auto detector = make_detector("barrel12", {}, "test");
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  detector->reading.with_truth = true;
  const auto file =
      detector->read({reference_data() / "trackml/barrel/event000001000-hits.csv.gz"}, {complain, complain});
  const auto validation = detector->validation(engine.sequence(), {complain, complain});
  std::vector<OwnedBank> banks = split(drain(std::move(*file)).at(0));
  for (OwnedBank& bank : banks) {
    if (bank.type != hough::hit_bank) continue;
    for (auto& hit : std::span(reinterpret_cast<hough::Hit*>(bank.payload.data()),
                               bank.payload.size() / sizeof(hough::Hit)))
      hit.z = std::min(hit.z + shift, hit.layer < 4 ? 492.F : 1085.F);
  }
  const Events events{join(banks)};
  MemorySource source(events);
  const RunOptions options{.keep_collections = true, .keep_whole_events = true};
  EXPECT_EQ(engine.run(source, detector->conditions(), options, {validation.get()}).flagged, 0);
  return validation->summary().at("hough_tracks");
}

TEST(HoughPhysics, TrackMlIsAsGoodAsRequiredWhereverItsCollisionsAre) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  for (const float shift : {0.F, 130.F}) {
    const auto tracks = on_trackml({}, shift);
    EXPECT_GE(tracks.at("efficiency").at("above_1_gev"), shift == 0 ? 0.99 : 0.96);
    EXPECT_LE(tracks.at("fake_rate"), 0.02);
  }
}

TEST(HoughPhysics, ALowerThresholdReachesMikadosScore) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto tracks = on_trackml({"hough_tracks.min_pt=150"});
  EXPECT_GE(tracks.at("score"), 0.802);
  EXPECT_LE(tracks.at("fake_rate"), 0.02);
}

TEST(HoughPhysics, TheDenseTransformFindsTheSameCircles) {
  Hits hits;
  for (int t = 0; t < 4; ++t) add_track(hits, (t % 2 == 0 ? 1 : -1) * (600 + 150 * t), 0.8 + t * pi / 2, 0.3);
  const auto circles = baseline::DenseHough({.slices = 1}).find(hits);
  const Outcome outcome = Trial{.sequence = load_sequence("hough")}.run_one(event_of(hits));
  const auto tracks = outcome.read<HoughTracks>();
  ASSERT_EQ(tracks.size, 4);
  for (int t = 0; t < tracks.size; ++t) {
    EXPECT_TRUE(std::ranges::any_of(circles, [&](const baseline::Circle& circle) {
      return std::hypot(circle.a - tracks.a[t], circle.b - tracks.b[t]) < 0.03 * tracks.radius[t];
    }));
  }
}

TEST(Threads, DevicesThatSplitEventsOrTakeTurnsGiveTheDigestOfOne) {
  Events events = barrel12(3);
  Hits bundle;
  for (int t = 0; t < 20; ++t) add_track(bundle, 5000, 3 + 1e-6 * t, 0.2);
  events.insert(events.begin() + 1, {event_of({}), event_of(bundle)});  // flagged in the last sector alone
  const SequenceFile sequence = load_sequence("hough", {"hough_tracks.max_combinations=20000"});
  const auto run = [&](const BackendChoice& choice, const EngineOptions& options) {
    const Backend backend(choice);
    MemorySource source(events);
    return Engine(backend, sequence, options)
        .run(source, make_detector("barrel12", {}, "test")->conditions(), {});
  };
  const RunSummary one = run({.name = "cpu"}, {});
  EXPECT_EQ(one.flagged, 1);
  EXPECT_EQ(run({.name = "simt", .all_devices = true}, {.batch_events = 1}).digest, one.digest);
  EXPECT_EQ(
      run({.name = "simt", .device = 3, .more_devices = {0, 1}}, {.batch_events = 2, .splits_events = true})
          .digest,
      one.digest);
  EXPECT_CONTAINS(refusal([&] { run({.name = "simt"}, {.splits_events = true}); }), "takes 2 to");
  EXPECT_CONTAINS(refusal([&] { run({.name = "simt", .more_devices = {4}}, {}); }), "no simt device 4");
}

TEST(Shares, TheirDigestsAddUpToThatOfTheWhole) {
  const Events events = barrel12(7);
  const Backend backend({.name = "cpu"});
  const Engine engine(backend, load_sequence("hough"), {.batch_events = 2});
  const auto digest = [&](const RunOptions& options) {
    MemorySource source(events);
    return engine.run(source, make_detector("barrel12", {}, "test")->conditions(), options).digest;
  };
  EXPECT_EQ(digest({.share = {0, 3}}) + digest({.repeat = 2, .share = {1, 3}}) + digest({.share = {2, 3}}),
            digest({}));
  EXPECT_EQ(digest({.max_events = 4}) + digest({.share = {.first = 4}}), digest({}));
}

TEST(HoughSequence, SectorsThatDoNotExistAreRefused) {
  const Trial job{.sequence = load_sequence("hough", {"hough_tracks.last_sector=4"})};
  EXPECT_CONTAINS(refusal([&] { (void)job.run({}); }), "below sectors");
}

class HoughFinder : public OnBackend {
 protected:
  HoughFinder() { set({}); }
  void set(const std::vector<std::string>& assignments) {
    job.sequence = load_sequence("hough", assignments);
  }
};
SLUICE_ON_EVERY_BACKEND(HoughFinder);

TEST_P(HoughFinder, RecoversHelicesFrom50MevTo1Tev) {
  set({"hough_tracks.min_pt=40", "hough_tracks.energy_loss=0"});
  for (const double pt : {50., -120., 300., -2000., 1e5, -1e6}) {
    Hits hits;
    add_track(hits, pt, 2.5, -0.7, 90);
    const Outcome outcome = job.run_one(event_of(hits));
    const auto track = outcome.read<HoughTracks>();
    ASSERT_EQ(track.size, 1) << pt;
    EXPECT_EQ(track.status[0], fit_good) << pt;
    EXPECT_NEAR(track.charge[0] * track.pt[0] / pt, 1, 2e-3);
    EXPECT_NEAR(track.phi[0], 2.5, 2e-4);
    EXPECT_NEAR(track.tan_lambda[0], -0.7, 2e-3);
    EXPECT_NEAR(track.z0[0], 90, 0.05);
    EXPECT_NEAR(track.radius[0] / (std::abs(pt) * mm_per_mev), 1, 2e-3);
    EXPECT_NEAR(track.a[0] / (pt * mm_per_mev), std::sin(2.5), 2e-3);
    EXPECT_NEAR(track.b[0] / (pt * mm_per_mev), -std::cos(2.5), 2e-3);
    EXPECT_GE(track.chi2[0], 0);
  }
}

TEST_P(HoughFinder, TracksOnTheSeamAndOnEveryBorderAreFoundOnce) {
  set({"barrel_index.slices=4"});
  Events events;
  std::vector<std::multiset<Ids>> expected;
  for (const double pt : {250., -900., 1e12}) {
    for (const double off : {0., -1e-8, 1e-3}) {
      // The fifth layer, whose hit decides the sector, or the start, is on the border. Slices meet at z = 0.
      for (const double turn_to_fifth : {0., std::asin(layer_radii[4] / (-2 * pt * mm_per_mev))}) {
        Hits hits;
        auto& tracks = expected.emplace_back();
        for (int q = -2; q < 2; ++q)
          tracks.insert(add_track(hits, pt, q * pi / 2 + off - turn_to_fifth, 0.1 * q, -19. * q));
        events.push_back(event_of(hits));
      }
    }
  }
  const Result result = job.run(events);
  for (size_t e = 0; e < events.size(); ++e) EXPECT_EQ(tracks_of(result.events[e]), expected[e]) << e;
}

TEST_P(HoughFinder, AnyOneLayerMayBeEmpty) {
  for (int dead = 0; dead < std::ssize(layer_radii); ++dead) {
    Hits hits;
    const std::multiset<Ids> expected{add_track(hits, 400, 1, 0.4, 0, dead),
                                      add_track(hits, -3000, -2, -1, 50, dead)};
    const Outcome outcome = job.run_one(event_of(hits));
    EXPECT_EQ(tracks_of(outcome), expected) << dead;
    EXPECT_NEAR(outcome.read<HoughTracks>().pt[0], 400, 8) << dead;
  }
}

TEST_P(HoughFinder, AnyTwoNeighbouringLayersMayBeEmpty) {
  for (int dead = 1; dead < std::ssize(layer_radii); ++dead) {
    Hits hits;
    Ids track = add_track(hits, 400, 1, 0.4, 0, dead);
    hits.erase(hits.begin() + dead - 1);
    track.erase(track.begin() + dead - 1);
    EXPECT_EQ(tracks_of(job.run_one(event_of(hits))), std::multiset{track}) << dead;
  }
}

TEST_P(HoughFinder, SectorsGiveTheTracksOfAWholeRunBetweenThem) {
  const Event event = barrel12(1, few_on_simt(10, 1)).at(0);
  set({"hough_tracks.sectors=7"});
  const auto whole = tracks_of(job.run_one(event));
  std::multiset<Ids> parts;
  for (const auto& [first, last] : {std::pair{"0", "0"}, {"1", "4"}, {"5", "-1"}}) {
    set({"hough_tracks.sectors=7", std::string("hough_tracks.first_sector=") + first,
         std::string("hough_tracks.last_sector=") + last});
    const auto part = tracks_of(job.run_one(event));
    EXPECT_LT(part.size(), whole.size());
    parts.insert(part.begin(), part.end());
  }
  EXPECT_EQ(parts, whole);
}

TEST_P(HoughFinder, NoResultDependsOnBackEndBatchArenaOrOrder) {
  Events events = barrel12(few_on_simt(12, 2));
  events.insert(events.begin(), {Event{}, barrel12(1, few_on_simt(20, 3)).at(0), event_of({})});
  events.push_back(event_of({{1, 4, 190, 0, 0}}));
  const Result usual = Trial{.sequence = load_sequence("hough")}.run(events);
  EXPECT_EQ(usual.summary.flagged, 0);
  for (const int fill : {0, 0xFF}) {
    job.options.arena_fill = fill;
    job.engine.batch_events = fill == 0 ? 1 : 16;
    EXPECT_EQ(job.run(events).events, usual.events);
  }
  Hits hits = hits_of(events[1]);
  std::shuffle(hits.begin(), hits.end(), std::mt19937(3));
  EXPECT_EQ(tracks_of(job.run_one(event_of(hits))), tracks_of(usual.events[1]));
}

TEST_P(HoughFinder, ASecondHitInALayerIsLeftFree) {
  Hits hits;
  const Ids track = add_track(hits, 700, 1, 0.2);
  for (const int l : {1, 4}) hits.push_back(hits[l]), hits.back().id += 100, hits.back().z += 0.1F;
  EXPECT_EQ(tracks_of(job.run_one(event_of(hits))), std::multiset{track});
}

TEST_P(HoughFinder, PivotsWithMoreCandidatesThanTheEventHasHitsFindTheirTracks) {
  Hits hits;
  for (int t = 0; t < few_on_simt(20, 8); ++t) add_track(hits, 5000, 1 + 1e-6 * t, 0.2);
  const Ids before = add_track(hits, 700, 0.3, 0.2), after = add_track(hits, 700, 1.5, 0.2);
  job.sequence.set("hough_tracks.max_combinations_per_hit=1e5");
  const auto tracks = tracks_of(job.run_one(event_of(hits)));
  EXPECT_TRUE(tracks.contains(before));
  EXPECT_TRUE(tracks.contains(after));
  EXPECT_GT(tracks.size(), 2);
}

TEST_P(HoughFinder, ATrackAfter70000HitsIsFound) {
  Hits hits;
  for (int i = 0; i < 70000; ++i) add_hit(hits, 9 + i % 3, 1 + 1e-5 * i, i % 1000);
  const Ids track = add_track(hits, 700, -1, 0.2);
  EXPECT_EQ(tracks_of(job.run_one(event_of(hits))), std::multiset{track});
}

TEST_P(HoughFinder, EventsPastALimitAreFlaggedAndTheirNeighboursUnchanged) {
  set({"barrel_decode.max_hits=2400", "hough_tracks.max_combinations=20000"});
  Hits one, bundle, too_many;
  const Ids track = add_track(one, 700, -1, 0.2);
  for (int t = 0; t < 200; ++t) add_track(too_many, 5000, 1 + 1e-6 * t, 0.2);
  for (int t = 0; t < 20; ++t) add_track(bundle, 5000, 1 + 1e-6 * t, 0.2);
  Hits stray = one, unknown = one;
  add_hit(too_many, 0, 0, 0);
  stray[3].x = NAN;
  unknown[3].layer = 12;
  const Result result =
      job.run({event_of(bundle), event_of(too_many), event_of(one), event_of(stray), event_of(unknown)});
  EXPECT_EQ(result.events[0].cause, Cause::too_many_combinations);
  EXPECT_NE(result.events[1].cause, Cause::none);
  EXPECT_EQ(tracks_of(result.events[2]), std::multiset{track});
  EXPECT_EQ(result.events[3].cause, Cause::channel);
  EXPECT_EQ(result.events[4].cause, Cause::channel);
}

}  // namespace
}  // namespace sluice::test::hough_test
