#pragma once

#include "host/detectors/adjustments.h"
#include "host/simulation/random.h"

namespace sluice {

// Those that fire in one event: a draw for each, and up to a thousand in all.
inline std::vector<int32_t> draw_noisy_channels(const Faulty& noisy, Random& random) {
  const auto ranges = static_cast<int>(noisy.edges.size() / 2);
  int64_t all = 0;
  for (size_t i = 0; i < noisy.edges.size(); i += 2) all += noisy.edges[i + 1] - noisy.edges[i];
  std::vector<int32_t> channels(std::min<int64_t>(all, 1000));
  for (int32_t& channel : channels) {
    const int32_t* range = &noisy.edges[size_t{2} * random.below(ranges)];
    channel = range[0] + random.below(range[1] - range[0]);
  }
  return channels;
}

}  // namespace sluice
