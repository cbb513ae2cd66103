// The dense Hough transform of L. Rinaldi et al., "GPGPU for track finding in High Energy Physics" (Pisa,
// 2014).
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "device/hough/readout.h"

namespace sluice::baseline {

// Through the beam line, about (a, b).
struct Circle {
  float a, b;
  int votes;
};

// The matrix is the paper's. The rest suits barrel12.
struct DenseHoughSettings {
  int sectors = 4, slices = 16;  // in a hit's phi and theta, seen from the origin
  int bins = 1024;               // in A and in B
  float reach = 4000;            // A and B go from minus this to this, in mm
  float min_radius = 333;        // the lines of all hits crowd near the origin
  int min_votes = 6;
};

class DenseHough {
 public:
  explicit DenseHough(const DenseHoughSettings& settings = {});

  // The local maxima of every sector and slice. The hits must be finite.
  std::vector<Circle> find(std::span<const hough::Hit> hits);

 private:
  [[nodiscard]] size_t plane_of(const hough::Hit& hit) const;
  void vote(const hough::Hit& hit, int* plane) const;
  void collect_maxima(const int* plane, std::vector<Circle>& circles) const;

  DenseHoughSettings settings_;
  float bin_width_;
  size_t plane_size_;
  std::vector<std::vector<hough::Hit>> voters_;  // by sector and slice
  std::vector<int> votes_;                       // by sector, slice, A and B
};

}  // namespace sluice::baseline
