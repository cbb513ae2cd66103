// The ITS vertex finder and tracker: physics floors on the shared samples, and hard inputs.
#include <set>

#include "device/common/fit_status.h"
#include "device/its/collections.h"
#include "host/detectors/detector.h"
#include "test/support/its_events.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::its_tracks_test {
namespace {

nlohmann::ordered_json validated(const Events& events) {
  const Backend backend = open_backend("cpu");
  const Engine engine(backend, load_sequence("its"), {.streams = 1});
  const auto detector = make_detector("its", {}, "test");
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  const auto validation = detector->validation(engine.sequence(), {complain, complain});
  MemorySource source(events);
  const RunOptions options{.keep_collections = true, .keep_whole_events = true};
  EXPECT_EQ(engine.run(source, detector->conditions(), options, {validation.get()}).flagged, 0);
  return validation->summary().at("its_tracks");
}

TEST(ItsPhysics, CentralEventsAreAsGoodAsRequired) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto tracks = validated(its_sample("pbpb_central"));
  EXPECT_GE(tracks.at("efficiency").at("all"), 0.86);
  EXPECT_GE(tracks.at("efficiency").at("pt_100_200"), 0.55);
  EXPECT_GE(tracks.at("efficiency").at("pt_above_1000"), 0.97);
  EXPECT_LE(tracks.at("fake_rate"), 0.08);
  EXPECT_LE(tracks.at("clone_rate"), 0.005);
}

TEST(ItsPhysics, PileUpIsAsGoodAsRequired) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto tracks = validated(its_sample("pbpb_pileup4"));
  EXPECT_GE(tracks.at("efficiency").at("all"), 0.80);
  EXPECT_LE(tracks.at("fake_rate"), 0.12);
}

TEST(ItsPhysics, DeadChipsCostLittle) {
  Adjustments dead;
  dead.parts["its"].dead.share = static_cast<uint32_t>(0.03 * 0x1p32);
  // The finder is not told which they are.
  const auto tracks = validated(drain(
      std::move(*make_detector("its", {}, "test")->adjusted(dead)->simulate({.events = 1, .seed = 31}))));
  EXPECT_GE(tracks.at("efficiency").at("six_or_more"), 0.90);
  EXPECT_LE(tracks.at("fake_rate"), 0.05);
}

TEST(ItsPhysics, EveryPbPbVertexIsFoundWithin50Micrometres) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  Trial job{.sequence = load_sequence("its")};
  job.sequence.algorithms.resize(3);
  for (const char* sample : {"pbpb_central", "pbpb_pileup4"}) {
    for (Outcome outcome : job.run(its_sample(sample)).events) {
      const auto given = outcome.read<ItsVertices>();
      const std::multiset<float> true_z(given.z, given.z + given.size);
      outcome.tables.erase(outcome.tables.begin(), outcome.tables.end() - 1);
      const auto found = outcome.read<ItsVertices>();
      ASSERT_EQ(found.size, true_z.size());
      for (int v = 0; const float z : true_z) EXPECT_NEAR(found.z[v++], z, 0.05);
    }
  }
}

class ItsTracker : public OnBackend {
 protected:
  ItsTracker() {
    job.sequence = load_sequence(
        "its", {"its_decode.max_clusters=5000", "its_index.max_views=20000", "its_tracks.first_min_pt=90"});
    job.engine.batch_events = 2;
  }

  // Each track as the places of its clusters, which do not depend on their order in the input.
  static std::set<std::vector<float>> tracks_of(const Outcome& outcome) {
    EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
    const auto clusters = outcome.read<ItsClusters>();
    const auto ids = outcome.read<TrackHits>();
    EXPECT_EQ(std::set(ids.id, ids.id + ids.size).size(), ids.size) << "tracks share a cluster";
    std::set<std::vector<float>> tracks;
    const auto found = outcome.read<ItsTracks>();
    for (int t = 0; t < found.size; ++t) {
      std::vector<float> places;
      for (int h = found.hits[t].begin; h < found.hits[t].end; ++h)
        places.insert(places.end(), {clusters.x[ids.id[h]], clusters.z[ids.id[h]]});
      tracks.insert(places);
    }
    return tracks;
  }

