// Sequences, the memory plan and the event loop.
#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "device/velo/collections.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/io/mdf/event_files.h"
#include "host/io/scratch_folder.h"
#include "host/output/dump.h"
#include "test/support/allocations.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::engine_test {
namespace {

class Sequences : public testing::Test {
 protected:
  static SequenceFile parsed(const std::string& algorithms) {
    return parse_sequence(R"({"detector": "lhcb", "algorithms": [)" + algorithms + "]}", "mine.json");
  }
  [[nodiscard]] std::string error_of(const std::string& algorithms) const {
    return refusal([&] { resolve(parsed(algorithms), backend); });
  }
  static double value_of(const Stage& stage, const std::string& parameter) {
    return stage.parameters
        .at(std::ranges::find(stage.parameters, parameter, &ParameterInfo::name) - stage.parameters.begin())
        .value;
  }
  static std::vector<std::string> inputs_of_last(const Sequence& sequence) {
    std::vector<std::string> labels;
    for (const Stage::InputPort& port : sequence.stages.back().inputs)
      labels.push_back(sequence.label(port.slot));
    return labels;
  }

  const Backend backend = open_backend("cpu");
};

TEST_F(Sequences, AnErrorNamesItsPathAndTheRemedy) {
  struct Case {
    const char *entry, *path, *remedy;
  };
  const Case cases[]{
      {R"({"type": "velo_trakcs"})", "/type", "did you mean 'velo_tracks'"},
      {R"({"type": "velo_tracks", "parameter": {}})", "/parameter", "did you mean 'parameters'"},
      {R"({"type": "velo_tracks", "parameters": {"max_scater": 1}})", "/parameters/max_scater",
       "did you mean 'max_scatter'"},
      {R"({"type": "velo_tracks", "parameters": {"max_scatter": -1}})", "/parameters/max_scatter",
       "outside the range 0 to"},
      {R"({"type": "ut_decode", "parameters": {"max_hits": 65536}})", "/parameters/max_hits", "1 to 65535"},
      {R"({"type": "ut_decode", "parameters": {"max_hits": 2.5}})", "/parameters/max_hits", "whole number"},
      {R"({"type": "ut_decode", "parameters": {"max_hits": "many"}})", "/parameters/max_hits", "a number"},
      {R"({"type": "ut_decode", "parameters": {"max_hits": [1]}})", "/parameters/max_hits", "found array"},
      {R"({"type": "velo_decode", "name": "b", "parameters": {"readout": "pixels"}})", "/parameters/readout",
       "did you mean 'pixel'"},
      {R"({"type": "velo_tracks", "inputs": {"cluster": "velo_decode.clusters"}})", "/inputs/cluster",
       "did you mean 'clusters'"},
      {R"({"type": "velo_tracks", "inputs": {"clusters": "velo_decode.index"}})", "/inputs/clusters",
       "did you mean 'velo_decode.clusters'"},
      {R"({"type": "vertices"})", "", "needs velo_tracks, which no earlier algorithm makes"},
      {R"({"type": "velo_decode"})", "", "appears twice"},
      {R"({"type": "ut_decode", "name": "../up"})", "/name", "letters, digits and underscores"},
      {R"({"name": "nameless"})", "", "'type' is missing"},
      {"7", "", "expected object"},
  };
  for (const auto& [entry, path, remedy] : cases) {
    const std::string error = error_of(fmt::format(R"({{"type": "velo_decode"}}, {})", entry));
    EXPECT_CONTAINS(error, fmt::format("mine.json: /algorithms/1{}: ", path));
    EXPECT_CONTAINS(error, remedy);
  }
}

TEST_F(Sequences, WhatIsNoSequenceIsRefused) {
  const std::pair<std::string, const char*> cases[]{
      {"", "not JSON"},
      {"{\n\"detector\": }", "line 2"},
      {"[]", "expected object"},
      {std::string(10000, '['), "nested"},
      {R"({"algorithms": [{"type": "velo_decode"}]})", "'detector' is missing"},
      {R"({"detector": "lhcb", "algorithms": []})", "/algorithms"},
      {R"({"detector": "lhcb", "detector": "lhcb"})", "appears twice"},
      {R"({"detecter": "lhcb"})", "did you mean 'detector'"},
      {R"({"version": 2})", "/version"},
      {R"({"version": "1"})", "/version: expected a number, found the text '1'"},
      {"\xFF\xFE{", "'\uFFFD'"},
  };
  for (const auto& one : cases) {
    const std::string error = refusal([&] { parse_sequence(one.first, "mine.json"); });
    EXPECT_CONTAINS(error, "mine.json: ");
    EXPECT_CONTAINS(error, one.second);
  }
}

TEST_F(Sequences, InputsThatPointIntoEachOtherMustBelongTogether) {
  const auto lhcb = [](const std::string& velo_tracks, const std::string& vertices) {
    return R"({"type": "velo_decode"}, {"type": "velo_tracks"}, {"type": "vertices"}, {"type": "ut_decode"},
              {"type": "ut_tracks"}, {"type": "vertices", "name": "few"}, {"type": "velo_tracks", "name": "tight"},
              {"type": "fitted_tracks", "inputs": {"vertices": "vertices.vertices", "velo_tracks": ")" +
           velo_tracks + R"("}}, {"type": "two_track_vertices", "inputs": {"vertices": ")" + vertices +
           "\"}}";
  };
  EXPECT_NO_THROW(resolve(parsed(lhcb("velo_tracks.tracks", "vertices.vertices")), backend));
  const std::pair<std::string, const char*> cases[]{
      {lhcb("tight.tracks", "vertices.vertices"),
       "/algorithms/7/inputs: fitted_tracks reads tight.tracks, but its input ut_tracks.tracks was made from "
       "velo_tracks.tracks"},
      {lhcb("velo_tracks.tracks", "few.vertices"), "made from vertices.vertices"},
      {R"({"type": "its_decode"}, {"type": "its_index"}, {"type": "its_decode", "name": "b"},
          {"type": "its_tracks", "inputs": {"clusters": "b.clusters"}})",
       "made from its_decode.clusters"},
      {R"({"type": "barrel_decode"}, {"type": "barrel_index"}, {"type": "barrel_decode", "name": "b"},
          {"type": "hough_tracks", "inputs": {"hits": "b.hits"}})",
       "made from barrel_decode.hits"},
      {R"({"type": "stt_decode"}, {"type": "stt_automaton"}, {"type": "stt_decode", "name": "b"},
          {"type": "stt_tracks", "inputs": {"hits": "b.hits"}})",
       "made from stt_decode.hits"}};
  for (const auto& [algorithms, message] : cases) EXPECT_CONTAINS(error_of(algorithms), message);
}

