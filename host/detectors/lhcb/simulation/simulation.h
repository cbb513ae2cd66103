// A fast simulation of minimum-bias crossings in LHCb, as raw banks with truth.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/detectors/adjustments.h"
#include "host/detectors/lhcb/geometry.h"
#include "host/detectors/lhcb/simulation/downstream.h"
#include "host/detectors/lhcb/simulation/ecal_response.h"
#include "host/detectors/lhcb/simulation/muon_response.h"
#include "host/detectors/lhcb/simulation/transport.h"
#include "host/detectors/lhcb/truth.h"
#include "host/simulation/signal_decays.h"
#include "host/simulation/simulated_events.h"

namespace sluice {

enum class VeloReadout : uint8_t { retina, pixel };

struct LhcbSimulationOptions {
  static constexpr double max_pile_up = 1000;

  uint64_t seed = 1;
  uint64_t events = 1000;
  double pile_up = 7.6;  // mean collisions per crossing, elastic ones included
  VeloReadout velo = VeloReadout::retina;
  SignalChoice signal{};
  bool is_recorded = false;  // the banks have the versions that the detector writes
  uint32_t run = 1;
  Adjustments adjustments{};
};

class LhcbSimulation : public SimulatedEvents {
 public:
  // Throws ConfigurationError if the pile-up is not between 0 and max_pile_up, or the geometry lacks the
  // cabling of recorded banks.
  LhcbSimulation(const LhcbGeometry& geometry, const LhcbSimulationOptions& options);

  // Its ODIN number is `index` + 1.
  RawEvent event(uint64_t index) override;
  // The same without the geometry's fingerprint.
  void append_event(std::vector<std::byte>& banks, uint64_t index, GeneratorInput& input);
  // The last event before it met the detector, as the final particles of each collision.
  [[nodiscard]] std::vector<Collision> generated() const;
  [[nodiscard]] const LhcbSimulationOptions& options() const { return options_; }

 private:
  // Returns the name of the generator's signal, if it marks one.
  std::string generate(uint64_t index, bool marks_signal, Random& random);
  Vector3 add_vertex(Random& random);
  void add_collision(uint64_t index, Random& random);
  void embed(const DecayTree& decay, uint64_t index, Random& random);
  [[nodiscard]] SignalMark mark_signal(const LhcbTruth& truth, const std::string& decay) const;

  LhcbGeometry geometry_;
  LhcbSimulationOptions options_;
  uint64_t fingerprint_;
  LhcbTransport transport_;
  DownstreamTransport downstream_;
  std::optional<EcalResponse> ecal_;  // if the geometry has one
  std::optional<MuonResponse> muon_;
  std::vector<Particle> generated_;  // the first of the crossing's
  GeneratorInput* input_ = nullptr;  // of the event under way
  LhcbCrossing crossing_;
};

}  // namespace sluice
