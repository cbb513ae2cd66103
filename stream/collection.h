// Collections: the tables that algorithms hand to each other, stored column by column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "stream/backend/target.h"

namespace sluice {

// Consecutive rows of one event.
struct Range {
  int32_t begin, end;
  [[nodiscard]] SLUICE_ANYWHERE int size() const { return end - begin; }
};

// A column of Range refers to the output of the same name of the same algorithm: a track's `hits`.
enum class ColumnType : uint8_t { integer, real, range };

template <class T>
constexpr ColumnType column_type() {
  static_assert(std::is_same_v<T, int32_t> || std::is_same_v<T, float> || std::is_same_v<T, Range>,
                "a column holds int32_t, float or Range");
  if (std::is_same_v<T, float>) return ColumnType::real;
  return std::is_same_v<T, Range> ? ColumnType::range : ColumnType::integer;
}

SLUICE_ANYWHERE constexpr size_t width(ColumnType type) { return type == ColumnType::range ? 8 : 4; }

struct ColumnInfo {
  const char* name;
  ColumnType type;
};

inline constexpr int max_columns = 32;

struct Layout {
  const char* name;
  int column_count;
  ColumnInfo columns[max_columns];

  [[nodiscard]] constexpr size_t row_bytes() const {
    size_t bytes = 0;
    for (int c = 0; c < column_count; ++c) bytes += width(columns[c].type);
    return bytes;
  }
};

// Hands out one event's part of each column in turn. Every column has room for `capacity` rows.
struct ColumnCursor {
  std::byte* column;
  size_t capacity;
  size_t first_row;

  template <class T>
  SLUICE_ANYWHERE T* next() {
    T* rows = reinterpret_cast<T*>(column) + first_row;
    column += capacity * sizeof(T);
    return rows;
  }
};

template <class T>
using ReadOnly = const T*;
template <class T>
using Writable = T*;

}  // namespace sluice

// SLUICE_COLLECTION(Points, "points", (float, x), (float, y)) declares Points::View and Points::MutableView,
// which hold one event's `size` and a pointer per column, and Points::layout, for the digest and the dumps.
#define SLUICE_COLLECTION(Type, label, ...)                                                   \
  struct Type {                                                                               \
    template <template <class> class Pointer>                                                 \
    struct Columns {                                                                          \
      int size;                                                                               \
      SLUICE_EACH(SLUICE_COLUMN_MEMBER, __VA_ARGS__)                                          \
      SLUICE_ANYWHERE Columns(::sluice::ColumnCursor cursor, int row_count)                   \
          : size(row_count) SLUICE_EACH(SLUICE_COLUMN_INIT, __VA_ARGS__) {}                   \
    };                                                                                        \
    using View = Columns<::sluice::ReadOnly>;                                                 \
    using MutableView = Columns<::sluice::Writable>;                                          \
    static constexpr ::sluice::Layout layout{label,                                           \
                                             0 SLUICE_EACH(SLUICE_COLUMN_COUNT, __VA_ARGS__), \
                                             {SLUICE_EACH(SLUICE_COLUMN_INFO, __VA_ARGS__)}}; \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): these expand to parts of declarations
#define SLUICE_COLUMN_MEMBER(type, name) Pointer<type> name;
#define SLUICE_COLUMN_INIT(type, name) , name(cursor.next<type>())
#define SLUICE_COLUMN_COUNT(type, name) +1
#define SLUICE_COLUMN_INFO(type, name) {#name, ::sluice::column_type<type>()},

// The preprocessor has no loops: each rescan lets one more column through.
#define SLUICE_EACH(macro, ...) SLUICE_RESCAN(SLUICE_RESCAN(SLUICE_EACH_STEP(macro, __VA_ARGS__)))
#define SLUICE_EACH_STEP(macro, column, ...) \
  macro column __VA_OPT__(SLUICE_EACH_AGAIN SLUICE_PARENTHESES(macro, __VA_ARGS__))
#define SLUICE_EACH_AGAIN() SLUICE_EACH_STEP
#define SLUICE_PARENTHESES ()
#define SLUICE_RESCAN(...) SLUICE_RESCAN4(SLUICE_RESCAN4(SLUICE_RESCAN4(SLUICE_RESCAN4(__VA_ARGS__))))
#define SLUICE_RESCAN4(...) SLUICE_RESCAN1(SLUICE_RESCAN1(SLUICE_RESCAN1(SLUICE_RESCAN1(__VA_ARGS__))))
#define SLUICE_RESCAN1(...) __VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)
