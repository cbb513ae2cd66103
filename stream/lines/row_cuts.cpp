// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>

#include "stream/json_file.h"
#include "stream/lines/cut_compiler.h"
#include "stream/lines/selections.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

int collection_called(const Sequence& sequence, const UserText& name) {
  std::vector<std::string> labels;
  for (int s = 0; s < std::ssize(sequence.slots); ++s) {
    const Slot& slot = sequence.slots[s];
    if (!slot.physics) continue;
    if (labels.emplace_back(sequence.label(s)) == name.text || sequence.stage_of(s).name == name.text)
      return s;
  }
  refuse(name.place, name.text.empty() ? fmt::format("choose one of {}", fmt::join(labels, ", "))
                                       : unknown("collection", name.text, labels));
}

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the tree
const Expression* first_column(const Expression& cut, const CutCompiler& compiler) {
  const Expression* first =
      cut.kind == Expression::Kind::name && !compiler.is_parameter(cut.word) ? &cut : nullptr;
  for (const Expression& part : cut.arguments) {
    const Expression* found = first_column(part, compiler);
    if (found != nullptr && (first == nullptr || found->at < first->at)) first = found;
  }
  return first;
}

}  // namespace

const Layout& set_up_row_cuts(Sequence& sequence, const AlgorithmEntry& entry, bool connect, RowCuts& cuts,
                              const Layout& own) {
  CutCompiler compiler(sequence, entry, cuts);
  const UserText name =
      compiler.text("collection", "ALGORITHM.OUTPUT, or an algorithm alone for its first output.");
  const std::vector<Expression> conditions =
      compiler.read_cuts("Such as `pt > 2000 && abs(x) < 5`. A column of hits counts as their number.");
  Layout& layout = *sequence.layouts.emplace_back(std::make_shared<Layout>(own));
  if (!connect) return layout;
  const int slot = collection_called(sequence, name);
  compiler.source(slot);
  cuts.program = compiler.compile(conditions, {slot});
  const Expression* shown = conditions.empty() ? nullptr : first_column(conditions[0], compiler);
  cuts.value =
      compiler.compile_value(shown != nullptr ? *shown : Expression{Expression::Kind::number, 0}, {slot});
  compiler.finish();

  const Layout& rows = *sequence.slots[slot].layout;
  cuts.columns = std::min(rows.column_count, max_columns - own.column_count);
  cuts.ranges = rows.columns_of(ColumnType::range);
  // The candidates of another such line have these names too, and all the rest is in that line's.
  const auto is_own = [&](const ColumnInfo& column) {
    return std::ranges::any_of(std::span(own.columns, own.column_count), [&](const ColumnInfo& one) {
      return one.name == std::string_view(column.name);
    });
  };
  if (std::ranges::any_of(std::span(rows.columns, cuts.columns), is_own)) cuts.columns = 0;
  for (ColumnInfo column : std::span(rows.columns, cuts.columns)) {
    if (column.type == ColumnType::range) column.type = ColumnType::integer;
    layout.columns[layout.column_count++] = column;
  }
  return layout;
}

}  // namespace sluice
