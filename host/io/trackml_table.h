// What the readers of TrackML's tables share.
#pragma once

#include <fmt/format.h>

#include <array>

#include "host/io/csv_table.h"

namespace sluice::trackml {

// "FILE: line N: cause", or "FILE: cause".
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Calls find_columns(table) once, and then read_row(table) for each row. Both may throw MalformedLine.
// Throws DamagedFile at the first fault.
template <class FindColumns, class ReadRow>
void read_table(const std::filesystem::path& file, FindColumns find_columns, ReadRow read_row) {
  static constexpr auto known = std::to_array<std::string_view>(
      {"hit_id", "x", "y", "z", "volume_id", "layer_id", "particle_id", "weight", "vx", "vy", "vz", "px",
       "py", "pz", "q", "ch0", "ch1", "event_id", "track_id"});
  CsvTable table;
  table.open(file, known);
  if (!table.has_header() && table.at_end()) {
    throw DamagedFile(
        fmt::format("{}: {}", file.string(), table.fault().empty() ? "the file is empty" : table.fault()));
  }
  if (!table.has_header()) throw DamagedFile(table.located("expected a header that names the columns"));
  try {
    find_columns(table);
  } catch (const MalformedLine& error) {
    throw DamagedFile(table.located_in_header(error.what()));
  }
  try {
    for (; !table.at_end(); table.advance()) {
      table.expect_whole_row();
      read_row(table);
    }
  } catch (const MalformedLine& error) {
    throw DamagedFile(table.located(error.what()));
  }
  if (!table.fault().empty()) throw DamagedFile(table.located(table.fault()));
}

inline int32_t hit_id_in(const CsvTable& table, size_t column) {
  return static_cast<int32_t>(table.integer(column, 0, INT32_MAX));
}

inline int64_t particle_id_in(const CsvTable& table, size_t column) {
  try {
    return table.integer(column, 0, INT64_MAX);
  } catch (const MalformedLine& error) {
    // Spreadsheets round them.
    throw MalformedLine(
        fmt::format("{}; write all of an id's digits, with no point or exponent", error.what()));
  }
}

// In mm. Far beyond any detector, and its square is still a float.
inline constexpr float max_coordinate = 1e9F;

}  // namespace sluice::trackml
