// Signal decays, the lines' efficiency on them, and the composite detector.
#include "device/its/readout.h"
#include "host/detectors/detector.h"
#include "host/detectors/its/truth.h"
#include "host/detectors/lhcb/truth.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "host/simulation/signal_decays.h"
#include "host/validation/line_validator.h"
#include "test/support/trial.h"

namespace sluice::test::signal_test {
namespace {

Events events_of(const char* detector, const SimulationOptions& options) {
  detector_type(detector, "test").check(options);
  return drain(std::move(*make_detector(detector, {}, "test")->simulate(options)));
}

double energy_of(const Particle& particle) {
  return std::hypot(norm(particle.momentum), species(particle.pdg).mass);
}

TEST(Signal, DecaysConserveEnergyMomentumAndCharge) {
  Random random(1, 0);
  for (int i = 0; i < 300; ++i) {
    std::vector<Particle> particles;
    generate_signal(*SignalChoice{1}.draw(random).value().decay, 0, {}, random, particles);
    Vector3 momentum = particles[0].momentum;
    double energy = energy_of(particles[0]);
    int charge = charge_of(particles[0].pdg);
    for (const Particle& particle : particles) {
      if (!particle.is_final()) continue;
      momentum = momentum - particle.momentum;
      energy -= energy_of(particle);
      charge -= charge_of(particle.pdg);
      EXPECT_GT(particle.momentum.z, 2.3 * std::sqrt(perp2(particle.momentum)));
    }
    EXPECT_NEAR(norm(momentum), 0, 1e-3);
    EXPECT_NEAR(energy, 0, 1e-3);
    EXPECT_EQ(charge, 0);
  }
}

TEST(Signal, BeautyHasItsLifetimeAndSpectrum) {
  Random random(2, 0);
  Moments c_t, pt;
  for (int i = 0; i < 1000; ++i) {
    std::vector<Particle> particles;
    generate_signal(*SignalChoice{1, SignalKind::beauty}.draw(random).value().decay, 0, {}, random,
                    particles);
    c_t.add(norm(particles[1].position) * species(particles[0].pdg).mass / norm(particles[0].momentum));
    pt.add(std::sqrt(perp2(particles[0].momentum)));
  }
  EXPECT_NEAR(c_t.mean().value_or(0), 0.47, 0.05);
  EXPECT_NEAR(pt.mean().value_or(0), 5500, 700);
}

TEST(Signal, MarksItsEventsAndLeavesTheOthersAlone) {
  const Events plain = events_of("lhcb", {.events = 16, .given = {{"--pile-up", "0.5"}}});
  const Events mixed = events_of(
      "lhcb",
      {.events = 16, .given = {{"--pile-up", "0.5"}, {"--signal", "charm"}, {"--signal-fraction", "0.5"}}});
  int marked = 0;
  for (size_t i = 0; i < mixed.size(); ++i) {
    const std::optional<SignalMark> mark = read_signal_mark(mixed[i]);
    EXPECT_EQ(mixed[i] == plain[i], !mark);
    if (!mark) continue;
    ++marked;
    EXPECT_EQ(mark->kind, SignalKind::charm);
    const auto tracks = std::ranges::count_if(
        read_truth(mixed[i]).value_or(LhcbTruth{}).particles,
        [](const TruthParticle& p) { return p.from_signal && p.from_charm && p.has_velo && p.has_ut; });
    EXPECT_TRUE(!mark->is_reconstructible || tracks >= 2);
  }
  EXPECT_NEAR(marked, 8, 6);
}

TEST(Signal, RefusesWhatItCannotMakeOrRead) {
  EXPECT_CONTAINS(refusal([] { events_of("stt", {.given = {{"--signal", "beauty"}}}); }), "--signal");
  EXPECT_CONTAINS(refusal([] { events_of("lhcb", {.given = {{"--signal-fraction", "1.5"}}}); }),
                  "between 0 and 1");
  EXPECT_CONTAINS(refusal([] { events_of("composite", {.given = {{"--pile-up", "51"}}}); }),
                  "between 0 and 50");
  EXPECT_CONTAINS(refusal([] { make_detector("composite", ".", "test"); }), "--geometry");
  Event event;
  append_signal_mark(event, {static_cast<SignalKind>(signal_names.size()), true});
  EXPECT_THROW(read_signal_mark(event), std::runtime_error);
}

TEST(LineValidator, CountsReconstructibleSignalAndLosesBusyEvents) {
  LineValidator validator(
      {.stages = {}, .slots = {}, .lines = {{"a", 0, Fires::always, -1, 1}, {"b", 0, Fires::always, -1, 1}}},
      2);
  const SignalMark good{SignalKind::beauty, true};
  validator.add(good, {.fired = 3, .passed = 1});
  validator.add(good, {.fired = 0, .passed = 0, .is_busy = true, .is_kept = false});
  validator.add(SignalMark{SignalKind::beauty, false}, {.fired = 3, .passed = 3});
  validator.add(std::nullopt, {.fired = 2, .passed = 2});
  const auto summary = validator.summary();
  EXPECT_EQ(summary["beauty"]["reconstructible"], 2);
  EXPECT_EQ(summary["beauty"]["busy"], 1);
  EXPECT_EQ(summary["beauty"]["all"]["efficiency"], 0.5);
  EXPECT_EQ(summary["beauty"]["lines"]["b"]["efficiency"], 0);
  EXPECT_GT(summary["beauty"]["lines"]["b"]["error"], 0);
  EXPECT_EQ(summary["no_signal"]["lines"]["b"]["acceptance"], 1);
  EXPECT_FALSE(summary.contains("charm"));
}

TEST(Composite, ItsDetectorsSeeTheSameCollisions) {
  const SimulationOptions options{.events = 1, .given = {{"--pile-up", "4"}, {"--signal", "beauty"}}};
  const Event event = events_of("composite", options).at(0);
  const LhcbTruth truth = read_truth(event).value_or(LhcbTruth{});
  EXPECT_TRUE(truth == read_truth(events_of("lhcb", options).at(0)));
  const auto vertices = read_bank_array<its::Vertex>(event, its::vertex_bank, its::bank_version)
                            .value_or(std::vector<its::Vertex>());
  EXPECT_FALSE(vertices.empty());
  for (const its::Vertex& vertex : vertices)
    EXPECT_TRUE(std::ranges::any_of(truth.vertices,
                                    [&](const TruthVertex& v) { return std::abs(v.z - vertex.z) < 1e-3; }));
}

TEST(Composite, EveryChainWorksOnItsFiles) {
  const ScratchFolder folder;
  write_events(folder / "in.mdf",
               events_of("composite", {.events = 12, .given = {{"--signal-fraction", "0.5"}}}));
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  const Events events = drain(
      std::move(*make_detector("composite", {}, "test")->read({folder / "in.mdf"}, {complain, complain})));
  const auto summary = Trial{.sequence = load_sequence("full")}.validate(events);
  EXPECT_GT(summary.at("velo_tracks").at("efficiency").at("long"), 0.95);
  EXPECT_GT(summary.at("its_tracks").at("efficiency").at("all"), 0.75);
  EXPECT_GT(summary.at("hough_tracks").at("efficiency").at("above_300_mev"), 0.95);
  EXPECT_GT(summary.at("stt_tracks").at("efficiency").at("strict"), 0.75);
  EXPECT_TRUE(summary.at("lines").contains("no_signal"));

  const auto busy = Trial{.sequence = load_sequence("full", {"busy_event_cut.max_bytes=0"})}.validate(events);
  EXPECT_EQ(busy.at("its_tracks").at("tracks"), 0);
  EXPECT_EQ(busy.at("lines").at("no_signal").at("all").at("passed"), 0);
}

}  // namespace
}  // namespace sluice::test::signal_test
