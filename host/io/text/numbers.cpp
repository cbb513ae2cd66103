#include "host/io/text/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/io/text/text_options.h"

namespace sluice {

double number_field(std::string_view text, std::string_view name, double least, double most) {
  const std::optional<double> value = parse_field<double>(text);
  if (!value) {
    const bool has_comma = text.find(',') != std::string_view::npos;
    refuse_field(text, name, has_comma ? "not a number; write decimal commas as points" : "not a number");
  }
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
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  if (text.size() > most_shown) shown += "...";
  throw MalformedLine(fmt::format("{} is '{}', which is {}", name, shown, cause));
}

}  // namespace sluice
