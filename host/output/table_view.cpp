#include "host/output/table_view.h"

#include <algorithm>
#include <set>

namespace sluice {

TableView::TableView(const Sequence& sequence, int of)
    : slot(of),
      name(sequence.label(of)),
      algorithm(sequence.stage_of(of).name),
      output(sequence.slots[of].name),
      type(sequence.slots[of].layout->name) {
  const Layout& layout = *sequence.slots[of].layout;
  size_t before = 0;
  for (const ColumnInfo& info : std::span(layout.columns, layout.column_count)) {
    Column column{info, of, before, -1, ColumnType::integer};
    const int list =
        info.type == ColumnType::range ? sequence.find_output(sequence.slots[of].producer, info.name) : -1;
    if (list >= 0 && sequence.slots[list].physics) {
      column.list = list;
      column.listed = sequence.slots[list].layout->columns[0].type;
    }
    columns.push_back(column);
    before += width(info.type);
  }
}

const TableView::Column* TableView::find(std::string_view column) const {
  const auto found = std::ranges::find_if(columns, [&](const Column& one) { return one.name == column; });
  return found != columns.end() ? &*found : nullptr;
}

std::vector<TableView> tables_of(const Sequence& sequence) {
  std::vector<TableView> tables;
  std::set<int> listed;
  for (int slot = 0; slot < std::ssize(sequence.slots); ++slot) {
    if (!sequence.slots[slot].physics || sequence.is_of_a_line(slot)) continue;
    const TableView table(sequence, slot);
    for (const TableView::Column& column : table.columns) listed.insert(column.list);
    // A second algorithm with the same columns keeps a table of its own.
    const auto extended = std::ranges::find(tables, sequence.slots[slot].table, &TableView::slot);
    if (extended != tables.end() && extended->find(table.columns.front().name) == nullptr) {
      std::ranges::copy(table.columns, std::back_inserter(extended->columns));
    } else {
      tables.push_back(table);
    }
  }
  std::erase_if(tables, [&](const TableView& table) { return listed.contains(table.slot); });
  // The first of a type is named after that, and a type called "table:kind" goes before "table".
  std::set<std::string> taken{"flagged", "decisions", "candidates", "true_particles", "true_vertices"};
  for (const bool with_kind : {true, false}) {
    for (TableView& table : tables) {
      const std::string plain = table.type.substr(0, table.type.find(':'));
      if ((plain != table.type) == with_kind && taken.insert(plain).second) table.name = plain;
    }
  }
  return tables;
}

}  // namespace sluice
