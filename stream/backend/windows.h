// One thread's walks over a few items. A GPU's thread takes them one by one, and a CPU's a vector at a time.
#pragma once

#include "stream/backend/rows.h"

namespace sluice {

// Calls body(Lanes) over a window, `begin` not past `end`.
template <class Body>
SLUICE_DEVICE void for_window(int begin, int end, Body body) {
  if constexpr (Lanes::width > 1) {
    // Idle lanes cost less than a mispredicted test for an empty window.
    do {
      body(Lanes(begin, end));
      begin += Lanes::width;
    } while (begin < end);
  } else {
    SLUICE_SHORT_LOOP
    for (; begin < end; ++begin) body(Lanes(begin, end));
  }
}

// The four rows from each lane's `first` on, by their number. It is quickest where the lanes' rows rise and
// are close together. `first` is not past the end. A vector may read 19 rows beyond that, for which the arena
// has room.
template <class Rows>
SLUICE_DEVICE auto four_rows([[maybe_unused]] Lanes at, const Rows& rows, Int first) {
#ifdef SLUICE_VECTORS
  std::array<typename Rows::template RowOf<Float>, 4> four;
  const auto fill = [&](auto words_of) {
    for_columns(
        rows,
        [&](const auto* column, auto&... fields) {
          int k = 0;
          const auto words = words_of(reinterpret_cast<const float*>(column));
          ((fields = std::bit_cast<std::remove_reference_t<decltype(fields)>>(words[k++])), ...);
        },
        four[0], four[1], four[2], four[3]);
  };
#if SLUICE_VECTORS == 16
  const int base = first_lane_of(first);
  const Int place = unless(!at.valid(), first - base);
  if (!any(((place | (place + 3)) >> 5) != 0)) {
    const int next = base + (any(place + 3 >= Lanes::width) ? Lanes::width : 0);
    fill([&](const float* column) {
      const Int low = as_int(Lanes::full(base).load(column)), high = as_int(Lanes::full(next).load(column));
      const auto word = [&](int k) { return as_float(pick(low, high, place + k)); };
      return std::array{word(0), word(1), word(2), word(3)};
    });
    return four;
  }
#endif
  fill([&](const float* column) { return at.gather_four(column, first); });
  return four;
#else
  struct Four {
    const Rows& all;
    int start;
    SLUICE_DEVICE auto operator[](int k) const { return all[start + k]; }
  };
  return Four{rows, first};
#endif
}

// Each lane walks a window of its own: body(Mask is_inside, Int item, row) gets its rows in their order.
template <class Rows, class Body>
SLUICE_DEVICE void for_own_window(Lanes at, const Rows& rows, Int begin, Int end, Body body) {
  if constexpr (Lanes::width > 1) {
    do {
      const auto row = four_rows(at, rows, begin);
      const auto visit = [&](int k) { body(begin + k < end, begin + k, row[k]); };
      visit(0), visit(1), visit(2), visit(3);
      begin = min(begin + 4, max(begin, end));
    } while (any(at.valid() && begin < end));
  } else {
    SLUICE_SHORT_LOOP
    for (; any(begin < end); begin = begin + 1) body(true, begin, at.gather(rows, begin));
  }
}

// Gives make(i) for each i below n, which is at most `most`. A CPU keeps the results, as its gathers are
// slow. A GPU has no registers for them, and makes them again.
template <int most, class Make>
SLUICE_DEVICE auto remember([[maybe_unused]] int n, Make make) {
#ifdef SLUICE_VECTORS
  struct Kept {
    Kept(int size, Make& maker) {
      for (int i = 0; i < size; ++i) results[i] = maker(i);
    }
    auto operator()(int i) const { return results[i]; }
    decltype(make(0)) results[most];
  };
  return Kept(n, make);
#else
  return make;
#endif
}

// A vector whose lanes are read or changed one by one.
template <class T>
class PerLane {
 public:
  template <class Values>
  SLUICE_DEVICE explicit PerLane(Values values) {
    Lanes::full(0).store(values_, values);
  }
  // A GPU keeps an array in registers only if its index is a constant.
  SLUICE_DEVICE T& operator[](int lane) { return values_[Lanes::width > 1 ? lane : 0]; }
  [[nodiscard]] SLUICE_DEVICE auto all() const { return Lanes::full(0).load(values_); }

