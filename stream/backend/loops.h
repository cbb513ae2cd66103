// The parallel loops of a block, written once over each back end's Team and Lanes.
#pragma once

#include "stream/backend/runs.h"

namespace sluice {

// Every thread of the block must make the same calls with the same counts. Each call ends in a barrier.
// Within one call, items run in any order and at once: they share data only through the atomics.
class Loops : public Team {
 public:
  SLUICE_DEVICE explicit Loops(const Team& team) : Team(team) {}

  // The lanes of all threads together, and the first of this thread's among them.
  [[nodiscard]] SLUICE_DEVICE int lanes() const { return threads() * Lanes::width; }
  [[nodiscard]] SLUICE_DEVICE int first_lane() const { return thread() * Lanes::width; }
  [[nodiscard]] SLUICE_DEVICE SubGroup sub_group() const { return SubGroup(warp()); }

  template <class Body>
  SLUICE_DEVICE void for_each(int n, Body body) const {
    SLUICE_SHORT_LOOP
    for (int i = thread(); i < n; i += threads()) body(i);
    sync();
  }

  // The same for arithmetic without branches: body(Lanes) works on Float and Int.
  template <class Body>
  SLUICE_DEVICE void for_lanes(int n, Body body) const {
    int i = thread() * Lanes::width;
    // Full vectors get a copy of the body from which the compiler drops all masking.
    SLUICE_SHORT_LOOP
    for (; i + Lanes::width <= n; i += threads() * Lanes::width) body(Lanes::full(i));
    if (Lanes::width > 1 && i < n) body(Lanes(i, n));
    sync();
  }

  // The same with one copy of the body, for a long one.
  template <class Body>
  SLUICE_DEVICE void for_lanes_once(int n, Body body) const {
    for_each((n + Lanes::width - 1) / Lanes::width,
             [&](int vector) { body(Lanes(vector * Lanes::width, n)); });
  }

  // The same for a body(Lanes, Mask is_own) that makes calls of its sub-group. Threads past the end take
  // part, with the last item and no lane of their own.
  template <class Body>
  SLUICE_DEVICE void for_lanes_together(int n, Body body) const {
    SLUICE_SHORT_LOOP
    for (int i = first_lane(); i - warp().lane() < n; i += lanes()) {
      const Lanes at(min(i, n - 1), n);
      body(at, at.valid() && Mask(i < n));
    }
    sync();
  }

  // Gives each item a whole sub-group, all of whose lanes call body(item).
  template <class Body>
  SLUICE_DEVICE void for_each_by_sub_group(int n, Body body) const {
    const int width = warp().width();
    SLUICE_SHORT_LOOP
    for (int i = thread() / width; i < n; i += threads() / width) body(i);
    sync();
  }

  // For items that share a result with those of the same owner: body(item) never runs for two of them at
  // once.
  template <class OwnerOf, class Body>
  SLUICE_DEVICE void for_each_by_owner(int n, OwnerOf owner_of, Body body) const {
    if constexpr (is_serial) return for_each(n, body);
    const SubGroup group = sub_group();
    for_each_by_sub_group(1, [&](int /*only*/) {
      SLUICE_SHORT_LOOP
      for (int i = group.lane(); i - group.lane() < n; i += group.width()) {
        const int ahead = group.count_before(group.match(i < n ? owner_of(i) : -1));
        SLUICE_SHORT_LOOP
        for (int turn = 0; group.has_any(i < n && turn <= ahead); ++turn) {
          if (i < n && turn == ahead) body(i);
          group.sync();
        }
      }
    });
  }

  // For many short runs of items, such as the words of each bank. Run r has offsets[r + 1] - offsets[r]
  // items. prepare(r) gives the body for that run, whose lanes count from 0.
  template <class Prepare>
  SLUICE_DEVICE void for_runs(int runs, const int* offsets, Prepare prepare) const {
    const auto size_of = [&](int run) { return offsets[run + 1] - offsets[run]; };
    if constexpr (is_serial) {
      for_each(runs, [&](int run) {
        const int n = size_of(run);
        const auto body = prepare(run);
        for (int i = 0; i < n; i += Lanes::width) body(Lanes(i, n));
      });
    } else {
      for_joined(runs, size_of, [&](int run, int i) { prepare(run)(Lanes::full(i)); });
    }
  }

