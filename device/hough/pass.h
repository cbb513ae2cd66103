// What one pass of the search looks for, and the odds by which it judges a track.
#pragma once

#include <cstdint>

namespace sluice::hough {

struct Pass {
  enum Kind : uint8_t {
    prompt,     // from the beam line
    displaced,  // from elsewhere
    stubs       // that end after two surfaces, and are borne out by overlapping modules in the first
  };

  Kind kind;
  float max_curvature, max_z0;  // in a telescope, both are the largest slope
  float d0;                     // how far they typically miss the beam line
  float vote_width;             // half a box, in standard deviations
  float most_voters;            // a pivot is passed over if a window is expected to hold more hits
  float free_share;             // of the hits, which earlier passes are expected to leave
};

struct Round {
  int number;
  Pass pass;
  int depth;             // of its pivots
  bool takes_cylinders;  // or only discs
  float allowed;         // the hits that the sector may try in all its rounds
};

// A score is the logarithm of how much likelier a track's hits are on a helix than by chance at the local
// density of hits. So one threshold serves a sparse event and a crowded one, a short track and a long one.
// These parts of it were tuned on simulated TrackML events.
namespace odds {

inline constexpr float seed = 4, stub = 6;  // at the start, less the logarithm of the pivot's doublets
inline constexpr float hopeless = -1;
inline constexpr float disc_twin = 3, cylinder_twin = 5;  // at most. A cylinder's says more of the direction
// The most that it costs to end early, to start late, to start far along the beam, and to miss the beam line.
inline constexpr float stop = 1.75F, late_start = 4.5F, far_z0 = 4, miss = 5, expected_miss = 1;
// On top of that, since the innermost surfaces have the most chance hits and few gaps.
inline constexpr float any_late_start = 2;
// A hit that a better track takes costs its gain, but no less than the first, and the second on top.
inline constexpr float least_lost = 3, lost = 1;

}  // namespace odds
}  // namespace sluice::hough
