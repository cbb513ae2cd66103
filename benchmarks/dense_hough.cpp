#include "benchmarks/dense_hough.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sluice::baseline {
namespace {

// Of equal neighbours, the first in memory wins.
bool is_local_maximum(const int* cell, ptrdiff_t row_length) {
  for (const ptrdiff_t step : {ptrdiff_t{1}, row_length - 1, row_length, row_length + 1}) {
    if (cell[-step] >= *cell || cell[step] > *cell) return false;
  }
  return true;
}

}  // namespace

DenseHough::DenseHough(const DenseHoughSettings& settings)
    : settings_(settings),
      bin_width_(2 * settings.reach / static_cast<float>(settings.bins)),
      plane_size_(static_cast<size_t>(settings.bins) * settings.bins),
      voters_(static_cast<size_t>(settings.sectors) * settings.slices),
      votes_(plane_size_ * voters_.size()) {}

std::vector<Circle> DenseHough::find(std::span<const hough::Hit> hits) {
  for (std::vector<hough::Hit>& voters : voters_) voters.clear();
  for (const hough::Hit& hit : hits) voters_[plane_of(hit)].push_back(hit);
  std::vector<Circle> circles;
  // Plane by plane, so that each comes from memory once and not three times.
  for (size_t p = 0; p < voters_.size(); ++p) {
    int* plane = &votes_[p * plane_size_];
    std::fill_n(plane, plane_size_, 0);
    for (const hough::Hit& hit : voters_[p]) vote(hit, plane);
    collect_maxima(plane, circles);
  }
  return circles;
}

size_t DenseHough::plane_of(const hough::Hit& hit) const {
  const auto part = [](double share, int parts) {
    return std::clamp(static_cast<int>(share * parts), 0, parts - 1);
  };
  const double phi = std::atan2(hit.y, hit.x), theta = std::atan2(std::hypot(hit.x, hit.y), hit.z);
  return part(phi / (2 * std::numbers::pi) + 0.5, settings_.sectors) * settings_.slices +
         part(theta / std::numbers::pi, settings_.slices);
}

// The line is 2 A x + 2 B y = x^2 + y^2. A steep one is followed in B, as steps in A would leave gaps.
void DenseHough::vote(const hough::Hit& hit, int* plane) const {
  const ptrdiff_t bins = settings_.bins;
  const bool steep = std::abs(hit.x) > std::abs(hit.y);
  const float along = steep ? hit.y : hit.x, across = steep ? hit.x : hit.y;
  const ptrdiff_t along_stride = steep ? 1 : bins, across_stride = steep ? bins : 1;
  // In bins, at the middle of each step.
  const float slope = -along / across, middle = static_cast<float>(bins) / 2;
  const float first =
      (hit.x * hit.x + hit.y * hit.y) / (2 * across * bin_width_) + middle + slope * (0.5F - middle);
  for (int step = 0; step < bins; ++step) {
    const float bin = first + slope * static_cast<float>(step);
    if (bin >= 0 && bin < 2 * middle) ++plane[step * along_stride + static_cast<int>(bin) * across_stride];
  }
}

void DenseHough::collect_maxima(const int* plane, std::vector<Circle>& circles) const {
  const ptrdiff_t bins = settings_.bins;
  const int min_votes = settings_.min_votes;
  const auto centre = [&](int bin) {
    return (static_cast<float>(bin) + 0.5F) * bin_width_ - settings_.reach;
  };
  for (int i = 1; i + 1 < bins; ++i) {
    const int* row = plane + i * bins;
    // This vectorises, and dismisses most rows.
    int high_cells = 0;
    for (int j = 0; j < bins; ++j) high_cells += row[j] >= min_votes ? 1 : 0;
    if (high_cells == 0) continue;
    for (int j = 1; j + 1 < bins; ++j) {
      if (row[j] < min_votes || !is_local_maximum(row + j, bins)) continue;
      const Circle circle{centre(i), centre(j), row[j]};
      if (std::hypot(circle.a, circle.b) >= settings_.min_radius) circles.push_back(circle);
    }
  }
}

}  // namespace sluice::baseline
