// What the steps of the straw finder share: an event's cells, the cuts, and a track in the making.
#pragma once

#include "device/stt/circle_fit.h"
#include "device/stt/geometry.h"
#include "device/stt/links.h"

namespace sluice::stt {

struct Cuts {
  // Without a bound, a fit in a busy event would widen as it takes cells, and so take them all.
  static constexpr float widest_scatter = 1.5F;

  float resolution;
  float scattering;
  float max_pull;
  int min_hits, min_axial_hits;

  // Of an isochrone about a circle of this length. A field of the usual size stands in for the momentum, so
  // that the true one does not change which tracks are found.
  [[nodiscard]] SLUICE_DEVICE float variance(float curvature, float length) const {
    const float per_length = square(scattering * (3e-6F + 0.015F * abs(curvature)));
    return square(resolution) + min(per_length * length * square(length), square(widest_scatter));
  }
};

struct Cell {
  float x, y, isochrone;
};

// By row of the SttHits. x and y are of a wire's middle.
struct Cells {
  static constexpr int free_axial = -1, free_skewed = -2;

  int size;
  float *x, *y;
  int* owner;  // a track, or one of those two
  const float* isochrone;
  const int *tube, *first_link, *links;
  const Straws& straws;

  [[nodiscard]] SLUICE_DEVICE Cell at(int c) const { return {x[c], y[c], isochrone[c]}; }
  [[nodiscard]] SLUICE_DEVICE const Straws::Wire& wire(int c) const { return straws.wires[tube[c]]; }
  [[nodiscard]] SLUICE_DEVICE bool is_axial(int c) const { return wire(c).dx_dz == 0 && wire(c).dy_dz == 0; }
};

// A circle that turns back within the tracker.
inline constexpr float curler_curvature = 1.F / 210;

// A circle that comes this near may be from the collision.
inline constexpr float beam_reach = 25;

// Two particles that leave the beam line back to back can lie on one circle, but are two tracks. This says
// whether a place is on the same side of the beam as the circle's own point.
class BeamSide {
 public:
  SLUICE_DEVICE explicit BeamSide(const Circle& circle) {
    if (abs(circle.lifted(0.F, 0.F, 0.F).distance) > beam_reach || abs(circle.curvature) > curler_curvature)
      return;
    x_ = circle.x;
    y_ = circle.y;
  }
  [[nodiscard]] SLUICE_DEVICE Mask holds(Float x, Float y) const { return fma(x, Float(x_), y * y_) >= 0.F; }

 private:
  float x_ = 0, y_ = 0;
};

struct Track {
  Circle circle;
  LiftedMatrix covariance;
  float variance;    // of a hit
  float begin, end;  // the paths from the circle's point to the first and last hit
  float z, slope;    // at that point, and along the path
  float rms;
  int axial_hits, skewed_hits;
};

}  // namespace sluice::stt
