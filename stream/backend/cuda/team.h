// The cuda back end's sub-group and block. With dialect.h, this is all the kernels' code that simt does not
// also run.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/tabulate.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>

#include "stream/backend/gpu/stream.h"

namespace sluice {

// The threads that run in step. All of them must reach each call.
struct Warp {
  using Bits = uint32_t;  // one for each lane

  // A power of two.
  SLUICE_ANYWHERE static constexpr int width() { return 32; }
  SLUICE_DEVICE static int lane() { return static_cast<int>(threadIdx.x % width()); }
  // The first n lanes, or all of them.
  SLUICE_DEVICE static Bits first_lanes(int n) { return __funnelshift_lc(all, 0, n); }
  // Only this call lets a lane see what the others have written.
  SLUICE_DEVICE static void sync() { __syncwarp(); }
  // The lanes that say yes.
  SLUICE_DEVICE static Bits ballot(bool yes) { return __ballot_sync(all, yes); }
  // The lanes that have the same value as this one.
  SLUICE_DEVICE static Bits match(int value) { return __match_any_sync(all, value); }
  // The value of lane `from`.
  template <class T>
  SLUICE_DEVICE static T shuffle(T value, int from) {
    return __shfl_sync(all, value, from);
  }
  // The sum over the lower lanes.
  SLUICE_DEVICE static int scan(int value, int& total) {
    cub::WarpScan<int>::TempStorage unused;
    int before = 0;
    cub::WarpScan<int>(unused).ExclusiveSum(value, before, total);
    return before;
  }
  SLUICE_DEVICE static int sum(int value) {
    cub::WarpReduce<int>::TempStorage unused;
    return shuffle(cub::WarpReduce<int>(unused).Sum(value), 0);
  }
  // Every lane gets the answer. `combine` must not care about order, as sums and minima of integers do not.
  template <class T, class Combine>
  SLUICE_DEVICE static T reduce(T value, Combine combine) {
    typename cub::WarpReduce<T>::TempStorage unused;
    return shuffle(cub::WarpReduce<T>(unused).Reduce(value, combine), 0);
  }

 private:
  static constexpr Bits all = ~Bits{0};
};

// The threads of one block. All of them must reach sync, vote, broadcast, scan, count and sum, each a
// barrier.
class Team {
 public:
  // A kernel is inlined whole, so `threads` is a constant in all that follows.
  SLUICE_DEVICE Team(int threads, std::byte* memory, size_t bytes)
      : fast_memory_(memory), fast_bytes_(bytes), threads_(threads) {}

  // Whether a loop takes its items in rising order.
  static constexpr bool is_serial = false;
  // Eight blocks for each SM of an H100.
  static constexpr int filling_blocks = 1056;
  SLUICE_DEVICE int thread() const {
    __builtin_assume(threadIdx.x < threads_);
    return static_cast<int>(threadIdx.x);
  }
  SLUICE_DEVICE int threads() const { return threads_; }
  SLUICE_DEVICE static Warp warp() { return {}; }
  SLUICE_DEVICE void sync() const { is_one_warp() ? Warp::sync() : __syncthreads(); }
  // Whether any thread says yes.
  SLUICE_DEVICE bool vote(bool yes) const {
    if (!is_one_warp()) return __syncthreads_or(yes ? 1 : 0) != 0;
    sync();
    return Warp::ballot(yes) != 0;
  }
  // Thread 0's value.
  SLUICE_DEVICE uint64_t broadcast(uint64_t value) const {
    if (is_one_warp()) return synced(Warp::shuffle(value, 0));
    __shared__ uint64_t exchange;
    if (thread() == 0) exchange = value;
    sync();
    return synced(exchange);
  }
  // The sum over the lower threads.
  SLUICE_DEVICE int scan(int value, int& total) const {
    if (is_one_warp()) return synced(Warp::scan(value, total));
    if (threads_ == 64) return synced(scan_of<64>(value, total));
    return synced(threads_ == 128 ? scan_of<128>(value, total) : scan_of<256>(value, total));
  }
  // Only that total, which takes a warp one instruction.
  SLUICE_DEVICE int total_of(int value) const {
    if (is_one_warp()) return synced(Warp::sum(value));
    int total = 0;
    scan(value, total);
    return total;
  }
  // A scan of how many say yes, which takes a warp one ballot.
  SLUICE_DEVICE int count_before(bool yes, int& total) const {
    const Warp::Bits votes = Warp::ballot(yes);
    int before = __popc(votes & Warp::first_lanes(Warp::lane()));
    total = __popc(votes);
    if (is_one_warp()) return synced(before);
    // A byte for each warp, which a multiplication adds up.
    __shared__ uint32_t counts[2];
    const int own = thread() / Warp::width(), warps = threads_ / Warp::width();
    if (Warp::lane() == 0) reinterpret_cast<uint8_t*>(counts)[own] = static_cast<uint8_t>(total);
    sync();
    total = 0;
    for (int word = 0; 4 * word < warps; ++word) {
      const uint32_t four = warps == 2 ? *reinterpret_cast<uint16_t*>(counts) : counts[word];
      const uint32_t sums = four * 0x01010101U;
      if (own / 4 == word) before += total + static_cast<int>(sums << 8 >> own % 4 * 8 & 0xFF);
      total += static_cast<int>(sums >> 24);
    }
    return synced(before);
  }
  // Only thread 0 gets the answer.
  SLUICE_DEVICE uint64_t sum(uint64_t value) const {
    if (is_one_warp()) return synced(Warp::reduce(value, cuda::std::plus<>()));
    if (threads_ == 64) return synced(sum_of<64>(value));
    return synced(threads_ == 128 ? sum_of<128>(value) : sum_of<256>(value));
  }

