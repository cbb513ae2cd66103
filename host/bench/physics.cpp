#include "host/bench/physics.h"

#include <fmt/format.h>

namespace sluice {
namespace {

void add_figures(const nlohmann::ordered_json& tree, const std::string& prefix,
                 nlohmann::ordered_json& figures) {
  for (const auto& [key, value] : tree.items()) {
    // These hold thousands of numbers, which the others sum up.
    if (key == "binned" || key == "histograms" || key == "categories" || key == "error") continue;
    if (value.is_object()) add_figures(value, prefix + key + ".", figures);
    if (value.is_number()) figures[prefix + key] = value;
  }
}

}  // namespace

nlohmann::ordered_json physics_figures(const nlohmann::ordered_json& summary) {
  auto figures = nlohmann::ordered_json::object();
  add_figures(summary.at("events"), "events.", figures);
  if (summary.contains("validation")) add_figures(summary["validation"], "", figures);
  for (const auto& algorithm : summary.at("algorithms"))
    add_figures(algorithm.at("counts"), fmt::format("made.{}.", algorithm.at("name").get<std::string>()),
                figures);
  return figures;
}

bool is_efficiency(const std::string& figure) {
  return figure.ends_with(".efficiency") || figure.find(".efficiency.") != std::string::npos;
}

bool is_clearly_worse(const std::string& figure, double before, double after) {
  if (is_efficiency(figure) || figure.ends_with(".score")) return after < 0.997 * before;
  if (figure.ends_with("_rate")) return after > before + 0.002;
  if (figure.ends_with(".acceptance")) return after > 1.1 * before + 0.002;
  const bool is_width = figure.ends_with(".core") || figure.ends_with(".spread") ||
                        figure.find(".residual_rms.") != std::string::npos ||
                        figure.find(".residual_width.") != std::string::npos;
  return is_width ? after > 1.05 * before : figure == "events.flagged" && after > before;
}

}  // namespace sluice