TEST_F(Sequences, AnInputWithTwoProducersMustBeNamed) {
  const std::string start = R"({"type": "velo_decode"}, {"type": "velo_tracks"},
                               {"type": "velo_tracks", "name": "loose"}, {"type": "ut_decode"},)";
  EXPECT_CONTAINS(error_of(start + R"({"type": "ut_tracks"})"),
                  "/algorithms/4/inputs/tracks: choose one of velo_tracks.tracks, loose.tracks");
  // The hits follow their tracks.
  const std::vector<std::string> inputs = inputs_of_last(
      resolve(parsed(start + R"({"type": "ut_tracks", "inputs": {"tracks": "loose.tracks"}})"), backend));
  EXPECT_EQ(std::ranges::count(inputs, "loose.tracks"), 1);
  EXPECT_EQ(std::ranges::count(inputs, "loose.hits"), 1);
}

TEST_F(Sequences, NamesParametersAndInputsCombine) {
  const Trial job{.sequence = parsed(R"(
      { "type": "velo_decode" },
      { "type": "velo_tracks", "parameters": { "max_scatter": 0.08 } },
      { "type": "ut_decode" },
      { "type": "ut_tracks", "name": "ut_wide", "inputs": { "tracks": "velo_tracks.tracks" } })")};
  const Sequence sequence = resolve(job.sequence, backend);
  EXPECT_EQ(value_of(sequence.stages.at(1), "max_scatter"), 0.08);
  EXPECT_EQ(sequence.stages.at(3).name, "ut_wide");
  EXPECT_FALSE(job.run_one(simulated({.events = 1})[0]).ut_tracks().empty());
}

TEST_F(Sequences, SetOverridesTheFile) {
  const auto with = [&](const std::string& assignment) {
    SequenceFile file = parsed(R"({"type": "velo_decode", "parameters": {"max_clusters": 5}})");
    file.set(assignment);
    return resolve(file, backend);
  };
  EXPECT_EQ(value_of(with("velo_decode.max_clusters=1e3").stages[0], "max_clusters"), 1000);
  EXPECT_EQ(value_of(with("velo_decode.readout=pixel").stages[0], "readout"), 2);
  const std::pair<std::string, const char*> wrong[]{
      {"velo_decod.max_clusters=1", "did you mean 'velo_decode'"},
      {"velo_decode.max_cluster=1", "did you mean 'max_clusters'"},
      {"velo_decode.max_clusters=0", "outside the range"},
      {"velo_decode.max_clusters=nan", "outside the range"},
      {"velo_decode.max_clusters=12x", "expected a number"},
      {"velo_decode.max_clusters", "ALGORITHM.PARAMETER=VALUE"},
      {"max_clusters=1.5", "ALGORITHM.PARAMETER=VALUE"},
  };
  for (const auto& one : wrong) {
    const std::string error = refusal([&] { with(one.first); });
    EXPECT_CONTAINS(error, "--set " + one.first);
    EXPECT_CONTAINS(error, one.second);
  }
}

TEST_F(Sequences, MissingConstantsAndPluginsAreRefused) {
  const Engine engine(backend, sequence_of({"velo_decode"}), {.streams = 1});
  const Events none;
  MemorySource source(none);
  EXPECT_CONTAINS(refusal([&] { engine.run(source, {}, {}); }), "velo_geometry");
  EXPECT_CONTAINS(refusal([] { Backend({.name = "cpu", .plugins = {"absent"}}); }), "absent: there is no");
  EXPECT_CONTAINS(refusal([] { Backend({.name = "cpu", .plugins = {"lib/mine.avx2.so"}}); }),
                  "without .TARGET.so, as lib/mine;");
  EXPECT_CONTAINS(
      refusal([] { Backend({.name = "cpu", .plugins = {"test_algorithms", "test_algorithms"}}); }),
      "defined twice");
}

// As the refusal of a tiny arena states it.
size_t smallest_arena(const SequenceFile& sequence, int batch_events) {
  const std::string error = refusal([&] { Engine(open_backend("cpu"), sequence, {1, batch_events, 1000}); });
  return std::stoul(error.substr(error.find("needs ") + 6)) * 1'000'000;
}

TEST_F(Sequences, BuffersShareSpaceOnlyIfNeverAliveTogether) {
  const SequenceFile file = load_sequence("velo_ut", {});
  for (const EngineOptions options :
       {EngineOptions{1, 1}, {1, 32}, {1, 1000}, {1, 100'000}, {1, 1000, smallest_arena(file, 1000)}}) {
    const Engine engine(backend, file, options);
    const Sequence& sequence = engine.sequence();
    const MemoryPlan& plan = engine.plan();
    const auto last_use = [&](int slot) {
      int last = sequence.slots[slot].producer;
      for (int s = last; s < std::ssize(sequence.stages); ++s) {
        if (std::ranges::count(sequence.stages[s].inputs, slot, &Stage::InputPort::slot) > 0) last = s;
      }
      return last;
    };
    const auto end = [&](const Buffer& b) {
      return b.offset + b.capacity * sequence.slots[b.slot].unit_bytes();
    };
    int sharing = 0;
    for (const Buffer& a : plan.buffers) {
      EXPECT_GE(a.capacity, a.size.limit);
      EXPECT_GE(a.offset, plan.raw_at + plan.raw_capacity);
      EXPECT_LE(end(a), plan.arena_bytes);
      EXPECT_EQ(a.offset % memory_alignment, 0);
      for (const Buffer& b : std::span(plan.buffers).subspan(a.slot + 1)) {
        if (std::max(a.offset, b.offset) >= std::min(end(a), end(b))) continue;
        ++sharing;
        EXPECT_LT(last_use(a.slot), sequence.slots[b.slot].producer)
            << sequence.label(a.slot) << " overlaps " << sequence.label(b.slot);
      }
    }
    EXPECT_GT(sharing, 0);
  }
}

TEST_F(Sequences, TheRefusalOfAnArenaNamesTheSmallestThatWorks) {
  Trial job;
  const size_t needed = smallest_arena(job.sequence, 1000);
  EXPECT_THROW(Engine(backend, job.sequence, {1, 1000, needed - 1'000'000}), ConfigurationError);
  job.engine = {1, 1000, needed};
  EXPECT_LE(Engine(backend, job.sequence, job.engine).plan().arena_bytes, needed);
  EXPECT_EQ(job.run(simulated({.events = 3})).summary.accepted, 3);
}

// Busy, sparse and empty events in turn, with both VELO readouts.
Events mixed_events(uint64_t rounds) {
  const Events busy = simulated({.seed = 2, .events = rounds});
  const Events sparse = simulated({.seed = 3, .events = rounds, .pile_up = 1});
  const Events pixels = simulated({.seed = 4, .events = rounds, .pile_up = 3, .velo = VeloReadout::pixel});
  Events events;
  for (size_t i = 0; i < rounds; ++i) events.insert(events.end(), {busy[i], sparse[i], pixels[i], Event()});
  return events;
}

struct OnBatch final : Sink {
  explicit OnBatch(std::function<void(int)> action) : act(std::move(action)) {}
  void batch(const BatchResults& /*results*/, double /*progress*/) override { act(seen++); }

  std::function<void(int)> act;
  int seen = 0;
};

class EventLoop : public OnBackend {
 protected:
  RunSummary run(EventSource& source, const std::vector<Sink*>& sinks) const {
    const Backend backend = open_backend(job.backend);
    return Engine(backend, job.sequence, job.engine).run(source, conditions, job.options, sinks);
  }

  const Conditions conditions = lhcb_constants(nominal_geometry());
};
SLUICE_ON_EVERY_BACKEND(EventLoop);

TEST_P(EventLoop, ResultsDependOnNoSetting) {
  const Events events = mixed_events(few_on_simt(12, 2));
  const Result expected = Trial().run(events);
  ASSERT_EQ(expected.summary.accepted, events.size());
  const auto check = [&](const char* what, EngineOptions engine, RunOptions options) {
    job.engine = engine;
    job.options = std::move(options);
    job.options.keep_collections = true;
    const Result result = job.run(events);
    EXPECT_EQ(result.summary.digest, expected.summary.digest) << what;
    EXPECT_EQ(result.summary.totals, expected.summary.totals) << what;
    EXPECT_EQ(result.events, expected.events) << what;
  };
  check("an arena of zeros", {1, 5}, {.arena_fill = 0x00});
  check("an arena of ones", {1, 100}, {.arena_fill = 0xFF});
  check("four streams", {4, 1}, {.keep_whole_events = true});
  check("repetitions", {2, 3}, {.repeat = 2});
  check("the smallest arena", {2, 64, smallest_arena(job.sequence, 64)}, {});
}

TEST_P(EventLoop, DigestDoesNotNeedTheCollections) {
  const Events events = mixed_events(1);
  job.options = {};
  MemorySource source(events);
  EXPECT_EQ(run(source, {}).digest, Trial().run(events).summary.digest);
}

TEST_P(EventLoop, EventsGiveTheSameTogetherAndAlone) {
  const int n = few_on_simt(1000, 8);
  const Events events = simulated({.seed = 5, .events = static_cast<uint64_t>(n), .pile_up = 1});
  job.engine = {1, n};
  const Result together = job.run(events);
  job.engine = {1, 1};
  // Backwards, so that no event finds what it found in the arena before.
  Result alone = job.run({events.rbegin(), events.rend()});
  std::ranges::reverse(alone.events);
  EXPECT_EQ(alone.summary.batches, n);
  EXPECT_EQ(alone.events, together.events);
  EXPECT_NE(alone.summary.digest, together.summary.digest);
}

TEST_P(EventLoop, OverflowSplitsTheBatchAndChangesNothing) {
  const Events events = simulated({.seed = 6, .events = 7});
  job.sequence.set("velo_tracks.max_tracks=700");
  job.sequence.set("velo_decode.max_clusters=6000");
  job.sequence.set("ut_decode.max_hits=4000");
  const ScratchFolder folder;
  const auto dumped = [&](const char* name, EngineOptions options) {
    const Backend backend = open_backend(job.backend);
    const Engine engine(backend, job.sequence, options);
    Dump dump(engine.sequence(), folder / name);
    MemorySource source(events);
    RunSummary summary = engine.run(source, conditions, job.options, {&dump});
    dump.close();
    return summary;
  };
  // An arena that holds two or three of these events.
  const Engine roomy(open_backend("cpu"), job.sequence, {1, 1});
  const RunSummary whole = dumped("whole", {1, 1});
  const RunSummary split = dumped("split", {2, 7, roomy.plan().arena_bytes + 4096});
  EXPECT_EQ(whole.overflows, 0);
  EXPECT_GT(split.overflows, 0);
  EXPECT_EQ(split.accepted, events.size());
  EXPECT_EQ(split.digest, whole.digest);
  EXPECT_EQ(split.totals, whole.totals);
  for (const char* file :
       {"velo_clusters.csv", "velo_tracks.csv", "vertices.csv", "ut_hits.csv", "ut_tracks.csv"})
    EXPECT_TRUE(read_text(folder / "split" / file) == read_text(folder / "whole" / file)) << file;
}

TEST_P(EventLoop, StopsAfterMaxEvents) {
  const Events events = mixed_events(1);
  for (const uint64_t repeat : {0, 3}) {
    job.options = {.max_events = 2, .repeat = repeat, .keep_collections = true};
    EXPECT_EQ(job.run(events).summary.digest, Trial().run({events[0], events[1]}).summary.digest);
  }
}

TEST_P(EventLoop, AllocatesNothingOnceEventsFlow) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "a sanitizer replaces the allocator that this test counts in";
#endif
  if (job.backend == "cuda" || job.backend == "hip" || job.backend == "sycl")
    GTEST_SKIP() << "the driver's own allocations would count";
  const uint64_t before = allocations();
  const ScratchFolder folder;
  ASSERT_GT(allocations(), before) << "nothing is being counted";

  // Events grow, so that no buffer can have got its final size from an early one.
  Events events = simulated({.events = 12, .pile_up = 0.5});
  std::ranges::copy(mixed_events(2), std::back_inserter(events));
  events.push_back(join({{velo::retina_bank, velo::retina_version, 0, {}}}));
  const int late = static_cast<int>(events.size()) / 2 + 1;
  // The reader is a ring of batches ahead, and may allocate when the file ends.
  events.resize(events.size() + 20);
  write_events(folder / "in.mdf", events);

  for (const uint64_t repeat : {0, 2}) {
    job.engine = {2, 2};
    job.options = {.repeat = repeat, .keep_collections = true, .keep_whole_events = true};
    std::vector<uint64_t> counts(100);
    OnBatch count([&](int batch) { counts.at(batch) = allocations(); });
    EventFiles source({folder / "in.mdf"}, [](const std::string& damage) { ADD_FAILURE() << damage; });
    EXPECT_EQ(run(source, {&count}).flagged, std::max<uint64_t>(repeat, 1));
    EXPECT_EQ(counts[repeat > 0 ? count.seen - 1 : late], counts[0]) << "repeat " << repeat;
  }
}

// Passes everything on to a real queue and its device.
class CountingQueue final : public Queue {
 public:
  static inline std::atomic<uint64_t> waits, replays;

  explicit CountingQueue(std::unique_ptr<Queue> real) : real_(std::move(real)) {}
  void copy_in(std::byte* to, const std::byte* from, size_t bytes) override {
    real_->copy_in(to, from, bytes);
  }
  void copy_out(std::byte* to, const std::byte* from, size_t bytes) override {
    real_->copy_out(to, from, bytes);
  }
  void zero(std::byte* device, size_t bytes) override { real_->zero(device, bytes); }
  void mark(int index) override { real_->mark(index); }
  void wait() override {
    ++waits;
    real_->wait();
  }
  double seconds_between(int first, int second) override { return real_->seconds_between(first, second); }
  void* native() override { return real_->native(); }
  bool begin_recording(int number) override { return real_->begin_recording(number); }
  void end_recording() override { real_->end_recording(); }
  void replay(int number) override {
    ++replays;
    real_->replay(number);
  }

 private:
  std::unique_ptr<Queue> real_;
};

class CountingDevice final : public Device {
 public:
  static inline Device* real;
  static inline int calls;  // each of these would make a GPU's host wait

  [[nodiscard]] std::string name() const override { return real->name(); }
  [[nodiscard]] Kind kind() const override { return real->kind(); }
  Memory allocate(size_t bytes) override { return counted().allocate(bytes); }
  Memory allocate_pinned(size_t bytes) override { return counted().allocate_pinned(bytes); }
  void fill(std::byte* device, size_t bytes, uint8_t value) override { counted().fill(device, bytes, value); }
  std::unique_ptr<Queue> make_queue(int marks) override {
    return std::make_unique<CountingQueue>(counted().make_queue(marks));
  }

 private:
  static Device& counted() {
    ++calls;
    return *real;
  }
};

TEST_P(EventLoop, WaitsOncePerBatch) {
  const Backend real = open_backend(job.backend);
  CountingDevice::real = &real.device();
  // A module is loaded once, so the next Backend opens its device through this pointer.
  auto& open = const_cast<Module&>(real.core()).open;
  const auto usual =
      std::exchange(open, [](int) -> std::unique_ptr<Device> { return std::make_unique<CountingDevice>(); });
  const Backend counting = open_backend(job.backend);
  open = usual;

  const auto count = [&](const Events& events) {
    CountingQueue::waits = CountingQueue::replays = CountingDevice::calls = 0;
    MemorySource source(events);
    Engine(counting, job.sequence, {2, 3}).run(source, conditions, job.options);
    return std::pair(CountingQueue::waits.load(), CountingDevice::calls);
  };
  const auto [waits_to_start, calls_to_start] = count({});
  const auto [waits, calls] = count(simulated({.events = 10, .pile_up = 1}));
  EXPECT_EQ(waits - waits_to_start, 4);
  EXPECT_EQ(calls, calls_to_start);
  EXPECT_EQ(CountingQueue::replays,
            job.backend == "cuda" || job.backend == "hip" || job.backend == "simt" ? 3 : 0);
}

// Enough batches for each stream's recording to meet several of the ring's result buffers.
TEST_P(EventLoop, AGraphGivesWhatSingleLaunchesGive) {
  const Events events = simulated({.events = 15, .pile_up = 1});
  job.engine = {.streams = 2, .batch_events = 2};
  const Result replayed = job.run(events);
  job.engine.replays_graphs = false;
  EXPECT_EQ(replayed.events, job.run(events).events);
}

TEST_P(EventLoop, AnExceptionAtEitherEndStopsTheRun) {
  // Endless, so that a run which does not stop never ends.
  struct Source final : EventSource {
    int left = -1;
    std::optional<RawEvent> next() override {
      if (left == 0) throw std::domain_error("source");
      if (left > 0) --left;
      return RawEvent{};
    }
  };
  job.engine = {2, 2};
  job.options = {};
  for (const int after : {0, 1, 13}) {
    Source source;
    OnBatch sink([&](int batch) {
      if (batch == after) throw std::range_error("sink");
    });
    EXPECT_THROW(run(source, {&sink}), std::range_error);
    EXPECT_EQ(sink.seen, after + 1);
    source.left = after;
    EXPECT_THROW(run(source, {}), std::domain_error);
  }
}

TEST_P(EventLoop, AFlaggedEventIsKeptWholeAmongUnchangedOnes) {
  struct Keeper final : Sink {
    void event(const EventResult& result) override {
      events.emplace_back(result.raw.banks.begin(), result.raw.banks.end());
    }
    Events events;
  };
  job.sequence.set("velo_decode.max_clusters=3000");
  Events events = simulated({.seed = 7, .events = static_cast<uint64_t>(few_on_simt(99, 5)), .pile_up = 1});
  const Result without = job.run(events);
  ASSERT_EQ(without.summary.flagged, 0);
  events.insert(events.begin() + 3, simulated({.events = 1, .pile_up = 25})[0]);

  Result with = job.run(events);
  EXPECT_EQ(with.summary.flagged, 1);
  EXPECT_NE(with.events[3].cause, Cause::none);
  with.events.erase(with.events.begin() + 3);
  EXPECT_EQ(with.events, without.events);

  job.options.keep_whole_events = true;
  MemorySource source(events);
  Keeper keeper;
  run(source, {&keeper});
  EXPECT_TRUE(keeper.events == events);
}

// As the guide's listing declares it. That file is compiled as a kernel, so it cannot be included here.
SLUICE_COLLECTION(Displaced, "displaced_tracks", (int32_t, velo_track), (float, distance));

std::string listing(const std::string& page, const std::string& language) {
  const size_t begin = page.find('\n', page.find("```" + language)) + 1;
  return page.substr(begin, page.find("```", begin) - begin);
}

TEST_P(EventLoop, RunsTheGuidesExample) {
  const std::string page = read_text(source_folder / "docs/adding-an-algorithm.md");
  EXPECT_EQ(listing(page, "cpp"), read_text(source_folder / "test/plugin/displaced_tracks.cpp"));
  job.sequence = parse_sequence(listing(page, "json"), "the guide");

  // The guide's sequence asks for 0.5 mm.
  Readout readout;
  readout.cross_velo(straight({0, 0, 0}, 0.05, 0.02));
  readout.cross_velo(straight({0.35, 0, 0}, 0, -0.06));
  const Ids missing_the_beam = readout.cross_velo(straight({0, 2, 0}, -0.07, 0));
  const Outcome outcome = job.run_one(readout.event());
  const auto displaced = outcome.read<Displaced>();
  ASSERT_EQ(outcome.velo_tracks().size(), 3);
  ASSERT_EQ(displaced.size, 1);
  EXPECT_EQ(outcome.velo_tracks().at(displaced.velo_track[0]), missing_the_beam);
  EXPECT_NEAR(displaced.distance[0], 2, 0.03);
}

}  // namespace
}  // namespace sluice::test::engine_test
