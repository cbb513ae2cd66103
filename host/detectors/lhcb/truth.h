// Simulation truth, as banks 32 and 33 hold it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

namespace bank {
inline constexpr uint8_t truth_particles = 32, truth_vertices = 33;
}  // namespace bank

struct TruthParticle {
  uint32_t key = 0;
  int32_t pdg = 0;
  float p = 0, pt = 0, eta = 0, phi = 0;
  float x = 0, y = 0, z = 0;
  bool is_long = false, is_down = false, has_velo = false, has_ut = false, has_scifi = false;
  bool from_b = false, from_charm = false, from_strange = false, from_signal = false;
  int32_t mother_key = 0, mother_pdg = 0, ancestor_key = 0, ancestor_pdg = 0;
  float ancestor_pt = 0, ancestor_lifetime = 0;
  float charge = 0;
  std::vector<uint32_t> velo_hits, ut_hits, scifi_hits;  // LHCbIDs

  bool operator==(const TruthParticle&) const = default;
};

struct TruthVertex {
  int32_t particles = 0;  // charged, above 100 MeV, with a VELO track, straight from this vertex
  double x = 0, y = 0, z = 0;

  bool operator==(const TruthVertex&) const = default;
};

inline bool is_reconstructible(const TruthVertex& vertex) { return vertex.particles >= 4; }

struct LhcbTruth {
  std::vector<TruthParticle> particles;
  std::vector<TruthVertex> vertices;

  bool operator==(const LhcbTruth&) const = default;
};

// Nothing if the event has no truth banks. Throws std::runtime_error with the cause if they are malformed.
std::optional<LhcbTruth> read_truth(Bytes banks);

void append_truth(std::vector<std::byte>& banks, const LhcbTruth& truth);

}  // namespace sluice
