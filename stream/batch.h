// One batch on the host: its events on the way in, and their results on the way out.
#pragma once

#include <chrono>
#include <vector>

#include "stream/memory_plan.h"
#include "stream/raw_event.h"

namespace sluice {

using Clock = std::chrono::steady_clock;

struct BatchEvent {
  uint64_t position;  // in the input, counting from 0
  bool repetition;    // replayed after its first pass
  Flag flag;          // what the reader found
  RawEvent raw;       // its banks only if whole events are kept
  Weight weight{};
};

// The outcome of one attempt, which covers the whole batch unless that had to be split.
struct BatchResults {
  int stream = 0;
  int begin = 0, end = 0;  // events of the batch
  int overflows = 0;       // attempts discarded before this one
  BatchState state;
  std::span<int> bins;                        // of the sequence's histograms, for these events
  const RunConditions* conditions = nullptr;  // which all events of a batch share
  size_t bytes_in_use = 0;
  Clock::time_point finished;
  std::vector<double> seconds;          // the copy in, each stage, the copy out
  std::vector<std::byte*> collections;  // by slot; null unless collections come back, as lines' always do
  Clock::time_point opened{};           // when the batch got its first event
  int queued = 0;          // batches that were read and waited for a stream when this one was handed on
  bool is_latest = false;  // no later batch had been read by then, so the next may be long in coming
};

// Events that go to the device as they lie in their packet.
struct PacketSlice {
  int row, events = 0;  // of the batch
  int blocks;
  size_t offset;                   // in Batch::packed
  std::shared_ptr<Packet> packet;  // if its kept events are to be put together
};

struct Batch {
  Batch(Device& device, const Sequence& sequence, const MemoryPlan& plan, bool with_collections,
        std::span<const int> only = {});

  [[nodiscard]] int size() const { return static_cast<int>(events.size()); }

  std::vector<BatchEvent> events;
  const std::byte* packed = nullptr;  // pinned
  uint32_t* offsets;                  // pinned: where each event starts in `packed`, and the last one ends
  std::vector<PacketSlice> slices;    // if there are any, `packed` holds these in place of the events
  size_t sliced_bytes = 0;
  std::byte* state_memory;  // pinned
  BatchResults results;

 private:
  std::vector<Memory> memory_;
};

}  // namespace sluice
