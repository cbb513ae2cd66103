#include "host/detectors/barrel/validation/pulls.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numbers>

namespace sluice::hough {

Pulls::Pulls(const Tracker& tracker) : is_telescope_(tracker.is_telescope != 0) {
  if (is_telescope_) {
    parameters_ = {{"x", "x (um)"}, {"y", "y (um)"}, {"tx", "tx (1e-3)"}, {"ty", "ty (1e-3)"}};
  } else {
    parameters_ = {
        {"d0", "d0 (um)"}, {"z0", "z0 (um)"}, {"phi", "azimuth (mrad)"}, {"tan_lambda", "tan lambda (1e-3)"}};
    if (tracker.tesla != 0) parameters_.push_back({"q_over_pt", "q/pT (1/GeV)"});
  }
}

void Pulls::add(const Fitted& fit, const TrueParticle& particle) {
  if (!(fit.variance[0] > 0)) return;
  ++tracks_;
  const double x = particle.x, y = particle.y, px = particle.px, py = particle.py, pz = particle.pz,
               pt = std::hypot(px, py);
  // It starts so near that the way there is straight.
  const double ahead = (fit.z - particle.z) / pz;
  const std::array<double, 5> truth =
      is_telescope_
          ? std::array<double, 5>{x + ahead * px, y + ahead * py, px / pz, py / pz, 0}
          : std::array<double, 5>{(y * px - x * py) / pt, particle.z - (x * px + y * py) * pz / (pt * pt),
                                  std::atan2(py, px), pz / pt, particle.charge / pt};
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const double off = fit.value[i] - truth[i],
                 residual = i == 2 && !is_telescope_ ? std::remainder(off, 2 * std::numbers::pi) : off;
    const double pull = residual / std::sqrt(fit.variance[i]);
    if (!std::isfinite(pull)) continue;
    parameters_[i].residual.add(residual);
    parameters_[i].pull.add(pull);
  }
}

std::string Pulls::table() const {
  if (tracks_ == 0) return "";
  constexpr std::string_view row = "  {:<32} {:>8} {:>10} {:>10} {:>7}\n";
  std::string text = fmt::format(row, "fitted minus true", "68%", "pull: mean", "68%", "rms");
  for (const Parameter& one : parameters_) {
    // Every label's unit is a thousandth of ours.
    text += fmt::format(row, one.label, as_decimal(1000 * one.residual.core().value_or(0), 3),
                        as_decimal(one.pull.mean(), 2), as_decimal(one.pull.core(), 2),
                        as_decimal(one.pull.rms(), 2));
  }
  return text;
}

nlohmann::ordered_json Pulls::summary() const {
  nlohmann::ordered_json result{{"tracks", tracks_}};
  for (const Parameter& one : parameters_) {
    result["residual"][one.key] = one.residual.summary();
    result["pull"][one.key] = one.pull.summary();
  }
  return result;
}

}  // namespace sluice::hough
