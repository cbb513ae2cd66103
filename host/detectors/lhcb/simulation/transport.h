// Follows particles through the field and the material from the collisions to the end of the UT.
#pragma once

#include <vector>

#include "host/detectors/lhcb/simulation/scifi_response.h"
#include "host/detectors/lhcb/simulation/ut_response.h"
#include "host/detectors/lhcb/simulation/velo_response.h"

namespace sluice {

// One bunch crossing before readout.
struct LhcbCrossing {
  std::vector<Vector3> collisions;
  std::vector<Particle> particles;          // mothers before their daughters
  size_t primaries = 0;                     // how many of them the collisions left undecayed
  std::vector<Flight> past_ut, past_scifi;  // those that come out of the back of each
  FiredPixels pixels;
  std::vector<StripCharge> strips;
  std::vector<FibreLight> fibres;
};

// Moves a particle by `dz` along the beam, through the fringe field.
void propagate(Flight& flight, double dz, double polarity);

class LhcbTransport {
 public:
  explicit LhcbTransport(const LhcbGeometry& geometry);

  // Follows the crossing's particles and all that they make, and fills in their signals.
  void run(LhcbCrossing& crossing, Random& random);

 private:
  struct Plane {
    enum class Kind : uint8_t { velo_module, passive, ut_layer };
    double z;
    Kind kind;
    int number;
  };

  void follow(Flight& flight, LhcbCrossing& crossing, Random& random);
  [[nodiscard]] bool passes_clear(const Plane& plane, const Flight& flight, double path) const;
  void cross_plane(const Plane& plane, Flight& flight, LhcbCrossing& crossing, Random& random);

  VeloResponse velo_;
  UtResponse ut_;
  std::vector<Plane> planes_;  // by rising z
  double polarity_;
};

}  // namespace sluice
