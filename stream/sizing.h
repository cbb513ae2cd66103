// Chooses the streams, the batch and the arena where the user has not.
#pragma once

#include <optional>

#include "stream/memory_plan.h"

namespace sluice {

// What is known of a job before it starts. On a GPU, a small one gets less memory. No result depends on it.
struct JobSize {
  uint64_t events = UINT64_MAX;  // at most, with repetitions
  uint64_t bytes = UINT64_MAX;   // roughly, of its input
  bool keeps_collections = false;
};

struct EngineOptions {
  int streams = 0;         // of each device. 0: one per core on a CPU, a few on a GPU
  int batch_events = 0;    // 0: what suits the back end
  size_t arena_bytes = 0;  // per stream, at most; 0: what a typical batch needs, if the device has that
  // All devices work on each batch, sharing the Hough sectors of its events, rather than taking turns.
  bool splits_events = false;
  bool binds_threads = true;
  // On a GPU, a full batch's kernels are one CUDA graph.
  bool replays_graphs = true;
  JobSize job{};
};

struct Sizing {
  int streams;  // of each device
  MemoryPlan plan;
};

// `free_bytes` is what a GPU has left. Throws ConfigurationError if one event at the limits does not fit.
Sizing size_for_gpu(Sequence& sequence, const EngineOptions& options, size_t free_bytes);
Sizing size_for_host(Sequence& sequence, const EngineOptions& options, int usual_streams, int usual_batch);

}  // namespace sluice
