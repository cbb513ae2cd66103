#include "host/detectors/lhcb/validation/vertex_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace sluice {
namespace {

constexpr double match_sigmas = 5;
constexpr double isolation_mm = 10;
constexpr std::array axis_names{"x", "y", "z"};

bool is_isolated(const TruthVertex& vertex, const std::vector<TruthVertex>& all) {
  return std::ranges::none_of(all, [&](const TruthVertex& other) {
    return &other != &vertex &&
           std::hypot(other.x - vertex.x, other.y - vertex.y, other.z - vertex.z) <= isolation_mm;
  });
}

}  // namespace

void VertexValidator::add(const LhcbTruth& truth, const std::vector<FoundVertex>& vertices) {
  found_ += vertices.size();
  std::vector<uint32_t> matches(truth.vertices.size());
  for (const FoundVertex& found : vertices) {
    const auto distance = [&](const TruthVertex& vertex) { return std::abs(found.z - vertex.z); };
    const auto nearest = std::ranges::min_element(truth.vertices, {}, distance);
    const bool matched = nearest != truth.vertices.end() && std::isfinite(found.var_z) &&
                         distance(*nearest) < match_sigmas * std::sqrt(found.var_z);
    if (!matched) {
      ++fakes_;
      continue;
    }
    if (++matches[nearest - truth.vertices.begin()] > 1) ++clones_;
    axes_[0].add(found.x - nearest->x, found.var_x);
    axes_[1].add(found.y - nearest->y, found.var_y);
    axes_[2].add(found.z - nearest->z, found.var_z);
  }
  for (size_t i = 0; i < truth.vertices.size(); ++i) {
    Tally& tally = is_isolated(truth.vertices[i], truth.vertices) ? isolated_ : close_;
    if (is_reconstructible(truth.vertices[i])) ++tally.reconstructible;
    if (matches[i] > 0) ++tally.matched;
  }
}

std::string VertexValidator::table() const {
  std::string text = fmt::format("Primary vertices: {}, of which {} false ({}) and {} clones ({})\n", found_,
                                 fakes_, as_percent(fake_rate()), clones_, as_percent(clone_rate()));
  constexpr std::string_view row = "  {:<32} {:>8} {:>9} {:>10}\n";
  text += efficiency_heading("true vertices");
  for (const auto& [name, tally] : {std::pair("all", all()), {"isolated", isolated_}, {"close", close_}}) {
    text += efficiency_row(name, tally.matched, tally.reconstructible);
  }
  text += fmt::format(row, "found minus true", "rms (mm)", "pull mean", "pull width");
  for (size_t i = 0; i < 3; ++i) {
    text += fmt::format(row, axis_names[i], as_decimal(axes_[i].residual.rms(), 4),
                        as_decimal(axes_[i].pull.mean(), 2), as_decimal(axes_[i].pull.width(), 2));
  }
  return text;
}

nlohmann::ordered_json VertexValidator::summary() const {
  const auto describe = [](const Tally& tally) -> nlohmann::ordered_json {
    return {{"reconstructible", tally.reconstructible},
            {"matched", tally.matched},
            {"efficiency", as_json(tally.efficiency())}};
  };
  nlohmann::ordered_json result{{"found", found_},
                                {"reconstructible", all().reconstructible},
                                {"matched", all().matched},
                                {"fakes", fakes_},
                                {"clones", clones_},
                                {"efficiency", as_json(all().efficiency())},
                                {"fake_rate", as_json(fake_rate())},
                                {"clone_rate", as_json(clone_rate())},
                                {"isolated", describe(isolated_)},
                                {"close", describe(close_)}};
  for (size_t i = 0; i < 3; ++i) {
    result["residual_rms"][axis_names[i]] = as_json(axes_[i].residual.rms());
    result["pull_mean"][axis_names[i]] = as_json(axes_[i].pull.mean());
    result["pull_width"][axis_names[i]] = as_json(axes_[i].pull.width());
    result["histograms"]["residual"][axis_names[i]] = axes_[i].residuals.summary();
    result["histograms"]["pull"][axis_names[i]] = axes_[i].pulls.summary();
  }
  return result;
}

}  // namespace sluice
