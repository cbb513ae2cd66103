#pragma once

#include "stream/collection.h"

namespace sluice {

// One row for each VELO-UT track: its state nearest the beam line, as in VeloTracks, and its impact parameter
// to the primary `vertex` that it misses least. Without any vertex, that is -1 and `ip` and `ip_chi2` are 0.
// `chi2` is per degree of freedom, and `cost` is that of the match to the UT.
SLUICE_COLLECTION(FittedTracks, "fitted_tracks", (int32_t, velo_track), (int32_t, charge), (float, p),
                  (float, pt), (float, eta), (float, phi), (float, x), (float, y), (float, z), (float, tx),
                  (float, ty), (float, var_position), (float, covariance), (float, var_slope), (float, chi2),
                  (float, cost), (int32_t, vertex), (float, ip), (float, ip_chi2));

// Two fitted tracks that meet away from their primary `vertex`. Both are taken for pions. The corrected mass
// makes up for the momentum across the flight that other particles took. `eta` is of the flight, and those
// with `min_` are the lower of the two tracks'.
SLUICE_COLLECTION(TwoTrackVertices, "two_track_vertices", (int32_t, first), (int32_t, second),
                  (int32_t, vertex), (int32_t, charge), (float, x), (float, y), (float, z), (float, chi2),
                  (float, pt), (float, mass), (float, corrected_mass), (float, flight), (float, flight_chi2),
                  (float, eta), (float, min_pt), (float, min_ip_chi2), (float, max_cost),
                  (float, max_track_chi2));

}  // namespace sluice
