// Sluice's banks for a layered calorimeter such as CMS's HGCAL. Numbers keep the units of the input.
#pragma once

#include <cstdint>

namespace sluice::calorimeter {

inline constexpr uint8_t bank_version = 1;
inline constexpr int max_layers = 100;
inline constexpr double mm_per_unit = 10;  // where hits meet a geometry or conditions
inline constexpr int max_points = 16'000'000;

// An array of Hit, which goes on under sources 1, 2 and so on. Every bank but the last is full.
inline constexpr uint8_t hit_bank = 206;
inline constexpr int hits_per_bank = 4000;

struct Hit {
  float x, y;
  float weight;
  int32_t layer;
};

// Within these, no squared distance and no density overflows.
inline constexpr float max_coordinate = 1e15F;
inline constexpr float max_weight = 1e25F;

// Hits with other than two coordinates, or with layers of any number, come with an array of floats that goes
// on in the same way. The first is the number of coordinates, and then each hit has those beyond x and y.
inline constexpr uint8_t coordinate_bank = 226;
inline constexpr int coordinates_per_bank = 16000;
inline constexpr int max_dimensions = 10;
inline constexpr int coordinates_per_point = 4;  // that the limit on points makes room for

// In place of hits, an array of LayerCluster that goes on in the same way. Lengths are in cm.
inline constexpr uint8_t layer_cluster_bank = 207;
inline constexpr int layer_clusters_per_bank = 1600;
inline constexpr int max_layer_clusters = 4'000'000;

struct LayerCluster {
  float x, y, z;
  float eta, phi, r_over_absz;
  float radius;  // not negative, nor is r_over_absz
  float energy;
  int32_t layer;
  int32_t is_silicon;  // 0 or 1
};

// No length, eta or r_over_absz of a layer cluster is larger, and phi is within a turn of zero.
inline constexpr float max_length = 1e5F;
inline constexpr float max_phi = 6.2832F;

}  // namespace sluice::calorimeter
