// The cpu back end's block: one thread, which runs a launch's blocks in turn before returning.
#pragma once

#include "stream/backend/device.h"

namespace sluice {

// A single lane. cuda/team.h says what each member means.
struct Warp {
  using Bits = uint64_t;

  static constexpr int width() { return 1; }
  static constexpr int lane() { return 0; }
  static Bits first_lanes(int n) { return n > 0 ? 1 : 0; }
  static void sync() {}
  static Bits ballot(bool yes) { return yes ? 1 : 0; }
  static Bits match(int /*value*/) { return 1; }
  template <class T>
  static T shuffle(T value, int /*from*/) {
    return value;
  }
  static int scan(int value, int& total) {
    total = value;
    return 0;
  }
  template <class T, class Combine>
  static T reduce(T value, Combine /*combine*/) {
    return value;
  }
};

// The threads of one block. cuda/team.h says what each member means.
class Team {
 public:
  explicit Team(const Launch& launch)
      : fast_memory_(launch.arena + launch.scratch.offset), fast_bytes_(launch.scratch.capacity) {}

  static constexpr bool is_serial = true;
  static constexpr int filling_blocks = 1;
  static constexpr int thread() { return 0; }
  static constexpr int threads() { return 1; }
  static Warp warp() { return {}; }
  static void sync() {}
  static bool vote(bool yes) { return yes; }
  static uint64_t broadcast(uint64_t value) { return value; }
  static int scan(int value, int& total) { return Warp::scan(value, total); }
  static int total_of(int value) { return value; }
  static int count_before(bool yes, int& total) { return scan(yes ? 1 : 0, total); }
  static uint64_t sum(uint64_t value) { return value; }

  template <class T>
  static T atomic_add(T& target, T value) {
    const T before = target;
    target += value;
    return before;
  }
  template <class T>
  static T atomic_min(T& target, T value) {
    const T before = target;
    target = value < before ? value : before;
    return before;
  }
  template <class T>
  static void atomic_max(T& target, T value) {
    target = value > target ? value : target;
  }
  static void atomic_or(int& target, int bits) { target |= bits; }
  template <class T>
  static T atomic_load(const T& source) {
    return source;
  }
  template <class T>
  static void atomic_store(T& target, T value) {
    target = value;
  }

 protected:
  // Every block starts at the head of the pool, which so stays in the cache.
  std::byte* fast_memory_;
  size_t fast_bytes_;
};

// As on a GPU, a kernel is inlined whole. With a sanitizer's checks that would take many minutes to compile.
template <class Kernel>
#ifndef SLUICE_SANITIZED
__attribute__((flatten))
#endif
void launch_blocks(Queue& /*queue*/, const Launch& launch, const Kernel& kernel) {
  for (int event = 0; event < launch.events; ++event) {
    for (int part = 0; part < launch.parts; ++part) kernel(Team(launch), launch, event, part);
  }
}

}  // namespace sluice
