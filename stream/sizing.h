// Chooses the streams, the batch and the arena where the user has not.
#pragma once

#include "stream/engine.h"

namespace sluice {

struct Sizing {
  int streams;  // of each device
  MemoryPlan plan;
};

// `free_bytes` is what a GPU has left. Throws ConfigurationError if one event at the limits does not fit.
Sizing size_for_gpu(Sequence& sequence, const EngineOptions& options, size_t free_bytes,
                    size_t largest_arena = SIZE_MAX);
Sizing size_for_host(Sequence& sequence, const EngineOptions& options, int usual_streams, int usual_batch,
                     size_t largest_arena = SIZE_MAX);

}  // namespace sluice
