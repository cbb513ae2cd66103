#include "host/io/text/fields.h"

#include <algorithm>
#include <tuple>

namespace sluice {
namespace {

// Loose, so that a row with decimal commas is refused as a row and not passed over as a title.
bool resembles_number(std::string_view text) {
  return parse_field<double>(text) || (text.find_first_of("0123456789") != std::string_view::npos &&
                                       text.find_first_not_of("0123456789+-.,") == std::string_view::npos);
}

// The quote that ends a field which starts with one. Two in a row stand for one inside it.
size_t closing_quote(std::string_view text) {
  size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

}  // namespace

Fields::Number Fields::Number::of(std::string_view text, bool is_wide) {
  const std::optional<double> real =
      is_wide ? parse_field<double>(text) : std::optional<double>(parse_field<float>(text));
  // Up to six digits, a float is exact.
  const bool is_whole = real && text.size() <= 6 && parse_field<int64_t>(text);
  return {real.value_or(0), real.has_value(), is_whole};
}

void Fields::split(std::string_view line, char separator) {
  all.clear();
  converted = {};
  has_open_quote = false;
  const auto separates = [&](char c) { return c == separator || (separator == ' ' && c == '\t'); };
  for (;;) {
    while (!line.empty() && is_blank(line.front()) && (separator != '\t' || line.front() == ' '))
      line.remove_prefix(1);
    const size_t quote = line.starts_with('"') ? closing_quote(line) : 0;
    has_open_quote = quote == std::string_view::npos;
    size_t end = std::min(quote, line.size());
    while (end < line.size() && !separates(line[end])) ++end;
    std::string_view text = without_blanks(line.substr(0, end));
    if (quote > 0 && quote == text.size() - 1 && !has_open_quote)
      text = without_blanks(text.substr(1, quote - 1));
    all.emplace_back(text.data(), text.size());
    if (end == line.size()) return;
    line.remove_prefix(end + 1);
  }
}

char Fields::split_by_guess(std::string_view line, const IsName& is_known) {
  char best = ',';
  std::tuple<size_t, size_t, bool> best_score;
  for (const char separator : {';', '\t', ',', ' '}) {
    split(line, separator);
    const std::tuple score{is_known ? count(is_known) : 0, numbers(), filled() != 1};
    if (score <= best_score) continue;
    best = separator;
    best_score = score;
  }
  split(line, best);
  return best;
}

size_t Fields::filled() const {
  size_t size = all.size();
  while (size > 0 && all[size - 1].empty()) --size;
  return size;
}

size_t Fields::count(const IsName& is_known) const { return std::ranges::count_if(all, is_known); }

size_t Fields::numbers() const { return std::ranges::count_if(all, resembles_number); }

bool Fields::are_a_comment(std::string_view line) const {
  line = without_blanks(line);
  return line.starts_with('#') && (line.size() == 1 || is_blank(line[1]) || numbers() < 2);
}

}  // namespace sluice
