// One queue with its arena: runs the sequence over a batch.
#pragma once

#include "stream/batch.h"

namespace sluice {

class Stream {
 public:
  Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan,
         const std::byte* constants);

  void fill_arena(uint8_t value) const;

  // Runs events [begin, end) of the batch with a single wait. False if a buffer was too small for them.
  bool attempt(Batch& batch, int begin, int end);

 private:
  void enqueue(int stage, Launch& launch, const Batch& batch, bool with_collections);

  const Module& core_;
  Device& device_;
  const Sequence& sequence_;
  const MemoryPlan& plan_;
  const std::byte* constants_;
  Memory arena_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace sluice
