#include "host/io/text_records.h"

#include <fmt/format.h>

#include <algorithm>

namespace sluice {
namespace {

std::string_view without_quotes(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// A space stands for any run of blanks. Commas separate only where nothing else does, so that a decimal
// comma stays in its number and is refused there.
char separator_of(std::string_view line) {
  if (line.find(';') != std::string_view::npos) return ';';
  if (line.find(',') == std::string_view::npos) return ' ';
  while (!line.empty()) {
    const std::string_view field = line.substr(0, line.find(','));
    if (std::ranges::any_of(without_blanks(field), is_blank)) return ' ';
    line.remove_prefix(std::min(field.size() + 1, line.size()));
  }
  return ',';
}

}  // namespace

void TextRecords::open(const std::filesystem::path& path) {
  lines_.open(path);
  fault_.clear();
  advance();
  uint64_t headers = 0;
  for (; !at_end() && headers < max_header_lines && is_header(); ++headers) advance();
  if (at_end() && headers > 0 && fault().empty()) fault_ = "the file has text, but no line of numbers";
}

void TextRecords::advance() {
  fields_.clear();
  while (fields_.empty()) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) return;
    text_ = *line;
    too_long_ = lines_.too_long();
    split();
  }
}

void TextRecords::split() {
  if (const size_t comment = text_.find('#'); comment != std::string_view::npos) {
    text_ = text_.substr(0, comment);
    too_long_ = false;
  }
  text_ = without_blanks(text_);
  const char separator = separator_of(text_);
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view field = separator == ' '
                                       ? std::string_view(rest.begin(), std::ranges::find_if(rest, is_blank))
                                       : rest.substr(0, rest.find(separator));
    fields_.push_back(without_quotes(without_blanks(field)));
    rest = without_blanks(rest.substr(std::min(field.size() + 1, rest.size())));
  }
  // Spreadsheets pad short rows.
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  if (too_long_ && fields_.empty()) fields_.emplace_back();
}

// A record with a mistyped first field is still mostly numbers.
bool TextRecords::is_header() const {
  size_t numbers = 0;
  for (size_t field = 0; field < size(); ++field) numbers += try_number(field) ? 1 : 0;
  return !too_long_ && !try_number(0) && 2 * numbers <= size();
}

void TextRecords::expect_fields(size_t least, size_t most, std::string_view what) const {
  lines_.expect_intact();
  if (too_long_) throw MalformedLine(fmt::format("the line is longer than {} bytes", max_line_bytes));
  if (size() >= least && size() <= most) return;
  const std::string expected = least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most);
  const bool split_numbers =
      size() > most && separator_of(text_) == ',' && text_.find('.') == std::string_view::npos;
  throw MalformedLine(fmt::format("too {} fields: {} has {}, and this line has {}{}",
                                  size() < least ? "few" : "many", what, expected, size(),
                                  split_numbers ? "; write decimal commas as points" : ""));
}

double TextRecords::number(size_t field, std::string_view name, double least, double most) const {
  return number_field(fields_[field], name, least, most);
}

int32_t TextRecords::integer(size_t field, std::string_view name, int32_t least, int32_t most) const {
  return static_cast<int32_t>(integer_field(fields_[field], name, least, most));
}

}  // namespace sluice
