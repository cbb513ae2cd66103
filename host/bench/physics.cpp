// Runs once per job, so it is not optimised.
#include "host/bench/physics.h"

#include <fmt/format.h>

#include <cmath>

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
  for (const auto& line :
       summary.value(nlohmann::ordered_json::json_pointer("/trigger/lines"), nlohmann::ordered_json::array()))
    figures["kept_by." + line.at("name").get<std::string>()] = line.at("after_prescale").at("count");
  for (const auto& algorithm : summary.at("algorithms"))
    add_figures(algorithm.at("counts"), fmt::format("made.{}.", algorithm.at("name").get<std::string>()),
                figures);
  return figures;
}

bool is_efficiency(const std::string& figure) {
  return figure.ends_with(".efficiency") || figure.find(".efficiency.") != std::string::npos;
}

bool is_clearly_worse(const std::string& figure, double before, double after) {
  const auto has = [&](const char* part) { return figure.find(part) != std::string::npos; };
  const auto strays = [&](double ideal, double by) {
    return std::abs(after - ideal) > std::abs(before - ideal) + by;
  };
  if (figure.starts_with("kept_by.")) return after == 0 && before > 0;
  if (is_efficiency(figure) || figure.ends_with(".score")) return after < 0.997 * before;
  if (figure.ends_with("_rate")) return after > before + 0.002;
  if (figure.ends_with(".acceptance")) return after > 1.1 * before + 0.002;
  if (has(".pull_mean.")) return strays(0, 0.1);
  if (has(".pull_width.")) return strays(1, 0.1);
  if (has(".energy_response.mean")) return strays(1, 0.02);
  if (figure.ends_with(".core") || figure.ends_with(".spread") || has(".residual_rms.") ||
      has(".residual_width."))
    return after > 1.05 * before;
  return figure == "events.flagged" && after > before;
}

}  // namespace sluice
