#include "host/detectors/lhcb/lhcb.h"

#include <fmt/format.h>

#include "host/detectors/geometry_guard.h"
#include "host/detectors/lhcb/adjustment.h"
#include "host/detectors/lhcb/nominal_geometry.h"
#include "host/detectors/lhcb/simulation/simulation.h"
#include "host/validation/joint_validation.h"
#include "host/validation/line_validation.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

class Lhcb final : public Detector {
 public:
  explicit Lhcb(const std::filesystem::path& folder)
      : is_built_in_(folder.empty() || (folder == "magnet-up" && !exists(folder))),
        geometry_(is_built_in_ ? nominal_lhcb() : read_lhcb_geometry(folder)) {
    if (is_built_in_ && !folder.empty()) geometry_.polarity = 1;
  }

  [[nodiscard]] Conditions conditions() const override { return lhcb_conditions(geometry_, adjustments_); }

  [[nodiscard]] Adjustable adjustable() const override { return lhcb_adjustable(geometry_); }

  [[nodiscard]] std::unique_ptr<Detector> adjusted(const Adjustments& adjustments) const override {
    auto copy = std::make_unique<Lhcb>(*this);
    copy->adjustments_ = adjustments;
    copy->geometry_.polarity = adjustments.polarity.value_or(geometry_.polarity);
    return copy;
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(geometry_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    return std::make_unique<GeometryGuard>(
        files, complaints, reading, fingerprint(geometry_), is_built_in_,
        std::vector{velo::pixel_bank, velo::retina_bank, ut::bank, ecal::bank, ecal::recorded_bank,
                    scifi::bank, muon::bank},
        "give its geometry with --geometry DIR, or simulate and run alike with or without --geometry "
        "magnet-up");
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    LhcbSimulationOptions lhcb{.seed = options.seed, .events = options.events};
    lhcb.pile_up = options.number("--pile-up").value_or(lhcb.pile_up);
    lhcb.velo = options.text("--velo") == "pixel" ? VeloReadout::pixel : VeloReadout::retina;
    lhcb.is_recorded = options.text("--banks") == "recorded";
    lhcb.run = options.run.value_or(lhcb.run);
    lhcb.adjustments = adjustments_;
    lhcb.signal = choose_signal(options, {});
    return with_generator<LhcbSimulation>(options, geometry_, lhcb);
  }

  [[nodiscard]] std::vector<TruthReader> truth(const Sequence& sequence) const override {
    return {lhcb_truth_reader(sequence)};
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    auto validation = std::make_unique<JointValidation>();
    validation->parts.push_back(make_lhcb_validation(sequence, complaints));
    validation->parts.push_back(make_line_validation(sequence, complaints, LineRows::each));
    refuse_ecal_alone(sequence, *validation);
    return validation;
  }

  [[nodiscard]] std::vector<bool> signal_rows(const Sequence& sequence, const EventResult& result,
                                              int slot) const override {
    return lhcb_signal_rows(sequence, result, slot);
  }

 private:
  bool is_built_in_;
  LhcbGeometry geometry_;
  Adjustments adjustments_;
};

std::map<int, std::string> lhcb_banks() {
  std::map<int, std::string> banks{{9, "RICH"},
                                   {muon::bank, "muon"},
                                   {ecal::bank, "ECAL"},
                                   {22, "HCAL"},
                                   {bank::truth_particles, "true particles"},
                                   {bank::truth_vertices, "true vertices"},
                                   {velo::pixel_bank, "VELO super-pixels"},
                                   {scifi::bank, "SciFi"},
                                   {ecal::recorded_bank, "calorimeters"},
                                   {ut::bank, "UT"},
                                   {velo::retina_bank, "VELO retina clusters"}};
  for (int type = 89; type <= 94; ++type) banks[type] = "readout error";
  return banks;
}

}  // namespace

std::vector<DetectorType::Option> with_signal_options(std::vector<DetectorType::Option> others) {
  others.push_back({"--signal", "a decay to embed in each event", {"beauty", "charm", "photon", "mixed"}});
  others.push_back({"--decay", "any other, as in \"B0 -> (J/psi -> mu+ mu-) K_S0\"", {}, "DESCRIPTOR"});
  others.push_back(
      {"--signal-fraction", "the share of events that get a decay (with --signal or --decay: 1)"});
  others.push_back({"--hepmc-signal",
                    "the beauty or charm hadron whose decays are the signal in --hepmc",
                    {},
                    "PARTICLE"});
  return GeneratorInput::with_options(std::move(others));
}

SignalChoice choose_signal(const SimulationOptions& options, const SignalChoice& usual) {
  const std::string signal = options.text("--signal");
  const bool has_decay = options.given.contains("--decay");
  if (has_decay && !signal.empty()) throw ConfigurationError("--decay: give it or --signal, not both");
  const double unasked = options.given.contains("--hepmc") ? 0 : usual.fraction;
  SignalChoice choice{
      options.number("--signal-fraction").value_or(signal.empty() && !has_decay ? unasked : 1)};
  if (has_decay) choice.decay = DecayTree::of({options.text("--decay"), "--decay"});
  if (!(choice.fraction >= 0 && choice.fraction <= 1))
    throw ConfigurationError(
        fmt::format("--signal-fraction: it must be between 0 and 1, not {}", choice.fraction));
  if (signal.empty() || signal == "mixed") return choice;
  const auto* name = std::ranges::find(signal_names, signal);
  if (name >= signal_names.end() - 1)
    throw ConfigurationError("--signal: " +
                             unknown("signal", signal, {"beauty", "charm", "photon", "mixed"}));
  choice.kind = static_cast<SignalKind>(name - signal_names.begin());
  return choice;
}

SLUICE_DETECTOR(
    lhcb, .make = [](const auto& geometry) { return std::make_unique<Lhcb>(geometry); },
    .banks = lhcb_banks(),
    .options = with_signal_options(
        {{"--pile-up", "the mean number of collisions in a crossing (default: 7.6)"},
         {"--system", "what collides", {"pp"}},
         {"--velo", "the kind of VELO bank (default: retina)", {"retina", "pixel"}},
         {"--banks", "the versions of the banks (default: simulated)", {"simulated", "recorded"}}}),
    .is_read_by_lhcb = true);

}  // namespace sluice
