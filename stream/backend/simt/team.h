// The simt back end's block: real threads with real barriers, so that races show without a GPU.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>

#include "stream/backend/device.h"

namespace sluice {

// std::barrier yields before it sleeps, which makes it a hundred times slower when the cores are busy.
class Barrier {
 public:
  explicit Barrier(int threads) { pthread_barrier_init(&barrier_, nullptr, threads); }
  Barrier(const Barrier&) = delete;
  Barrier& operator=(const Barrier&) = delete;
  ~Barrier() { pthread_barrier_destroy(&barrier_); }

  void arrive_and_wait() { pthread_barrier_wait(&barrier_); }

 private:
  pthread_barrier_t barrier_{};
};

// What the threads of a block share.
struct SimtBlock {
  static constexpr int max_threads = 8;

  explicit SimtBlock(int thread_count)
      : threads(thread_count), barriers{Barrier(thread_count), Barrier(thread_count)} {}

  int threads;
  // Taken in turn. With a single one, ThreadSanitizer would think a thread that leaves late to come after
  // all that a quick one did before arriving again, and miss their races.
  std::array<Barrier, 2> barriers;
  std::array<int, max_threads> turn{};
  std::array<uint64_t, max_threads> exchange{};
  alignas(64) std::array<std::byte, shared_memory_bytes> memory{};
};

// cuda/team.h says what each member means. Atomics are relaxed, as CUDA's are: they order nothing else.
class Team {
 public:
  Team(SimtBlock& block, int thread)
      : fast_memory_(block.memory.data()),
        fast_bytes_(block.memory.size()),
        block_(&block),
        thread_(thread) {}

  static constexpr bool is_serial = false;
  [[nodiscard]] int thread() const { return thread_; }
  [[nodiscard]] int threads() const { return block_->threads; }
  [[nodiscard]] int threads_per_run() const { return threads() % 2 == 0 ? 2 : 1; }
  void sync() const { block_->barriers[block_->turn[thread_] ^= 1].arrive_and_wait(); }
  [[nodiscard]] bool vote(bool yes) const { return broadcast(sum(yes ? 1 : 0)) != 0; }
  [[nodiscard]] uint64_t broadcast(uint64_t value) const { return exchange(value)[0]; }
  int scan(int value, int& total) const {
    const auto values = exchange(value);
    int before = 0;
    total = 0;
    for (int t = 0; t < threads(); ++t) {
      if (t == thread_) before = total;
      total += static_cast<int>(values[t]);
    }
    return before;
  }
  [[nodiscard]] uint64_t sum(uint64_t value) const {
    uint64_t total = 0;
    for (const uint64_t one : exchange(value)) total += one;
    return thread_ == 0 ? total : ~uint64_t{0};
  }

  template <class T>
  static T atomic_add(T& target, T value) {
    return std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
  }
  template <class T>
  static T atomic_min(T& target, T value) {
    T seen = atomic_load(target);
    while (value < seen && !replace(target, seen, value)) {
    }
    return seen;
  }
  template <class T>
  static void atomic_max(T& target, T value) {
    T seen = atomic_load(target);
    while (value > seen && !replace(target, seen, value)) {
    }
  }
  static void atomic_or(int& target, int bits) {
    int seen = atomic_load(target);
    while (!replace(target, seen, seen | bits)) {
    }
  }
  template <class T>
  static T atomic_load(const T& source) {
    return std::atomic_ref(const_cast<T&>(source)).load(std::memory_order_relaxed);
  }
  template <class T>
  static void atomic_store(T& target, T value) {
    std::atomic_ref(target).store(value, std::memory_order_relaxed);
  }

 protected:
  std::byte* fast_memory_;
  size_t fast_bytes_;

 private:
  template <class T>
  static bool replace(T& target, T& seen, T value) {
    return std::atomic_ref(target).compare_exchange_weak(seen, value, std::memory_order_relaxed);
  }
  [[nodiscard]] std::array<uint64_t, SimtBlock::max_threads> exchange(uint64_t value) const {
    block_->exchange[thread_] = value;
    sync();
    const auto values = block_->exchange;
    sync();
    return values;
  }

  SimtBlock* block_;
  int thread_;
};

// A kernel and its arguments, copied at the launch as CUDA copies them.
struct SimtLaunch {
  void (*run)(const void* kernel, Team team, const Launch& launch, int event, int part);
  Launch launch;
  alignas(16) std::array<std::byte, max_kernel_bytes> kernel;
};

class SimtLauncher {
 public:
  virtual void launch(const SimtLaunch& launch) = 0;

 protected:
  ~SimtLauncher() = default;
};

template <class Kernel>
void launch_blocks(Queue& queue, const Launch& launch, const Kernel& kernel) {
  SimtLaunch work{[](const void* stored, Team team, const Launch& running, int event, int part) {
                    (*static_cast<const Kernel*>(stored))(team, running, event, part);
                  },
                  launch,
                  {}};
  new (work.kernel.data()) Kernel(kernel);
  static_cast<SimtLauncher*>(queue.native())->launch(work);
}

}  // namespace sluice
