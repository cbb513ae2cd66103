// The constants by which a decoder masks channels and aligns layers.
#pragma once

#include "device/common/barrel.h"
#include "host/detectors/adjustments.h"
#include "stream/engine.h"

namespace sluice {

// 0 to n - 1.
std::vector<int> sources_below(int n);

// These set nothing where nothing is masked, or has moved.
void set_mask(Conditions& conditions, const std::string& part, const Faulty& masked);
// Hits are in units of so many mm.
void set_alignment(Conditions& conditions, const std::string& part, const Adjustments::Part& state,
                   double unit = 1);

// With layers deep enough to hold their hits after the move.
Barrel widened(Barrel barrel, const Adjustments::Part& state);

}  // namespace sluice
