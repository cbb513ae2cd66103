#include "host/io/text_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sluice {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
constexpr auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
constexpr auto is_control_byte = [](char c) {
  return static_cast<unsigned char>(c) < ' ' && !is_blank(c) && !is_line_end(c);
};

template <class Test>
std::string_view text_before(std::string_view text, Test test) {
  return {text.begin(), std::ranges::find_if(text, test)};
}

std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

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
  path_ = path;
  window_.open(path);
  fault_.clear();
  fields_.clear();
  line_ = 0;
  // One stray byte is left to spoil only its line.
  const std::string_view start = view(max_line_bytes).substr(0, max_line_bytes);
  if (100 * std::ranges::count_if(start, is_control_byte) > std::ssize(start) + 100) {
    fault_ = "the file is binary or UTF-16, not ASCII or UTF-8 text";
    return;
  }
  advance();
  uint64_t headers = 0;
  for (; !at_end() && headers < max_header_lines && is_header(); ++headers) advance();
  if (at_end() && headers > 0 && fault().empty()) fault_ = "the file has text, but no line of numbers";
}

void TextRecords::advance() {
  fields_.clear();
  while (fields_.empty() && read_line()) split();
}

std::string_view TextRecords::view(size_t size) {
  const Bytes bytes = window_.view(size);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool TextRecords::read_line() {
  if (line_++ > 0) finish_line();
  const std::string_view ahead = view(max_line_bytes + 1).substr(0, max_line_bytes + 1);
  text_ = text_before(ahead, is_line_end);
  too_long_ = text_.size() > max_line_bytes;
  // The last line before a fault of the file may be cut anywhere.
  if (text_.size() == ahead.size() && !too_long_ && (ahead.empty() || !window_.fault().empty())) return false;
  window_.consume(text_.size());
  if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
  return true;
}

// Passes what is left of a line, however long, and its ending.
void TextRecords::finish_line() {
  for (std::string_view ahead = view(2); !ahead.empty(); ahead = view(2)) {
    if (is_line_end(ahead.front())) return window_.consume(ahead.starts_with("\r\n") ? 2 : 1);
    window_.consume(text_before(ahead, is_line_end).size());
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
    const std::string_view field =
        separator == ' ' ? text_before(rest, is_blank) : rest.substr(0, rest.find(separator));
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

std::optional<double> TextRecords::try_number(size_t field) const {
  std::string_view text = fields_[field];
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void TextRecords::expect_fields(size_t least, size_t most, std::string_view what) const {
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
  const std::optional<double> value = try_number(field);
  if (!value) {
    const bool has_comma = fields_[field].find(',') != std::string_view::npos;
    refuse(field, name, has_comma ? "not a number; write decimal commas as points" : "not a number");
  }
  if (!std::isfinite(*value)) refuse(field, name, "not finite");
  if (*value < least || *value > most)
    refuse(field, name, fmt::format("outside {:.10g} to {:.10g}", least, most));
  return *value;
}

int32_t TextRecords::integer(size_t field, std::string_view name, int32_t least, int32_t most) const {
  const double value = number(field, name, least, most);
  const auto whole = static_cast<int32_t>(value);
  if (whole != value) refuse(field, name, "not a whole number");
  return whole;
}

void TextRecords::refuse(size_t field, std::string_view name, std::string_view cause) const {
  constexpr size_t most_shown = 40;
  std::string shown(fields_[field].substr(0, most_shown));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  if (fields_[field].size() > most_shown) shown += "...";
  throw MalformedLine(fmt::format("{} is '{}', which is {}", name, shown, cause));
}

std::string TextRecords::located(std::string_view cause) const {
  return fmt::format("{}: line {}: {}", path_.string(), line_, cause);
}

}  // namespace sluice
