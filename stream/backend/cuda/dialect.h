// How CUDA spells what all kernels and the code in gpu/ need.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#define SLUICE_DEVICE __device__ __forceinline__
#define SLUICE_ANYWHERE __host__ __device__ __forceinline__
#define SLUICE_GPU(name) cuda##name
#define SLUICE_GPU_NAME "CUDA"
#define SLUICE_OWN_BITS

namespace sluice {

inline constexpr cudaError_t out_of_memory = cudaErrorMemoryAllocation;

// An instruction holds one constant. Given two, the compiler makes two instructions of this.
template <int kept>
SLUICE_DEVICE int and_or(int a, int added) {
  int result;
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(result) : "r"(a), "n"(kept), "r"(added));
  return result;
}
SLUICE_DEVICE int lowest_bit(int a) { return __ffs(a) - 1; }
SLUICE_DEVICE int count_bits(int a) { return __popc(a); }
SLUICE_DEVICE int count_bits(uint32_t a) { return __popc(a); }
SLUICE_DEVICE int as_int(float a) { return __float_as_int(a); }
SLUICE_DEVICE float as_float(int a) { return __int_as_float(a); }

}  // namespace sluice
