#include "host/io/text/column_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "host/io/text/numbers.h"
#include "host/io/text/text_options.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

struct ColumnWord {
  std::string_view word, meaning;
  bool is_telling = true;  // also inside a longer heading
};
constexpr auto column_words = std::to_array<ColumnWord>({{"event", "event"},
                                                         {"evt", "event"},
                                                         {"evnt", "event"},
                                                         {"ev", "event", false},
                                                         {"lyr", "layer"},
                                                         {"lay", "layer", false},
                                                         {"run", "run"},
                                                         {"layer", "layer"},
                                                         {"plane", "layer"},
                                                         {"tube", "tube"},
                                                         {"straw", "tube"},
                                                         {"det", "tube"}});

struct ColumnUnit {
  std::string_view name, base;
  double size;
};
constexpr auto column_units = std::to_array<ColumnUnit>({{"um", "m", 1e-6},
                                                         {"µm", "m", 1e-6},
                                                         {"mm", "m", 1e-3},
                                                         {"cm", "m", 1e-2},
                                                         {"m", "m", 1},
                                                         {"eV", "eV", 1},
                                                         {"keV", "eV", 1e3},
                                                         {"MeV", "eV", 1e6},
                                                         {"GeV", "eV", 1e9},
                                                         {"TeV", "eV", 1e12},
                                                         {"mrad", "rad", 1e-3},
                                                         {"rad", "rad", 1},
                                                         {"radians", "rad", 1},
                                                         {"deg", "rad", std::numbers::pi / 180},
                                                         {"degrees", "rad", std::numbers::pi / 180}});

const ColumnUnit* unit_named(std::string_view name) {
  if (name.ends_with("/c")) name.remove_suffix(2);
  for (const ColumnUnit& unit : column_units) {
    if (column_key(unit.name) == column_key(name)) return &unit;
  }
  return nullptr;
}

}  // namespace

std::string column_key(std::string_view heading) {
  std::string key;
  for (const char c : heading.substr(0, heading.find_first_of("[(")))
    if (c != '_' && !is_blank(c)) key += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return key;
}

std::string column_meaning(std::string_view heading) {
  constexpr auto endings =
      std::to_array<std::string_view>({"", "id", "idx", "index", "no", "nr", "num", "number"});
  std::string key = column_key(heading);
  for (const auto& [word, meaning, is_telling] : column_words) {
    const std::string_view rest = std::string_view(key).substr(key.starts_with('i') ? 1 : 0);
    if (rest.starts_with(word) && std::ranges::count(endings, rest.substr(word.size())) > 0)
      return std::string(meaning);
  }
  return key;
}

bool resembles_column(std::string_view heading, std::string_view meaning) {
  const std::string key = column_key(heading);
  const bool is_mistyped =
      edit_distance(key, std::string(meaning)) <= 1 || std::ranges::is_permutation(key, meaning);
  if (is_mistyped || (meaning == "event" && (key == "eid" || key == "entry"))) return true;
  return std::ranges::any_of(column_words, [&](const ColumnWord& one) {
    return one.meaning == meaning && one.is_telling && key.find(one.word) != std::string::npos;
  });
}

std::string_view unit_in(std::string_view heading) {
  const size_t open = heading.find_first_of("[(");
  if (open == std::string_view::npos) return {};
  const std::string_view rest = heading.substr(open + 1);
  return without_blanks(rest.substr(0, rest.find_first_of("])")));
}

bool are_alike(std::string_view unit, std::string_view other) {
  return unit_named(unit) != nullptr && unit_named(other) != nullptr &&
         unit_named(unit)->base == unit_named(other)->base;
}

double factor_to(std::string_view unit, std::string_view heading) {
  const std::string_view written = unit_in(heading);
  if (written.empty()) return 1;
  const ColumnUnit *from = unit_named(written), &to = *unit_named(unit);
  if (from != nullptr && from->base == to.base) return from->size / to.size;
  std::vector<std::string_view> valid;
  for (const ColumnUnit& one : column_units) {
    if (one.base == to.base) valid.push_back(one.name);
  }
  throw MalformedLine(fmt::format("column {} has the unit '{}', which is none of {}", heading, written,
                                  fmt::join(valid, ", ")));
}

}  // namespace sluice
