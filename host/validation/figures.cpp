#include "host/validation/figures.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace sluice {

nlohmann::ordered_json as_json(Figure figure) {
  if (!figure) return nullptr;
  return *figure;
}

std::string as_percent(Figure figure) { return figure ? fmt::format("{:.2f}%", 100 * *figure) : "-"; }

std::string as_decimal(Figure figure, int digits) {
  return figure ? fmt::format("{:.{}f}", *figure, digits) : "-";
}

}  // namespace sluice
