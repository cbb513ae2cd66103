// What a sequence with lines writes, and that every event is accounted for.
#include "host/output/kept_events.h"

#include <fmt/format.h>

#include <utility>

#include "host/io/mdf/event_files.h"
#include "host/io/scratch_folder.h"
#include "host/job/numbered_events.h"
#include "host/output/output_configuration.h"
#include "test/plugin/probes.h"
#include "test/support/allocations.h"
#include "test/support/file_bytes.h"
#include "test/support/trial.h"

namespace sluice::test::kept_events_test {
namespace {

// Tiny events for probe_greedy. Most make one row, which no line wants.
class MixedSource final : public EventSource {
 public:
  explicit MixedSource(uint64_t events) : events_(events) { banks_.reserve(1 << 20); }

  static bool is_flagged(uint64_t i) { return (i % 1000 >= 1 && i % 1000 <= 6) || is_oversized(i); }
  static bool is_wanted(uint64_t i) { return i % 100 == 10 || overflows(i); }

  std::optional<RawEvent> next() override {
    if (next_ == events_) return std::nullopt;
    const uint64_t i = next_++;
    const uint64_t kind = i % 1000;
    const int rows = kind == 1 ? max_probe_rows + 1 : overflows(i) ? max_probe_rows : is_wanted(i) ? 20 : 1;
    const std::array words{std::min(rows, max_probe_rows), rows};
    const RawBank probe{probe_bank, 0, 0, std::as_bytes(std::span(words))};
    banks_.clear();
    append_bank(banks_, probe);
    if (kind == 2) append_bank(banks_, probe);
    if (kind == 3) banks_.resize(banks_.size() - 3);
    if (kind == 4 || kind == 5) banks_[0] = std::byte{0};
    for (uint16_t source = 1; is_oversized(i) && source <= 5; ++source)
      append_bank(banks_, {probe_bank, 0, source, filler_});
    return RawEvent{banks_, 7,
                    kind == 5   ? Damage::compression
                    : kind == 6 ? Damage::checksum
                                : Damage::none,
                    i};
  }

