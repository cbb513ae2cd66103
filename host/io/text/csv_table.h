#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/io/text/text_options.h"

namespace sluice {

class Fields;
class LinesAhead;
class TextLines;

// Steps through the rows of a table whose columns are found by name. The header fixes the separator, so a
// field may be empty or hold any text. It allocates nothing per sound row.
class CsvTable {
 public:
  explicit CsvTable(const TextOptions& options = {});
  CsvTable(const CsvTable&) = delete;
  CsvTable& operator=(const CsvTable&) = delete;
  ~CsvTable();

  // Goes to the first row. The names that the caller knows tell the header from a title.
  void open(const std::filesystem::path& path, std::span<const std::string_view> known);
  void advance();
  [[nodiscard]] bool at_end() const;
  // At the end: why the file ended early or is not text, if so.
  [[nodiscard]] const std::string& fault() const;

  [[nodiscard]] bool gave_corrupt_lines() const;

  [[nodiscard]] bool has_header() const { return !names_.empty(); }
  [[nodiscard]] size_t column_count() const { return names_.size(); }
  // For a file without a header. Throws MalformedLine unless its first row has just these fields.
  void assume_header(std::initializer_list<std::string_view> names);
  // The column with the first of these names that there is, whatever its case, blanks and underscores.
  // Failing that, one with another usual spelling. Throws MalformedLine if two columns have that name.
  // Throws ConfigurationError if the user gave it a heading that the file lacks.
  [[nodiscard]] std::optional<size_t> find(std::initializer_list<std::string_view> names) const;
  // Also throws if there is none.
  [[nodiscard]] size_t require(std::initializer_list<std::string_view> names) const;
  // For the event or the layer, without which all rows are merged. Throws ConfigurationError if a heading
  // only resembles it.
  [[nodiscard]] std::optional<size_t> find_or_rule_out(std::string_view name) const;
  // Makes real() convert the column from the unit in its heading, and returns it. Throws ConfigurationError.
  size_t in_unit(std::string_view unit, size_t column);

  // Makes it convert the column to the unit of another, if both name one.
  void in_unit_of(size_t other, size_t column);

  // These throw MalformedLine.
  void expect_whole_row() const;
  [[nodiscard]] std::string_view field(size_t column) const;
  [[nodiscard]] float real(size_t column, float least, float most) const;
  [[nodiscard]] int64_t integer(size_t column, int64_t least, int64_t most) const;
  [[nodiscard]] bool flag(size_t column) const;

  [[nodiscard]] uint64_t line() const;
  // "FILE: line N: cause"
  [[nodiscard]] std::string located(std::string_view cause) const;
  [[nodiscard]] std::string located_in_header(std::string_view cause) const;
  [[nodiscard]] double stored_offset() const;

 private:
  [[nodiscard]] bool is_given_heading(std::string_view text) const;

  std::unique_ptr<TextLines> lines_;
  std::unique_ptr<Fields> fields_;  // of the current row
  std::unique_ptr<LinesAhead> ahead_;
  std::map<std::string, std::string> headings_;  // as the user gave them
  char separator_ = ',';                         // a space stands for any run of blanks
  uint64_t header_line_ = 0;
  std::vector<std::string> names_;
  std::vector<double> factors_;  // by column, if any has a unit
};

}  // namespace sluice
