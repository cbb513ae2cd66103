#include "host/detectors/lhcb.h"

#include <fmt/format.h>

#include "host/detectors/geometry_guard.h"
#include "host/detectors/joint_validation.h"
#include "host/detectors/line_validation.h"
#include "host/simulation/lhcb_simulation.h"
#include "host/simulation/nominal_lhcb.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

class Lhcb final : public Detector {
 public:
  explicit Lhcb(const std::filesystem::path& folder)
      : is_built_in_(folder.empty()), geometry_(is_built_in_ ? nominal_lhcb() : read_lhcb_geometry(folder)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions = lhcb_conditions(geometry_);
    conditions.cabling = lhcb_cabling(geometry_);
    return conditions;
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(geometry_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    return std::make_unique<GeometryGuard>(
        files, complaints, fingerprint(geometry_), is_built_in_,
        std::vector{velo::pixel_bank, velo::retina_bank, ut::bank, ecal::bank});
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    if (options.system == "pbpb") throw ConfigurationError("--system: the detector 'lhcb' simulates only pp");
    LhcbSimulationOptions lhcb{.seed = options.seed, .events = options.events};
    lhcb.pile_up = options.pile_up.value_or(lhcb.pile_up);
    lhcb.velo = options.velo_pixels ? VeloReadout::pixel : VeloReadout::retina;
    lhcb.signal = choose_signal(options, {});
    return std::make_unique<LhcbSimulation>(geometry_, lhcb);
  }

  [[nodiscard]] bool takes(std::string_view option) const override {
    return option == "--signal" || Detector::takes(option);
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    auto validation = std::make_unique<JointValidation>();
    validation->parts.push_back(make_lhcb_validation(sequence, complaints));
    validation->parts.push_back(make_line_validation(sequence, complaints, LineRows::each));
    refuse_ecal_alone(sequence, *validation);
    return validation;
  }

 private:
  bool is_built_in_;
  LhcbGeometry geometry_;
};

}  // namespace

SignalChoice choose_signal(const SimulationOptions& options, const SignalChoice& usual) {
  SignalChoice choice{options.signal_fraction.value_or(options.signal.empty() ? usual.fraction : 1)};
  if (!(choice.fraction >= 0 && choice.fraction <= 1))
    throw ConfigurationError(
        fmt::format("--signal-fraction: it must be between 0 and 1, not {}", choice.fraction));
  if (options.signal.empty() || options.signal == "mixed") return choice;
  const auto* name = std::ranges::find(signal_names, options.signal);
  if (name == signal_names.end())
    throw ConfigurationError("--signal: " +
                             unknown("signal", options.signal, {"beauty", "charm", "photon", "mixed"}));
  choice.kind = static_cast<SignalKind>(name - signal_names.begin());
  return choice;
}

std::unique_ptr<Detector> make_lhcb(const std::filesystem::path& geometry) {
  return std::make_unique<Lhcb>(geometry);
}

}  // namespace sluice
