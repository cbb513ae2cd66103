// The few events that the report draws.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "host/output/table_view.h"

namespace sluice {

// Keeps the first accepted events, or the first rejected one while there is none.
class DisplayedEvents final : public Sink {
 public:
  static constexpr size_t most_events = 5;
  static constexpr size_t enough_bytes = 3'000'000;  // no further event is taken past this
  static constexpr int most_rows = 200'000;          // of a collection; the page says if there were more

  // Needs RunOptions::keep_collections. It keeps the columns that the views in `script` name, each on a line
  // that starts with "// Columns: ".
  DisplayedEvents(const Sequence& sequence, const std::string& script);

  void event(const EventResult& result) override;

  // A JSON array.
  [[nodiscard]] std::string json() const;

 private:
  const Sequence& sequence_;
  std::vector<TableView> tables_;
  std::set<std::string> drawn_columns_;
  std::vector<std::string> events_;  // as JSON, which is far smaller than its tree
  size_t accepted_ = 0, accepted_bytes_ = 0;
};

// Six digits are finer than any detector, and keep the page small.
double rounded_for_display(float value);

}  // namespace sluice
