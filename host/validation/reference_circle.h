// A plain chi-squared circle fit, in double precision and without scattering, to compare tracks with.
#pragma once

#include <optional>
#include <span>

namespace sluice {

struct MeasuredPoint {
  double x, y, error;
};

struct ReferenceCircle {
  double radius;
  double phi;  // the direction where it is nearest to the origin
};

// Minimises the points' distances from the circle over their errors. They are those of a track that leaves
// from near the origin, in any order. Nothing if there are too few, or the fit does not settle.
std::optional<ReferenceCircle> fit_reference_circle(std::span<const MeasuredPoint> points,
                                                    bool through_origin);

}  // namespace sluice
