// Runs a sequence over events. This is the header for programs that use Sluice as a library.
#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "stream/error.h"
#include "stream/results.h"

namespace sluice {

// The data behind the algorithms' Constants, by name.
class Conditions {
 public:
  using Data = std::shared_ptr<const std::vector<std::byte>>;

  template <class Constants>
  void set(const Constants& constants) {
    set(Constants::name, std::as_bytes(std::span(&constants, 1)));
  }
  // Of optional constants, it may be only the start.
  void set(const std::string& name, Bytes bytes) {
    data[name] = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  }
  // Says why data is missing, for the refusal of a sequence that needs it.
  template <class Constants>
  void withhold(const std::string& reason) {
    reasons_[Constants::name] = reason;
  }
  [[nodiscard]] std::string why_missing(const std::string& name) const {
    return reasons_.contains(name) ? reasons_.at(name) : "";
  }
  // Empty if there is none.
  [[nodiscard]] Bytes find(const std::string& name) const {
    const auto found = data.find(name);
    return found == data.end() ? Bytes() : *found->second;
  }

  // An event that falls short of this, in a type that the sequence reads, is flagged.
  Cabling cabling;
  std::array<double, 2> beam{};  // where it is expected, in x and y
  std::map<std::string, Data> data;

 private:
  std::map<std::string, std::string> reasons_;
};

// What is known of a job before it starts. On a GPU, a small one gets less memory. No result depends on it.
struct JobSize {
  uint64_t events = UINT64_MAX;  // at most, with repetitions
  uint64_t bytes = UINT64_MAX;   // roughly, of its input
  bool keeps_collections = false;
  bool fills_memory = false;  // its events are large, and as large as the sequence allows
};

struct EngineOptions {
  int streams = 0;         // of each device. 0: one per core on a CPU, a few on a GPU
  int batch_events = 0;    // 0: what suits the back end
  size_t arena_bytes = 0;  // per stream, at most; 0: what a typical batch needs, if the device has that
  // All devices work on each batch, sharing the Hough sectors of its events, rather than taking turns.
  bool splits_events = false;
  bool binds_threads = true;
  // On a GPU, a full batch's kernels are one graph.
  bool replays_graphs = true;
  JobSize job{};
  int readers = 0;  // 0: as many as the devices need and the cores allow
  // Does the host's work with a GPU's batches, and launches nothing.
  bool feeds_only = false;
  // For measuring conditions: a batch holds one run, and a missing board flags no event.
  bool surveys = false;
};

// Which ends of the pipeline count towards the run's time. The streams always do.
struct Timed {
  bool reading = true;
  bool writing = true;
};

// The events that are this process's: from position `first` on, those that leave `index` when divided by
// `count`.
struct InputShare {
  uint64_t index = 0, count = 1;
  uint64_t first = 0;
  bool rereads = false;  // its events before `first`, so that their faults are found again
};

struct RunOptions {
  uint64_t max_events = UINT64_MAX;
  uint64_t repeat = 0;  // 0: stream the input; else read it first, and run it this many times from memory
  bool keep_collections = false;
  bool keep_whole_events = false;
  Timed timed{};
  std::optional<uint8_t> arena_fill{};  // to show that no result depends on what the arena held
  // Once this is true no more events are read, and those under way are finished.
  const std::atomic<bool>* stop = nullptr;
  InputShare share{};
  // How long a batch that has an event waits for more of a live input.
  Clock::duration max_wait = std::chrono::milliseconds(100);
  // With whole events, whether the sinks read those of rejected ones too.
  bool needs_rejected_events = true;
  // Those that events are expected to bring. The first is loaded, and the graphs of all are recorded, at the
  // start.
  std::vector<const RunConditions*> expected{};
  std::vector<int> kept_slots{};  // of the collections that are kept. None: all
};

class Engine {
 public:
  // Throws ConfigurationError. The backend must outlive the engine.
  Engine(const Backend& backend, const SequenceFile& file, EngineOptions options);

  [[nodiscard]] const Sequence& sequence() const { return sequence_; }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }
  [[nodiscard]] int streams() const {
    return streams_ * (options_.splits_events ? 1 : static_cast<int>(backend_.devices().size()));
  }

  [[nodiscard]] int readers() const;
  [[nodiscard]] bool feeds_only() const { return options_.feeds_only; }

  // The sequence with other parameters, in the same memory plan. Null if they would change that.
  [[nodiscard]] std::shared_ptr<const Sequence> vary(const SequenceFile& file) const;

  // Allocates everything first, and nothing once events flow.
  RunSummary run(EventSource& source, const Conditions& conditions, const RunOptions& options,
                 const std::vector<Sink*>& sinks = {}) const;

 private:
  const Backend& backend_;
  Sequence sequence_;
  MemoryPlan plan_;
  int streams_;  // of each device
  EngineOptions options_;
};

}  // namespace sluice
