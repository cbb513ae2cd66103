// The hard inputs that can be put to every chain alike. Those that need a detector's geometry are in its own
// tests.
#include <random>
#include <set>

#include "device/ecal/readout.h"
#include "device/hough/readout.h"
#include "device/stt/readout.h"
#include "device/velo/readout.h"
#include "test/support/calorimeter_events.h"
#include "test/support/its_events.h"

namespace sluice::test::every_chain_test {
namespace {

using Records = std::vector<Event>;

struct Chain {
  std::string sequence;
  std::vector<std::string> settings;  // low limits, so that small events pass them
  std::string product;                // the type of its last collection
  Event busy, sparse;
  uint8_t bank;
  // Each parameter that limits rows, with their collection's type.
  std::vector<std::pair<std::string, std::string>> capacities{};
  // If the banks are an array of hits:
  size_t hit_bytes = 0, hits_per_bank = 0;
  std::function<Event(int)> noise{};  // so many hits that have no bearing on those of `sparse`

  [[nodiscard]] Records hits(const Event& event) const {
    Records all;
    for (const OwnedBank& one : split(event)) {
      for (size_t at = 0; one.type == bank && at < one.payload.size(); at += hit_bytes)
        all.emplace_back(&one.payload[at], &one.payload[at] + hit_bytes);
    }
    return all;
  }
  // `busy` with other hits.
  [[nodiscard]] Event with(const Records& all) const {
    std::vector<OwnedBank> banks = split(busy);
    std::erase_if(banks, [&](const OwnedBank& one) { return one.type == bank; });
    Event flat;
    for (const Event& some : all) flat.insert(flat.end(), some.begin(), some.end());
    for (size_t full = hits_per_bank * hit_bytes, at = 0; at < flat.size(); at += full)
      banks.push_back({bank,
                       1,
                       static_cast<int>(at / full),
                       {&flat[at], flat.data() + std::min(at + full, flat.size())}});
    return join(banks);
  }
};

template <class Make>
std::function<Event(int)> each(Make make) {
  return [make](int n) {
    std::vector<decltype(make(0))> hits(n);
    for (int i = 0; i < n; ++i) hits[i] = make(i);
    return bytes_of(hits);
  };
}

Event simulated_by(const char* detector, double pile_up) {
  const SimulationOptions options{.events = 1, .seed = 3, .given = {{"--pile-up", std::to_string(pile_up)}}};
  return drain(std::move(*make_detector(detector, {}, "test")->simulate(options))).at(0);
}

// Without a tube that comes twice, which would make their order count.
Event straw_hits(double pile_up) {
  auto hits = read_bank_array<stt::DriftTime>(simulated_by("stt", pile_up), stt::time_bank, stt::bank_version)
                  .value();
  std::set<int> seen;
  std::erase_if(hits, [&](stt::DriftTime hit) { return !seen.insert(hit.tube).second; });
  return join({{stt::time_bank, stt::bank_version, 0, bytes_of(hits)}});
}

// Calls add(layer, x, y, z) wherever a helix from the origin crosses a layer in so many turns.
void cross(std::span<const double> layers, double phi, double slope, double rho, double turns,
           const std::function<void(int, float, float, float)>& add) {
  for (int l = 0; l < std::ssize(layers) && layers[l] < 2 * std::abs(rho); ++l) {
    const double first = std::asin(layers[l] / (2 * std::abs(rho)));
    for (int k = 0; k < 2 * turns; ++k) {
      const double half_turn = std::copysign(((k + 1) >> 1) * turn / 2 + (k % 2 == 0 ? first : -first), rho);
      const double chord = 2 * rho * std::sin(half_turn);
      add(l, static_cast<float>(chord * std::cos(phi + half_turn)),
          static_cast<float>(chord * std::sin(phi + half_turn)),
          static_cast<float>(slope * 2 * rho * half_turn));
    }
  }
}

Event its_helices(int n, double rho = 3000, double turns = 0.5) {
  ItsHits hits;
  for (int t = 0; t < n; ++t) {
    cross(radii, 0.4 * t, 0.05 - 0.01 * t, t % 2 == 0 ? rho : -rho, turns,
          [&](int l, float x, float y, float z) {
            hits.push_back({l, x, y, z, 2.5e-5F, 2.5e-5F, 0, std::atan2(y, x)});
          });
  }
  return its_event(hits);
}

Event barrel_helices(int n, double rho = 3000, double turns = 0.5) {
  constexpr std::array layers{40., 70., 105., 145., 190., 240., 295., 350., 410., 470., 535., 600.};
  std::vector<hough::Hit> hits;
  for (int t = 0; t < n; ++t) {
    cross(layers, 0.4 * t, 0.05 - 0.01 * t, t % 2 == 0 ? rho : -rho, turns,
          [&](int l, float x, float y, float z) {
            hits.push_back({static_cast<int>(hits.size()), l, x, y, z});
          });
  }
  return join({{hough::hit_bank, hough::bank_version, 0, bytes_of(hits)}});
}

// Each has two hits in each of three layers. No two densities are equal.
Event showers(int n) {
  std::vector<calorimeter::Hit> hits;
  for (int h = 0; h < 6 * n; ++h) {
    const auto f = [](int value) { return static_cast<float>(value); };
    hits.push_back({40 + 1.5F * f(h - h % 6), f(h % 2), 1 + f(h) / 8, h / 2 % 3});
  }
  return calorimeter_event(hits);
}

calorimeter::LayerCluster layer_cluster(int layer, float eta, float phi, float energy) {
  const float z = 322 + 4 * static_cast<float>(layer), r = z / std::sinh(eta);
  return {r * std::cos(phi), r * std::sin(phi), z, eta, phi, r / z, 0, energy, layer, 1};
}

Event layer_clusters(int showers) {
  std::vector<calorimeter::LayerCluster> clusters;
  clusters.reserve(size_t{3} * showers);
  for (int c = 0; c < 3 * showers; ++c)
    clusters.push_back(
        layer_cluster(c % 3, 2, 0.3F * static_cast<float>(c - c % 3) / 3, static_cast<float>(1 + c)));
  return calorimeter_event(clusters);
}

std::vector<Chain> make_chains() {
  const Event crossing = simulated({.seed = 3, .events = 1, .pile_up = 3})[0];
  const Event collision = simulated({.seed = 4, .events = 1, .pile_up = 1})[0];
  const auto its_noise = each([](int i) {
    return its::Cluster{0, 0, -23, static_cast<float>(i % 300 - 150), 2.5e-5F, 2.5e-5F, 0, -1.57F};
  });
  const auto its_chain = [&](const char* sequence, const char* product, const char* capacity) {
    return Chain{
        sequence,
        {"its_decode.max_clusters=2000", "its_index.max_views=2000", std::string(capacity) + "=2000"},
        product,
        its_helices(16),
        its_helices(8),
        its::cluster_bank,
        {{"its_decode.max_clusters", "its_clusters"}, {capacity, product}},
        sizeof(its::Cluster),
        its::clusters_per_bank,
        its_noise};
  };
  const auto hit_chain = [](const char* sequence, std::vector<std::string> settings, const char* product) {
    settings.insert(settings.end(), {"calorimeter_decode.max_points=2000", "clue.layers=4"});
    return Chain{sequence,
                 settings,
                 product,
                 showers(12),
                 showers(2),
                 calorimeter::hit_bank,
                 {{"calorimeter_decode.max_points", "calorimeter_hits"}},
                 sizeof(calorimeter::Hit),
                 calorimeter::hits_per_bank,
                 each([](int i) { return calorimeter::Hit{static_cast<float>(4 * i), 90, 0, 3}; })};
  };
  return {{"velo_ut", {}, "ut_tracks", crossing, collision, velo::retina_bank},
          {"ecal", {}, "clue_clusters", crossing, collision, ecal::bank},
          {"hlt1",
           {"busy_event_cut.max_bytes=2000000000"},
           "fitted_tracks",
           crossing,
           collision,
           velo::retina_bank},
          {"long_tracks", {}, "long_tracks", crossing, collision, scifi::bank},
          {"hlt1_pp", {}, "fitted_tracks", crossing, collision, muon::bank},
          its_chain("its_classic", "its_roads", "its_roads.max_roads"),
          its_chain("its", "its_tracks", "its_tracks.max_tracks"),
          hit_chain("clue", {}, "clue_clusters"),
          hit_chain("clue3d", {"layer_clusters.max_clusters=2000"}, "showers"),
          {"clue3d",
           {"layer_clusters.max_clusters=2000", "calorimeter_decode.max_points=1", "clue.layers=1"},
           "showers",
           layer_clusters(12),
           layer_clusters(2),
           calorimeter::layer_cluster_bank,
           {{"layer_clusters.max_clusters", "layer_clusters"}},
           sizeof(calorimeter::LayerCluster),
           calorimeter::layer_clusters_per_bank,
           each([](int i) {
             return layer_cluster(10 + i % 16 * 4, 1.5F + static_cast<float>(i % 97) / 64,
                                  static_cast<float>(i % 601) / 100, 1e-3F);
           })},
          {"hough",
           {"barrel_decode.max_hits=2000"},
           "hough_tracks",
           barrel_helices(12),
           barrel_helices(2),
           hough::hit_bank,
           {{"barrel_decode.max_hits", "barrel_hits"}},
           sizeof(hough::Hit),
           hough::hits_per_bank,
           each([](int i) { return hough::Hit{100 + i, 11, 0, -600, static_cast<float>(i % 1000)}; })},
          {"stt",
           {"stt_decode.max_records=2000"},
           "stt_tracks",
           straw_hits(2),
           straw_hits(1),
           stt::time_bank,
           {{"stt_decode.max_records", "stt_hits"}, {"stt_tracks.max_hits", "stt_hits"}},
           sizeof(stt::DriftTime),
           stt::times_per_bank,
           each([](int) { return stt::DriftTime{4000, 100}; })},
          {"full",
           {"busy_event_cut.max_bytes=2000000000"},
           "hough_tracks",
           simulated_by("composite", 2),
           simulated_by("composite", 1),
           its::pixel_bank}};
}

const std::vector<Chain>& chains() {
  static const std::vector<Chain> all = make_chains();
  return all;
}

const Outcome::Table& table_of(const Outcome& outcome, const std::string& type) {
  return outcome.tables.at(std::ranges::find(outcome.tables, type, &Outcome::Table::type) -
                           outcome.tables.begin());
}

int rows(const Outcome& outcome, const std::string& type) { return table_of(outcome, type).size; }

class EveryChain : public OnBackend {
 protected:
  // An event of the ITS takes simt thousands of barriers, however small. So simt leaves out the sequences
  // whose kernels are all in another, and those in `tested_elsewhere`.
  void for_each_chain(const std::function<void(const Chain&)>& check,
                      std::set<std::string> tested_elsewhere = {}) {
    tested_elsewhere.insert({"velo_ut", "long_tracks", "clue", "full"});
    for (const Chain& chain : chains()) {
      if (job.backend == "simt" && tested_elsewhere.contains(chain.sequence)) continue;
      SCOPED_TRACE(chain.sequence + " on bank " + std::to_string(chain.bank));
      job = {.backend = job.backend, .sequence = load_sequence(chain.sequence, chain.settings)};
      check(chain);
    }
  }

