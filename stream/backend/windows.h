// One thread's walks over a few items. A GPU's thread takes them one by one, and a CPU's a vector at a time.
#pragma once

#include <new>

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

// Eight items fit in a CPU's vector, and are few enough for a GPU's registers.
inline constexpr int octet = 8;

// What make(Lanes) gives for the eight items from `first` on: a SLUICE_ROW of floats.
template <template <class> class Row>
class Octet {
 public:
  Octet() = default;
  template <class Make>
  SLUICE_DEVICE Octet(int first, Make make) {
    for (int v = 0; v < vectors; ++v) {
      const Row<Float> row = make(Lanes::full(first + v * Lanes::width));
      EachLane* kept = fields_[v];
      row.for_each_field([&](Float field) { kept++->set(field); }, row);
    }
  }
  // That of item k, in every lane.
  SLUICE_DEVICE Row<Float> operator[](int k) const {
    Row<Float> row;
    const EachLane* kept = fields_[k / Lanes::width];
    row.for_each_field([&](Float& field) { field = (*kept++)[k % Lanes::width]; }, row);
    return row;
  }

 private:
  static constexpr int vectors = (octet + Lanes::width - 1) / Lanes::width;
  EachLane fields_[vectors][sizeof(Row<float>) / sizeof(float)];
};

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

// The same for a search that gives an Int, of whose lanes the least counts.
template <class Search, class... Values>
SLUICE_DEVICE Int least_for_each_lane(Lanes at, Search search, Values... values) {
  Int found[Lanes::width];
  for (Int& one : found) one = 0;
  for_valid_lanes(at, [&](int lane, auto... own) { found[lane] = search(own...); }, values...);
  return least_of_each(found);
}

// The same in two steps, search(prepare(values...), values...). A CPU prepares all lanes first, so that one
// long chain of arithmetic does not keep the next lane from starting.
template <class Prepare, class Search, class... Values>
SLUICE_DEVICE Int least_for_each_prepared(Lanes at, Prepare prepare, Search search, Values... values) {
  decltype(prepare(Single<Values>{}...)) prepared[Lanes::width];
  Int found[Lanes::width];
  for (Int& one : found) one = 0;
  [&](auto&&... each) {
    const int lanes = count(at.valid());
    for (int lane = 0; lane < lanes; ++lane) new (&prepared[lane]) auto(prepare(each[lane]...));
    for (int lane = 0; lane < lanes; ++lane) found[lane] = search(prepared[lane], each[lane]...);
  }(PerLane<Single<Values>>(values)...);
  return least_of_each(found);
}

// How many of the n rising values value_at(i), at least one, are below `wanted`.
template <class ValueAt, class Values>
SLUICE_DEVICE Int count_below(int n, ValueAt value_at, Values wanted) {
  // For a vector, comparing with all of a short list is quicker than a bisection for each lane.
  if (Lanes::width > 1 && n <= 256) {
    Int below = 0;
    int i = 0;
    for (; i + 4 <= n; i += 4) {
      for (int j = i; j < i + 4; ++j) below = below + ones(wanted > value_at(j));
    }
    for (; i < n; ++i) below = below + ones(wanted > value_at(i));
    return below;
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
      const FourWords four = at.gather_four(reinterpret_cast<const float*>(rising - 1), row);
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
