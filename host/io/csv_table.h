#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "host/io/text_lines.h"

namespace sluice {

// Steps through the rows of a table whose columns are found by name. Unlike in TextRecords, the header fixes
// the separator, so a field may be empty or hold any text. It allocates nothing per sound row.
class CsvTable {
 public:
  static constexpr uint64_t max_title_lines = 10;

  explicit CsvTable(const TextOptions& options = {}) : lines_(options.warning), headings_(options.columns) {}

  // Goes to the first row. The names that the caller knows tell the header from a title.
  void open(const std::filesystem::path& path, std::span<const std::string_view> known);
  void advance();
  [[nodiscard]] bool at_end() const { return fields_.empty(); }
  // At the end: why the file ended early or is not text, if so.
  [[nodiscard]] const std::string& fault() const { return lines_.fault(); }

  [[nodiscard]] bool gave_corrupt_lines() const { return lines_.gave_corrupt_lines(); }

  [[nodiscard]] bool has_header() const { return !names_.empty(); }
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

  // These throw MalformedLine.
  void expect_whole_row() const;
  [[nodiscard]] float real(size_t column, float least, float most) const;
  [[nodiscard]] int64_t integer(size_t column, int64_t least, int64_t most) const;
  [[nodiscard]] bool flag(size_t column) const;

  [[nodiscard]] uint64_t line() const { return lines_.line(); }
  // "FILE: line N: cause"
  [[nodiscard]] std::string located(std::string_view cause) const {
    return lines_.located(lines_.line(), cause);
  }
  [[nodiscard]] std::string located_in_header(std::string_view cause) const;
  [[nodiscard]] double stored_offset() const { return lines_.stored_offset(); }

 private:
  [[nodiscard]] bool is_given_heading(std::string_view text) const;
  void split(std::string_view line, char separator);
  char split_by_guess(std::string_view line, std::span<const std::string_view> known);
  [[nodiscard]] size_t count_known(std::span<const std::string_view> known) const;
  [[nodiscard]] size_t count_numbers() const;
  [[nodiscard]] bool is_comment(std::string_view line) const;
  [[nodiscard]] size_t filled_size() const;
  [[nodiscard]] std::string_view field(size_t column) const;

  TextLines lines_;
  std::map<std::string, std::string> headings_;  // as the user gave them
  char separator_ = ',';                         // a space stands for any run of blanks
  uint64_t header_line_ = 0;
  std::vector<std::string> names_;
  std::vector<double> factors_;           // by column, if any has a unit
  std::vector<std::string_view> fields_;  // in lines_
  bool open_quote_ = false;
};

}  // namespace sluice
