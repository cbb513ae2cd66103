// LHCb's material up to the SciFi. The amounts are effective ones, set so that scattering and the
// numbers of secondaries come out as in the collaboration's full simulation.
#pragma once

#include <array>

#include "host/simulation/interactions.h"

namespace sluice::lhcb_material {

// The RF foil that parts the VELO from the beam's vacuum. Its corrugations make it about as thick
// to every track, so it is a cylinder that counts the same at any angle.
inline constexpr double foil_radius = 4.5;
inline constexpr double foil_begin_z = -350, foil_end_z = 800;
inline constexpr Material foil{0.007, 0.003};

// Farther out the foil winds between the modules, and a track meets a fold at some of them.
inline constexpr double fold_chance = 0.45;
inline constexpr Material fold{0.016, 0.006};

// A sensor with its chips and its share of the cooling plate.
inline constexpr Material velo_sensor{0.01, 0.0028};

inline constexpr Material ut_layer{0.016, 0.008};

inline constexpr Material scifi_layer{0.011, 0.005};
inline constexpr Material half_of_the_air{0.009, 0.004};  // in the magnet
inline constexpr Material grazed_pipe{0.05, 0.05};        // for a particle that the magnet bends out of it

// A sheet across the beam, open inside the beam pipe and with a ring of extra material at its wall.
struct Wall {
  double z;
  Material sheet;
  double pipe_inner_radius, pipe_outer_radius;
  Material pipe;
};

inline constexpr std::array<Wall, 9> walls{{
    {790, {0.080, 0.003}, 45, 45, {}},               // the modules' supports and the end of the foil's box
    {860, {0.030, 0.004}, 12, 40, {0.05, 0.012}},    // the VELO's exit window
    {980, {0.030, 0.003}, 22, 30, {0.15, 0.05}},     // bellows, and the entrance to RICH1
    {1200, {0.020, 0.003}, 27, 33, {0.05, 0.04}},    // its gas
    {1500, {0.015, 0.003}, 34, 41, {0.05, 0.04}},    // its gas
    {1800, {0.015, 0.003}, 41, 49, {0.05, 0.04}},    // its gas
    {1980, {0.015, 0.006}, 46, 54, {0.03, 0.03}},    // its mirror
    {2240, {0.020, 0.007}, 25, 58, {0.02, 0.015}},   // its exit window, and the UT's box
    {2480, {0.003, 0.001}, 24.5, 28, {0.20, 0.15}},  // the air and the beam pipe within the UT
}};

}  // namespace sluice::lhcb_material
