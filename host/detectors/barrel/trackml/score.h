// The official score of the TrackML challenge.
#pragma once

#include <span>
#include <vector>

#include "host/detectors/barrel/banks.h"
#include "host/validation/figures.h"

namespace sluice::trackml {

// Whether `shared` hits are more than half of `all`. The score asks it of the track and of the particle.
constexpr bool is_majority(size_t shared, size_t all) { return 2 * shared > all; }

// For each hit, the first track that lists its row, counted from 1. The leftovers make track 0.
std::vector<int64_t> track_of_each_hit(size_t hits, const std::vector<std::vector<uint32_t>>& tracks);

// One event, given by hit. Noise is a particle like any other here. Undefined if all weights are 0.
Figure score(std::span<const hough::Label> labels, std::span<const int64_t> tracks);

}  // namespace sluice::trackml
