#pragma once

#include "stream/collection.h"

namespace sluice {

// The particles that lines cut on, whichever tracker made them.
SLUICE_COLLECTION(FittedTracks, "fitted_tracks",
                  (int32_t, velo_track, "",
                   "The row of its VELO track. This table has a row for each VELO-UT or long track."),
                  (int32_t, charge, "", "1 or -1."),
                  (float, p, "MeV", "The momentum, and its transverse part."), (float, pt, "MeV"),
                  (float, eta, "", "The pseudorapidity."), (float, phi, "rad", "The azimuth."),
                  (float, x, "mm", "Its point nearest the beam line."), (float, y, "mm"), (float, z, "mm"),
                  (float, tx, "", "Its slopes dx/dz and dy/dz there."), (float, ty),
                  (float, var_position, "mm^2", "The variance of x, and also of y."),
                  (float, covariance, "mm", "The covariance of x and tx, and also of y and ty."),
                  (float, var_slope, "", "The variance of tx, and also of ty."),
                  (float, chi2, "", "The chi2 of the fit, per degree of freedom."),
                  (float, cost, "", "The cost of its match to the UT or the SciFi."),
                  (int32_t, vertex, "",
                   "The row of the primary vertex that it misses least, or -1 if there is none."),
                  (float, ip, "mm", "How far it misses that vertex, or 0."),
                  (float, ip_chi2, "", "The chi2 of that distance, or 0."),
                  (float, var_qop, "1/MeV^2", "The variance of the charge over the momentum."),
                  (int32_t, is_muon, "", "As in `long_tracks`, or 0 if nothing has measured it."),
                  (float, muon_chi2), (float, energy_over_p));

SLUICE_COLLECTION(
    TwoTrackVertices, "two_track_vertices",
    (int32_t, first, "", "The rows of its two tracks in `fitted_tracks`."), (int32_t, second),
    (int32_t, vertex, "", "The row of its primary vertex."),
    (int32_t, charge, "", "The sum of the two charges."), (float, x, "mm", "Where the tracks meet."),
    (float, y, "mm"), (float, z, "mm"), (float, chi2, "", "The chi2 of that, with one degree of freedom."),
    (float, pt, "MeV", "The transverse momentum of the pair."),
    (float, mass, "MeV", "Its mass, if both are pions."),
    (float, corrected_mass, "MeV",
     "The mass with an allowance for unseen particles, from the momentum across the line of flight."),
    (float, flight, "mm", "The distance from the primary vertex."),
    (float, flight_chi2, "", "The chi2 of that distance."),
    (float, eta, "", "The pseudorapidity of the line of flight."),
    (float, min_pt, "MeV", "The lower pT of the two tracks."),
    (float, min_ip_chi2, "", "Their lower `ip_chi2`."), (float, max_cost, "", "Their higher `cost`."),
    (float, max_track_chi2, "", "Their higher `chi2`."));

SLUICE_COLLECTION(
    DecayCandidates, "decay_candidates",
    (float, mass, "MeV", "With the daughters' masses that the decay names."),
    (float, corrected_mass, "MeV",
     "The mass with an allowance for unseen particles, from the momentum across the line of flight."),
    (float, p, "MeV", "The momentum, and its transverse part."), (float, pt, "MeV"),
    (float, eta, "", "The pseudorapidity of the momentum."),
    (int32_t, charge, "", "The sum of the daughters' charges."),
    (int32_t, sign, "",
     "1 for the decay as it is written, -1 for its conjugate, and 0 if it could be either."),
    (int32_t, first, "",
     "The rows of the daughters in the decay's order, among the tracks or an earlier decay's candidates, or "
     "-1."),
    (int32_t, second), (int32_t, third), (int32_t, fourth), (float, x, "mm", "Where the daughters meet."),
    (float, y, "mm"), (float, z, "mm"),
    (float, chi2, "",
     "The chi2 of that, with 1, 3 or 5 degrees of freedom for two, three or four daughters."),
    (float, doca, "mm", "The largest distance at which two daughters pass each other."),
    (int32_t, vertex, "",
     "The row of the primary vertex that it points back to. Without any it is -1, and the next eight are 0."),
    (float, ip, "mm", "How far its line misses that vertex, and the chi2 of that."), (float, ip_chi2),
    (float, dira, "", "The cosine of the angle between its momentum and its line of flight."),
    (float, flight, "mm", "The distance from the primary vertex, and its chi2."), (float, flight_chi2),
    (float, flight_eta, "", "The pseudorapidity of the line of flight."),
    (float, lifetime, "ps", "The proper time, negative if it flew backwards, and the chi2 of that from 0."),
    (float, lifetime_chi2), (float, score, "", "What the network in the cuts gave, or 0."),
    (float, tx, "", "Its slopes dx/dz and dy/dz."), (float, ty),
    (float, var_position, "mm^2", "Its errors as a track, as in `fitted_tracks`."), (float, covariance, "mm"),
    (float, var_slope));

}  // namespace sluice
