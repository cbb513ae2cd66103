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
  const char* unit;
  const char* meaning;  // if empty, that of the column before covers it
};

template <class T>
constexpr ColumnInfo column_info(const char* name, const char* unit = "", const char* meaning = "") {
  return {name, column_type<T>(), unit, meaning};
}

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
  // A bit for each column of this type.
  [[nodiscard]] constexpr uint32_t columns_of(ColumnType type) const {
    uint32_t chosen = 0;
    for (int c = 0; c < column_count; ++c) chosen |= uint32_t{columns[c].type == type} << c;
    return chosen;
  }
};

// Hands out one event's part of each column in turn. Every column has room for `capacity` rows.
struct ColumnCursor {
  std::byte* column;
  size_t capacity;
  size_t first_row;

  template <class T>
  SLUICE_ANYWHERE T* next() {
    // In bytes, or nvcc would add the first row again at every access.
    T* rows = reinterpret_cast<T*>(column + first_row * sizeof(T));
    column += capacity * sizeof(T);
    return rows;
  }
};

template <class T>
using ReadOnly = const T*;
template <class T>
using Writable = T*;

// A field of a Row<float> is a single T. One of a Row<Float> has a T in each lane.
template <class F, class T>
struct FieldType {
  using Type = T;
};

// A collection's view, or a Table.
template <class Rows>
concept HasRows = requires { typename Rows::template RowOf<float>; };

// Writes row i of a collection.
template <class View>
SLUICE_ANYWHERE void put(const View& view, int i, const typename View::template RowOf<float>& row) {
  View::template RowOf<float>::for_each_field([i](auto* column, auto value) { column[i] = value; }, view,
                                              row);
}

}  // namespace sluice

// SLUICE_ROW(Point, (float, x), (float, y)) declares the structs Point<float> and Point<Float>.
// for_each_field(visit, a, b) calls visit(a.x, b.x) and so on, for anything with members of those names.
#define SLUICE_ROW(Name, ...)                                                              \
  template <class SluiceFloat>                                                             \
  struct Name {                                                                            \
    SLUICE_EACH(SLUICE_ROW_MEMBER, __VA_ARGS__)                                            \
    template <class Visit, class... Rows>                                                  \
    SLUICE_ANYWHERE static void for_each_field(Visit sluice_visit, Rows&... sluice_rows) { \
      SLUICE_EACH(SLUICE_ROW_VISIT, __VA_ARGS__)                                           \
    }                                                                                      \
  }

// SLUICE_COLLECTION(Points, "points", (float, x), (float, y)) declares Points::View and Points::MutableView,
// which hold one event's `size` and a pointer per column, Points::Row, and Points::layout, for the digest and
// the dumps. A column may go on with its unit and its meaning, as in (float, x, "mm", "Its position.").
#define SLUICE_COLLECTION(Type, label, ...)                                                   \
  struct Type {                                                                               \
    SLUICE_ROW(Row, __VA_ARGS__);                                                             \
    template <template <class> class Pointer>                                                 \
    struct Columns {                                                                          \
      template <class F>                                                                      \
      using RowOf = Row<F>;                                                                   \
      int size;                                                                               \
      SLUICE_EACH(SLUICE_COLUMN_MEMBER, __VA_ARGS__)                                          \
      SLUICE_ANYWHERE Columns(::sluice::ColumnCursor cursor, int row_count)                   \
          : size(row_count) SLUICE_EACH(SLUICE_COLUMN_INIT, __VA_ARGS__) {}                   \
      SLUICE_ANYWHERE Row<float> operator[](int sluice_row) const {                           \
        return {SLUICE_EACH(SLUICE_COLUMN_READ, __VA_ARGS__)};                                \
      }                                                                                       \
    };                                                                                        \
    using View = Columns<::sluice::ReadOnly>;                                                 \
    using MutableView = Columns<::sluice::Writable>;                                          \
    static constexpr ::sluice::Layout layout{label,                                           \
                                             0 SLUICE_EACH(SLUICE_COLUMN_COUNT, __VA_ARGS__), \
                                             {SLUICE_EACH(SLUICE_COLUMN_INFO, __VA_ARGS__)}}; \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): these expand to parts of declarations
#define SLUICE_ROW_MEMBER(type, name, ...) typename ::sluice::FieldType<SluiceFloat, type>::Type name;
#define SLUICE_ROW_VISIT(type, name, ...) sluice_visit(sluice_rows.name...);
#define SLUICE_COLUMN_READ(type, name, ...) name[sluice_row],
#define SLUICE_COLUMN_MEMBER(type, name, ...) Pointer<type> name;
#define SLUICE_COLUMN_INIT(type, name, ...) , name(cursor.next<type>())
#define SLUICE_COLUMN_COUNT(type, name, ...) +1
#define SLUICE_COLUMN_INFO(type, name, ...) ::sluice::column_info<type>(#name __VA_OPT__(, ) __VA_ARGS__),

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