 private:
  static bool is_oversized(uint64_t i) { return i % 200'000 == 20; }
  // Several in one batch do not fit its buffers.
  static bool overflows(uint64_t i) { return i % 10'000 >= 30 && i % 10'000 < 36; }

  uint64_t events_, next_ = 0;
  Buffer banks_, filler_ = Buffer(60'000);
};

class Output : public testing::Test {
 protected:
  static SequenceFile probe_sequence(int more_lines = 0) {
    std::string lines;
    for (int l = 0; l < more_lines; ++l) {
      lines += fmt::format(
          R"(, {{"type": "cuts", "name": "l{}", "parameters": {{"collection": "probe_greedy"}}}})", l);
    }
    return parse_sequence(R"({"detector": "lhcb", "algorithms": [{"type": "probe_greedy"}], "lines": [
        {"type": "cuts", "name": "many", "parameters": {"collection": "probe_greedy", "cuts": "value > 0", "min_count": 2}},
        {"type": "no_bias", "prescale": 0.01}, {"type": "flagged_events"})" +
                              lines + "]}",
                          "test");
  }

  RunSummary write(std::unique_ptr<EventSource> events, const std::string& name,
                   EngineOptions options = {2, 50}, Codec codec = Codec::none,
                   Sink* watcher = nullptr) const {
    const Engine engine(backend, sequence, options);
    NumberedEvents source(*events, true, std::nullopt);
    KeptEvents kept(folder / name, "lhcb", engine.sequence(), codec);
    std::vector<Sink*> sinks{&kept};
    if (watcher != nullptr) sinks.push_back(watcher);
    const RunSummary summary = engine.run(source, {}, {.keep_whole_events = true}, sinks);
    kept.close(summary);
    return summary;
  }
  static std::unique_ptr<EventSource> mixed(uint64_t events) { return std::make_unique<MixedSource>(events); }
  [[nodiscard]] std::unique_ptr<EventFiles> open(const std::string& name) {
    return std::make_unique<EventFiles>(std::vector{folder / name},
                                        [this](const std::string& fault) { last_fault = fault; });
  }

  const Backend backend = open_backend("cpu");
  SequenceFile sequence = probe_sequence();
  const ScratchFolder folder;
  std::string last_fault;
};

Buffer behind_decision(Bytes banks) {
  BankHeader first{};
  std::memcpy(&first, banks.data(), sizeof first);
  EXPECT_EQ(first.type, bank::decision);
  return {banks.begin() + first.length, banks.end()};
}

TEST_F(Output, HoldsTheKeptEventsWholeWithTheirReasons) {
  const Events input = drain(MixedSource(300));
  const Engine engine(backend, sequence, {1, 1});
  for (const char* codec : {"none", "zlib", "zstd", "lzma"}) {
    const RunSummary summary = write(mixed(input.size()), codec, {2, 50}, codec_named(codec));
    const auto file = open(codec);
    for (uint64_t i = 0; i < input.size(); ++i) {
      const bool is_flagged = MixedSource::is_flagged(i);
      const bool is_sampled = passes_prescale(engine.sequence().lines[1], engine.sequence().lines[1].prescale,
                                              7, XXH3_64bits_withSeed(input[i].data(), input[i].size(), i));
      if (!is_flagged && !is_sampled && !MixedSource::is_wanted(i)) continue;
      const RawEvent event = file->next().value();
      EXPECT_TRUE(behind_decision(event.banks) == input[i]) << i;
      EXPECT_EQ(event.damage != Damage::none, i >= 3 && i <= 6);
      const StoredDecision decision = read_decision(event.banks).value();
      EXPECT_EQ(decision.header.configuration, configuration_hash(file->runs().configuration));
      EXPECT_EQ(decision.header.position, i);
      EXPECT_EQ(decision.header.cause != 0, is_flagged);
      EXPECT_EQ(decision.fired.back().line, is_flagged ? 2 : 1);
      EXPECT_EQ(decision.fired.back().passed, is_flagged || is_sampled);
      if (i == 5) {
        EXPECT_EQ(decision.reason, "the record cannot be inflated");
      }
      if (i != 10) continue;
      EXPECT_EQ(decision.fired[0].candidates, 20);
      ASSERT_EQ(decision.fired[0].rows.size(), 16);
      EXPECT_EQ(decision.fired[0].rows[15], (std::vector<uint32_t>{15, std::bit_cast<uint32_t>(1.F)}));
    }
    EXPECT_FALSE(file->next());
    EXPECT_EQ(file->runs().ended, 1);
    EXPECT_EQ(file->runs().totals.rejected, summary.rejected);
    if (codec_named(codec) != Codec::none) {
      EXPECT_LT(file_size(folder / codec), file_size(folder / "none") / 4);
    }
  }
}

TEST_F(Output, RunningOnItGivesTheSameDecisions) {
  const RunSummary first = write(mixed(2000), "first");
  const RunSummary second = write(open("first"), "second");
  EXPECT_EQ(second.accepted, first.accepted);
  EXPECT_EQ(second.flagged, first.flagged);
  EXPECT_EQ(second.rejected, 0);
  EXPECT_EQ(second.lines.together, first.lines.together);
  const auto once = open("first"), twice = open("second");
  while (const auto event = once->next()) {
    const Bytes again = twice->next().value().banks;
    EXPECT_TRUE(behind_decision(again) == behind_decision(event->banks));
    EXPECT_EQ(read_decision_header(again)->number, read_decision_header(event->banks)->number);
  }
}

TEST_F(Output, OdinNamesAnEventBeforeAnyOlderDecision) {
  Events events(1);
  append_odin(events[0], 12, uint64_t{5} << 32);
  const DecisionHeader older{0, 0, 99, 98, 0, 0, 0};
  append_bank(events[0], {bank::decision, bank::output_version, 0, std::as_bytes(std::span(&older, 1))});
  append_bank(events[0], {probe_bank, 0, 0, bytes_of<int>({2, 2})});
  write(std::make_unique<MemorySource>(events), "out");
  const Event kept = read_events(folder / "out").at(0);
  EXPECT_EQ(read_decision(kept)->header.run, 12);
  EXPECT_EQ(read_decision(kept)->header.number, uint64_t{5} << 32);
  EXPECT_EQ(split(kept).size(), 3);
}

TEST_F(Output, ADecisionHoldsAsManyLinesAsASequence) {
  sequence = probe_sequence(252);
  const Events events{join({{probe_bank, 0, 0, bytes_of<int>({20, 20})}})};
  write(std::make_unique<MemorySource>(events), "out", {1, 1});
  const StoredDecision decision = read_decision(read_events(folder / "out").at(0)).value();
  EXPECT_EQ(decision.fired.size(), 254);
  EXPECT_EQ(decision.fired.back().line, 254);
  EXPECT_EQ(decision.fired.back().rows.size(), 16);
}

TEST_F(Output, WithoutItsEndRecordAFileIsReported) {
  write(mixed(0), "empty");
  EXPECT_FALSE(open("empty")->next());
  EXPECT_EQ(last_fault, "");
  const Buffer whole = read_file(folder / "empty");
  Buffer cut(whole.begin(),
             whole.end() - sizeof(MdfHeader) - sizeof(BankHeader) - sizeof(EndOfRun) - sizeof(InputOfRun));
  for (const bool is_joined : {false, true}) {
    if (is_joined) cut.insert(cut.end(), whole.begin(), whole.end());
    write_file(folder / "cut", cut);
    EXPECT_FALSE(open("cut")->next());
    EXPECT_CONTAINS(std::exchange(last_fault, ""), "the end record is missing");
  }
}

TEST_F(Output, AnEndRecordOfVersion1IsRead) {
  Events records(2);
  append_bank(records[0], {bank::configuration, 1, 0, bytes_of<char>({'{', '}'})});
  append_bank(records[1], {bank::end_of_run, 1, 0, bytes_of<uint64_t>({9, 4, 3, 2, 0})});
  write_events(folder / "old", records);
  const auto file = open("old");
  EXPECT_FALSE(file->next());
  EXPECT_EQ(last_fault, "");
  EXPECT_EQ(file->runs().totals.flagged, 2);
  EXPECT_EQ(file->runs().input.geometry, 0);
}

TEST_F(Output, EverySequenceResolvesToItself) {
  for (const auto& entry : std::filesystem::directory_iterator(source_folder / "sequences")) {
    const SequenceFile file = read_sequence(entry);
    const std::string text = describe_configuration(file.detector, resolve(file, backend));
    const SequenceFile again = parse_sequence(StoredConfiguration(text).sequence, "stored");
    EXPECT_EQ(describe_configuration(again.detector, resolve(again, backend)), text);
  }
}

struct AllocationWatch final : Sink {
  void event(const EventResult& result) override { (result.position == 0 ? first : last) = allocations(); }
  uint64_t first = 0, last = 0;
};

TEST_F(Output, CompressionAllocatesNothingAndIgnoresBatching) {
  for (const char* codec : {"none", "zlib", "zstd", "lzma"}) {
    AllocationWatch watch;
    write(mixed(4200), "a.gz", {1, 7}, codec_named(codec), &watch);
    write(mixed(4200), "b.gz", {3, 200}, codec_named(codec));
    EXPECT_EQ(watch.last, watch.first) << codec;
    EXPECT_TRUE(read_file(folder / "a.gz") == read_file(folder / "b.gz")) << codec;
  }
}

TEST_F(Output, AMillionEventsAreAccountedForAtConstantMemory) {
#ifdef SLUICE_SANITIZED
  constexpr uint64_t events = 20'000;
#else
  constexpr uint64_t events = 1'000'000;
#endif
  uint64_t flagged = 0, wanted = 0;
  for (uint64_t i = 0; i < events; ++i) {
    flagged += MixedSource::is_flagged(i) ? 1 : 0;
    wanted += MixedSource::is_wanted(i) ? 1 : 0;
  }
  for (const EngineOptions options : {EngineOptions{1, 1000}, {3, 173}}) {
    AllocationWatch watch;
    const RunSummary summary =
        write(mixed(events), std::to_string(options.streams), options, Codec::none, &watch);
    EXPECT_EQ(summary.read, events);
    EXPECT_EQ(summary.accepted + summary.rejected + summary.flagged, events);
    EXPECT_EQ(summary.flagged, flagged);
    EXPECT_EQ(summary.lines.passed(0), wanted);
    EXPECT_GT(summary.overflows, 0);
    EXPECT_EQ(watch.last, watch.first);
    EXPECT_EQ(drain(std::move(*open("1"))).size(), summary.accepted + summary.flagged);
  }
  EXPECT_TRUE(read_file(folder / "1") == read_file(folder / "3"));
}

TEST(StoredDecision, HasNoMoreLinesThanASequence) {
  const auto read_with = [](uint16_t lines) {
    const DecisionHeader header{0, 0, 0, 0, lines, 0, 0};
    std::vector<std::byte> payload(1024), banks;
    std::memcpy(payload.data(), &header, sizeof header);
    append_bank(banks, {bank::decision, bank::output_version, 0, payload});
    return read_decision(banks);
  };
  EXPECT_EQ(read_with(max_stages)->header.lines, max_stages);
  EXPECT_THROW(read_with(max_stages + 1), std::runtime_error);
}

}  // namespace
}  // namespace sluice::test::kept_events_test