 private:
  T values_[Lanes::width]{};
};

// Calls body(lane) for the lanes that pass.
template <class Body>
SLUICE_DEVICE void for_passed(Mask passed, Body body) {
  for (int left = bits(passed); left != 0; left &= left - 1) body(Lanes::width > 1 ? lowest_bit(left) : 0);
}

// One lane of a Float or an Int.
template <class Values>
using Single = std::conditional_t<std::is_same_v<Values, Float>, float, int>;

// Calls body(lane, values...) for each valid lane, with that lane's values.
template <class Body, class... Values>
SLUICE_DEVICE void for_valid_lanes(Lanes at, Body body, Values... values) {
  [&](auto&&... each) {
    const int lanes = count(at.valid());
    for (int lane = 0; lane < lanes; ++lane) body(lane, each[lane]...);
  }(PerLane<Single<Values>>(values)...);
}

// Gives each lane the integer search(values...) of its own values. So code in lanes can call a search that
// has lanes of its own.
template <class Search, class... Values>
SLUICE_DEVICE Int for_each_lane(Lanes at, Search search, Values... values) {
  PerLane<int> found(Int(0));
  for_valid_lanes(at, [&](int lane, auto... own) { found[lane] = search(own...); }, values...);
  return found.all();
}

// How many of the n rising values value_at(i), at least one, are below `wanted`.
template <class ValueAt, class Values>
SLUICE_DEVICE Int count_below(int n, ValueAt value_at, Values wanted) {
  // For a vector, comparing with all of a short list is quicker than a bisection for each lane.
  if (Lanes::width > 1 && n <= 256) {
    // Four sums, so that an addition need not wait for the last.
    Int below[4]{0, 0, 0, 0};
    const auto compare = [&](Int& sum, int i) { sum = choose(wanted > value_at(i), sum + 1, sum); };
    int i = 0;
    for (; i + 4 <= n; i += 4) {
      SLUICE_UNROLLED
      for (int j = 0; j < 4; ++j) compare(below[j], i + j);
    }
    for (; i < n; ++i) compare(below[0], i);
    return (below[0] + below[1]) + (below[2] + below[3]);
  }
  PerLane<decltype(value_at(0))> each(wanted);
  PerLane<int> below(Int(0));
  for (int lane = 0; lane < Lanes::width; ++lane) {
    int low = 0;
    SLUICE_SHORT_LOOP
    for (int left = n; left > 1; left -= left >> 1) {
      const int middle = low + (left >> 1);
      low = value_at(middle) < each[lane] ? middle : low;
    }
    below[lane] = low + ones(value_at(low) < each[lane]);
  }
  return below.all();
}

// In a rising list, the first value that is not below some other, and the one before it.
struct Bracket {
  Int row, below, above;

  // Walks on from a row that is not past it. The list has values beyond any wanted at both ends.
  SLUICE_DEVICE static Bracket from(Lanes at, const int* rising, Int row, Int wanted) {
#ifdef SLUICE_VECTORS
    // Four neighbours cost little more than one gather.
    for (;;) {
      const auto four = at.gather_four(reinterpret_cast<const float*>(rising - 1), row);
      const auto value = [&](int i) { return as_int(four[i]); };
      const Mask one = value(1) < wanted, two = one && value(2) < wanted;
      const auto moved = [&](int i) {
        return choose(two, value(i + 2), choose(one, value(i + 1), value(i)));
      };
      row = row + ones(one) + ones(two);
      if (!any(at.valid() && moved(1) < wanted)) return {row, moved(0), moved(1)};
    }
#else
    Bracket found{row, at.gather(rising - 1, row), at.gather(rising, row)};
    SLUICE_SHORT_LOOP
    while (found.above < wanted) found = {found.row + 1, found.above, rising[found.row + 1]};
    return found;
#endif
  }
};

// Takes the lanes that pass a test out of one thread's vector code: take(item, value) is called for each, by
// flush() at the latest. A CPU collects them first, because a loop per vector would be mispredicted each time
// and would wait for all the arithmetic before it.
template <class Take>
class Backlog {
 public:
  SLUICE_DEVICE explicit Backlog(Take take) : take_(take) {}

  SLUICE_DEVICE void add(Lanes at, Mask passed, Int value) { add(at, passed, at.index(), value); }

#ifdef SLUICE_VECTORS
  void add(Lanes at, Mask passed, Int item, Int value) {
    const Keep keep = at.keep(passed, size_);
    keep(items_, item);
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
  SLUICE_DEVICE void add(Lanes /*at*/, Mask passed, Int item, Int value) {
    if (passed) take_(item, value);
  }
  SLUICE_DEVICE static void flush() {}

 private:
#endif
  Take take_;
};

// The length of a list that any threads add to, in an order that is left to chance, for as long as it has
// room. The length may then pass the capacity.
struct OpenList {
  int& size;
  int capacity;

  // Calls write(Keep) for the lanes that pass, or returns false.
  template <class Write>
  SLUICE_DEVICE bool add(Lanes at, Mask passed, Write write) const {
    if (Lanes::width == 1 && !any(passed)) return true;
    const int row = Team::atomic_add(size, at.keep(passed, 0).size);
    if (row > capacity - Lanes::width) {
      if (Lanes::width > 1) size = row;  // the rows below the capacity must all be written
      return false;
    }
    write(at.keep(passed, row));
    return true;
  }
};

}  // namespace sluice
