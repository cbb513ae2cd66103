#include "host/detectors/barrel/hits.h"

#include "host/io/mdf/bank_arrays.h"

namespace sluice::hough {

std::unordered_map<int32_t, uint32_t> EventHits::rows_by_id() const {
  std::unordered_map<int32_t, uint32_t> rows(size());
  for (uint32_t row = 0; row < size(); ++row) {
    if (!rows.emplace(id(row), row).second)
      throw std::runtime_error(fmt::format("two hits have the id {}", id(row)));
  }
  return rows;
}

std::vector<std::vector<uint32_t>> EventHits::as_rows(std::vector<std::vector<uint32_t>> tracks) const {
  const auto rows = rows_by_id();
  for (std::vector<uint32_t>& track : tracks) {
    for (uint32_t& hit : track) {
      const auto found = rows.find(static_cast<int32_t>(hit));
      if (found == rows.end()) throw std::runtime_error(fmt::format("a track has the unknown hit {}", hit));
      hit = found->second;
    }
  }
  return tracks;
}

EventHits read_event_hits(Bytes banks) {
  return {read_bank_rows<Hit>(banks, hit_bank, bank_version),
          read_bank_rows<int32_t>(banks, other_hit_bank, bank_version)};
}

}  // namespace sluice::hough
