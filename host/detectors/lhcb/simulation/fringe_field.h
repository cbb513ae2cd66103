// The field of LHCb's dipole where it leaks into the VELO and the UT.
#pragma once

#include <array>

#include "host/simulation/three_vector.h"

namespace sluice {

// MeV of sideways momentum that a unit charge gains per tesla millimetre.
inline constexpr double kick_per_tesla_mm = 0.299792458;

// In tesla, for polarity +1 and z from -0.3 to 2.7 m. On the axis it is a quartic in z, fitted to the
// detector's field tables and to how far its tracks bend. Maxwell's equations give the terms in y.
constexpr Vector3 fringe_field(const Vector3& position) {
  constexpr std::array<double, 5> c{0.0059, 0.0155, 0.0376, -0.0451, 0.0149};
  constexpr double metres_per_mm = 1e-3;
  const double y = position.y * metres_per_mm;
  const double z = position.z * metres_per_mm;
  if (z < 0) return {0, c[0], 0};  // the tables begin at z = 0
  const double on_axis = c[0] + z * (c[1] + z * (c[2] + z * (c[3] + z * c[4])));
  const double gradient = c[1] + z * (2 * c[2] + z * (3 * c[3] + z * 4 * c[4]));
  const double half_curvature = c[2] + z * (3 * c[3] + z * 6 * c[4]);
  return {0, on_axis - y * y * half_curvature, y * gradient};
}

}  // namespace sluice
