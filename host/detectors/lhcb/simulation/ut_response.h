// The charge that particles and noise leave on the UT's strips.
#pragma once

#include <array>
#include <vector>

#include "host/detectors/lhcb/geometry.h"
#include "host/simulation/interactions.h"

namespace sluice {

struct StripCharge {
  int sector, strip;
  int particle;   // Particle::none for noise
  double charge;  // in units of a fast particle's at normal incidence
};

// The sensors next to the beam pipe are cut out to this radius, which the geometry files do not give.
inline constexpr double ut_hole_radius = 33.4;

class UtResponse {
 public:
  explicit UtResponse(const LhcbGeometry& geometry);

  [[nodiscard]] double layer_z(int layer) const { return layer_z_[layer]; }

  // Takes a charged particle that stands at the layer's z through its sensors.
  void cross_layer(int layer, const Flight& flight, Random& random, std::vector<StripCharge>& strips) const;

  static void add_noise(Random& random, std::vector<StripCharge>& strips);

 private:
  struct Span {
    int sector;
    double min_y, max_y;
  };
  struct Stave {
    int side, number;
    double min_x, max_x;  // at y = 0
    double depth;         // the farthest that a sector lies from the layer's z
    std::vector<Span> sectors;
  };

  void cross_sector(int index, const Flight& flight, const Vector3& slopes, Random& random,
                    std::vector<StripCharge>& strips) const;

  std::array<UtSector, ut::sectors> sectors_;
  std::array<double, ut::layers> layer_z_{};
  std::array<std::vector<Stave>, ut::layers> staves_;
};

}  // namespace sluice
