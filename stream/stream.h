// One queue with its arena: runs the sequence over a batch.
#pragma once

#include <span>

#include "stream/run_conditions.h"

namespace sluice {

class Stream {
 public:
  // On the backend's first device unless another is given. One that `launches` nothing has no arena.
  Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan, Device* device = nullptr,
         bool launches = true);

  // Another device, which runs every batch too, up to its share of the sequence's divisible algorithm.
  void add_partner(const Backend& backend, Device& device);

  // Loads the first of these. With `graphs`, which are not for a stream with partners, a full batch's kernels
  // take one call, and are recorded now for as many of these as the queue holds.
  void prepare(std::span<const RunConditions* const> expected, bool graphs);

  void fill_arena(uint8_t value) const;
  [[nodiscard]] std::span<std::byte> arena() const { return {arena_.get(), plan_.arena_bytes}; }

  // Runs events [begin, end) of the batch with a single wait, and one more for each partner. False if a
  // buffer was too small for them.
  bool attempt(Batch& batch, int begin, int end);

 private:
  struct Partner {
    Memory state, rows;  // pinned
    std::unique_ptr<Stream> stream;
  };

  void pass(Batch& batch) const;
  void load(const RunConditions& conditions);
  // The number of the recording of its kernels, or -1.
  int graph_for(const RunConditions& conditions);
  [[nodiscard]] Launch launch_of(int events) const;
  void copy_in(const Batch& batch, int begin, int end, std::byte* shared_rows = nullptr) const;
  void enqueue_stages(const Sequence& kernels, int events, Division division) const;
  void enqueue(const Sequence& kernels, int stage, Launch& launch, const Division& division) const;
  void publish(Launch& launch, std::span<const int> slots, bool even_if_auxiliary = false) const;
  void enter_columns(Launch& launch, Range stages) const;
  Division start_partners(const Batch& batch, int begin, int end);

  const Module& core_;
  Device& device_;
  const Sequence& sequence_;
  const MemoryPlan& plan_;
  // Each stream has constants of its own, since another may be at work on another run.
  Memory constants_, arena_;
  const RunConditions* loaded_ = nullptr;
  // By slot, where the batch wants each collection copied: in pinned memory, and on the device.
  Memory wanted_destinations_, destinations_;
  std::vector<int> all_slots_;
  bool has_graphs_ = false;
  std::array<uint64_t, Queue::recordings> recorded_{};  // the kernels of each
  int graphs_made_ = 0;
  std::vector<Partner> partners_;
  std::unique_ptr<Queue> queue_;  // after the memory that it may still be using
};

}  // namespace sluice
