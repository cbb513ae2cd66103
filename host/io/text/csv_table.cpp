#include "host/io/text/csv_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/io/text/column_names.h"
#include "host/io/text/lines_ahead.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

CsvTable::CsvTable(const TextOptions& options)
    : lines_(std::make_unique<TextLines>(options)),
      fields_(std::make_unique<Fields>()),
      ahead_(std::make_unique<LinesAhead>(options.threads, false)),
      headings_(options.columns) {}
CsvTable::~CsvTable() = default;

bool CsvTable::at_end() const { return fields_->all.empty(); }
const std::string& CsvTable::fault() const { return lines_->fault(); }
bool CsvTable::gave_corrupt_lines() const { return lines_->gave_corrupt_lines(); }
uint64_t CsvTable::line() const { return lines_->line(); }
std::string CsvTable::located(std::string_view cause) const { return lines_->located(line(), cause); }
double CsvTable::stored_offset() const { return lines_->stored_offset(); }

void CsvTable::open(const std::filesystem::path& path, std::span<const std::string_view> known) {
  for (const auto& [name, heading] : headings_) {
    if (std::ranges::find(known, column_meaning(name), column_meaning) == known.end())
      throw ConfigurationError("--column: " + unknown("column", name, {known.begin(), known.end()}));
  }
  lines_->open(path);
  ahead_->forget();
  names_.clear();
  factors_.clear();
  const Fields::IsName is_known = [&](std::string_view text) {
    return std::ranges::find(known, column_meaning(text), column_meaning) != known.end() ||
           is_given_heading(text);
  };
  size_t header_known = 0;
  uint64_t titles = 0;
  while (const std::optional<std::string_view> line = lines_->next()) {
    char separator = fields_->split_by_guess(*line, is_known);
    const bool comment = fields_->are_a_comment(*line);
    // NumPy writes the header as a comment.
    if (comment) separator = fields_->split_by_guess(line->substr(line->find('#') + 1), is_known);
    const size_t filled = fields_->filled(), found = fields_->count(is_known);
    if (filled == 0 || (comment && (found < 2 || found <= header_known))) continue;
    const bool has_lone_coordinate = header_known == 1 && names_.size() == 1 && column_key(names_[0]) == "x0";
    // One known name may be a word of a title, but two make a header.
    const bool is_row =
        header_known >= 2 ? found < 2 : (filled >= 2 || has_lone_coordinate) && fields_->are_mostly_numbers();
    if (!comment && (is_row || titles++ > Fields::max_title_lines)) {
      if (!has_header()) separator_ = separator;
      return fields_->split(*line, separator_);
    }
    names_.assign(fields_->all.begin(), fields_->all.begin() + static_cast<ptrdiff_t>(filled));
    separator_ = separator;
    header_line_ = lines_->line();
    header_known = found;
  }
  fields_->all.clear();
}

void CsvTable::advance() {
  while (const std::optional<std::string_view> line = lines_->next()) {
    ahead_->split(*lines_, *line, separator_, *fields_);
    if (fields_->are_a_comment(*line)) continue;
    if (fields_->filled() > 0 || lines_->too_long()) return;
  }
  fields_->all.clear();
}

bool CsvTable::is_given_heading(std::string_view text) const {
  return std::ranges::any_of(headings_,
                             [&](const auto& given) { return column_key(given.second) == column_key(text); });
}

void CsvTable::assume_header(std::initializer_list<std::string_view> names) {
  header_line_ = lines_->line();
  if (fields_->filled() != names.size()) {
    throw MalformedLine(fmt::format("a file without a header needs the {} fields {}, and this line has {}",
                                    names.size(), fmt::join(names, ","), fields_->filled()));
  }
  names_.assign(names.begin(), names.end());
}

