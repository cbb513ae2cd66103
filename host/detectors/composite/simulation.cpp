#include "host/detectors/composite/simulation.h"

#include <xxhash.h>

#include "host/detectors/barrel/simulation.h"
#include "host/detectors/its/simulation/simulation.h"
#include "host/detectors/stt/geometry.h"
#include "host/io/barrel_file.h"
#include "host/io/mdf/simulation_bank.h"

namespace sluice {
namespace {

LhcbSimulationOptions with_composite_pile_up(const LhcbSimulationOptions& options) {
  check_mean_pile_up(options.pile_up, CompositeSimulation::max_pile_up);
  return options;
}

// The tubes are made for a few tracks, and all the particles of a crossing would fire a fifth of them.
bool is_kept_from_straws(const Particle& particle) {
  constexpr double min_pt = 800, max_slope = 2;
  const double pt = std::sqrt(perp2(particle.momentum));
  return pt < min_pt || std::abs(particle.momentum.z) > max_slope * pt;
}

void drop_particles(std::vector<Collision>& collisions, bool (*is_dropped)(const Particle&)) {
  for (Collision& collision : collisions) std::erase_if(collision.particles, is_dropped);
  std::erase_if(collisions, [](const Collision& collision) { return collision.particles.empty(); });
}

}  // namespace

uint64_t fingerprint(const CompositeGeometry& geometry) {
  const std::array parts{fingerprint(geometry.lhcb), fingerprint(geometry.its), fingerprint(geometry.points),
                         fingerprint(*geometry.straws)};
  return XXH3_64bits(parts.data(), sizeof parts);
}

CompositeSimulation::CompositeSimulation(const CompositeGeometry& geometry,
                                         const LhcbSimulationOptions& options)
    : SimulatedEvents(options.events),
      seed_(options.seed),
      fingerprint_(fingerprint(geometry)),
      lhcb_(geometry.lhcb, with_composite_pile_up(options)),
      its_(geometry.its),
      points_(geometry.points),
      straws_(*geometry.straws, {.adjustments = options.adjustments}) {}

RawEvent CompositeSimulation::event(uint64_t index) {
  constexpr uint64_t barrel_stream = uint64_t{1} << 61;  // apart from LHCb's streams
  banks_.clear();
  lhcb_.append_event(banks_, index, generator);

  Random random(seed_, index ^ barrel_stream);
  std::vector<Collision> collisions = lhcb_.generated();
  drop_particles(collisions, is_unseen_in_silicon);
  const Adjustments& adjustments = lhcb_.options().adjustments;
  its::append_event(banks_, its_, collisions, random, adjustments.part("its"));
  hough::append_event(banks_, points_, collisions, random, adjustments.part("barrel"));
  drop_particles(collisions, is_kept_from_straws);
  straws_.append_event(banks_, collisions, random);
  append_bank(banks_, simulation_bank(fingerprint_));
  return {banks_, lhcb_.options().run};
}

}  // namespace sluice
