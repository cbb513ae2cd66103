// How HIP spells what all kernels and the code in gpu/ need.
#pragma once

#include <hip/hip_runtime.h>

#define SLUICE_DEVICE __device__ inline __attribute__((always_inline))
#define SLUICE_ANYWHERE __host__ SLUICE_DEVICE
#define SLUICE_GPU(name) hip##name
#define SLUICE_GPU_NAME "HIP"

namespace sluice {

inline constexpr hipError_t out_of_memory = hipErrorOutOfMemory;

}  // namespace sluice
