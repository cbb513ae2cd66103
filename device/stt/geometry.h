// A barrel of drift tubes, such as PANDA's straw tube tracker.
#pragma once

#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {
namespace stt {

inline constexpr int most_sources = 64;

}  // namespace stt

// Arrays are by tube id. It is too large for a stack.
struct Straws {
  static constexpr const char* name = "straws";
  static constexpr int max_ids = 8192;  // ids are from 1 to one less
  static constexpr int max_neighbours = 32, max_links = 16 * max_ids;

  // A wire is axial if both slopes are 0. There is no tube where half_length is 0.
  struct Wire {
    float x, y, z;  // the middle
    float dx_dz, dy_dz;
    float half_length;  // along z
  };

  int id_count;  // the highest id and one
  float tube_radius;
  // The drift time in ns from a distance r is r * (ns_per_mm + r * ns_per_mm2).
  float ns_per_mm, ns_per_mm2;
  Wire wires[max_ids];
  uint8_t layers[max_ids];
  int first_link[max_ids + 1];     // a tube's neighbours are from here to the next tube's first
  uint16_t neighbours[max_links];  // the relation is symmetric

  // Conditions and monitoring call each layer a source, and each tube a channel.
  [[nodiscard]] SLUICE_ANYWHERE int source_of(int tube) const {
    return layers[tube] < stt::most_sources ? layers[tube] : stt::most_sources - 1;
  }
};

}  // namespace sluice
