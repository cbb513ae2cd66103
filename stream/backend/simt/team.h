// The simt back end's block: real threads with real barriers, so that races show without a GPU.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include "stream/backend/device.h"
#include "stream/backend/simt/crew.h"

namespace sluice {

// cuda/team.h says what each member means.
class Warp {
 public:
  using Bits = uint64_t;

  Warp(Crew& crew, int lane) : crew_(&crew), lane_(lane) {}

  [[nodiscard]] int width() const { return crew_->threads(); }
  [[nodiscard]] int lane() const { return lane_; }
  [[nodiscard]] Bits first_lanes(int n) const { return n > 0 ? ~Bits{0} >> (64 - std::min(n, width())) : 0; }
  void sync() const { crew_->sync(lane_); }
  [[nodiscard]] Bits ballot(bool yes) const { return lanes_with(1, yes ? 1 : 0); }
  [[nodiscard]] Bits match(int value) const { return lanes_with(value, value); }
  template <class T>
  [[nodiscard]] T shuffle(T value, int from) const {
    return unpacked<T>(crew_->exchange(lane_, packed(value))[from]);
  }
  int scan(int value, int& total) const { return crew_->scan(lane_, value, total); }
  template <class T, class Combine>
  [[nodiscard]] T reduce(T value, Combine combine) const {
    const auto values = crew_->exchange(lane_, packed(value));
    // In an order that differs by lane, so that a `combine` which cares about it shows.
    for (int other = 1; other < width(); ++other) value = combine(value, unpacked<T>(values[lane_ ^ other]));
    return value;
  }

 private:
  template <class T>
  static uint64_t packed(T value) {
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    return word;
  }
  template <class T>
  static T unpacked(uint64_t word) {
    T value;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }
  [[nodiscard]] Bits lanes_with(int wanted, int own) const {
    const auto values = crew_->exchange(lane_, packed(own));
    Bits lanes = 0;
    for (int lane = 0; lane < width(); ++lane) lanes |= Bits{values[lane] == packed(wanted)} << lane;
    return lanes;
  }

  Crew* crew_;
  int lane_;
};

// cuda/team.h says what each member means. Atomics are relaxed, as CUDA's are: they order nothing else.
class Team {
 public:
  Team(Crew& block, Crew& warp, int thread, std::span<std::byte> memory)
      : fast_memory_(memory.data()),
        fast_bytes_(memory.size()),
        block_(&block),
        warp_(&warp),
        thread_(thread) {}

  static constexpr bool is_serial = false;
  static constexpr int filling_blocks = 4;
  [[nodiscard]] int thread() const { return thread_; }
  [[nodiscard]] int threads() const { return block_->threads(); }
  [[nodiscard]] Warp warp() const { return {*warp_, thread_ % warp_->threads()}; }
  void sync() const { block_->sync(thread_); }
  [[nodiscard]] bool vote(bool yes) const {
    return std::ranges::max(block_->exchange(thread_, yes ? 1 : 0)) != 0;
  }
  [[nodiscard]] uint64_t broadcast(uint64_t value) const { return block_->exchange(thread_, value)[0]; }
  int scan(int value, int& total) const { return block_->scan(thread_, value, total); }
  [[nodiscard]] int total_of(int value) const {
    int total = 0;
    scan(value, total);
    return total;
  }
  int count_before(bool yes, int& total) const { return scan(yes ? 1 : 0, total); }
  [[nodiscard]] uint64_t sum(uint64_t value) const {
    uint64_t total = 0;
    for (const uint64_t one : block_->exchange(thread_, value)) total += one;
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

  Crew* block_;
  Crew* warp_;
  int thread_;
};

// A kernel and its arguments, copied at the launch as CUDA copies them.
struct SimtLaunch {
  void (*run)(const void* kernel, Team team, const Launch& launch, int event, int part);
  Launch launch;
  LaunchShape shape;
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
                  Kernel::shape,
                  {}};
  new (work.kernel.data()) Kernel(kernel);
  static_cast<SimtLauncher*>(queue.native())->launch(work);
}

}  // namespace sluice
