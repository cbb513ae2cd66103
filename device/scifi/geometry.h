// The SciFi's fixed numbers, and its geometry as kernels use it.
#pragma once

#include "stream/backend/scalar.h"

namespace sluice {
namespace scifi {

// Three stations, each with two stereo layers between two x layers.
inline constexpr int layers = 12;
SLUICE_ANYWHERE constexpr bool is_stereo(int layer) { return layer % 4 == 1 || layer % 4 == 2; }

// A channel's number has 7 bits for its place in a photodetector, 2 for that one's in a mat, 5 for the mat's
// in a quarter, and 2 for the quarter. Quarters 2 and 3 are above the beam. Mats and layers follow from that.
inline constexpr int first_channel = 4 << 16, mats = 128 * layers;
template <class I>
SLUICE_ANYWHERE constexpr I mat_of(I channel) {
  return (channel - first_channel) >> 9;
}
// The distance across its mat. `half` is 1 for a cluster between this channel and the next.
template <class I, class F>
SLUICE_DEVICE F across_mat(I channel, I half, F half_pitch, F gap, F sipm_pitch) {
  return fma(to_float(((channel & 127) << 1) + half + 1), half_pitch,
             fma(to_float(channel >> 7 & 3), sipm_pitch, to_float(channel >> 6 & 1) * gap));
}
inline constexpr float half_width = 3250;  // no fibre is farther out

inline constexpr uint8_t bank = 64;
inline constexpr int oldest_version = 4, bank_version = 5, first_with_links = 7, recorded_version = 8;
inline constexpr int boards = 240, links = 24;

inline constexpr uint32_t lhcb_id_prefix = 0x50000000;

}  // namespace scifi

struct ScifiLoss {
  static constexpr const char* name = "scifi_loss";
  static constexpr bool is_optional = true;

  float share;  // of the channels, that are masked
};

struct ScifiGeometry {
  static constexpr const char* name = "scifi_geometry";

  // xAtYEq0, zAtYEq0 and yEnd are linear in u, the distance across the mat.
  struct alignas(16) Mat {
    float x0, xu, z0, zu, y0, yu;
    float half_pitch, gap, sipm_pitch;  // all zero if there is no such mat
    float length;                       // in y, with its sign

    [[nodiscard]] SLUICE_DEVICE float u(int channel, int half) const {
      return scifi::across_mat(channel, half, half_pitch, gap, sipm_pitch);
    }
  };

  Mat mats[scifi::mats];
  float z[scifi::layers], dxdy[scifi::layers];  // the means, at y = 0
  float dzdy;

  // Up to version 6, a bank's channels count from its source's base.
  bool has_bases;
  int32_t base[scifi::boards];
  // From version 7 on, each link has a first channel, or -1. The sources rise.
  bool has_links;
  int32_t sources[scifi::boards];
  int32_t first_of_link[scifi::boards][scifi::links];
};

}  // namespace sluice
