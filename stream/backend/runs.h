// Many short runs of items, such as each track's window of hits, dealt out so that no lane idles on a short
// one.
#pragma once

#include "stream/backend/windows.h"

namespace sluice {

// The threads of a block that run in step: 32 on NVIDIA's cards, 64 on AMD's and one on a CPU.
// cuda/team.h has the calls that all its lanes make together. No result may depend on the width.
class SubGroup : public Warp {
 public:
  SLUICE_DEVICE explicit SubGroup(const Warp& warp) : Warp(warp) {}

  // How many of these lanes are below lane `end`, which may be any number.
  [[nodiscard]] SLUICE_DEVICE int count_below(Bits lanes, int end) const {
    return count_bits(lanes & first_lanes(max(end, 0)));
  }
  // How many are below this one.
  [[nodiscard]] SLUICE_DEVICE int count_before(Bits lanes) const {
    return count_bits(lanes & first_lanes(lane()));
  }

  // Whether it is set in any lane of any of its threads.
  [[nodiscard]] SLUICE_DEVICE bool has_any(Mask mask) const { return ballot(any(mask)) != 0; }

  // A loop over n items, after which each lane sees what the others wrote.
  template <class Body>
  SLUICE_DEVICE void for_each(int n, Body body) const {
    SLUICE_SHORT_LOOP
    for (int i = lane(); i < n; i += width()) body(i);
    sync();
  }
};

// A sub-group's runs, one from each lane, laid end to end.
class JoinedRuns {
 public:
  struct Item {
    int lane;   // whose run it is in
    int index;  // within that run's range
  };

  SLUICE_DEVICE JoinedRuns(const SubGroup& group, Range mine)
      : start(group.scan(max(mine.size(), 0), size)), group_(group), shift_(mine.begin - start) {}

  // All lanes call it. A place past the end gives no item.
  [[nodiscard]] SLUICE_DEVICE Item at(int place) const {
    // A bisection for the last run that starts at the place or before it.
    int lane = group_.width() / 2;
    for (int step = lane; step > 0; step /= 2)
      lane += group_.shuffle(start, lane) <= place ? step / 2 : -((step + 1) / 2);
    return {lane, place + group_.shuffle(shift_, lane)};
  }

  int size = 0;  // of all together
  int start;     // of this lane's run

 private:
  SubGroup group_;
  int shift_;
};

// A list of rows for each of many items. A list counts all rows that come, and keeps the first `most`.
template <template <class> class Row>
struct ShortLists {
  Table<Row> rows;
  int* sizes;
  int most;

  // A list has room for a vector's idle lanes on every back end.
  SLUICE_ANYWHERE static int rows_for(int lists, int most) { return lists * (most + widest_vector); }

  [[nodiscard]] SLUICE_DEVICE Table<Row> operator[](int list) const { return rows + rows_for(list, most); }
  // Without the first n lists.
  SLUICE_DEVICE ShortLists operator+(int n) const { return {(*this)[n], sizes + n, most}; }

  // One thread adds what test(Lanes) passes in a window.
  template <class Test>
  SLUICE_DEVICE void add(int list, Range window, Test test) const {
    int size = sizes[list];
    for_window(window.begin, window.end, [&](Lanes at) {
      const Sifted<Row> found = test(at);
      const Keep keep = at.keep(found.passed, min(size, most));
      keep((*this)[list], found.row);
      size += keep.size;
    });
    sizes[list] = size;
  }

  // A sub-group does the same for the lists from `first` on, of which each lane brings the window of one.
  template <class Prepare>
  SLUICE_DEVICE void add(const SubGroup& group, int first, Range window, Prepare prepare) const {
    const JoinedRuns runs(group, window);
    const int own = first + group.lane();
    const int had = window.size() > 0 ? sizes[own] : 0;
    int passed = 0, before_mine = 0;
    SLUICE_SHORT_LOOP
    for (int base = 0; base < runs.size; base += group.width()) {
      // Idle lanes repeat the last item, which costs less than a branch.
      const int place = base + group.lane();
      const JoinedRuns::Item item = runs.at(min(place, runs.size - 1));
      const Sifted<Row> found = prepare(first + item.lane)(Lanes::full(item.index));
      const bool is_kept = place < runs.size && any(found.passed);
      const auto votes = group.ballot(is_kept);
      before_mine += group.count_below(votes, runs.start - base);
      const int row = passed + group.count_before(votes) + group.shuffle(had - before_mine, item.lane);
      if (is_kept && row < most) Lanes::full(row).store((*this)[first + item.lane], found.row);
      passed += count_bits(votes);
    }
    const int next = group.lane() + 1;
    const int before_next = group.shuffle(before_mine, next % group.width());
    if (window.size() > 0) sizes[own] = had + (next < group.width() ? before_next : passed) - before_mine;
  }
};

}  // namespace sluice
