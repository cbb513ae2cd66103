// A detector that gives space points, and the beam that runs through it.
#pragma once

#include <cstdint>

#include "device/common/barrel.h"
#include "stream/backend/target.h"

namespace sluice {

struct alignas(16) Surface {
  // A cylinder is about the z axis. Discs and planes are at right angles to it.
  enum Shape : int32_t { cylinder, disc, plane };  // NOLINT(performance-enum-size): gathered as words

  // The search reads the first eight words at once.
  int32_t shape;
  float position;  // a cylinder's radius, or else z
  // Its extent "along": in z for a cylinder, in y in a telescope, and otherwise in r.
  float low, high;
  float half_depth;        // no hit is farther from its position
  float thickness;         // in radiation lengths
  float error_u, error_v;  // of a hit: in the azimuth and along, or on a plane in x and y
  float left = 0, right = 0, bottom = 0, top = 0;  // of a plane, in x and y
};

struct Tracker {
  static constexpr const char* name = "tracker";
  static constexpr int max_surfaces = 100;

  // Planes without a field, which a beam passes along z. Otherwise tracks come from collisions on the z axis.
  int32_t is_telescope;
  float tesla;     // along z at the origin, or 0
  float momentum;  // that scattering is reckoned with where there is no field
  float pipe_radius, pipe_thickness;
  float beam_width, beam_length;  // the rms spread of the collisions, or of a telescope's beam
  float divergence;               // the rms slope of a telescope's beam
  float min_pt, max_d0;           // what is worth seeking here, unless a sequence says otherwise
  int32_t min_hits;
  float slack;  // how far the alignment moves any hit out of its surface
  int32_t count;
  Surface surfaces[max_surfaces];
};

// The field over that at the origin, on an even grid in r and z. Beyond the grid it is as at the edge.
struct FieldMap {
  static constexpr const char* name = "field_map";
  static constexpr bool is_optional = true;
  static constexpr int rings = 16, steps = 128;

  int32_t is_set;
  float first_z, per_r, per_z;  // the last two in cells per mm
  // Each is a + b out + (c + d out) on, where `out` and `on` run from 0 to 1 across the cell in r and z.
  struct alignas(16) Cell {
    float axial[4], radial[4];
  } cells[rings][steps];
};

// Which surfaces a track can meet in turn. The host finds that out by following helices through them.
struct Routes {
  static constexpr const char* name = "routes";
  static constexpr int bands = 16;  // equal parts of a surface's extent
  static constexpr int levels = 3;  // the next surface, the one after it, and the one after that
  static constexpr int most_choices = 8;
  enum Way : uint8_t { inwards, outwards };

  int32_t has_overlaps;  // whether any surface has a depth
  int32_t has_discs;     // or planes beside collisions
  int32_t deepest;       // the most surfaces that a track crosses
  int32_t main_depth;    // far enough out to measure a curvature, and far enough in for soft tracks
  float main_radius;     // where the sectors are cut
  float first_position;  // of a telescope's first plane
  // Every track meets surfaces in the order of this number.
  int32_t order[Tracker::max_surfaces];
  // How many surfaces a straight track from the origin has crossed before it.
  int32_t depth[Tracker::max_surfaces][bands];
  int32_t depths[Tracker::max_surfaces];  // a bit for each of those below 31
  // A byte for each surface that may come, in their order: its number plus one. A zero ends the list.
  int32_t choices[levels][2][Tracker::max_surfaces][bands][most_choices / 4];
  // The radiation lengths of a track's path between two surfaces, and between the pipe and a surface.
  float between[Tracker::max_surfaces][Tracker::max_surfaces];
  float inside[Tracker::max_surfaces];

  // With room for those of overlapping modules.
  [[nodiscard]] SLUICE_ANYWHERE int most_hits() const {
    return has_overlaps != 0 ? 2 * deepest + 4 : deepest + 2;
  }
  static constexpr int max_track_hits = 2 * Tracker::max_surfaces + 4;
};

struct BarrelGaps {
  static constexpr const char* name = "barrel_gaps";
  static constexpr bool is_optional = true;

  int extra_holes;  // that the search allows for: 1 if many channels are masked, or planes are few
};

}  // namespace sluice
