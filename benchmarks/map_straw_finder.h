// The straw track finder of J. Schumann, "Acceleration of the PndSttCellTrackFinder by implementing on a GPU"
// (2015), with the containers of its CPU version. It fits to the tubes' centres.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "benchmarks/riemann_circle.h"
#include "device/stt/geometry.h"
#include "device/stt/readout.h"

namespace sluice::baseline {

// All by tube id.
struct StrawStates {
  std::map<int, std::vector<int>> neighbours;  // of every cell: the fired ones, so their number is its degree
  std::map<int, int> tracklet;                 // of cells with a degree of 1 or 2
  std::map<int, std::set<int>> touching;       // of cells with more
};

struct StrawCandidate {
  std::set<int> tubes;
  std::optional<RiemannCircle> circle;  // in cm
};

struct StrawEvent {
  StrawStates states;
  std::vector<StrawCandidate> candidates;
  bool reached_bound = false;  // some chains were not tried
};

class MapStrawFinder {
 public:
  static constexpr int max_chain_steps = 10'000;  // in an event

  // Refers to the geometry.
  explicit MapStrawFinder(const Straws& straws);

  // The hits must be of tubes that exist.
  [[nodiscard]] StrawStates run_automaton(std::span<const stt::Isochrone> hits) const;
  [[nodiscard]] StrawEvent find(std::span<const stt::Isochrone> hits) const;

 private:
  const Straws& straws_;
  int first_layer_ = UINT8_MAX;
};

}  // namespace sluice::baseline
