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

constexpr std::string_view efficiency_columns = "  {:<32} {:>8} {:>9} {:>10}\n";

std::string efficiency_heading(std::string_view particles) {
  return fmt::format(efficiency_columns, particles, "found", "of", "efficiency");
}

std::string efficiency_row(std::string_view label, uint64_t found, uint64_t particles) {
  return fmt::format(efficiency_columns, label, found, particles, as_percent(ratio(found, particles)));
}

void EfficiencyBin::enter(nlohmann::ordered_json& summary) const {
  summary["efficiency"][key] = as_json(ratio(found, particles));
  summary["categories"][key] = {{"particles", particles}, {"found", found}};
}

}  // namespace sluice
