// The SciFi's readout: light in neighbouring fibres becomes clusters, in one bank per board.
#pragma once

#include <cstddef>

#include "host/detectors/lhcb/simulation/hit_link.h"
#include "host/detectors/lhcb/simulation/scifi_response.h"

namespace sluice {

// Sorts the fibres, and returns the particles behind each hit. The geometry has the version's cabling.
std::vector<HitLink> append_scifi_banks(std::vector<std::byte>& banks, const ScifiGeometry& geometry,
                                        std::vector<FibreLight>& fibres, bool is_recorded);

}  // namespace sluice
