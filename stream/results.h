// What a run hands back: each event in input order, and a summary.
#pragma once

#include <array>
#include <optional>

#include "stream/batch.h"
#include "stream/cabling.h"
#include "stream/decision.h"

namespace sluice {

// Valid during the call that receives it.
class EventResult {
 public:
  EventResult(const MemoryPlan& plan, const Batch& batch, int index);

  uint64_t position;
  RawEvent raw;  // its banks need RunOptions::keep_whole_events
  Flag flag;
  uint64_t hash;  // of its physics output, whatever its position
  size_t bytes;   // of its raw banks
  Weight weight;
  Decision decision{};

  [[nodiscard]] uint64_t number() const { return raw.number.value_or(position); }

  // A flagged event has no rows.
  [[nodiscard]] int size(int slot) const { return flag ? 0 : results_.state.rows(row_, slot).size(); }
  // What the event added to a mean, if anything.
  [[nodiscard]] std::optional<float> measured(const Mean& mean) const {
    if (flag || results_.state.counter(row_, mean.events.slot) == 0) return std::nullopt;
    return static_cast<float>(static_cast<int64_t>(results_.state.counter(row_, mean.sum.slot))) / Mean::one;
  }
  // These need RunOptions::keep_collections, but for a line's candidates.
  [[nodiscard]] ColumnCursor columns(int slot) const {
    return {results_.collections[slot], plan_.buffers[slot].capacity,
            static_cast<size_t>(results_.state.rows(row_, slot).begin)};
  }
  template <class Collection>
  [[nodiscard]] typename Collection::View read(int slot) const {
    return {columns(slot), size(slot)};
  }

 private:
  const MemoryPlan& plan_;
  const BatchResults& results_;
  int row_;
};

// Called on the thread that started the run.
class Sink {
 public:
  virtual ~Sink() = default;
  // Once per event of the input: repetitions are not shown.
  virtual void event(const EventResult& /*result*/) {}
  // `progress` is the share of the input done, or negative if unknown.
  virtual void batch(const BatchResults& /*results*/, double /*progress*/) {}
  // A live input has gone quiet, and all its events so far have been shown.
  virtual void pause() {}
};

// The names that go with BatchResults::seconds.
std::vector<std::string> step_names(const Sequence& sequence);

struct RunSummary {
  struct Positions {
    uint64_t first, last;
  };

  // With repetitions.
  uint64_t read = 0, accepted = 0, rejected = 0, flagged = 0;
  std::array<uint64_t, cause_count> flagged_by_cause{};
  std::vector<uint64_t> bins;  // of the sequence's histograms
  // Of the first pass.
  uint64_t suspect = 0;  // events that were sound as far as anything showed when they were read
  std::vector<Positions> suspect_runs;
  uint64_t digest = 0;
  std::vector<uint64_t> totals;  // by slot: rows, or a counter's sum
  LineCounts lines;
  RunCounts by_run;
  ReadoutFaults readout;
  uint64_t input_faults = 0, skipped_bytes = 0;  // for whoever hears the reader's complaints to fill in

  double seconds = 0;
  int readers = 0;
  std::array<double, 3>
      busy{};  // the share of the time in which the input, the streams and the output were at work
  std::vector<double> step_seconds;  // as BatchResults::seconds, summed over streams
  uint64_t batches = 0;
  uint64_t overflows = 0;
  size_t peak_bytes_in_use = 0;
  bool interrupted = false;  // by RunOptions::stop

  [[nodiscard]] double events_per_second() const {
    return seconds > 0 ? static_cast<double>(read) / seconds : 0;
  }
};

// Adds finished batches to the summary and shows them to the sinks.
class Accountant {
 public:
  // With `replayed_events` above 0, every repetition of an event must give the result of its first pass.
  // Unless it `decides`, every event counts as kept.
  Accountant(const Sequence& sequence, const MemoryPlan& plan, std::vector<Sink*> sinks,
             size_t replayed_events, bool decides = true);

  void add(const Batch& batch, double progress);
  void pause() const;

  RunSummary summary;

 private:
  void decide(EventResult& result) const;
  void enter_per_event(const EventResult& result, std::span<int> bins) const;
  void add_first_pass(const EventResult& result, const BatchState& state, int row);

  const Sequence& sequence_;
  const MemoryPlan& plan_;
  std::vector<Sink*> sinks_;
  std::vector<uint64_t> first_hashes_;
  std::vector<const HistogramInfo*> per_event_;
  bool decides_;
  std::vector<std::byte> assembled_;  // a kept event of a packet
};

}  // namespace sluice
