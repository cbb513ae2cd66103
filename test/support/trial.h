// Runs a sequence over events in memory and keeps all that comes out.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "host/io/shipped_files.h"
#include "stream/engine.h"
#include "stream/error.h"
#include "test/support/events.h"

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)

// Runs a suite derived from OnBackend once per back end. The names end in /cpu, /simt and so on.
#define SLUICE_ON_EVERY_BACKEND(Suite)                                                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "portable", "simt", "cuda", "hip", "sycl"), \
                           [](const auto& test) { return std::string(test.param); })

// The same with sub-groups as wide as those of Intel's, NVIDIA's and AMD's cards.
#define SLUICE_AT_EVERY_WIDTH(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(Wide, Suite, ::testing::Values("simt16", "simt32", "simt64"), \
                           [](const auto& test) { return std::string(test.param); })

namespace sluice::test {

// The environment's SLUICE_SOURCE_DIR lets the tests run away from the checkout that built them.
inline const std::filesystem::path source_folder = [] {
  const char* folder = std::getenv("SLUICE_SOURCE_DIR");
  return std::filesystem::absolute(folder != nullptr ? folder : SLUICE_SOURCE_DIR);
}();

// With the test plugin. "simt64" is the device of simt with sub-groups of 64, and so on.
Backend open_backend(const std::string& name);

// A sequence of these algorithms with their defaults.
SequenceFile sequence_of(const std::vector<std::string>& types);

// The message of the ConfigurationError that `work` throws.
std::string refusal(const std::function<void()>& work);

class MemorySource : public EventSource {
 public:
  explicit MemorySource(const Events& events) : events_(events) {}
  std::optional<RawEvent> next() override {
    return next_ < events_.size() ? std::optional(RawEvent{events_[next_++]}) : std::nullopt;
  }

 private:
  const Events& events_;
  size_t next_ = 0;
};

// What became of one event.
struct Outcome {
  struct Table {
    std::string type;
    int size;
    std::vector<std::byte> columns;
    std::vector<std::pair<std::string, ColumnType>> kinds{};

    bool operator==(const Table&) const = default;
    // Its columns of floats, by name.
    [[nodiscard]] std::map<std::string, std::vector<float>> reals() const;
  };

  Cause cause;
  std::string reason;
  uint64_t hash;
  std::vector<Table> tables;  // in the order of the sequence

  bool operator==(const Outcome&) const = default;

  // The first collection of this type.
  template <class Collection>
  [[nodiscard]] typename Collection::View read() const {
    const Table& table = tables.at(find(Collection::layout));
    return {cursor(table), table.size};
  }
  // Each track's hits, sorted.
  template <class Tracks>
  [[nodiscard]] std::vector<Ids> hit_lists() const {
    return hit_lists(Tracks::layout, std::span(read<Tracks>().hits, read<Tracks>().size));
  }
  [[nodiscard]] std::vector<Ids> velo_tracks() const;
  [[nodiscard]] std::vector<Ids> ut_tracks() const;

 private:
  [[nodiscard]] size_t find(const Layout& layout) const;
  static ColumnCursor cursor(const Table& table);
  [[nodiscard]] std::vector<Ids> hit_lists(const Layout& layout, std::span<const Range> ranges) const;
};

// No collection holds a NaN, an infinity or a negative chi2.
void expect_finite(const Outcome& outcome);

void PrintTo(const Outcome& outcome, std::ostream* out);

struct Result {
  RunSummary summary;
  std::vector<Outcome> events;
};

struct Trial {
  std::string backend = "cpu";
  SequenceFile sequence = load_sequence("velo_ut", {});
  EngineOptions engine{.streams = 1, .batch_events = 8};
  RunOptions options{.keep_collections = true};
  const LhcbGeometry* geometry = &nominal_geometry();
  std::filesystem::path geometry_folder{};  // for the other detectors

  [[nodiscard]] Result run(const Events& events) const;
  [[nodiscard]] Outcome run_one(const Event& event) const { return run({event}).events.at(0); }
  // The summary of the comparison with truth.
  [[nodiscard]] nlohmann::ordered_json validate(const Events& events) const;
};

// Skips a back end that this build leaves out, and one without its card. One that fails to load fails the
// test.
class OnBackend : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;
  // simt takes a thread switch per barrier, so it gets fewer events.
  [[nodiscard]] int few_on_simt(int usual, int few) const { return job.backend == "simt" ? few : usual; }

  Trial job{.backend = GetParam()};
};

}  // namespace sluice::test