  // The results must be sound, and equal to those of the cpu back end with each event alone.
  [[nodiscard]] std::vector<Outcome> run(const Events& events) const {
    std::vector<Outcome> outcomes = job.run(events).events;
    EXPECT_EQ(outcomes, (Trial{"cpu", job.sequence, {1, 1}}.run(events).events));
    for (const Outcome& outcome : outcomes) expect_finite(outcome);
    return outcomes;
  }
  [[nodiscard]] Outcome usual(const Event& event) const { return Trial{"cpu", job.sequence}.run_one(event); }

  std::mt19937 random{1};
};
SLUICE_ON_EVERY_BACKEND(EveryChain);

class EveryKernel : public EveryChain {};
SLUICE_AT_EVERY_WIDTH(EveryKernel);

TEST_P(EveryKernel, GivesTheCpusResults) {
  for (const Chain& chain : chains()) {
    SCOPED_TRACE(chain.sequence + " on bank " + std::to_string(chain.bank));
    job = {.backend = job.backend, .sequence = load_sequence(chain.sequence, chain.settings)};
    EXPECT_EQ(run({chain.busy}).at(0).cause, Cause::none);
  }
}

TEST(EveryShippedSequence, IsAmongTheChains) {
  for (const std::string& name : shipped_sequences())
    EXPECT_GT(std::ranges::count(chains(), name, &Chain::sequence), 0) << name;
}

TEST_P(EveryChain, EmptyEventsAnywhere) {
  for_each_chain(
      [&](const Chain& chain) {
        const Outcome nothing = usual({}), some = usual(chain.sparse);
        EXPECT_EQ(nothing.cause, Cause::none);
        for (const Outcome::Table& table : nothing.tables) EXPECT_EQ(table.size, 0) << table.type;
        EXPECT_GT(rows(some, chain.product), 0) << some.reason;
        job.engine.batch_events = 3;
        EXPECT_EQ(job.run({{}, chain.sparse, {}, {}}).events, (std::vector{nothing, some, nothing, nothing}));
        EXPECT_EQ(job.run({}).summary.batches, 0);
      },
      {"its", "its_classic"});
}

TEST_P(EveryChain, NoResultDependsOnTheBatchOrTheArena) {
  for_each_chain([&](const Chain& chain) {
    const std::array expected{usual(chain.busy), usual(chain.sparse)};
    const auto check = [&](int count) {
      Events events(count, chain.sparse);
      for (int e = 0; e < count; e += 20) events[e] = chain.busy;
      for (int e = 0; const Outcome& outcome : job.run(events).events)
        ASSERT_EQ(outcome.tables, expected[e++ % 20 == 0 ? 0 : 1].tables);  // prescales go by position
    };
    if (job.backend != "simt") {
      job.engine = {1, 1000};
      check(chain.hit_bytes > 0 ? 1000 : 50);
    }
    job.engine = {1, 16, 1000};
    const std::string error = refusal([&] { check(0); });
    ASSERT_NE(error.find("needs "), std::string::npos) << error;
    job.engine.arena_bytes = std::stoul(error.substr(error.find("needs ") + 6)) * 1'000'000;
    for (const int fill : {0x00, 0xFF}) {
      job.options.arena_fill = fill;
      job.engine.batch_events = fill == 0 ? 16 : 1;
      check(few_on_simt(21, fill == 0 ? 1 : 2));
    }
  });
}

TEST_P(EveryChain, AnOversizedEventIsFlaggedAmongUnchangedOnes) {
  for_each_chain(
      [&](const Chain& chain) {
        const size_t limit = resolve(job.sequence, open_backend("cpu")).raw_bytes().limit;
        std::vector<OwnedBank> banks;
        for (int source = 0; banks.size() * 64000 <= limit; ++source)
          banks.push_back({chain.bank, 1, source, Event(64000)});
        Events events(few_on_simt(100, 2), chain.sparse);
        const size_t odd = (events.size() - 1) / 2;
        events[odd] = join(banks);
        const Result result = job.run(events);
        EXPECT_EQ(result.events[odd].cause, Cause::too_many_bytes);
        EXPECT_EQ(std::ranges::count(result.events, usual(chain.sparse)), events.size() - 1);
      },
      {"its_classic"});
}

TEST_P(EveryChain, RowsRoundEachCapacityGiveTheFullResultOrAFlag) {
  for_each_chain(
      [&](const Chain& chain) {
        const SequenceFile roomy = job.sequence;
        const Outcome full = usual(chain.busy);
        for (const auto& [parameter, type] : chain.capacities) {
          const int n = rows(full, type);
          ASSERT_GE(n, 10) << type;
          for (const int capacity : {n, n - 1, n + 1, n / 10}) {
            if (job.backend == "simt" && capacity != n && capacity != n - 1) continue;
            SCOPED_TRACE(fmt::format("{}={} for {} rows", parameter, capacity, n));
            job.sequence = roomy;
            job.sequence.set(fmt::format("{}={}", parameter, capacity));
            const Outcome outcome =
                run(capacity < n ? Events{chain.busy, chain.sparse} : Events{chain.busy})[0];
            // A limit on bytes may leave room for a few more rows.
            EXPECT_TRUE(outcome.cause == Cause::none ? outcome == full && capacity > n / 10 : capacity < n)
                << outcome.reason;
          }
        }
      },
      {"its_classic"});
}

TEST_P(EveryChain, OneHitOrManyAtOnePlace) {
  for_each_chain(
      [&](const Chain& chain) {
        if (chain.hit_bytes == 0) return;
        const Records once = chain.hits(chain.sparse);
        Records twice = once;
        twice.insert(twice.end(), once.begin(), once.end());
        const auto outcomes =
            run({chain.with({once[0]}), chain.with(Records(200, once[0])), chain.with(twice)});
        for (const Outcome& outcome : outcomes) EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
        EXPECT_LE(rows(outcomes[0], chain.product), 1);
        EXPECT_GT(rows(outcomes[2], chain.product), 0);
      },
      {"its", "its_classic"});
}

TEST_P(EveryChain, NoHitNumberWrapsAt16Bits) {
  for_each_chain(
      [&](const Chain& chain) {
        if (chain.hit_bytes == 0) return;
        job.sequence.set(chain.capacities[0].first + "=80000");
        if (chain.bank == its::cluster_bank) job.sequence.set("its_index.max_views=80000");
        Records hits = chain.hits(chain.sparse);
        hits.insert(hits.begin(), chain.noise(66000));
        const Outcome outcome = run({chain.with(hits)})[0];
        hits[0] = chain.noise(1);
        EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
        EXPECT_EQ(rows(outcome, chain.product), rows(usual(chain.with(hits)), chain.product));
      },
      {"its_classic"});
}

TEST_P(EveryChain, TheOrderOfBanksAndHitsChangesNoPhysics) {
  for_each_chain(
      [&](const Chain& chain) {
        Event event = chain.busy;
        if (chain.hit_bytes > 0) {
          Records hits = chain.hits(event);
          std::ranges::shuffle(hits, random);
          event = chain.with(hits);
        }
        std::vector<OwnedBank> banks = split(event);
        std::ranges::shuffle(banks, random);
        const auto got = table_of(run({join(banks)})[0], chain.product).reals();
        for (auto [name, expected] : table_of(usual(chain.busy), chain.product).reals()) {
          std::vector<float> values = got.at(name);
          std::ranges::sort(values);
          std::ranges::sort(expected);
          ASSERT_EQ(values.size(), expected.size());
          for (size_t row = 0; row < values.size(); ++row)
            EXPECT_FLOAT_EQ(values[row], expected[row]) << name;
        }
      },
      {"its", "hlt1", "hlt1_pp", "hough", "stt"});
}

TEST_P(EveryChain, ABadBankFlagsItsEventWithSourceAndCause) {
  for_each_chain(
      [&](const Chain& chain) {
        const std::vector<OwnedBank> banks = split(chain.sparse);
        const OwnedBank sound = *std::ranges::find(banks, chain.bank, &OwnedBank::type);
        std::vector<std::pair<Event, Cause>> cases{
            {join({sound, sound}), Cause::repeated_bank},
            {join({{sound.type, sound.version + 9, sound.source, sound.payload}}), Cause::bank_version}};
        for (const size_t size : {5, 3, 1}) {
          cases.emplace_back(join({{sound.type, sound.version, sound.source, Event(size)}}),
                             Cause::bank_length);
          if (job.backend == "simt") break;
        }
        // All ones are no layer or tube, and not a number.
        if (chain.hit_bytes > 0)
          cases.emplace_back(chain.with({Event(chain.hit_bytes, std::byte{0xFF})}), Cause::channel);
        Events events;
        for (const auto& [event, cause] : cases) events.push_back(event);
        events.emplace_back(chain.sparse.begin(), chain.sparse.end() - 4);
        events.push_back(join({{sound.type, sound.version, sound.source, {}}}));
        const std::vector<Outcome> outcomes = run(events);
        for (size_t k = 0; k < cases.size(); ++k) {
          EXPECT_EQ(outcomes[k].cause, cases[k].second) << k;
          EXPECT_CONTAINS(outcomes[k].reason,
                          fmt::format("bank type {}, source {}", sound.type, sound.source));
        }
        EXPECT_EQ(outcomes[cases.size()].cause, Cause::framing);
        EXPECT_EQ(rows(outcomes.back(), chain.product), 0);
      },
      {"its", "its_classic", "hlt1", "hlt1_pp", "ecal"});
}

TEST_P(EveryChain, FlippedBitsGiveAFlagOrASoundResult) {
  for_each_chain(
      [&](const Chain& chain) {
        Events events;
        for (int e = 0; e < few_on_simt(chain.hit_bytes > 0 ? 40 : 8, 1); ++e) {
          std::vector<OwnedBank> banks = split(chain.sparse);
          for (int flips = 8 >> e % 4; flips > 0;) {
            OwnedBank& bank = banks[random() % banks.size()];
            if (bank.type != chain.bank || bank.payload.empty()) continue;
            bank.payload[random() % bank.payload.size()] ^= std::byte{1} << random() % 8;
            --flips;
          }
          events.push_back(join(banks));
        }
        EXPECT_EQ(run(events).size(), events.size());
      },
      {"hlt1"});
}

TEST_P(EveryChain, LoopersAndAnyMomentumInABarrel) {
  for_each_chain([&](const Chain& chain) {
    if (chain.bank != its::cluster_bank && chain.bank != hough::hit_bank) return;
    const auto helices = chain.bank == its::cluster_bank ? its_helices : barrel_helices;
    // In the ITS, 330 mm are 50 MeV and 7e6 mm are 1 TeV.
    Events events{helices(8, 7e6, 0.5), helices(8, 330, 1), helices(8, 110, 2), helices(8, 1e15, 0.5)};
    events.resize(few_on_simt(4, 2));
    const std::vector<Outcome> outcomes = run(events);
    for (const Outcome& outcome : outcomes) EXPECT_EQ(outcome.cause, Cause::none) << outcome.reason;
    EXPECT_EQ(rows(outcomes[0], chain.product), 8);
  });
}

}  // namespace
}  // namespace sluice::test::every_chain_test
