#pragma once

#include "stream/results.h"

namespace sluice {

// The position of a column, or -1.
inline int column_named(const Layout& layout, std::string_view name) {
  for (int c = 0; c < layout.column_count; ++c)
    if (layout.columns[c].name == name) return c;
  return -1;
}

// Moves a cursor from the first column to that one.
inline ColumnCursor at_column(ColumnCursor cursor, const Layout& layout, int column) {
  for (int c = 0; c < column; ++c) cursor.column += cursor.capacity * width(layout.columns[c].type);
  return cursor;
}

}  // namespace sluice
