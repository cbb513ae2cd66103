#include "host/io/text/text_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/io/text/numbers.h"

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

}  // namespace sluice
