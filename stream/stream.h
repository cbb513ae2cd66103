// One queue with its arena: runs the sequence over a batch.
#pragma once

#include <span>

#include "stream/batch.h"

namespace sluice {

class Stream {
 public:
  // On the backend's first device unless another is given. One that `launches` nothing has no arena.
  Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan, const std::byte* constants,
         Device* device = nullptr, bool launches = true);

  // Another device, which runs every batch too, up to its share of the sequence's divisible algorithm.
  void add_partner(const Backend& backend, Device& device, const std::byte* constants);

  // Records the kernels of a full batch, which from then on take one call. Not for a stream with partners.
  void record();

  void fill_arena(uint8_t value) const;

  // Runs events [begin, end) of the batch with a single wait, and one more for each partner. False if a
  // buffer was too small for them.
  bool attempt(Batch& batch, int begin, int end);

 private:
  struct Partner {
    Memory state, rows;  // pinned
    std::unique_ptr<Stream> stream;
  };

  void pass(Batch& batch) const;
  [[nodiscard]] size_t state_bytes(int events) const;
  [[nodiscard]] Launch launch_of(int events) const;
  void copy_in(const Batch& batch, int begin, int end, std::byte* shared_rows = nullptr) const;
  void enqueue_stages(int events, Division division) const;
  void enqueue(int stage, Launch& launch, const Division& division) const;
  void publish(Launch& launch, std::span<const int> slots, bool even_if_auxiliary = false) const;
  Division start_partners(const Batch& batch, int begin, int end);

  const Module& core_;
  Device& device_;
  const Sequence& sequence_;
  const MemoryPlan& plan_;
  const std::byte* constants_;
  Memory arena_;
  // By slot, where the batch wants each collection copied: in pinned memory, and on the device.
  Memory wanted_destinations_, destinations_;
  std::vector<int> all_slots_;
  bool is_recorded_ = false;
  std::vector<Partner> partners_;
  std::unique_ptr<Queue> queue_;  // after the memory that it may still be using
};

}  // namespace sluice
