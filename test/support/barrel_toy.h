// Pions in a barrel of flat, tilted sensors, in double precision and with none of the filter's formulae.
#pragma once

#include <array>
#include <random>

#include "device/common/barrel.h"
#include "device/its/readout.h"

namespace sluice::test {

// At the vertex: dca_xy, dca_z, azimuth, tan lambda and q / pT.
using Helix = std::array<double, 5>;
using ToyHits = std::array<its::Cluster, its::layers>;

class BarrelToy {
 public:
  static constexpr its::Vertex vertex{0.05F, -0.03F, 12};
  static constexpr float mass = 139.57F;
  static constexpr float energy_loss = 50;

  struct Fit {
    Helix value, variance;
    double chi2;
  };

  explicit BarrelToy(unsigned seed);

  // From the vertex, and evenly spread in the logarithm of pT.
  Helix draw(double min_pt, double max_pt);
  // With Gaussian scattering and cluster errors, and the mean energy loss.
  ToyHits shoot(const Helix& helix);
  // The same path without material or errors.
  [[nodiscard]] ToyHits ideal(const Helix& helix) const;
  // Least squares over the helix and two scattering angles in each layer, from numerical derivatives.
  [[nodiscard]] Fit fit(const ToyHits& hits, const Helix& start) const;

  Barrel barrel;

 private:
  double uniform(double from, double to);
  double gaussian();

  std::mt19937 random_;
};

}  // namespace sluice::test
