#pragma once

// A module is compiled with one of SLUICE_CUDA, SLUICE_SIMT or SLUICE_CPU, the last also with SLUICE_VECTORS
// where it has an instruction set for them. Host code has none of these.
#ifdef __CUDACC__
#define SLUICE_DEVICE __device__ __forceinline__
#define SLUICE_ANYWHERE __host__ __device__ __forceinline__
#else
#define SLUICE_DEVICE inline
#define SLUICE_ANYWHERE inline
#endif