  // From two collisions, on the seam and on the edges of bins.
  static ItsHits two_collisions() {
    ItsHits clusters;
    for (int t = 0; t < 32; ++t)
      add_helix(clusters, (t >> 1) * turn / 16, 0.05 * t - 0.8, t % 4 < 2 ? 4000 : -4000, t % 2 * 30);
    return clusters;
  }
};
SLUICE_ON_EVERY_BACKEND(ItsTracker);

TEST_P(ItsTracker, FindsItsOwnVerticesAndTheirTracksInAnyOrder) {
  ItsHits clusters = two_collisions();
  const Event event = its_event(clusters, {});
  std::ranges::reverse(clusters);
  const Result result = job.run({event, its_event(clusters, {})});
  EXPECT_EQ(tracks_of(result.events[0]).size(), 32);
  EXPECT_EQ(tracks_of(result.events[0]), tracks_of(result.events[1]));
  EXPECT_EQ(result.events[0], (Trial{"cpu", job.sequence, job.engine}.run_one(event)));
}

TEST_P(ItsTracker, ATrackMayLackAnyOneLayer) {
  job.sequence.set("its_vertices.source=input");
  ItsHits clusters;
  for (int t = 0; t < its::layers; ++t) {
    add_helix(clusters, 0.8 * t, 0.1 * t - 0.3, t % 2 == 0 ? 4000 : -2000);
    clusters.erase(clusters.end() - its::layers + t);
  }
  const Outcome outcome = job.run_one(its_event(clusters));
  const auto tracks = outcome.read<ItsTracks>();
  ASSERT_EQ(tracks.size, its::layers);
  for (int t = 0; t < tracks.size; ++t) {
    EXPECT_EQ(tracks.hole[t], t);
    EXPECT_EQ(tracks.hits[t].size(), its::layers - 1);
    EXPECT_EQ(tracks.status[t], fit_good);
    EXPECT_NEAR(tracks.pt[t] / (0.5 * 0.299792458 * (t % 2 == 0 ? 4000 : 2000)), 1, 0.02);
  }
  job.sequence.set("its_tracks.max_holes=0");
  EXPECT_TRUE(tracks_of(job.run_one(its_event(clusters))).empty());
}

TEST_P(ItsTracker, EmptyEventsAndTwoEmptyLayersGiveNoTracks) {
  ItsHits gap = two_collisions();
  std::erase_if(gap, [](const its::Cluster& cluster) { return cluster.layer == 4 || cluster.layer == 5; });
  for (const Outcome& outcome : job.run({{}, its_event(gap), its_event({gap[0]})}).events)
    EXPECT_TRUE(tracks_of(outcome).empty());
}

TEST_P(ItsTracker, CoincidentTracksGiveOneOrAFlag) {
  job.sequence.set("its_vertices.source=input");
  job.sequence.set("its_tracks.rounds=1");
  job.sequence.set("its_tracks.heavy_scattering=1");
  job.sequence.set("its_tracks.max_holes=0");
  job.sequence.set("its_tracks.max_combinations=" + std::to_string(few_on_simt(500000000, 5000)));
  const auto copies = [](int n) {
    ItsHits clusters;
    for (int copy = 0; copy < n; ++copy) add_helix(clusters, 1, 0.5, 2000);
    return its_event(clusters);
  };
  const Result result = job.run({copies(2), copies(200)});
  EXPECT_EQ(tracks_of(result.events[0]).size(), 1);
  EXPECT_EQ(result.events[0], (Trial{"cpu", job.sequence, job.engine}.run_one(copies(2))));
  EXPECT_EQ(result.events[1].cause, Cause::too_many_combinations);
}

}  // namespace
}  // namespace sluice::test::its_tracks_test
