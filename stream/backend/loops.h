// The parallel loops of a block, written once over each back end's Team and Lanes.
#pragma once

#include "stream/backend/team.h"

#ifdef SLUICE_VECTORS
#include "stream/backend/lanes_vector.h"
#else
#include "stream/backend/lanes_scalar.h"
#endif

namespace sluice {

// One thread's walk over a window of items, `begin` not past `end`: a vector at a time on a CPU.
template <class Body>
SLUICE_DEVICE void for_window(int begin, int end, Body body) {
  if constexpr (Lanes::width > 1) {
    // Idle lanes cost less than a mispredicted test for an empty window.
    do {
      body(Lanes(begin, end));
      begin += Lanes::width;
    } while (begin < end);
  } else {
    for (; begin < end; ++begin) body(Lanes(begin, end));
  }
}

// Takes the lanes that pass a test out of one thread's vector code: take(item, value) is called for each, by
// flush() at the latest. A CPU collects them first, because a loop per vector would be mispredicted each time
// and would wait for all the arithmetic before it.
template <class Take>
class Backlog {
 public:
  SLUICE_DEVICE explicit Backlog(Take take) : take_(take) {}

#ifdef SLUICE_VECTORS
  void add(Lanes at, Mask passed, Int value) {
    const Keep keep = at.keep(passed, size_);
    keep(items_, at.index());
    keep(values_, value);
    size_ += keep.size;
    if (size_ > capacity) flush();
  }
  void flush() {
    const int size = size_;
    size_ = 0;
    for (int i = 0; i < size; ++i) take_(items_[i], values_[i]);
  }

 private:
  static constexpr int capacity = 128;
  int items_[capacity + Lanes::width], values_[capacity + Lanes::width];
  int size_ = 0;
#else
  SLUICE_DEVICE void add(Lanes at, Mask passed, Int value) {
    if (passed) take_(at.index(), value);
  }
  SLUICE_DEVICE static void flush() {}

 private:
#endif
  Take take_;
};

// Every thread of the block must make the same calls with the same counts. Each call ends in a barrier.
// Within one call, items run in any order and at once: they share data only through the atomics.
class Loops : public Team {
 public:
  SLUICE_DEVICE explicit Loops(const Team& team) : Team(team) {}

  template <class Body>
  SLUICE_DEVICE void for_each(int n, Body body) const {
    for (int i = thread(); i < n; i += threads()) body(i);
    sync();
  }

  // The same for arithmetic without branches: body(Lanes) works on Float and Int.
  template <class Body>
  SLUICE_DEVICE void for_lanes(int n, Body body) const {
    int i = thread() * Lanes::width;
    // Full vectors get a copy of the body from which the compiler drops all masking.
    for (; i + Lanes::width <= n; i += threads() * Lanes::width) body(Lanes::full(i));
    if (Lanes::width > 1 && i < n) body(Lanes(i, n));
    sync();
  }

  // For many short runs of items, such as the words of each bank. Run r has offsets[r + 1] - offsets[r]
  // items. prepare(r) gives the body for that run, whose lanes count from 0.
  template <class Prepare>
  SLUICE_DEVICE void for_runs(int runs, const int* offsets, Prepare prepare) const {
    const int share = threads_per_run();
    for (int run = thread() / share; run < runs; run += threads() / share) {
      const int n = offsets[run + 1] - offsets[run];
      const auto body = prepare(run);
      for (int i = thread() % share * Lanes::width; i < n; i += share * Lanes::width) body(Lanes(i, n));
    }
    sync();
  }

  template <class T>
  SLUICE_DEVICE void fill(T* array, int n, T value) const {
    for_each(n, [&](int i) { array[i] = value; });
  }

  // Turns n counts into n + 1 offsets, in place. Returns the total.
  SLUICE_DEVICE int exclusive_scan(int* values, int n) const {
    const int total = scan_from(0, values, n);
    if (thread() == 0) values[n] = total;
    sync();
    return total;
  }

  // Turns n counts into n offsets that begin at `start`. Returns where they end.
  SLUICE_DEVICE int scan_from(int start, int* values, int n) const {
    int total = 0;
#ifdef SLUICE_VECTORS
    Int before = start;
    for_lanes(n, [&](Lanes at) {
      const Int value = at.load(values);
      const Int sum = running_sum(value);
      at.store(values, before + sum - value);
      before = before + last_lane(sum);
    });
    total = least(before);
#else
    // A short share keeps a warp within a few cache lines, and an odd one in different banks of shared
    // memory.
    const int share = min((n + threads() - 1) / threads() | 1, 7);
    total = start;
    for (int first = 0; first < n; first += share * threads()) {
      const int begin = min(first + thread() * share, n);
      const int end = min(begin + share, n);
      int mine = 0, all = 0;
      for (int i = begin; i < end; ++i) mine += values[i];
      int offset = total + scan(mine, all);
      total += all;
      for (int i = begin; i < end; ++i) {
        const int value = values[i];
        values[i] = offset;
        offset += value;
      }
    }
    sync();
#endif
    return total;
  }

  // Copies out, in their order, the items for which test(Lanes) holds, and returns how many there are.
  // write(Lanes, Keep) says what to copy where: into scratch arrays that neither function reads.
  template <class Test, class Write>
  SLUICE_DEVICE int compact(int n, Test test, Write write) const {
    int size = 0;
#ifdef SLUICE_CPU
    for_lanes(n, [&](Lanes at) {
      const Keep keep = at.keep(test(at), size);
      write(at, keep);
      size += keep.size;
    });
#else
    for (int first = 0; first < n; first += threads()) {
      const Lanes at(first + thread(), n);
      const bool passed = at.index() < n && test(at);
      int found = 0;
      const int before = scan(count(passed), found);
      if (passed) write(at, Lanes::keep(true, size + before));
      size += found;
    }
    sync();
#endif
    return size;
  }

  // Lists the numbers of those items.
  template <class Test>
  SLUICE_DEVICE int select(int n, int* chosen, Test test) const {
    return compact(n, test, [&](Lanes at, const Keep& keep) { keep(chosen, at.index()); });
  }
};

}  // namespace sluice
