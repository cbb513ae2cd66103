#include "host/report/occupancy.h"

#include <nlohmann/json.hpp>

namespace sluice {
namespace {

const char* place_column(const TableView& table) {
  for (const char* name : {"module", "layer", "tube_id", "cell"}) {
    const TableView::Column* column = table.find(name);
    if (column != nullptr && column->type == ColumnType::integer) return name;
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

Occupancy::Occupancy(const Sequence& sequence) {
  for (const TableView& view : tables_of(sequence)) tables_.push_back({view, place_column(view)});
}

void Occupancy::event(const EventResult& result) {
  if (result.flag || result.decision.is_busy) return;
  for (Table& table : tables_) {
    table.rows.add(table.view.rows(result));
    if (table.place == nullptr) continue;
    for (const int32_t place : table.view.values<int32_t>(result, *table.view.find(table.place)))
      if (place >= 0) table.by_place.add(place);
  }
}

nlohmann::ordered_json Occupancy::summary() const {
  auto json = nlohmann::ordered_json::array();
  for (const Table& table : tables_) {
    json.push_back(
        {{"name", table.view.algorithm + "." + table.view.output}, {"rows", table.rows.summary()}});
    if (table.place == nullptr) continue;
    json.back()["place"] = table.place;
    json.back()["by_place"] = table.by_place.summary();
  }
  return json;
}

}  // namespace sluice
