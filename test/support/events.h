// Raw events for tests: simulated, read from a file, or made hit by hit.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "host/detectors/lhcb/simulation/simulation.h"
#include "host/simulation/three_vector.h"

namespace sluice::test {

using Event = std::vector<std::byte>;
using Events = std::vector<Event>;
using Ids = std::vector<uint32_t>;

const LhcbGeometry& nominal_geometry();

// All the events of a source.
Events drain(EventSource&& source);
// With the nominal geometry.
Events simulated(const LhcbSimulationOptions& options);
// Throws if the file is damaged.
Events read_events(const std::filesystem::path& file);
void write_events(const std::filesystem::path& file, const Events& events);

struct OwnedBank {
  int type, version, source;
  std::vector<std::byte> payload;
};
std::vector<OwnedBank> split(const Event& event);
Event join(const std::vector<OwnedBank>& banks);

template <class Word>
std::vector<std::byte> bytes_of(const std::vector<Word>& words) {
  const Bytes bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

// Where a particle is at each z that it reaches.
using Path = std::function<std::optional<Vector3>(double z)>;

Path straight(Vector3 origin, double tx, double ty, bool backward = false);
// Through the fringe field, without scattering. `qop` is in 1/MeV.
Path bent(Vector3 origin, double tx, double ty, double qop);

// The words of one event's banks, for the nominal geometry. An event has retina clusters or pixels.
struct Readout {
  std::map<int, std::vector<uint32_t>> retina, pixels;  // by sensor
  std::map<int, std::vector<uint16_t>> ut;              // by board

  // Positions are in quarters of a pixel or strip. These return the hit's LHCbID.
  uint32_t add_cluster(int sensor, int column_quarters, int row_quarters);
  uint32_t add_strip(const UtSector& sector, int quarters);
  void add_super_pixel(int sensor, int column, int row, int fired);

  // One hit per module pair, or with `overlaps` one per sensor crossed. The IDs are sorted.
  Ids cross_velo(const Path& path, bool overlaps = false);
  // One hit per layer, but for `dead_layer`.
  Ids cross_ut(const Path& path, int dead_layer = -1);

  [[nodiscard]] Event event() const;
};

}  // namespace sluice::test
