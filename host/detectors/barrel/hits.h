#pragma once

#include <unordered_map>
#include <vector>

#include "host/detectors/barrel/banks.h"
#include "stream/raw_event.h"

namespace sluice::hough {

// All the hits of an event. Their rows count the barrel's and then the others, as the labels do.
struct EventHits {
  std::vector<Hit> barrel;
  std::vector<int32_t> other_ids;

  [[nodiscard]] size_t size() const { return barrel.size() + other_ids.size(); }
  [[nodiscard]] int32_t id(size_t row) const {
    return row < barrel.size() ? barrel[row].id : other_ids[row - barrel.size()];
  }
  // Throws std::runtime_error if an id is repeated.
  [[nodiscard]] std::unordered_map<int32_t, uint32_t> rows_by_id() const;
  // Turns tracks that list ids into tracks that list rows. Also throws if an id is unknown.
  [[nodiscard]] std::vector<std::vector<uint32_t>> as_rows(std::vector<std::vector<uint32_t>> tracks) const;
};

// Throws std::runtime_error if the banks do not make arrays.
EventHits read_event_hits(Bytes banks);

}  // namespace sluice::hough
