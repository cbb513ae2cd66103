// The dead and noisy channels of one part of a detector, whose hits its decoder leaves out.
#pragma once

#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {

// Whether a channel is in one of n ranges, each with its first channel and the one after its last. They rise.
SLUICE_ANYWHERE bool is_in_ranges(const int32_t* edges, int n, int32_t channel) {
  int passed = 0;
  SLUICE_SHORT_LOOP
  for (int left = 2 * n; left > 0;) {
    const int half = left / 2;
    const bool is_past = edges[passed + half] <= channel;
    passed += is_past ? half + 1 : 0;
    left = is_past ? left - half - 1 : half;
  }
  return passed % 2 == 1;
}

// Whether it is among a fixed random choice of `share` in 2^32 channels.
SLUICE_ANYWHERE bool is_in_share(uint32_t share, int32_t channel) {
  uint32_t mixed = static_cast<uint32_t>(channel) * 0x9E3779B1U;
  mixed = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
  return (mixed ^ mixed >> 13) * 0xC2B2AE35U < share;
}

// Each part derives its own, named "PART_mask". Only the ranges in use are copied to the device.
struct ChannelMask {
  static constexpr bool is_optional = true;
  static constexpr int most_sources = 1024, most_ranges = 100'000;

  int32_t is_set, ranges;
  uint32_t share;
  uint32_t sources[most_sources / 32];  // for a part whose sources are not banks
  int32_t edges[2 * most_ranges];

  [[nodiscard]] SLUICE_ANYWHERE bool has_source(int source) const {
    return (sources[source >> 5] >> (source & 31) & 1) != 0;
  }
  [[nodiscard]] SLUICE_ANYWHERE bool has_channel(int32_t channel) const {
    return is_in_share(share, channel) || is_in_ranges(edges, ranges, channel);
  }
};

}  // namespace sluice
