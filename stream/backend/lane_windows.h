// Searches with a seed in each lane, or for the few items that pass a test.
#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// One thread's walk over n rows of three columns: body(Mask is_valid, x, y, z) gets those that pass
// test(Lanes, x, y, z). A CPU packs them into full vectors first.
template <class Test, class Body>
SLUICE_DEVICE void for_passing(int n, const float* x, const float* y, const float* z, Test test, Body body) {
#ifdef SLUICE_VECTORS
  constexpr int usual = 64;
  float xs[usual + Lanes::width], ys[usual + Lanes::width], zs[usual + Lanes::width];
  for (int i = 0; i < n;) {
    int size = 0;
    for (; i < n && size <= usual; i += Lanes::width) {
      const Lanes at = Lanes::full(i);
      const Keep keep = at.keep(test(at, at.load(x), at.load(y), at.load(z)) && at.index() < n, size);
      keep(xs, at.load(x));
      keep(ys, at.load(y));
      keep(zs, at.load(z));
      size += keep.size;
    }
    for_window(0, size, [&](Lanes at) { body(at.valid(), at.load(xs), at.load(ys), at.load(zs)); });
  }
#else
  // Threads pass different rows, and would otherwise wait for each other at every one.
  for (int first = 0; first < n; first += 32) {
    unsigned passed = 0;
    for (int i = first; i < min(first + 32, n); ++i)
      passed |= unsigned{test(Lanes::full(i), x[i], y[i], z[i])} << (i - first);
    for (; passed != 0; passed &= passed - 1) {
      const int i = first + lowest_bit(static_cast<int>(passed));
      body(true, x[i], y[i], z[i]);
    }
  }
#endif
}

// A window of items for each lane. A lane whose window is empty is idle.
struct LaneWindows {
  Int begin, end;
  int first = 0;  // added to the lanes' numbers, which stay below 64
};

// Which of some items pass a test, and a value for each.
struct Verdict {
  Mask passed;
  Int value;
};

// Whose thread takes an item that has passed. Its own lane's is slower where many pass.
enum class Taker : uint8_t { any_thread, own_thread };

// A sub-group's search of the windows that next(LaneWindows&) sets, until that returns false. For their
// items, which are below 2^26, judge(lane, Lanes, measure(lane, Lanes)) gives a Verdict. take(lane, item,
// value) is called for those that pass, in any order. In `measure`, a vector's idle lanes see the items after
// the window.
//
// A GPU gives each item a thread, so `lane` counts from the calling thread's first, and may be another's.
// Read its values from a GroupValue, in `measure` and `judge` and under no condition.
//
// A CPU makes each of these steps a long loop over a list. A loop for each short window would be
// mispredicted, and one long chain of arithmetic would keep the next vector from starting.
template <Taker taker, class Next, class Measure, class Judge, class Take>
SLUICE_DEVICE void search_windows([[maybe_unused]] const SubGroup& group, Next next, Measure measure,
                                  Judge judge, Take take) {
  LaneWindows left{0, 0};
#ifdef SLUICE_VECTORS
  constexpr int width = Lanes::width, usual = 64, most = usual + width, item_bits = 26,
                item_mask = (1 << item_bits) - 1;
  const Lanes all = Lanes::full(0);
  int firsts[most], sizes[most], items[most * width], values[most * width];
  decltype(measure(0, all)) measured[most];
  for (bool has_more = true; has_more;) {
    int vectors = 0, passed = 0;
    while (vectors <= usual) {
      const Mask is_open = left.begin < left.end;
      if (!any(is_open)) {
        has_more = next(left);
        if (!has_more) break;
        continue;
      }
      const Keep keep = all.keep(is_open, vectors);
      keep(firsts, (all.index() + left.first) << item_bits | left.begin);
      keep(sizes, min(left.end - left.begin, Int(width)));
      vectors += keep.size;
      left.begin = left.begin + width;
    }
    const auto lane_of = [](int both) { return static_cast<int>(static_cast<unsigned>(both) >> item_bits); };
    const auto items_of = [&](int i) { return Lanes::full(firsts[i] & item_mask); };
    for (int i = 0; i < vectors; ++i) measured[i] = measure(lane_of(firsts[i]), items_of(i));
    for (int i = 0; i < vectors; ++i) {
      const Verdict verdict =
          judge(lane_of(firsts[i]), Lanes(0, sizes[i]).moved_by(firsts[i] & item_mask), measured[i]);
      const Keep keep = all.keep(verdict.passed && all.index() < sizes[i], passed);
      keep(items, all.index() + firsts[i]);
      keep(values, verdict.value);
      passed += keep.size;
    }
    for (int i = 0; i < passed; ++i) take(lane_of(items[i]), items[i] & item_mask, values[i]);
  }
#else
  for (; group.has_any(next(left)); left = {0, 0}) {
    const JoinedRuns runs(group, {left.begin, left.end});
    SLUICE_SHORT_LOOP
    for (int base = 0; base < runs.size; base += group.width()) {
      const JoinedRuns::Item item = runs.at(min(base + group.lane(), runs.size - 1));
      const int lane = left.first + item.lane - group.lane();
      const Verdict verdict = judge(lane, Lanes::full(item.index), measure(lane, Lanes::full(item.index)));
      const bool has_passed = base + group.lane() < runs.size && verdict.passed;
      if constexpr (taker == Taker::any_thread) {
        if (has_passed) take(lane, item.index, verdict.value);
      } else {
        const int first = runs.start - base;
        auto mine = group.ballot(has_passed) & group.first_lanes(max(first + left.end - left.begin, 0)) &
                    ~group.first_lanes(max(first, 0));
        for (; group.has_any(mine != 0); mine &= mine - 1) {
          const int from = mine != 0 ? count_bits(~mine & (mine - 1)) : 0,
                    value = group.shuffle(verdict.value, from);
          if (mine != 0) take(left.first, left.begin + from - first, value);
        }
      }
    }
  }
  group.sync();
#endif
}

// The same for one window in each lane, and a test(lane, Lanes) of one step. take(owner, item) has those that
// pass, with the index in `owners` of their window.
template <class Test, class Take>
SLUICE_DEVICE void sift_windows(const SubGroup& group, Lanes owners, Ranges windows, Test test, Take take) {
  const int first_owner = group.shuffle(owners.first(), 0);
  bool is_given = false;
  const auto next = [&](LaneWindows& left) {
    if (!is_given) left = {windows.begin, windows.end};
    const bool is_first = !is_given;
    is_given = true;
    return is_first;
  };
  search_windows<Taker::any_thread>(
      group, next, [](int /*lane*/, Lanes /*at*/) { return 0; },
      [&](int lane, Lanes at, int /*measured*/) { return Verdict{test(lane, at), 0}; },
      [&](int lane, int item, int /*value*/) { take(first_owner + group.lane() + lane, item); });
}

// A value of each lane of a sub-group, for that search.
class GroupValue {
 public:
  SLUICE_DEVICE GroupValue(const SubGroup& group, Float value) : group_(group), own_(value) {}
  SLUICE_DEVICE GroupValue(const SubGroup& group, Int value) : GroupValue(group, as_float(value)) {}
  SLUICE_DEVICE Float operator[](int lane) const { return group_.shuffle(own_[lane], group_.lane() + lane); }
  [[nodiscard]] SLUICE_DEVICE Int integer(int lane) const { return as_int((*this)[lane]); }

 private:
  [[no_unique_address]] SubGroup group_;
  EachLane own_;
};

}  // namespace sluice
