// Reads a whole CSV table that must have a header, and stops at its first fault.
#pragma once

#include <fmt/format.h>

#include "host/io/text/csv_table.h"

namespace sluice {

// "FILE: line N: cause", or "FILE: cause".
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Calls find_columns(table) once, and then read_row(table) for each row. Both may throw MalformedLine.
// Throws DamagedFile at the first fault.
template <class FindColumns, class ReadRow>
void read_table(const std::filesystem::path& file, std::span<const std::string_view> known,
                FindColumns find_columns, ReadRow read_row, const TextOptions& options = {}) {
  CsvTable table(options);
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
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(table.located("out of memory for the rows so far"));
  }
  if (!table.fault().empty()) throw DamagedFile(table.located(table.fault()));
}

}  // namespace sluice
