// Lists of scratch arrays. One list gives both the bytes to declare and the pointers to use:
//
//   struct Work : Scratch {
//     int tracks;                          // the counts come first
//     int* chosen = take(tracks);
//     Table<Point> points = take(4 * tracks);
//   };
//   d.scratch<Work>(tracks.size);          // in declare
//   block.scratch<Work>(in.size);          // in a kernel
#pragma once

#include <algorithm>

#include "stream/batch_state.h"

namespace sluice {

// The most lanes of any back end, for which all leave room so that all flag the same events.
inline constexpr int widest_vector = 16;

// What a scratch array may take beyond its own bytes: alignment, and room for a vector's idle lanes.
inline constexpr int scratch_padding = 128;

SLUICE_ANYWHERE constexpr size_t padded(size_t bytes) {
  return (bytes + scratch_padding) & ~size_t{scratch_padding / 2 - 1};
}

// Deals arrays out: to the fast memory while they fit, and otherwise to the slow one.
struct ScratchCursor {
  bool is_measuring = true;  // then it only counts
  std::byte* slow = nullptr;
  std::byte* fast = nullptr;
  size_t fast_room = 0;
  size_t slow_used = 0, fast_used = 0;
  size_t counted = 0;  // against the limit, alike on all back ends so that all flag the same events

  SLUICE_ANYWHERE std::byte* next(size_t bytes, size_t counted_bytes) {
    counted += counted_bytes;
    if (fast_room > 0 && fast_used + bytes <= fast_room) {
      fast_used += bytes;
      return is_measuring ? nullptr : fast + (fast_used - bytes);
    }
    slow_used += bytes;
    return is_measuring ? nullptr : slow + (slow_used - bytes);
  }
};

// Becomes an array of any type, or a Table.
struct ScratchPiece {
  ScratchCursor& cursor;
  size_t size, counted_size;

  template <class T>
  SLUICE_ANYWHERE operator T*() const {
    return reinterpret_cast<T*>(cursor.next(padded(size * sizeof(T)), padded(counted_size * sizeof(T))));
  }
};

struct Scratch {
  ScratchCursor cursor;

  SLUICE_ANYWHERE ScratchPiece take(int n) { return take(n, n); }
  // For a primitive of which another back end needs more.
  SLUICE_ANYWHERE ScratchPiece take(int n, int counted) {
    return {cursor, static_cast<uint32_t>(n), static_cast<uint32_t>(counted)};
  }
  // Another list, as part of this one.
  template <class List, class... Counts>
  SLUICE_ANYWHERE List take_list(Counts... counts) {
    const List list{{cursor}, counts...};
    cursor = list.cursor;
    return list;
  }
};

// The list of a single array.
template <class T>
struct ScratchArray : Scratch {
  int size;
  T* items = take(size);
};

// The bytes of a list, or with a plain type those of an array.
template <class List, class... Counts>
Size scratch_of(Counts... counts) {
  if constexpr (std::is_base_of_v<Scratch, List>) {
    const auto bytes = [&](int64_t Size::* end) {
      [[maybe_unused]] const auto at_end = [&]<class Count>(Count count) {
        if constexpr (std::is_same_v<Count, Size>) {
          return static_cast<int>(std::min<int64_t>(count.*end, INT32_MAX));
        } else {
          return count;
        }
      };
      return static_cast<int64_t>(List{{}, at_end(counts)...}.cursor.counted);
    };
    return {bytes(&Size::typical), bytes(&Size::limit)};
  } else {
    return scratch_of<ScratchArray<List>>(counts...);
  }
}

}  // namespace sluice
