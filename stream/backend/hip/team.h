// The hip back end's sub-group and block, for wavefronts of 64. They call the compiler directly, as HIP's own
// functions for this need device libraries of the compiler's very release.
#pragma once

#include <algorithm>

#include "stream/backend/gpu/collectives.h"
#include "stream/backend/gpu/stream.h"

#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#error "the hip back end is for the architectures gfx9, whose wavefronts are 64 wide"
#endif

namespace sluice {

struct Wavefront {
  SLUICE_ANYWHERE static constexpr int width() { return 64; }
  SLUICE_DEVICE static int lane() { return static_cast<int>(__builtin_amdgcn_workitem_id_x() % width()); }
  SLUICE_DEVICE static void sync() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
  SLUICE_DEVICE static uint64_t ballot(bool yes) { return __builtin_amdgcn_ballot_w64(yes); }
  template <class T>
  SLUICE_DEVICE static T shuffle(T value, int from) {
    struct Words {
      int each[sizeof(T) / sizeof(int)];
    };
    auto words = std::bit_cast<Words>(value);
    for (int& word : words.each) word = __builtin_amdgcn_ds_bpermute(from * int{sizeof word}, word);
    return std::bit_cast<T>(words);
  }
};
using Warp = WarpOf<Wavefront>;

// A kernel is inlined whole, so `size` is a constant in all that follows.
struct Workgroup {
  // Four blocks for each compute unit of an MI300X.
  static constexpr int filling_blocks = 1216;

  int size;

  SLUICE_DEVICE static int thread() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
  SLUICE_DEVICE int threads() const { return size; }
  SLUICE_DEVICE static Warp warp() { return {}; }
  SLUICE_DEVICE void sync() const {
    if (size == Warp::width()) return Warp::sync();
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  }
  SLUICE_DEVICE static uint64_t* exchange() {
    __shared__ uint64_t words[256 / Warp::width()];
    return words;
  }

  template <class T>
  SLUICE_DEVICE static T atomic_add(T& target, T value) {
    return __hip_atomic_fetch_add(&target, value, order, scope);
  }
  template <class T>
  SLUICE_DEVICE static T atomic_min(T& target, T value) {
    return __hip_atomic_fetch_min(&target, value, order, scope);
  }
  template <class T>
  SLUICE_DEVICE static void atomic_max(T& target, T value) {
    __hip_atomic_fetch_max(&target, value, order, scope);
  }
  SLUICE_DEVICE static void atomic_or(int& target, int bits) {
    __hip_atomic_fetch_or(&target, bits, order, scope);
  }
  template <class T>
  SLUICE_DEVICE static T atomic_load(const T& source) {
    return __hip_atomic_load(&source, order, scope);
  }
  template <class T>
  SLUICE_DEVICE static void atomic_store(T& target, T value) {
    __hip_atomic_store(&target, value, order, scope);
  }

 private:
  static constexpr int order = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
};
using Team = TeamOf<Workgroup>;

template <class Kernel>
inline constexpr int threads_of = std::max(Kernel::shape.threads, Warp::width());

template <class Kernel>
struct Arguments {
  Kernel kernel;
  Launch launch;
};

// A shape's registers are NVIDIA's, so here the compiler takes what it needs.
template <class Kernel>
__global__ __attribute__((amdgpu_flat_work_group_size(threads_of<Kernel>, threads_of<Kernel>))) void
run_blocks(const Arguments<Kernel> /*given*/) {
  extern __shared__ __attribute__((aligned(64))) std::byte memory[];
  // Read where they lie. By their name, each thread might get a copy in memory of its own.
  const auto& [kernel, launch] = *(const Arguments<Kernel>*)__builtin_amdgcn_kernarg_segment_ptr();
  kernel(Team({threads_of<Kernel>}, memory, Kernel::shape.shared_bytes), launch,
         static_cast<int>(__builtin_amdgcn_workgroup_id_x()),
         static_cast<int>(__builtin_amdgcn_workgroup_id_y()));
}

template <class Kernel>
void launch_blocks(Queue& queue, const Launch& launch, const Kernel& kernel) {
  const hipStream_t stream = GpuStream::of(queue);
  const size_t bytes = launch.scratch.size.limit > 0 ? Kernel::shape.shared_bytes : 0;
  run_blocks<<<dim3(launch.events, launch.parts), threads_of<Kernel>, bytes, stream>>>(
      Arguments<Kernel>{kernel, launch});
  check(hipGetLastError(), "launch a kernel");
}

}  // namespace sluice
