// A collection as a table, for code that does not know its type: dumps, the report and callers of a Job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "stream/results.h"

namespace sluice {

// The values need JobContext::keeps_collections, but for a line's candidates. They last as the result does.
// A call that cannot give them throws std::logic_error.
class TableView {
 public:
  struct Column : ColumnInfo {
    int slot;           // the table's own, unless a later algorithm has added the column
    size_t before;      // the bytes that a row has there in the columns before it
    int list;           // for a Range, the slot of the hits that it points to, or -1
    ColumnType listed;  // the type of those
  };

  TableView(const Sequence& sequence, int slot);

  // Null if there is no such column.
  [[nodiscard]] const Column* find(std::string_view column) const;
  [[nodiscard]] int rows(const EventResult& result) const { return result.size(slot); }

  // Calls visit(span) with an event's values, which are floats, integers or Ranges.
  template <class Visit>
  void visit(const EventResult& result, const Column& column, Visit visit) const {
    visit_values(result, column.slot, column.before, column.type, visit);
  }
  // The same for the hits' names, which a Range of this column indexes. It must have a `list`.
  template <class Visit>
  static void visit_listed(const EventResult& result, const Column& column, Visit visit) {
    if (column.list < 0) throw std::logic_error(std::string(column.name) + " is no list of hits");
    visit_values(result, column.list, 0, column.listed, visit);
  }
  // For a column whose type is known.
  template <class T>
  [[nodiscard]] std::span<const T> values(const EventResult& result, const Column& column) const {
    if (column.type != column_type<T>())
      throw std::logic_error(name + "." + column.name + " has another type");
    return values_at<T>(result, column.slot, column.before);
  }

  int slot;
  std::string name;  // as its dump is called, without .csv
  std::string algorithm, output, type;
  std::vector<Column> columns;

 private:
  template <class T>
  static std::span<const T> values_at(const EventResult& result, int slot, size_t before) {
    if (result.size(slot) == 0) return {};
    ColumnCursor cursor = result.columns(slot);
    if (cursor.column == nullptr) throw std::logic_error("a table's values need the job's keeps_collections");
    cursor.column += cursor.capacity * before;
    return {cursor.next<T>(), static_cast<size_t>(result.size(slot))};
  }
  template <class Visit>
  static void visit_values(const EventResult& result, int slot, size_t before, ColumnType type, Visit visit) {
    if (type == ColumnType::real) return visit(values_at<float>(result, slot, before));
    if (type == ColumnType::integer) return visit(values_at<int32_t>(result, slot, before));
    visit(values_at<Range>(result, slot, before));
  }
};

// A sequence's results, in its order. Lists of hits appear inside their tracks, and candidates are left out.
std::vector<TableView> tables_of(const Sequence& sequence);

}  // namespace sluice
