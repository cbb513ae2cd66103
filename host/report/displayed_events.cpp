#include "host/report/displayed_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "device/stt/geometry.h"
#include "host/report/named_column.h"

namespace sluice {
namespace {

// What page/views.js draws from.
constexpr std::array displayed_columns{
    "x",      "y",    "z", "id", "lhcb_id", "tube_id", "hits",      "layer",     "xAtYEq0",  "zAtYEq0",
    "yBegin", "yEnd", "a", "b",  "status",  "phi",     "curvature", "isochrone", "clusterId"};

// Six digits are finer than any detector, and keep the page small.
double rounded_for_display(float value) { return std::strtod(fmt::format("{:.6g}", value).c_str(), nullptr); }

nlohmann::ordered_json displayed_column(ColumnCursor cursor, ColumnType type, int rows) {
  auto values = nlohmann::ordered_json::array();
  if (type == ColumnType::real) {
    for (const float value : std::span(cursor.next<float>(), rows))
      values.push_back(rounded_for_display(value));
  } else if (type == ColumnType::integer) {
    for (const int32_t value : std::span(cursor.next<int32_t>(), rows)) values.push_back(value);
  } else {
    for (const Range range : std::span(cursor.next<Range>(), rows))
      values.push_back({range.begin, range.end});
  }
  return values;
}

nlohmann::ordered_json displayed_collection(const Sequence& sequence, const EventResult& result, int s) {
  const Slot& slot = sequence.slots[s];
  const Layout& layout = *slot.layout;
  const int rows = std::min(result.size(s), DisplayedEvents::most_rows);
  auto columns = nlohmann::ordered_json::object();
  for (const char* name : displayed_columns) {
    if (const int c = column_named(layout, name); c >= 0)
      columns[name] = displayed_column(at_column(result.columns(s), layout, c), layout.columns[c].type, rows);
  }
  return {{"algorithm", sequence.stages[slot.producer].name},
          {"output", slot.name},
          {"type", layout.name},
          {"rows", rows},
          {"all_rows", result.size(s)},
          {"columns", std::move(columns)}};
}

}  // namespace

void DisplayedEvents::event(const EventResult& result) {
  if (result.flag || result.decision.is_busy || accepted_ == most_events || accepted_bytes_ > enough_bytes)
    return;
  const bool is_accepted = result.decision.is_kept;
  if (!is_accepted && !events_.empty()) return;
  nlohmann::ordered_json event{{"position", result.position},
                               {"accepted", is_accepted},
                               {"lines", nlohmann::ordered_json::array()},
                               {"collections", nlohmann::ordered_json::array()}};
  for (size_t line = 0; line < sequence_.lines.size(); ++line)
    if (result.decision.passed[line]) event["lines"].push_back(sequence_.lines[line].name);
  for (int s = 0; s < std::ssize(sequence_.slots); ++s) {
    if (sequence_.slots[s].physics && !sequence_.is_of_a_line(s))
      event["collections"].push_back(displayed_collection(sequence_, result, s));
  }
  events_.resize(accepted_);  // drops a rejected one
  events_.push_back(event.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
  if (!is_accepted) return;
  ++accepted_;
  accepted_bytes_ += events_.back().size();
}

std::string DisplayedEvents::json() const { return fmt::format("[{}]", fmt::join(events_, ",")); }

nlohmann::ordered_json displayed_straws(const Conditions& conditions) {
  const Bytes bytes = conditions.find(Straws::name);
  if (bytes.size() != sizeof(Straws)) return nullptr;
  const auto straws = std::make_unique<Straws>();
  std::memcpy(straws.get(), bytes.data(), bytes.size());
  auto tubes = nlohmann::ordered_json::array();
  for (const Straws::Wire& wire : std::span(straws->wires, straws->id_count)) {
    const bool is_skewed = wire.dx_dz != 0 || wire.dy_dz != 0;
    tubes.push_back(wire.half_length == 0 ? nlohmann::ordered_json()
                                          : nlohmann::ordered_json{rounded_for_display(wire.x),
                                                                   rounded_for_display(wire.y), is_skewed});
  }
  return {{"radius", straws->tube_radius}, {"tubes", std::move(tubes)}};
}

}  // namespace sluice
