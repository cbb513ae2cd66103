// Lanes where a thread handles one item at a time: on a GPU, in simt and in the portable build.
#pragma once

#include <array>

#include "stream/backend/scalar.h"

#include SLUICE_TEAM

namespace sluice {

using Float = float;
using Int = int;
using Mask = bool;
using Ranges = Range;

// Writes values of the lanes that passed a test. A vector leaves rubbish in up to `widest_vector` rows after
// them.
struct Keep {
  int size;
  int row;

  template <class T>
  SLUICE_DEVICE void operator()(T* array, T value) const {
    if (size > 0) array[row] = value;
  }
  // One value for all of them.
  SLUICE_DEVICE void all(int* array, int value) const { (*this)(array, value); }
  template <HasRows Rows>
  SLUICE_DEVICE void operator()(const Rows& rows, const typename Rows::template RowOf<Float>& value) const {
    keep_row(*this, rows, value);
  }
};

// The lanes of a value one by one, each in all lanes.
class EachLane {
 public:
  SLUICE_DEVICE explicit EachLane(Float value) : value_(value) {}
  SLUICE_DEVICE Float operator[](int /*lane*/) const { return value_; }

 private:
  float value_;
};

// The items that one step of a loop works on.
class Lanes {
 public:
  static constexpr int width = 1;

  SLUICE_DEVICE Lanes(int first, int /*end*/) : first_(first) {}
  SLUICE_DEVICE static Lanes full(int first) { return {first, first + width}; }
  [[nodiscard]] SLUICE_DEVICE Lanes moved_by(int items) const { return full(first_ + items); }

  [[nodiscard]] SLUICE_DEVICE Int index() const { return first_; }
  [[nodiscard]] SLUICE_DEVICE int first() const { return first_; }
  // That of the last lane, which may be past the end.
  [[nodiscard]] SLUICE_DEVICE int last() const { return first_; }
  // False in lanes past the end of the loop. Those load zeros and store nothing.
  [[nodiscard]] SLUICE_DEVICE static Mask valid() { return true; }

  SLUICE_DEVICE Float load(const float* array) const { return array[first_]; }
  SLUICE_DEVICE Int load(const int* array) const { return array[first_]; }
  SLUICE_DEVICE Int load(const uint16_t* array) const { return array[first_]; }
  SLUICE_DEVICE void store(float* array, Float value) const { array[first_] = value; }
  SLUICE_DEVICE void store(int* array, Int value) const { array[first_] = value; }
  SLUICE_DEVICE void store(uint16_t* array, Int value) const { array[first_] = static_cast<uint16_t>(value); }
  SLUICE_DEVICE void atomic_add(int* array, Int value) const { Team::atomic_add(array[first_], value); }
  SLUICE_DEVICE static Float gather(const float* array, Int at) { return array[at]; }
  SLUICE_DEVICE static Int gather(const int* array, Int at) { return array[at]; }
  SLUICE_DEVICE static Int gather(const uint16_t* array, Int at) { return array[at]; }
  // The same where every `at` is below 8, which is quicker for a vector.
  SLUICE_DEVICE static Int gather_near(const int* array, Int at) { return array[at]; }
  // The four words from array[at] on, which is aligned to 16 bytes. It costs about as much as one gather.
  SLUICE_DEVICE static std::array<Float, 4> gather_four(const float* array, Int at) {
    struct alignas(16) Four {
      std::array<Float, 4> words;
    };
    const auto four = *reinterpret_cast<const Four*>(array + at);
    return four.words;
  }
  SLUICE_DEVICE static void gather_eight(const float* array, Int at, Float (&words)[8]) {
    const auto low = gather_four(array, at), high = gather_four(array + 4, at);
    for (int i = 0; i < 4; ++i) words[i] = low[i], words[4 + i] = high[i];
  }
  // Each item's own eight words, which need not be aligned.
  SLUICE_DEVICE void load_eight(const float* array, Float (&words)[8]) const {
    for (int i = 0; i < 8; ++i) words[i] = array[ptrdiff_t{8} * first_ + i];
  }
  SLUICE_DEVICE Ranges load(const Range* array) const { return array[first_]; }
  SLUICE_DEVICE static Ranges gather(const Range* array, Int at) { return array[at]; }
  SLUICE_DEVICE void store(Range* array, Ranges value) const { array[first_] = value; }

  // Whole rows of a collection or a Table, as structs with their fields' names.
  template <HasRows Rows>
  [[nodiscard]] SLUICE_DEVICE auto load(const Rows& rows) const {
    return load_row(*this, rows);
  }
  template <HasRows Rows>
  [[nodiscard]] SLUICE_DEVICE auto gather(const Rows& rows, Int at) const {
    return gather_row(*this, rows, at);
  }
  template <HasRows Rows>
  SLUICE_DEVICE void store(const Rows& rows, const typename Rows::template RowOf<Float>& row) const {
    store_row(*this, rows, row);
  }

  // Writes the lanes that pass side by side, from `row` on.
  SLUICE_DEVICE static Keep keep(Mask passed, int row) { return {count(passed), row}; }

 private:
  int first_;
};

}  // namespace sluice