  // Those with a result give the value before the change. They order nothing else.
  SLUICE_DEVICE static int atomic_add(int& target, int value) { return atomicAdd(&target, value); }
  SLUICE_DEVICE static uint64_t atomic_add(uint64_t& target, uint64_t value) {
    return atomicAdd(wide(target), value);
  }
  SLUICE_DEVICE static int atomic_min(int& target, int value) { return atomicMin(&target, value); }
  SLUICE_DEVICE static uint64_t atomic_min(uint64_t& target, uint64_t value) {
    return atomicMin(wide(target), value);
  }
  SLUICE_DEVICE static void atomic_max(int& target, int value) { atomicMax(&target, value); }
  SLUICE_DEVICE static void atomic_max(uint64_t& target, uint64_t value) { atomicMax(wide(target), value); }
  SLUICE_DEVICE static void atomic_or(int& target, int bits) { atomicOr(&target, bits); }
  template <class T>
  SLUICE_DEVICE static T atomic_load(const T& source) {
    return Atomic<T>(const_cast<T&>(source)).load(cuda::memory_order_relaxed);
  }
  template <class T>
  SLUICE_DEVICE static void atomic_store(T& target, T value) {
    Atomic<T>(target).store(value, cuda::memory_order_relaxed);
  }

  // From the host: sets each element to entry_of(its number).
  template <class Entry, class EntryOf>
  static void tabulate(Queue& queue, Entry* entries, int n, EntryOf entry_of) {
    thrust::tabulate(thrust::cuda::par.on(GpuStream::of(queue)), entries, entries + n, entry_of);
  }

 protected:
  // Where scratch arrays go for as long as they fit.
  std::byte* fast_memory_;
  size_t fast_bytes_;

 private:
  template <class T>
  using Atomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

  SLUICE_DEVICE static unsigned long long* wide(uint64_t& word) {
    return reinterpret_cast<unsigned long long*>(&word);
  }
  SLUICE_DEVICE bool is_one_warp() const { return threads_ == Warp::width(); }
  template <class T>
  SLUICE_DEVICE T synced(T result) const {
    sync();
    return result;
  }
  template <int threads>
  SLUICE_DEVICE static int scan_of(int value, int& total) {
    using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage storage;
    int before = 0;
    Scan(storage).ExclusiveSum(value, before, total);
    return before;
  }
  template <int threads>
  SLUICE_DEVICE static uint64_t sum_of(uint64_t value) {
    using Reduce = cub::BlockReduce<uint64_t, threads>;
    __shared__ typename Reduce::TempStorage storage;
    return Reduce(storage).Sum(value);
  }

  int threads_;
};

template <class Kernel>
struct CudaShape {
  static constexpr int threads =
      Kernel::shape.threads == LaunchShape::one_sub_group ? Warp::width() : Kernel::shape.threads;
  // CUDA bounds registers by a number of blocks for each SM, and refuses more than an SM can hold. Only cards
  // for data centres hold 32 blocks and 2,048 threads.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ % 100 == 0 && __CUDA_ARCH__ <= 1000
  static constexpr int most_blocks = std::min(32, 2048 / threads);
#else
  static constexpr int most_blocks = std::min(16, 1024 / threads);
#endif
  // Each quarter of an SM has 512 registers for each lane, and gives them to its warps in eights.
  static constexpr int warps = 4 * (512 / ((Kernel::shape.registers + 7) / 8 * 8));
  static constexpr int blocks = std::min(warps * Warp::width() / threads, most_blocks);
};

template <class Kernel>
__global__ void __launch_bounds__(CudaShape<Kernel>::threads, CudaShape<Kernel>::blocks)
    run_blocks(const __grid_constant__ Kernel kernel, const __grid_constant__ Launch launch) {
  extern __shared__ __align__(64) std::byte memory[];
  constexpr size_t bytes = Kernel::shape.shared_bytes;
  kernel(Team(CudaShape<Kernel>::threads, memory, bytes), launch, static_cast<int>(blockIdx.x),
         static_cast<int>(blockIdx.y));
}

template <class Kernel>
void launch_blocks(Queue& queue, const Launch& launch, const Kernel& kernel) {
  const cudaStream_t stream = GpuStream::of(queue);
  const size_t bytes = launch.scratch.size.limit > 0 ? Kernel::shape.shared_bytes : 0;
  run_blocks<<<dim3(launch.events, launch.parts), CudaShape<Kernel>::threads, bytes, stream>>>(kernel,
                                                                                               launch);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace sluice
