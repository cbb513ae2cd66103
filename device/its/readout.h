// Sluice's banks for a barrel tracker such as ALICE's ITS. Lengths are in mm.
#pragma once

#include <cstdint>

namespace sluice::its {

inline constexpr int layers = 7;
inline constexpr uint8_t bank_version = 1;

// An array of Cluster, which goes on under sources 1, 2 and so on. Every bank but the last is full.
// A cluster's name is its place in that array.
inline constexpr uint8_t cluster_bank = 201;
inline constexpr int clusters_per_bank = 2000;

struct Cluster {
  int32_t layer;
  float x, y, z;
  float var_u, var_z, cov_uz;  // in the sensor's plane
  float alpha;                 // the azimuth of the sensor's outward normal
};

// In place of those, an array of Pixel that goes on in the same way. Pixels rise strictly by layer, sensor,
// column and row. Clusters are numbered in the order of their first pixels.
inline constexpr uint8_t pixel_bank = 205;
inline constexpr int pixels_per_bank = 8000;

struct alignas(4) Pixel {
  uint16_t layer, sensor, column, row;
};

// One bank of source 0, with an array of Vertex: the collisions that the input names.
inline constexpr uint8_t vertex_bank = 202;

struct Vertex {
  float x, y, z;
};

// No coordinate is farther from the origin.
inline constexpr float max_coordinate = 1e5F;

}  // namespace sluice::its
