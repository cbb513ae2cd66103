#include "host/detectors/lhcb.h"

#include <fmt/format.h>

#include <utility>

#include "host/io/event_files.h"
#include "host/io/lhcb_banks.h"
#include "host/simulation/lhcb_simulation.h"
#include "host/simulation/nominal_lhcb.h"
#include "stream/error.h"

namespace sluice {
namespace {

// The wrong geometry gives tracks that look sound and are not, so every event is checked.
class GeometryGuard final : public EventSource {
 public:
  GeometryGuard(const std::vector<std::filesystem::path>& files, const Complaints& complaints,
                uint64_t geometry, bool is_built_in)
      : files_(files, complaints.damage),
        warn_(complaints.warning),
        geometry_(geometry),
        is_built_in_(is_built_in) {}

  std::optional<RawEvent> next() override {
    const std::optional<RawEvent> event = files_.next();
    if (event && event->damage == Damage::none) check(event->banks);
    return event;
  }
  [[nodiscard]] double progress() const override { return files_.progress(); }

 private:
  void check(Bytes banks) {
    bool has_hits = false;
    std::optional<uint64_t> simulated_with;
    for_each_bank(banks, [&](const RawBank& one) {
      has_hits =
          has_hits || one.type == velo::pixel_bank || one.type == velo::retina_bank || one.type == ut::bank;
      if (one.type == bank::simulation && one.payload.size() >= sizeof(uint64_t)) {
        std::memcpy(&simulated_with.emplace(), one.payload.data(), sizeof(uint64_t));
      }
    });
    if (!has_hits || simulated_with == geometry_) return;
    if (is_built_in_) {
      throw ConfigurationError(
          fmt::format("{}: {}; give its geometry with --geometry DIR", files_.current_file().string(),
                      simulated_with ? "it was not simulated with the built-in geometry"
                                     : "the built-in geometry fits only Sluice's own simulation"));
    }
    if (simulated_with && !std::exchange(warned_, true)) {
      warn_(fmt::format("{}: it was simulated with another geometry than the one given",
                        files_.current_file().string()));
    }
  }

  EventFiles files_;
  std::function<void(const std::string&)> warn_;
  uint64_t geometry_;
  bool is_built_in_;
  bool warned_ = false;
};

class Lhcb final : public Detector {
 public:
  explicit Lhcb(const std::filesystem::path& folder)
      : is_built_in_(folder.empty()), geometry_(is_built_in_ ? nominal_lhcb() : read_lhcb_geometry(folder)) {}

  [[nodiscard]] Conditions conditions() const override { return lhcb_conditions(geometry_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    return std::make_unique<GeometryGuard>(files, complaints, fingerprint(geometry_), is_built_in_);
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    if (options.system == "pbpb") throw ConfigurationError("--system: the detector 'lhcb' simulates only pp");
    LhcbSimulationOptions lhcb{.seed = options.seed, .events = options.events};
    lhcb.pile_up = options.pile_up.value_or(lhcb.pile_up);
    lhcb.velo = options.velo_pixels ? VeloReadout::pixel : VeloReadout::retina;
    return std::make_unique<LhcbSimulation>(geometry_, lhcb);
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    return make_lhcb_validation(sequence, complaints);
  }

 private:
  bool is_built_in_;
  LhcbGeometry geometry_;
};

}  // namespace

std::unique_ptr<Detector> make_lhcb(const std::filesystem::path& geometry) {
  return std::make_unique<Lhcb>(geometry);
}

}  // namespace sluice
