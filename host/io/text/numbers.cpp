#include "host/io/text/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/io/text/text_options.h"
#include "stream/json_file.h"

namespace sluice {

static std::string_view advice_on_number(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c > 0x7F; }))
    return "; write it in ASCII, with - for a minus";
  const auto commas = std::ranges::count(text, ',');
  if (commas == 0) return "";
  return commas + std::ranges::count(text, '.') > 1 ? "; write it without separators of thousands"
                                                    : "; write decimal commas as points";
}

double number_field(std::string_view text, std::string_view name, double least, double most) {
  const std::optional<double> value = parse_field<double>(text);
  if (!value) refuse_field(text, name, fmt::format("not a number{}", advice_on_number(text)));
  if (!std::isfinite(*value)) refuse_field(text, name, "not finite");
  if (*value < least || *value > most)
    refuse_field(text, name, fmt::format("outside {:.10g} to {:.10g}", least, most));
  return *value;
}

int64_t integer_field(std::string_view text, std::string_view name, int64_t least, int64_t most) {
  if (const auto plain = parse_field<int64_t>(text); plain && *plain >= least && *plain <= most)
    return *plain;
  // Written as 3.0 or 3e0, it goes through a double, which is exact only so far.
  constexpr double exact = 1e15;
  const double value = number_field(text, name, std::max(static_cast<double>(least), -exact),
                                    std::min(static_cast<double>(most), exact));
  if (std::trunc(value) != value) refuse_field(text, name, "not a whole number");
  return static_cast<int64_t>(value);
}

void refuse_field(std::string_view text, std::string_view name, std::string_view cause) {
  constexpr size_t most_shown = 40;
  std::string shown(text.substr(0, most_shown));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  if (text.size() > most_shown) shown += "...";
  throw MalformedLine(fmt::format("{} is '{}', which is {}", name, valid_utf8(shown), cause));
}

}  // namespace sluice
