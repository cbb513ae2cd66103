// Cuts on the columns of a collection that is chosen in the sequence, not at compile time.
#pragma once

#include "stream/batch_state.h"

namespace sluice {

struct ColumnCuts {
  static constexpr int most = 16;

  // A value passes if it is from `low` to `high`, or with `is_inverted` if it is not. A Range counts as its
  // size.
  struct Cut {
    size_t column;  // the bytes that a row has in the columns before it
    ColumnType type;
    bool is_absolute, is_inverted;
    int32_t low, high;  // for a float: the bits of its size, negative if it is
  };

  Buffer collection;
  int size;
  Cut cuts[most];
};

}  // namespace sluice
