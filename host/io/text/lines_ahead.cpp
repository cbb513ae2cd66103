#include "host/io/text/lines_ahead.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr size_t share_bytes = 128 << 10;
constexpr size_t most_shared_fields = share_bytes / 2;

}  // namespace

LinesAhead::~LinesAhead() {
  if (helpers_.empty()) return;
  is_over_ = true;
  // For those that could not be started too.
  (void)together_.arrive(threads_ - std::ssize(helpers_));
}

void LinesAhead::split(const TextLines& lines, std::string_view line, char separator, Fields& fields) {
  if (threads_ > 1 && lines.offset() <= end_ && separator == separator_) {
    for (; share_ < shares_.size(); ++share_, line_ = 0) {
      const Share& share = shares_[share_];
      while (line_ < share.lines.size() && share.lines[line_].start < line.data()) ++line_;
      if (line_ == share.lines.size()) continue;
      const auto [start, first, size, has_open_quote] = share.lines[line_];
      if (start != line.data()) break;
      fields.all.assign(&share.fields[first], &share.fields[first] + size);
      fields.converted = std::span(share.numbers).subspan(first, size);
      fields.has_open_quote = has_open_quote;
      return;
    }
  }
  fields.split(line, separator);
  if (threads_ > 1 && lines.offset() >= end_) look_ahead(lines, separator);
}

void LinesAhead::look_ahead(const TextLines& lines, char separator) {
  // The reader's window stays where it is for as long as it holds more than a line.
  std::string_view rest = lines.ahead();
  if (rest.size() < 2 * share_bytes) return;
  rest = rest.substr(0, std::min(rest.size() - 2 * TextLines::max_bytes, share_bytes * threads_));
  const auto whole_lines = [](std::string_view text) {
    return text.substr(0, text.find_last_of("\r\n") + 1);
  };
  rest = whole_lines(rest);
  end_ = lines.offset() + std::max<size_t>(rest.size(), TextLines::max_bytes);
  separator_ = separator;
  share_ = line_ = 0;

  while (std::ssize(shares_) < threads_) {
    Share& share = shares_.emplace_back();
    share.lines.reserve(most_shared_fields);
    share.fields.reserve(most_shared_fields + TextLines::max_bytes + 1);
    share.numbers.reserve(share.fields.capacity());
    if (shares_.size() == 1) continue;
    helpers_.emplace_back([this, &share] {
      for (together_.arrive_and_wait(); !is_over_; together_.arrive_and_wait()) {
        parse(share);
        together_.arrive_and_wait();
      }
    });
  }
  for (int i = 0; i < threads_; ++i) {
    shares_[i].text = whole_lines(rest.substr(0, rest.size() / (threads_ - i)));
    rest.remove_prefix(shares_[i].text.size());
  }
  together_.arrive_and_wait();
  parse(shares_[0]);
  together_.arrive_and_wait();
}

void LinesAhead::parse(Share& share) const {
  share.lines.clear();
  share.fields.clear();
  share.numbers.clear();
  for (std::string_view rest = share.text; !rest.empty() && share.fields.size() < most_shared_fields;) {
    const std::string_view line(rest.begin(),
                                std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
    rest.remove_prefix(line.size() + 1);
    if (line.empty() || line.size() > TextLines::max_bytes) continue;
    share.splitter.split(line, separator_);
    share.lines.push_back({&line.front(), static_cast<uint32_t>(share.fields.size()),
                           static_cast<uint32_t>(share.splitter.all.size()), share.splitter.has_open_quote});
    for (const std::string_view field : share.splitter.all) {
      share.fields.push_back(field);
      share.numbers.push_back(Fields::Number::of(field, is_wide_));
    }
  }
}

}  // namespace sluice
