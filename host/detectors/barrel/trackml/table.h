// What the readers of TrackML's tables share.
#pragma once

#include <fmt/format.h>

#include <array>

#include "host/io/text/read_table.h"

namespace sluice::trackml {

inline constexpr auto known_columns = std::to_array<std::string_view>({"hit_id",
                                                                       "x",
                                                                       "y",
                                                                       "z",
                                                                       "volume_id",
                                                                       "layer_id",
                                                                       "particle_id",
                                                                       "weight",
                                                                       "vx",
                                                                       "vy",
                                                                       "vz",
                                                                       "px",
                                                                       "py",
                                                                       "pz",
                                                                       "q",
                                                                       "ch0",
                                                                       "ch1",
                                                                       "event_id",
                                                                       "track_id",
                                                                       "geometry_id",
                                                                       "measurement_id",
                                                                       "tx",
                                                                       "ty",
                                                                       "tz",
                                                                       "cx",
                                                                       "cy",
                                                                       "cz",
                                                                       "particle_id_pv",
                                                                       "particle_id_sv",
                                                                       "particle_id_part",
                                                                       "particle_id_gen",
                                                                       "particle_id_subpart"});

template <class FindColumns, class ReadRow>
void read_table(const std::filesystem::path& file, FindColumns find_columns, ReadRow read_row,
                const TextOptions& options = {}) {
  sluice::read_table(file, known_columns, find_columns, read_row, options);
}

// The simulated hits of ACTS and traccc.
inline bool is_of_acts_hits(const CsvTable& table) {
  return table.find({"geometry_id"}) && table.find({"tx"}) && !table.find({"hit_id"});
}

inline int32_t hit_id_in(const CsvTable& table, size_t column) {
  return static_cast<int32_t>(table.integer(column, 0, INT32_MAX));
}

// In mm. Far beyond any detector, and its square is still a float.
inline constexpr float max_coordinate = 1e9F;

}  // namespace sluice::trackml
