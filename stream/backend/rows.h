// Rows by their fields' names: at.load(rows), at.gather(rows, i), at.store(rows, row) and keep(rows, row) in
// lanes, and rows[i] and put(rows, i, row) one at a time. Fields that nothing reads cost nothing.
#pragma once

#include "stream/backend/scratch.h"

#ifdef SLUICE_CPU
#include "stream/backend/cpu/team.h"
#endif

#ifdef SLUICE_VECTORS
#include "stream/backend/lanes_vector.h"
#else
#include "stream/backend/lanes_scalar.h"
#endif

namespace sluice {

// Calls visit(column, fields...) for each column, with the fields of that name in these rows.
template <class View, class Visit, class... Rows>
SLUICE_DEVICE void for_columns(const View& view, Visit visit, Rows&... rows) {
  View::template RowOf<float>::for_each_field(visit, view, rows...);
}

template <class View>
SLUICE_DEVICE auto load_row(Lanes at, const View& view) {
  typename View::template RowOf<Float> row;
  for_columns(view, [&](const auto* column, auto& field) { field = at.load(column); }, row);
  return row;
}

template <class View>
SLUICE_DEVICE auto gather_row(Lanes at, const View& view, Int i) {
  typename View::template RowOf<Float> row;
  for_columns(view, [&](const auto* column, auto& field) { field = at.gather(column, i); }, row);
  return row;
}

template <class View, class Row>
SLUICE_DEVICE void store_row(Lanes at, const View& view, const Row& row) {
  for_columns(view, [&](auto* column, auto field) { at.store(column, field); }, row);
}

// Lane by lane, `yes` where the mask holds and `no` elsewhere.
template <class Row>
SLUICE_DEVICE Row choose_row(Mask mask, const Row& yes, Row no) {
  Row::for_each_field([&](auto chosen, auto& field) { field = choose(mask, chosen, field); }, yes, no);
  return no;
}

// Scratch rows of a SLUICE_ROW of floats and integers. A vector gets a column for each field. A thread gets
// whole records, since it loads up to four words at once.
template <template <class> class Row>
class Table {
  static constexpr size_t row_bytes = sizeof(Row<float>), fields = row_bytes / sizeof(int);
  // Three words are loaded at once if they take the room of four. Every back end counts that.
  static constexpr size_t words = fields == 3 ? 4 : fields, record_bytes = words * sizeof(int);
  SLUICE_ANYWHERE static size_t counted_bytes(ScratchPiece piece) {
    return words * padded(piece.counted_size * sizeof(int));
  }

 public:
  template <class F>
  using RowOf = Row<F>;

  // Without the first n rows.
  SLUICE_ANYWHERE Table operator+(int n) const {
    Table rest = *this;
    // In bytes, or nvcc would add n again at every access.
    rest.first_ = reinterpret_cast<decltype(first_)>(reinterpret_cast<std::byte*>(first_) +
                                                     n * ptrdiff_t{sizeof *first_});
    return rest;
  }

#ifdef SLUICE_VECTORS
  Table(ScratchPiece piece) : stride_(padded(piece.size * sizeof(int)) / sizeof(int)) {
    const size_t column_bytes = stride_ * sizeof(int);
    first_ = reinterpret_cast<int*>(piece.cursor.next(fields * column_bytes, counted_bytes(piece)));
  }

  Row<float> operator[](int i) const {
    Row<float> row;
    for_columns(*this, [i](const auto* column, auto& field) { field = column[i]; }, row);
    return row;
  }
  friend void put(const Table& table, int i, const Row<float>& row) {
    for_columns(table, [i](auto* column, auto field) { column[i] = field; }, row);
  }
  friend void keep_row(const Keep& keep, const Table& table, const Row<Float>& row) {
    for_columns(table, [&](auto* column, auto field) { keep(column, field); }, row);
  }
  template <class Visit, class... Rows>
  friend void for_columns(const Table& table, Visit visit, Rows&... rows) {
    int* column = table.first_;
    const Row<float> types{};
    Row<float>::for_each_field(
        [&]<class T>(T /*type*/, auto&... fields_of_rows) {
          visit(reinterpret_cast<T*>(column), fields_of_rows...);
          column += table.stride_;
        },
        types, rows...);
  }

 private:
  size_t stride_;
  int* first_;
#else
  SLUICE_ANYWHERE Table(ScratchPiece piece)
      : first_(reinterpret_cast<Record*>(
            piece.cursor.next((piece.size * record_bytes + 15) & ~size_t{15}, counted_bytes(piece)))) {}

  SLUICE_DEVICE Row<float> operator[](int i) const {
    const Record record = first_[i];
    return record.row;
  }
  friend SLUICE_DEVICE void put(const Table& table, int i, const Row<float>& row) {
    table.first_[i] = Record{row};
  }
  friend SLUICE_DEVICE Row<float> load_row(Lanes at, const Table& table) { return table[at.first()]; }
  friend SLUICE_DEVICE Row<float> gather_row(Lanes /*at*/, const Table& table, int i) { return table[i]; }
  friend SLUICE_DEVICE void store_row(Lanes at, const Table& table, const Row<float>& row) {
    put(table, at.first(), row);
  }
  friend SLUICE_DEVICE void keep_row(const Keep& keep, const Table& table, const Row<float>& row) {
    if (keep.size > 0) put(table, keep.row, row);
  }

 private:
  struct alignas(record_bytes % 16 == 0 ? 16 : (record_bytes % 8 == 0 ? 8 : 4)) Whole {
    Row<float> row;
  };
  struct alignas(16) Padded {
    Row<float> row;
    int padding = 0;  // written, since it is loaded with the rest
  };
  using Record = std::conditional_t<words == fields, Whole, Padded>;

  Record* first_;
#endif
};

// A row for each lane, and whether it is wanted.
template <template <class> class Row>
struct Sifted {
  Mask passed;
  Row<Float> row;
};

}  // namespace sluice
