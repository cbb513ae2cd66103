// The pixels that fire in a barrel's sensors, and the clusters that they make.
#pragma once

#include <vector>

#include "device/its/sensor.h"
#include "host/detectors/adjustments.h"
#include "host/detectors/its/truth.h"
#include "host/simulation/random.h"

namespace sluice::its {

struct FiredPixel {
  Pixel pixel;
  int32_t particle;
};

class Response {
 public:
  Response(const Barrel& barrel, Random& random, const Adjustments::Part& conditions)
      : state(conditions), barrel_(barrel), random_(random) {}

  // A particle crosses a sensor at (u, z) from its middle.
  void cross(int layer, int sensor, double u, double z, int32_t particle);
  void add_noise(int lead_collisions);
  // Each pixel once, in the order of the readout.
  std::vector<FiredPixel> read_out();

  const Adjustments::Part& state;

 private:
  void add_noisy_sources();
  void deposit(int layer, int sensor, double u, double z, int32_t particle);

  const Barrel& barrel_;
  Random& random_;
  std::vector<FiredPixel> fired_;
};

// For each cluster, as the decoder numbers them, one of the pixels of the particle that fired most of it.
std::vector<FiredPixel> cluster_owners(const std::vector<FiredPixel>& sorted);

}  // namespace sluice::its
