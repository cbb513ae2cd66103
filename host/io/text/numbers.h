// Numbers from text, and the wording of their faults.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice {

inline constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };

inline std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Nothing unless all of the text is one such number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The same, with or without a plus sign.
template <class Number>
std::optional<Number> parse_field(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return parse_number<Number>(text);
}

// These throw MalformedLine. `name` is for its message.
double number_field(std::string_view text, std::string_view name, double least, double most);
int64_t integer_field(std::string_view text, std::string_view name, int64_t least, int64_t most);
[[noreturn]] void refuse_field(std::string_view text, std::string_view name, std::string_view cause);

}  // namespace sluice
