// The fields of one line, and the rules by which all text readers tell separators, comments and titles.
#pragma once

#include <span>
#include <vector>

#include "host/io/text/numbers.h"
#include "host/io/text/text_lines.h"

namespace sluice {

class Fields {
 public:
  static constexpr uint64_t max_title_lines = 10;
  using IsName = std::function<bool(std::string_view)>;

  // A field as parse_field() converts it.
  struct Number {
    static Number of(std::string_view text, bool is_wide);
    double real;  // a float's value, unless it was converted wide
    bool is_real, is_whole;
  };

  Fields() { all.reserve(TextLines::max_bytes + 1); }

  // A space stands for any run of blanks.
  void split(std::string_view line, char separator);
  // Takes the separator that gives the most known names, or numbers, or else the first that separates
  // anything, and returns it.
  char split_by_guess(std::string_view line, const IsName& is_known = {});

  // Without the empty ones at the end, with which spreadsheets pad short rows.
  [[nodiscard]] size_t filled() const;
  [[nodiscard]] size_t count(const IsName& is_known) const;
  [[nodiscard]] size_t numbers() const;
  // A row with a mistyped field is still mostly numbers, which no title or header is.
  [[nodiscard]] bool are_mostly_numbers() const { return 2 * numbers() > filled(); }
  // Of the line that was split. A row may start with a cell such as #N/A, and must not vanish for that.
  [[nodiscard]] bool are_a_comment(std::string_view line) const;

  // As parse_field().
  template <class Real>
  [[nodiscard]] std::optional<Real> real(size_t field) const {
    if (converted.empty()) return parse_field<Real>(all[field]);
    return converted[field].is_real ? std::optional(static_cast<Real>(converted[field].real)) : std::nullopt;
  }
  // Only a small one that was converted ahead.
  [[nodiscard]] std::optional<int64_t> whole(size_t field) const {
    if (converted.empty() || !converted[field].is_whole) return std::nullopt;
    return static_cast<int64_t>(converted[field].real);
  }

  std::span<const Number> converted;  // by field, if that was done ahead
  std::vector<std::string_view> all;  // in that line
  bool has_open_quote = false;
};

}  // namespace sluice
