#include "host/detectors/its/validation/helix_residuals.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numbers>

namespace sluice {
namespace {

struct HelixParameterName {
  const char *key, *label;
};

constexpr std::array<HelixParameterName, FittedHelix::parameters> helix_parameter_names{
    {{"dca_xy", "dca xy (um)"},
     {"dca_z", "dca z (um)"},
     {"phi", "azimuth (mrad)"},
     {"tan_lambda", "tan lambda (1e-3)"},
     {"q_over_pt", "q/pT (1/GeV)"}}};

// A primary starts so near the vertex that the way there is straight.
std::array<double, FittedHelix::parameters> true_helix_at(const its::Vertex& vertex,
                                                          const its::TrueParticle& particle) {
  const double dx = particle.x - vertex.x, dy = particle.y - vertex.y, dz = particle.z - vertex.z;
  const double phi = particle.phi, tan_lambda = std::sinh(particle.eta);
  const double ahead = dx * std::cos(phi) + dy * std::sin(phi);
  return {dy * std::cos(phi) - dx * std::sin(phi), dz - ahead * tan_lambda, phi, tan_lambda,
          particle.charge / static_cast<double>(particle.pt)};
}

}  // namespace

void HelixResiduals::add(const FittedHelix& fit, const its::TrueParticle& particle) {
  // Fields that a label lacks are read as zeros.
  const bool has_origin = particle.x != 0 || particle.y != 0 || particle.z != 0;
  if (particle.charge == 0 || !has_origin) return;
  ++tracks_;
  const auto truth = true_helix_at(fit.vertex, particle);
  for (size_t i = 0; i < truth.size(); ++i) {
    double residual = fit.value[i] - truth[i];
    if (i == FittedHelix::phi) residual = std::remainder(residual, 2 * std::numbers::pi);
    parameters_[i].add(residual, fit.variance[i]);
  }
}

std::string HelixResiduals::table() const {
  constexpr std::string_view row = "  {:<32} {:>8} {:>9} {:>10}\n";
  std::string text = fmt::format(row, "fitted minus true", "width", "pull mean", "pull width");
  for (size_t i = 0; i < parameters_.size(); ++i) {
    Figure width = parameters_[i].residual.width();
    if (width) *width *= 1000;  // every label's unit is a thousandth of ours
    text +=
        fmt::format(row, helix_parameter_names[i].label, as_decimal(width, 3),
                    as_decimal(parameters_[i].pull.mean(), 2), as_decimal(parameters_[i].pull.width(), 2));
  }
  return text;
}

nlohmann::ordered_json HelixResiduals::summary() const {
  nlohmann::ordered_json result{{"tracks", tracks_}};
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const char* key = helix_parameter_names[i].key;
    result["residual_mean"][key] = as_json(parameters_[i].residual.mean());
    result["residual_width"][key] = as_json(parameters_[i].residual.width());
    result["pull_mean"][key] = as_json(parameters_[i].pull.mean());
    result["pull_width"][key] = as_json(parameters_[i].pull.width());
    result["histograms"]["residual"][key] = parameters_[i].residuals.summary();
    result["histograms"]["pull"][key] = parameters_[i].pulls.summary();
  }
  return result;
}

}  // namespace sluice
