// Runs once per job, so it is not optimised.
#include "stream/cut_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

class CutReader {
 public:
  CutReader(std::string_view text, const Layout& layout, const std::string& place)
      : rest_(text), layout_(layout), place_(place) {}

  bool is_done() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_.front())) != 0)
      rest_.remove_prefix(1);
    return rest_.empty();
  }

  void conjunction() {
    if (!skip("&&") && !skip(",") && !skip("and ") && !skip("AND "))
      expected("'&&' or the end (numbers take no unit; for an 'or', write two lines)");
  }

  ColumnCuts::Cut cut() {
    ColumnCuts::Cut cut{};
    cut.is_absolute = skip("abs(") || skip("abs (");
    column(cut);
    if (cut.is_absolute && !skip(")")) expected("')'");
    constexpr std::string_view signs[]{"<=", ">=", "==", "!=", "<", ">"};
    const auto* sign = std::ranges::find_if(signs, [&](std::string_view one) { return skip(one); });
    if (sign == std::end(signs)) expected("one of <, <=, >, >=, == and !=");
    // A float is rounded as the column's are, so that a value copied from a dump equals itself.
    double edge = number();
    if (cut.type == ColumnType::real)
      edge = std::copysign(std::bit_cast<int32_t>(std::abs(static_cast<float>(edge))), edge);
    constexpr double lowest = INT32_MIN, highest = INT32_MAX;
    const double low =
        *sign == ">" ? std::floor(edge) + 1 : (sign->front() == '<' ? lowest : std::ceil(edge));
    const double high =
        *sign == "<" ? std::ceil(edge) - 1 : (sign->front() == '>' ? highest : std::floor(edge));
    const bool is_empty = low > highest || high < lowest;
    cut.low = is_empty ? 1 : static_cast<int32_t>(std::max(low, lowest));
    cut.high = is_empty ? 0 : static_cast<int32_t>(std::min(high, highest));
    cut.is_inverted = *sign == "!=";
    return cut;
  }

 private:
  bool skip(std::string_view word) {
    if (is_done() || !rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    refuse(place_, fmt::format("expected {}, found {}", what,
                               rest_.empty() ? "the end" : fmt::format("'{:.20}'", rest_)));
  }

  void column(ColumnCuts::Cut& cut) {
    is_done();
    const std::string name(rest_.begin(), std::ranges::find_if(rest_, [](unsigned char c) {
                             return std::isalnum(c) == 0 && c != '_';
                           }));
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0)
      expected("a column's name, as in 'pt > 500 && pt < 2000'");
    rest_.remove_prefix(name.size());
    std::vector<std::string> names;
    for (const ColumnInfo& one : std::span(layout_.columns, layout_.column_count)) {
      cut.type = one.type;
      if (names.emplace_back(one.name) == name) return;
      cut.column += width(one.type);
    }
    refuse(place_, unknown(fmt::format("column of {}", layout_.name), name, names));
  }

  double number() {
    if (!skip("+")) is_done();
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || !(std::abs(value) < 1e38)) expected("a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view rest_;
  const Layout& layout_;
  const std::string& place_;
};

}  // namespace

void parse_cuts(const std::string& text, const Layout& layout, const std::string& place, ColumnCuts& cuts) {
  CutReader reader(text, layout, place);
  for (cuts.size = 0; !reader.is_done(); ++cuts.size) {
    if (cuts.size > 0) reader.conjunction();
    if (cuts.size == ColumnCuts::most)
      refuse(place, fmt::format("a line has at most {} cuts", ColumnCuts::most));
    cuts.cuts[cuts.size] = reader.cut();
  }
}

}  // namespace sluice
