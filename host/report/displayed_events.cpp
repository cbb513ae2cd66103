#include "host/report/displayed_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "host/validation/signal_candidates.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

nlohmann::ordered_json displayed(float value) { return rounded_for_display(value); }
nlohmann::ordered_json displayed(int32_t value) { return value; }
nlohmann::ordered_json displayed(Range range) { return {range.begin, range.end}; }

nlohmann::ordered_json displayed_column(const TableView& table, const EventResult& result,
                                        const TableView::Column& column, int rows) {
  auto cells = nlohmann::ordered_json::array();
  const auto add_all = [](nlohmann::ordered_json& to, auto values) {
    for (const auto value : values) to.push_back(displayed(value));
  };
  if (column.list < 0) {
    table.visit(result, column, [&](auto values) { add_all(cells, values.first(rows)); });
    return cells;
  }
  for (const Range range : table.values<Range>(result, column).first(rows)) {
    cells.push_back(nlohmann::ordered_json::array());
    TableView::visit_listed(
        result, column, [&](auto names) { add_all(cells.back(), names.subspan(range.begin, range.size())); });
  }
  return cells;
}

nlohmann::ordered_json displayed_collection(const TableView& table, const EventResult& result,
                                            const std::set<std::string>& drawn) {
  const int rows = std::min(table.rows(result), DisplayedEvents::most_rows);
  auto columns = nlohmann::ordered_json::object();
  for (const TableView::Column& column : table.columns) {
    if (drawn.contains(column.name)) columns[column.name] = displayed_column(table, result, column, rows);
  }
  return {
      {"algorithm", table.algorithm},   {"output", table.output},       {"type", table.type}, {"rows", rows},
      {"all_rows", table.rows(result)}, {"columns", std::move(columns)}};
}

// The rows that make up the candidates of the lines that passed, by their collection's type.
nlohmann::ordered_json fired_rows(const Sequence& sequence, const EventResult& result) {
  std::map<std::string, std::set<int>> rows;
  auto points = nlohmann::ordered_json::array();
  for (size_t l = 0; l < sequence.lines.size(); ++l) {
    const int candidates = sequence.lines[l].candidates;
    for (int c = 0;
         result.decision.passed[l] && candidates >= 0 && c < std::min(result.size(candidates), 100); ++c) {
      for_each_part(sequence, result, candidates, c, [&](int slot, int row) {
        rows[sequence.slots[slot].layout->name].insert(row);
        if (sequence.slots[slot].particle == 0) return true;
        const TableView decays(sequence, slot);
        nlohmann::ordered_json& point = points.emplace_back();
        for (const char* name : {"x", "y", "z"})
          point[name] = displayed(decays.values<float>(result, *decays.find(name))[row]);
        return true;
      });
    }
  }
  return {{"rows", rows}, {"decays", points}};
}

}  // namespace

double rounded_for_display(float value) { return std::strtod(fmt::format("{:.6g}", value).c_str(), nullptr); }

DisplayedEvents::DisplayedEvents(const Sequence& sequence, const std::string& script)
    : sequence_(sequence), tables_(tables_of(sequence)) {
  constexpr std::string_view mark = "\n// Columns: ";
  for (size_t at = script.find(mark); at != std::string::npos; at = script.find(mark, at)) {
    at += mark.size();
    std::istringstream names(script.substr(at, script.find('\n', at) - at));
    for (std::string name; names >> name;) drawn_columns_.insert(name);
  }
}

void DisplayedEvents::event(const EventResult& result) {
  if (result.flag || result.decision.is_busy || accepted_ == most_events || accepted_bytes_ > enough_bytes)
    return;
  const bool is_accepted = result.decision.is_kept;
  if (!is_accepted && !events_.empty()) return;
  nlohmann::ordered_json event{{"position", result.position},
                               {"accepted", is_accepted},
                               {"lines", nlohmann::ordered_json::array()},
                               {"fired", fired_rows(sequence_, result)},
                               {"collections", nlohmann::ordered_json::array()}};
  for (size_t line = 0; line < sequence_.lines.size(); ++line)
    if (result.decision.passed[line]) event["lines"].push_back(sequence_.lines[line].name);
  for (const TableView& table : tables_)
    event["collections"].push_back(displayed_collection(table, result, drawn_columns_));
  events_.resize(accepted_);  // drops a rejected one
  events_.push_back(json_text(event));
  if (!is_accepted) return;
  ++accepted_;
  accepted_bytes_ += events_.back().size();
}

std::string DisplayedEvents::json() const { return fmt::format("[{}]", fmt::join(events_, ",")); }

}  // namespace sluice
