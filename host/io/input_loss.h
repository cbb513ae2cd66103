#pragma once

#include <atomic>
#include <cstdint>

namespace sluice {

// What has been wrong with a job's input so far. Any thread may read it.
struct InputLoss {
  std::atomic<uint64_t> faults = 0, skipped_bytes = 0;
};

}  // namespace sluice
