// Lanes where a thread handles one item at a time: on a GPU, in simt and in the portable build.
#pragma once

#include "stream/backend/scalar.h"
#include "stream/backend/team.h"

namespace sluice {

using Float = float;
using Int = int;
using Mask = bool;

// Writes values of the lanes that passed a test. A vector leaves rubbish in up to eight rows after them.
struct Keep {
  int size;
  int row;

  template <class T>
  SLUICE_DEVICE void operator()(T* array, T value) const {
    if (size > 0) array[row] = value;
  }
};

// The lanes of a value one by one, each in all lanes.
class EachLane {
 public:
  EachLane() = default;
  SLUICE_DEVICE explicit EachLane(Float value) : value_(value) {}
  SLUICE_DEVICE void set(Float value) { value_ = value; }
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

  // Writes the lanes that pass side by side, from `row` on.
  SLUICE_DEVICE static Keep keep(Mask passed, int row) { return {count(passed), row}; }

 private:
  int first_;
};

}  // namespace sluice
