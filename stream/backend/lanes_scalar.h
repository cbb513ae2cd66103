// Lanes where a thread handles one item at a time: on a GPU, in simt and in the portable build.
#pragma once

#include "stream/backend/scalar.h"

namespace sluice {

using Float = float;
using Int = int;
using Mask = bool;

// The items that one step of a loop works on.
class Lanes {
 public:
  static constexpr int width = 1;

  SLUICE_DEVICE Lanes(int first, int /*end*/) : first_(first) {}

  [[nodiscard]] SLUICE_DEVICE Int index() const { return first_; }
  // False in lanes past the end of the loop. Those load zeros and store nothing.
  [[nodiscard]] SLUICE_DEVICE static Mask valid() { return true; }

  SLUICE_DEVICE Float load(const float* array) const { return array[first_]; }
  SLUICE_DEVICE Int load(const int* array) const { return array[first_]; }
  SLUICE_DEVICE Int load(const uint16_t* array) const { return array[first_]; }
  SLUICE_DEVICE void store(float* array, Float value) const { array[first_] = value; }
  SLUICE_DEVICE void store(int* array, Int value) const { array[first_] = value; }
  SLUICE_DEVICE static Float gather(const float* array, Int at) { return array[at]; }
  SLUICE_DEVICE static Int gather(const int* array, Int at) { return array[at]; }

  // Writes the indices of the lanes that pass, and rubbish up to a vector's width. Returns how many passed.
  SLUICE_DEVICE int compress(Mask passed, int* out) const {
    *out = first_;
    return count(passed);
  }

 private:
  int first_;
};

}  // namespace sluice