  // For each of n items, calls body(item, i, j) with every i below first_of(item) and j below
  // second_of(item).
  template <class FirstOf, class SecondOf, class Body>
  SLUICE_DEVICE void for_pairs(int n, FirstOf first_of, SecondOf second_of, Body body) const {
    if constexpr (is_serial) {
      for_each(n, [&](int item) {
        // One loop has one end to mispredict.
        const int second = second_of(item);
        for (int left = first_of(item) * second, i = 0, j = 0; left > 0; --left) {
          body(item, i, j);
          i += ones(j + 1 == second);
          j = unless(j + 1 == second, j + 1);
        }
      });
    } else {
      for_joined(
          n, [&](int item) { return first_of(item) * second_of(item); },
          [&](int item, int pair) { body(item, pair / second_of(item), pair % second_of(item)); });
    }
  }

  // Adds to each of n lists, in their order, the items of window_of(list) that pass a test. prepare(list)
  // gives that test, from Lanes to a Sifted row.
  template <template <class> class Row, class WindowOf, class Prepare>
  SLUICE_DEVICE void sift(int n, const ShortLists<Row>& lists, WindowOf window_of, Prepare prepare) const {
    if constexpr (is_serial) {
      for_each(n, [&](int list) {
        if (const Range window = window_of(list); window.size() > 0) lists.add(list, window, prepare(list));
      });
    } else {
      for_tiles(n, [&](int first, int own) {
        lists.add(sub_group(), first, own < n ? window_of(own) : Range{0, 0}, prepare);
      });
    }
  }

  template <class T>
  SLUICE_DEVICE void fill(T* array, int n, T value) const {
    for (int i = thread(); i < n; i += threads()) array[i] = value;
    sync();
  }

  // Between arrays that do not overlap. With a constant n, a GPU spends nothing on the loop.
  template <class T>
  SLUICE_DEVICE void copy(T* to, const T* from, int n) const {
    for (int i = thread(); i < n; i += threads()) to[i] = from[i];
    sync();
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
    SLUICE_SHORT_LOOP
    for (int first = 0; first < n; first += threads()) {
      const Lanes at(first + thread(), n);
      const bool passed = at.index() < n && test(at);
      int found = 0;
      const int before = count_before(passed, found);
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

  // The same for make(Lanes), which gives a Sifted row. It may read its own items' rows of that very table.
  template <template <class> class Row, class Make>
  SLUICE_DEVICE int collect(int n, const Table<Row>& table, Make make) const {
    int size = 0;
    if constexpr (is_serial) {
      for_lanes(n, [&](Lanes at) {
        const Sifted<Row> made = make(at);
        const Keep keep = at.keep(made.passed, size);
        keep(table, made.row);
        size += keep.size;
      });
    } else {
      SLUICE_SHORT_LOOP
      for (int first = 0; first < n; first += threads()) {
        // Left unset in idle threads, the row would hold its registers throughout the kernel.
        Sifted<Row> made{false, {}};
        if (first + thread() < n) made = make(Lanes::full(first + thread()));
        int found = 0;
        const int row = size + count_before(any(made.passed), found);
        if (any(made.passed)) Lanes::full(row).store(table, made.row);
        size += found;
      }
      sync();
    }
    return size;
  }

 private:
  // Each sub-group takes as many items as it has lanes, and all those call body(first item, own item).
  template <class Body>
  SLUICE_DEVICE void for_tiles(int n, Body body) const {
    const int lane = warp().lane();
    SLUICE_SHORT_LOOP
    for (int first = thread() - lane; first < n; first += threads()) body(first, first + lane);
    sync();
  }

  // Calls body(run, i) for each i below size_of(run).
  template <class SizeOf, class Body>
  SLUICE_DEVICE void for_joined(int runs, SizeOf size_of, Body body) const {
    const SubGroup group = sub_group();
    for_tiles(runs, [&](int first, int own) {
      const JoinedRuns joined(group, {0, own < runs ? size_of(own) : 0});
      SLUICE_SHORT_LOOP
      for (int base = 0; base < joined.size; base += group.width()) {
        const JoinedRuns::Item item = joined.at(base + group.lane());
        if (base + group.lane() < joined.size) body(first + item.lane, item.index);
      }
    });
  }
};

}  // namespace sluice
