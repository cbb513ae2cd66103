// Where each buffer of a sequence lies in a stream's arena.
#pragma once

#include <cstddef>
#include <vector>

#include "stream/sequence.h"

namespace sluice {

inline double megabytes(size_t bytes) { return static_cast<double>(bytes) / 1e6; }

struct MemoryPlan {
  int batch_events = 0;
  // Alive throughout: the batch's state, the offsets of its events, and their banks.
  size_t offsets_at = 0;
  size_t raw_at = 0;
  size_t raw_capacity = 0;
  // A batch takes no further event past this many raw bytes, for which the other buffers are sized.
  size_t raw_budget = 0;
  // Slices of packets, and where their fragments start. They are unpacked before any buffer is alive.
  size_t slices_at = 0, starts_at = 0;
  std::vector<Buffer> buffers;  // by slot
  size_t arena_bytes = 0;

  [[nodiscard]] size_t bytes(const Sequence& sequence, int slot) const;
  // The most that a finished batch had in use at any stage.
  [[nodiscard]] size_t bytes_in_use(const Sequence& sequence, const BatchState& state,
                                    size_t raw_bytes) const;
};

// What holds one event at the sequence's limits.
size_t least_arena_bytes(const Sequence& sequence, int batch_events);

// A batch is `batch_events`, or fewer if they would typically pass `batch_bytes` of raw data.
// Buffers are sized for a typical batch, or for less where `max_arena_bytes` (0: no bound) demands it, but
// always for one event at the sequence's limits. Throws ConfigurationError if even that does not fit.
// Tells the sequence's algorithms their places.
MemoryPlan plan_memory(Sequence& sequence, int batch_events, size_t max_arena_bytes,
                       size_t batch_bytes = SIZE_MAX);

}  // namespace sluice
