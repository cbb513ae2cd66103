#include "host/io/csv_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "host/io/column_names.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// Loose, so that a row with decimal commas is refused as a row and not passed over as a title.
bool resembles_number(std::string_view text) {
  return parse_field<double>(text) ||
         (!text.empty() && text.find_first_not_of("0123456789+-.,") == std::string_view::npos);
}

// The quote that ends a field which starts with one. Two in a row stand for one inside it.
size_t closing_quote(std::string_view text) {
  size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

}  // namespace

void CsvTable::open(const std::filesystem::path& path, std::span<const std::string_view> known) {
  for (const auto& [name, heading] : headings_) {
    if (std::ranges::find(known, column_meaning(name), column_meaning) == known.end())
      throw ConfigurationError("--column: " + unknown("column", name, {known.begin(), known.end()}));
  }
  lines_.open(path);
  names_.clear();
  factors_.clear();
  size_t header_known = 0;
  uint64_t titles = 0;
  while (const std::optional<std::string_view> line = lines_.next()) {
    char separator = split_by_guess(*line, known);
    const bool comment = is_comment(*line);
    // NumPy writes the header as a comment.
    if (comment) separator = split_by_guess(line->substr(line->find('#') + 1), known);
    const size_t filled = filled_size(), found = count_known(known), numbers = count_numbers();
    if (filled == 0 || (comment && (found < 2 || found <= header_known))) continue;
    // One known name may be a word of a title, but two make a header.
    const bool is_row = header_known >= 2 ? found < 2 : numbers >= 2 && 2 * numbers > filled;
    if (!comment && (is_row || titles++ > max_title_lines)) {
      if (!has_header()) separator_ = separator;
      return split(*line, separator_);
    }
    names_.assign(fields_.begin(), fields_.begin() + static_cast<ptrdiff_t>(filled));
    separator_ = separator;
    header_line_ = lines_.line();
    header_known = found;
  }
  fields_.clear();
}

void CsvTable::advance() {
  while (const std::optional<std::string_view> line = lines_.next()) {
    split(*line, separator_);
    if (is_comment(*line)) continue;
    if (filled_size() > 0 || lines_.too_long()) return;
  }
  fields_.clear();
}

void CsvTable::split(std::string_view line, char separator) {
  fields_.clear();
  open_quote_ = false;
  const auto separates = [&](char c) { return c == separator || (separator == ' ' && c == '\t'); };
  for (;;) {
    while (!line.empty() && is_blank(line.front()) && (separator != '\t' || line.front() == ' '))
      line.remove_prefix(1);
    const size_t quote = line.starts_with('"') ? closing_quote(line) : 0;
    open_quote_ = quote == std::string_view::npos;
    size_t end = std::min(quote, line.size());
    while (end < line.size() && !separates(line[end])) ++end;
    std::string_view text = without_blanks(line.substr(0, end));
    if (quote > 0 && quote == text.size() - 1 && !open_quote_)
      text = without_blanks(text.substr(1, quote - 1));
    fields_.emplace_back(text.data(), text.size());
    if (end == line.size()) return;
    line.remove_prefix(end + 1);
  }
}

// Takes the separator that gives the most known names, or numbers, or else the first that separates anything.
char CsvTable::split_by_guess(std::string_view line, std::span<const std::string_view> known) {
  char best = ',';
  std::tuple<size_t, size_t, bool> best_score;
  for (const char separator : {';', '\t', ',', ' '}) {
    split(line, separator);
    const std::tuple score{count_known(known), count_numbers(), filled_size() != 1};
    if (score <= best_score) continue;
    best = separator;
    best_score = score;
  }
  split(line, best);
  return best;
}

size_t CsvTable::count_known(std::span<const std::string_view> known) const {
  return static_cast<size_t>(std::ranges::count_if(fields_, [&](std::string_view text) {
    return std::ranges::find(known, column_meaning(text), column_meaning) != known.end() ||
           is_given_heading(text);
  }));
}

bool CsvTable::is_given_heading(std::string_view text) const {
  return std::ranges::any_of(headings_,
                             [&](const auto& given) { return column_key(given.second) == column_key(text); });
}

size_t CsvTable::count_numbers() const {
  return static_cast<size_t>(std::ranges::count_if(fields_, resembles_number));
}

// Of the line last split. A row may start with a cell such as #N/A, and must not vanish for that.
bool CsvTable::is_comment(std::string_view line) const {
  line = without_blanks(line);
  return line.starts_with('#') && (line.size() == 1 || is_blank(line[1]) || count_numbers() < 2);
}

// Spreadsheets pad short rows.
size_t CsvTable::filled_size() const {
  size_t size = fields_.size();
  while (size > 0 && fields_[size - 1].empty()) --size;
  return size;
}

void CsvTable::assume_header(std::initializer_list<std::string_view> names) {
  header_line_ = lines_.line();
  if (filled_size() != names.size()) {
    throw MalformedLine(fmt::format("a file without a header needs the {} fields {}, and this line has {}",
                                    names.size(), fmt::join(names, ","), filled_size()));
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

size_t CsvTable::require(std::initializer_list<std::string_view> names) const {
  if (const std::optional<size_t> column = find(names)) return *column;
  throw MalformedLine(fmt::format("the header has no column {}", fmt::join(names, " or ")));
}

void CsvTable::expect_whole_row() const {
  lines_.expect_intact();
  if (lines_.too_long())
    throw MalformedLine(fmt::format("the line is longer than {} bytes", TextLines::max_bytes));
  if (open_quote_) throw MalformedLine("a quote is not closed on its line");
  if (fields_.size() < names_.size()) {
    throw MalformedLine(
        fmt::format("too few fields: the table has {}, and this line has {}", names_.size(), fields_.size()));
  }
  if (filled_size() > names_.size()) {
    throw MalformedLine(fmt::format("too many fields: the table has {}, and this line has {}{}",
                                    names_.size(), filled_size(),
                                    separator_ == ',' ? "; write any decimal commas as points" : ""));
  }
}

std::string_view CsvTable::field(size_t column) const {
  if (column >= fields_.size()) expect_whole_row();
  return fields_[column];
}

float CsvTable::real(size_t column, float least, float most) const {
  const std::string_view text = field(column);
  // Going through a double would round twice.
  std::optional<float> value = parse_field<float>(text);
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
  return integer_field(field(column), names_[column], least, most);
}

bool CsvTable::flag(size_t column) const {
  const std::string_view text = field(column);
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return integer(column, 0, 1) == 1;
}

std::string CsvTable::located_in_header(std::string_view cause) const {
  return lines_.located(header_line_, cause);
}

}  // namespace sluice