std::optional<size_t> CsvTable::find(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, heading] : headings_) {
    if (std::ranges::find(names, column_meaning(name), column_meaning) == names.end()) continue;
    const auto column = std::ranges::find(names_, column_key(heading), column_key);
    if (column != names_.end()) return static_cast<size_t>(column - names_.begin());
    throw ConfigurationError(
        located_in_header(fmt::format("--column {}: {}", name, unknown("heading", heading, names_))));
  }
  for (const auto key_of : {column_key, column_meaning}) {
    for (const std::string_view name : names) {
      const std::string key = key_of(name);
      const auto column = std::ranges::find(names_, key, key_of);
      if (column == names_.end() || is_given_heading(*column)) continue;
      if (std::ranges::count(names_, key, key_of) > 1)
        throw MalformedLine(fmt::format("more than one column is named {}", name));
      return static_cast<size_t>(column - names_.begin());
    }
  }
  return std::nullopt;
}

std::optional<size_t> CsvTable::find_or_rule_out(std::string_view name) const {
  if (const auto column = find({name, std::string(name) + "_id"})) return column;
  for (const std::string& heading : names_) {
    if (resembles_column(heading, name) && !is_given_heading(heading)) {
      throw ConfigurationError(located_in_header(
          fmt::format("the header has no column {0}, but has {1}; give --column {0}={1} if it is that, and "
                      "otherwise rename it to something unlike {0}",
                      name, heading)));
    }
  }
  return std::nullopt;
}

size_t CsvTable::in_unit(std::string_view unit, size_t column) {
  factors_.resize(names_.size(), 1);
  try {
    factors_[column] = factor_to(unit, names_[column]);
  } catch (const MalformedLine& error) {
    throw ConfigurationError(located_in_header(error.what()));
  }
  return column;
}

void CsvTable::in_unit_of(size_t other, size_t column) {
  if (const std::string_view unit = unit_in(names_[other]); are_alike(unit, unit_in(names_[column])))
    in_unit(unit, column);
}

size_t CsvTable::require(std::initializer_list<std::string_view> names) const {
  if (const std::optional<size_t> column = find(names)) return *column;
  throw MalformedLine(fmt::format("the header has no column {}", fmt::join(names, " or ")));
}

void CsvTable::expect_whole_row() const {
  lines_->expect_intact();
  if (lines_->too_long())
    throw MalformedLine(fmt::format("the line is longer than {} bytes", TextLines::max_bytes));
  if (fields_->has_open_quote) throw MalformedLine("a quote is not closed on its line");
  if (fields_->all.size() < names_.size()) {
    throw MalformedLine(fmt::format("too few fields: the table has {}, and this line has {}", names_.size(),
                                    fields_->all.size()));
  }
  if (fields_->filled() > names_.size()) {
    throw MalformedLine(fmt::format(
        "too many fields: the table has {}, and this line has {}{}", names_.size(), fields_->filled(),
        separator_ == ',' ? "; write any decimal commas as points, and no commas between thousands" : ""));
  }
}

std::string_view CsvTable::field(size_t column) const {
  if (column >= fields_->all.size()) expect_whole_row();
  return fields_->all[column];
}

float CsvTable::real(size_t column, float least, float most) const {
  const std::string_view text = field(column);
  // Going through a double would round twice.
  std::optional<float> value = fields_->real<float>(column);
  const double factor = column < factors_.size() ? factors_[column] : 1;
  if (factor != 1 || !value || !std::isfinite(*value)) {
    // Unless it is refused here, it may be beyond a float: too large, or so small that the nearest is zero.
    const double wide = factor * number_field(text, names_[column], -HUGE_VAL, HUGE_VAL);
    value = std::abs(wide) <= std::numeric_limits<float>::max() ? static_cast<float>(wide) : HUGE_VALF;
  }
  if (*value < least || *value > most)
    refuse_field(text, names_[column], fmt::format("outside {:g} to {:g}", least / factor, most / factor));
  return *value;
}

int64_t CsvTable::integer(size_t column, int64_t least, int64_t most) const {
  const std::string_view text = field(column);
  if (const auto whole = fields_->whole(column); whole && *whole >= least && *whole <= most) return *whole;
  return integer_field(text, names_[column], least, most);
}

bool CsvTable::flag(size_t column) const {
  const std::string_view text = field(column);
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return integer(column, 0, 1) == 1;
}

std::string CsvTable::located_in_header(std::string_view cause) const {
  return lines_->located(header_line_, cause);
}

}  // namespace sluice
