// The UT's readout: charge on strips becomes clusters, in one bank per board in use.
#pragma once

#include <cstddef>
#include <vector>

#include "host/detectors/lhcb/simulation/hit_link.h"
#include "host/detectors/lhcb/simulation/ut_response.h"

namespace sluice {

// Sorts the strips, and returns the particles behind each cluster. A recorded bank gets one strip for each.
std::vector<HitLink> append_ut_banks(std::vector<std::byte>& banks, const LhcbGeometry& geometry,
                                     std::vector<StripCharge>& strips, bool is_recorded);

}  // namespace sluice
