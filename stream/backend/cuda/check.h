#pragma once

#include <cuda_runtime.h>

#include <new>
#include <stdexcept>
#include <string>

namespace sluice {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // or a later launch would report it again
    if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
    throw std::runtime_error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
  }
}

// What Queue::native() points to.
struct CudaStream {
  int device;
  cudaStream_t stream;

  // The current device belongs to the calling thread, and to each module's own copy of the runtime.
  [[nodiscard]] cudaStream_t current() const {
    check(cudaSetDevice(device), "select the device");
    return stream;
  }
};

}  // namespace sluice
