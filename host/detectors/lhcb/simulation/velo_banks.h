// The VELO's readout: fired pixels become a bank for each sensor, or as recorded for each two.
#pragma once

#include <cstddef>
#include <vector>

#include "host/detectors/lhcb/simulation/hit_link.h"
#include "host/detectors/lhcb/simulation/velo_response.h"

namespace sluice {

// Both sort the pixels, and return the particles behind each cluster that the banks describe.
std::vector<HitLink> append_pixel_banks(std::vector<std::byte>& banks, FiredPixels& pixels);
std::vector<HitLink> append_retina_banks(std::vector<std::byte>& banks, FiredPixels& pixels,
                                         bool is_recorded);

}  // namespace sluice
