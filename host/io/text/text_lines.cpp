#include "host/io/text/text_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
constexpr auto is_control_byte = [](char c) {
  return static_cast<unsigned char>(c) < ' ' && !is_blank(c) && !is_line_end(c);
};

std::string_view first_line_of(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, is_line_end)};
}

}  // namespace

void TextLines::open(const std::filesystem::path& path) {
  path_ = path;
  window_.open(path);
  fault_.clear();
  line_ = trusted_to_ = 0;
  // One stray byte is left to spoil only its line.
  const std::string_view start = view(max_bytes).substr(0, max_bytes);
  if (100 * std::ranges::count_if(start, is_control_byte) > std::ssize(start) + 100)
    fault_ = "the file is binary or UTF-16, not ASCII or UTF-8 text";
  // A member's checksum is at its end. Most are this small, and so are checked before any line is used.
  if (fault_.empty() && window_.is_gzipped_file()) view(max_event_bytes);
}

std::optional<std::string_view> TextLines::next() {
  if (fault_.empty() && line_ > 0) finish_line();
  if (!fault_.empty()) return std::nullopt;
  ++line_;
  const std::string_view ahead = view(max_bytes + 1).substr(0, max_bytes + 1);
  std::string_view text = first_line_of(ahead);
  too_long_ = text.size() > max_bytes;
  // The last line before a fault of the file may be cut anywhere.
  if (text.size() == ahead.size() && !too_long_ && (ahead.empty() || !window_.fault().empty()))
    return std::nullopt;
  window_.consume(text.size());
  if (!window_.is_corrupt()) trusted_to_ = window_.offset();
  if (text.size() == ahead.size() && !too_long_ && warning_ && !without_blanks(text).empty())
    warning_(located(line_, "the last line has no end, so the file may be cut short"));
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return text;
}

void TextLines::expect_intact() const {
  if (window_.is_corrupt() && window_.offset() > window_.member_offset())
    throw MalformedLine(window_.fault());
}

std::string TextLines::located(uint64_t line, std::string_view cause) const {
  return fmt::format("{}: line {}: {}", path_.string(), line, cause);
}

std::string_view TextLines::view(size_t size) {
  const Bytes bytes = window_.view(size);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Passes what is left of a line and its ending. It gives up, so that an endless line cannot hold up a run.
void TextLines::finish_line() {
  constexpr uint64_t most_skipped = uint64_t{32} << 20;
  const uint64_t start = window_.offset();
  for (std::string_view ahead = view(2); !ahead.empty(); ahead = view(2)) {
    if (is_line_end(ahead.front())) return window_.consume(ahead.starts_with("\r\n") ? 2 : 1);
    window_.consume(first_line_of(ahead).size());
    if (window_.offset() - start > most_skipped) {
      fault_ =
          fmt::format("line {} has no end within {} MiB; left the rest unread", line_, most_skipped >> 20);
      return;
    }
  }
}

std::string suspects_note(uint64_t events) {
  return events == 0 ? "" : fmt::format("; the {} events before this one are suspect too", events);
}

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
