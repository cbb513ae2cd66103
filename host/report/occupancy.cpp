#include "host/report/occupancy.h"

#include <nlohmann/json.hpp>

#include "host/report/named_column.h"

namespace sluice {
namespace {

const char* place_column(const Layout& layout) {
  for (const char* name : {"module", "layer", "tube_id", "cell"}) {
    const int column = column_named(layout, name);
    if (column >= 0 && layout.columns[column].type == ColumnType::integer) return name;
  }
  return nullptr;
}

}  // namespace

void Occupancy::Counts::add(int32_t value) {
  if (value < 0) return;
  for (; value >> shift >= std::ssize(bins); ++shift) {
    for (size_t i = 0; i < bins.size(); ++i)
      bins[i] = 2 * i < bins.size() ? bins[2 * i] + bins[2 * i + 1] : 0;
  }
  ++bins[value >> shift];
}

nlohmann::ordered_json Occupancy::Counts::summary() const {
  return {{"width", 1 << shift}, {"counts", bins}};
}

Occupancy::Occupancy(const Sequence& sequence) : sequence_(sequence) {
  for (int s = 0; s < std::ssize(sequence.slots); ++s) {
    const Slot& slot = sequence.slots[s];
    // A single column is a list that the rows of another collection point into.
    if (slot.physics && slot.layout->column_count > 1 && !sequence.is_of_a_line(s))
      tables_.push_back({s, place_column(*slot.layout)});
  }
}

void Occupancy::event(const EventResult& result) {
  if (result.flag || result.decision.is_busy) return;
  for (Table& table : tables_) {
    const int rows = result.size(table.slot);
    table.rows.add(rows);
    if (table.place == nullptr) continue;
    const Layout& layout = *sequence_.slots[table.slot].layout;
    const int32_t* places =
        at_column(result.columns(table.slot), layout, column_named(layout, table.place)).next<int32_t>();
    for (int row = 0; row < rows; ++row) table.by_place.add(places[row]);
  }
}

nlohmann::ordered_json Occupancy::summary() const {
  auto json = nlohmann::ordered_json::array();
  for (const Table& table : tables_) {
    json.push_back({{"name", sequence_.label(table.slot)}, {"rows", table.rows.summary()}});
    if (table.place == nullptr) continue;
    json.back()["place"] = table.place;
    json.back()["by_place"] = table.by_place.summary();
  }
  return json;
}

}  // namespace sluice
