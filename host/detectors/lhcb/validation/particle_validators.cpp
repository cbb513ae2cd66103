#include "host/detectors/lhcb/validation/particle_validators.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/ecal/collections.h"
#include "device/kalman/collections.h"
#include "device/muon/collections.h"
#include "host/simulation/particle.h"
#include "host/validation/binned_share.h"
#include "host/validation/residual_histogram.h"
#include "host/validation/residual_spread.h"

namespace sluice {
namespace {

// Of the particles that have a track, the shares of one species and of all others that a test takes.
class KindValidator final : public ParticleValidator {
 public:
  using Test = bool (*)(const EventResult& result, int slot, int row);
  KindValidator(int species, const char* plural, Test test)
      : species_(species), plural_(plural), test_(test) {}

  void add(const LhcbTruth& truth, const TruthMatches& matches, const EventResult& result,
           int slot) override {
    std::map<uint32_t, bool> is_taken;
    for (int t = 0; t < std::min<int64_t>(result.size(slot), std::ssize(matches.of_track)); ++t) {
      for (const uint32_t particle : matches.of_track[t]) {
        is_taken[particle] |= test_(result, slot, t);
        // LHCb counts a muon from a decay in flight, but a knock-on electron makes no electron of its track.
        if (species_ == pdg::electron) break;
      }
    }
    for (const auto& [i, taken] : is_taken) {
      const TruthParticle& particle = truth.particles[i];
      Share& share = particle.pdg == species_ || particle.pdg == -species_ ? right_ : others_;
      ++share.all;
      share.taken += taken ? 1 : 0;
      share.binned.add({particle.pt, particle.eta, particle.phi}, taken);
    }
  }

  [[nodiscard]] std::string table() const override {
    return fmt::format("Particles with a track that are taken for {}\n", plural_) +
           efficiency_heading("particles") + efficiency_row(plural_, right_.taken, right_.all) +
           efficiency_row("other particles", others_.taken, others_.all);
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    return {
        {plural_, right_.all},
        {"found", right_.taken},
        {"efficiency", as_json(ratio(right_.taken, right_.all))},
        {"others", others_.all},
        {"misidentified", others_.taken},
        {"misidentification_rate", as_json(ratio(others_.taken, others_.all))},
        {"binned",
         {{"efficiency", right_.binned.summary()}, {"misidentification_rate", others_.binned.summary()}}}};
  }

 private:
  struct Share {
    uint64_t all = 0, taken = 0;
    BinnedShare binned{2, 5, true};
  };

  int species_;
  const char* plural_;
  Test test_;
  Share right_, others_;
};

// Compares hadrons and muons from within the beam pipe with the truth where they were made.
class FitValidator final : public ParticleValidator {
 public:
  void add(const LhcbTruth& truth, const TruthMatches& matches, const EventResult& result,
           int slot) override {
    constexpr double pipe_radius = 3;
    const auto fitted = result.read<FittedTracks>(slot);
    for (int t = 0; t < std::min<int64_t>(fitted.size, std::ssize(matches.of_track)); ++t) {
      if (matches.of_track[t].empty()) continue;
      const TruthParticle& particle = truth.particles[matches.of_track[t].front()];
      if (particle.pdg == pdg::electron || particle.pdg == -pdg::electron ||
          !(std::hypot(particle.x, particle.y) < pipe_radius))
        continue;
      const auto track = fitted[t];
      const double dz = particle.z - track.z, slope = 1 / std::sinh(double{particle.eta}),
                   qop = particle.charge / particle.p;
      const double var_position = track.var_position + dz * (2 * track.covariance + dz * track.var_slope);
      add(0, track.x + dz * track.tx - particle.x, var_position);
      add(1, track.y + dz * track.ty - particle.y, var_position);
      add(2, track.tx - slope * std::cos(double{particle.phi}), track.var_slope);
      add(3, track.ty - slope * std::sin(double{particle.phi}), track.var_slope);
      add(4, track.charge / double{track.p} / qop - 1, track.var_qop / (qop * qop));
    }
  }

  [[nodiscard]] std::string table() const override {
    constexpr std::string_view row = "  {:<32} {:>10} {:>11}\n";
    std::string text =
        "68% of the tracks are within\n" + fmt::format(row, "found minus true", "residual", "pull");
    for (const Axis& axis : axes_)
      text +=
          fmt::format(row, axis.label, as_decimal(axis.residual.core(), 5), as_decimal(axis.pull.core(), 2));
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    nlohmann::ordered_json json;
    for (const Axis& axis : axes_) {
      json["residual_width"][axis.key] = as_json(axis.residual.core());
      json["pull_width"][axis.key] = as_json(axis.pull.core());
      json["histograms"]["residual"][axis.key] = axis.residuals.summary();
      json["histograms"]["pull"][axis.key] = axis.pulls.summary();
    }
    return json;
  }

 private:
  struct Axis {
    const char *key, *label;
    ResidualHistogram residuals, pulls{};
    ResidualSpread residual{}, pull{};
  };

  void add(int which, double residual, double variance) {
    const double pull = residual / std::sqrt(variance);
    if (!std::isfinite(pull)) return;
    Axis& axis = axes_[which];
    axis.residuals.add(residual);
    axis.residual.add(residual);
    axis.pulls.add(pull);
    axis.pull.add(pull);
  }

  std::array<Axis, 5> axes_{{{"x", "x (mm)", ResidualHistogram(0.3)},
                             {"y", "y (mm)", ResidualHistogram(0.3)},
                             {"tx", "tx", ResidualHistogram(2e-3)},
                             {"ty", "ty", ResidualHistogram(2e-3)},
                             {"qop", "q/p, as a share", ResidualHistogram(0.03)}}};
};

}  // namespace

std::unique_ptr<ParticleValidator> make_particle_validator(std::string_view type) {
  if (type == FittedTracks::layout.name) return std::make_unique<FitValidator>();
  if (type == MuonIds::layout.name) {
    return std::make_unique<KindValidator>(pdg::muon, "muons",
                                           [](const EventResult& result, int slot, int row) {
                                             return result.read<MuonIds>(slot).is_muon[row] != 0;
                                           });
  }
  if (type == ElectronIds::layout.name) {
    return std::make_unique<KindValidator>(
        pdg::electron, "electrons", [](const EventResult& result, int slot, int row) {
          constexpr float least_share = 0.7F;
          return result.read<ElectronIds>(slot).energy_over_p[row] > least_share;
        });
  }
  return nullptr;
}

}  // namespace sluice
