// How full each collection is, in memory that does not grow with the run.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/output/table_view.h"

namespace sluice {

class Occupancy final : public Sink {
 public:
  // Needs RunOptions::keep_collections.
  explicit Occupancy(const Sequence& sequence);

  void event(const EventResult& result) override;

  // For each collection: its rows per event, and its rows by layer or module if it has such a column.
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  // Counts whole numbers from 0. Its bins double in width until the largest fits.
  struct Counts {
    void add(int32_t value);
    [[nodiscard]] nlohmann::ordered_json summary() const;

    int shift = 0;
    std::array<uint64_t, 128> bins{};
  };
  struct Table {
    TableView view;
    const char* place;  // a column, or null
    Counts rows{}, by_place{};
  };

  std::vector<Table> tables_;
};

}  // namespace sluice
