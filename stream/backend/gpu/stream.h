// CUDA's and HIP's runtimes have the same calls, which SLUICE_GPU names.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "stream/backend/device.h"

namespace sluice {

inline void check(SLUICE_GPU(Error_t) status, const char* action) {
  if (status == SLUICE_GPU(Success)) return;
  static_cast<void>(SLUICE_GPU(GetLastError)());  // or a later launch would report it again
  if (status == out_of_memory) throw std::bad_alloc();
  throw std::runtime_error(std::string(SLUICE_GPU_NAME " could not ") + action + ": " +
                           SLUICE_GPU(GetErrorString)(status));
}

// What Queue::native() points to.
struct GpuStream {
  int device;
  SLUICE_GPU(Stream_t) stream;

  // The current device belongs to the calling thread, and to each module's own copy of the runtime.
  [[nodiscard]] SLUICE_GPU(Stream_t) current() const {
    check(SLUICE_GPU(SetDevice)(device), "select the device");
    return stream;
  }
  static SLUICE_GPU(Stream_t) of(Queue& queue) {
    return static_cast<const GpuStream*>(queue.native())->current();
  }
};

}  // namespace sluice
