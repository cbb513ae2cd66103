// One particle on its way through a barrel of straw tubes, in a uniform field along z.
#pragma once

#include "host/detectors/stt/simulation/grid.h"
#include "host/simulation/interactions.h"

namespace sluice::stt {

// One passage through a tube, where it is closest to the wire.
struct Crossing {
  int tube;
  double distance;
  Vector3 position;
};

enum class Matter : uint8_t {
  none,  // exact helices, and no decays
  all,   // the tubes, a beam pipe and a vertex detector inside, and a radiator outside
};

class Transport {
 public:
  // The field may be 0 or negative. Keeps no reference to the geometry.
  Transport(const Straws& straws, double tesla, Matter matter = Matter::all);

  // The tubes that the particle crosses, in order. Appends what it makes to `made`, with `index` as their
  // mother.
  std::vector<Crossing> follow(Particle particle, int index, Random& random,
                               std::vector<Particle>& made) const;
  // The same without its secondaries.
  std::vector<Crossing> follow(const Particle& particle, Random& random) const;

 private:
  struct Shell {
    double radius;
    Material material;
  };
  class Step;

  [[nodiscard]] bool has_left(const Flight& flight) const;
  [[nodiscard]] Material shells_between(const Vector3& from, const Flight& flight) const;

  TubeGrid grid_;
  double tube_radius_, tesla_;
  Matter matter_;
  std::vector<Shell> shells_;
};

}  // namespace sluice::stt
