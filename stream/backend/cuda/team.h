// The cuda back end's block. This is all the device code that simt does not also run.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "stream/backend/cuda/check.h"
#include "stream/backend/device.h"

namespace sluice {

// A VELO module pair has about a hundred hits, and small blocks leave room for many events per SM.
inline constexpr int block_threads = 128;

struct CudaBlock {
  using Scan = cub::BlockScan<int, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<uint64_t, block_threads>;
  union {
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
    uint64_t exchange;
  };
};

// The threads of one block. All of them must reach sync, vote, broadcast, scan and sum, each a barrier.
class Team {
 public:
  SLUICE_DEVICE Team(CudaBlock& block, std::byte* memory, size_t bytes)
      : fast_memory_(memory), fast_bytes_(bytes), block_(&block) {}

  // Whether a loop takes its items in rising order.
  static constexpr bool is_serial = false;
  SLUICE_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  SLUICE_DEVICE static constexpr int threads() { return block_threads; }
  // Eight words fill one memory sector.
  SLUICE_DEVICE static constexpr int threads_per_run() { return 8; }
  SLUICE_DEVICE static void sync() { __syncthreads(); }
  // Whether any thread says yes.
  SLUICE_DEVICE static bool vote(bool yes) { return __syncthreads_or(yes ? 1 : 0) != 0; }
  // Thread 0's value.
  SLUICE_DEVICE uint64_t broadcast(uint64_t value) const {
    if (thread() == 0) block_->exchange = value;
    sync();
    value = block_->exchange;
    sync();
    return value;
  }
  // The sum over the lower threads.
  SLUICE_DEVICE int scan(int value, int& total) const {
    int before = 0;
    CudaBlock::Scan(block_->scan).ExclusiveSum(value, before, total);
    sync();
    return before;
  }
  // Only thread 0 gets the answer.
  SLUICE_DEVICE uint64_t sum(uint64_t value) const {
    const uint64_t total = CudaBlock::Reduce(block_->reduce).Sum(value);
    sync();
    return total;
  }

  // Those with a result give the value before the change.
  SLUICE_DEVICE static int atomic_add(int& target, int value) { return atomicAdd(&target, value); }
  SLUICE_DEVICE static uint64_t atomic_add(uint64_t& target, uint64_t value) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(&target), value);
  }
  SLUICE_DEVICE static int atomic_min(int& target, int value) { return atomicMin(&target, value); }
  SLUICE_DEVICE static void atomic_max(int& target, int value) { atomicMax(&target, value); }
  SLUICE_DEVICE static void atomic_max(uint64_t& target, uint64_t value) {
    atomicMax(reinterpret_cast<unsigned long long*>(&target), value);
  }
  SLUICE_DEVICE static void atomic_or(int& target, int bits) { atomicOr(&target, bits); }
  template <class T>
  SLUICE_DEVICE static T atomic_load(const T& source) {
    return *static_cast<const volatile T*>(&source);
  }
  template <class T>
  SLUICE_DEVICE static void atomic_store(T& target, T value) {
    *static_cast<volatile T*>(&target) = value;
  }

 protected:
  // Where scratch arrays go for as long as they fit.
  std::byte* fast_memory_;
  size_t fast_bytes_;

 private:
  CudaBlock* block_;
};

// Without a least number of blocks per SM, ptxas spills registers for the sake of more blocks.
template <class Kernel>
__global__ void __launch_bounds__(block_threads, 3)
    run_blocks(const __grid_constant__ Kernel kernel, const __grid_constant__ Launch launch, size_t bytes) {
  __shared__ CudaBlock block;
  extern __shared__ __align__(64) std::byte memory[];
  kernel(Team(block, memory, bytes), launch, static_cast<int>(blockIdx.x), static_cast<int>(blockIdx.y));
}

template <class Kernel>
void launch_blocks(Queue& queue, const Launch& launch, const Kernel& kernel) {
  const cudaStream_t stream = static_cast<const CudaStream*>(queue.native())->current();
  const size_t bytes = launch.scratch.size.limit > 0 ? shared_memory_bytes : 0;
  run_blocks<<<dim3(launch.events, launch.parts), block_threads, bytes, stream>>>(kernel, launch, bytes);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace sluice
