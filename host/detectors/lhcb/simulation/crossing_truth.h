// What the truth banks say about a simulated crossing.
#pragma once

#include <span>

#include "host/detectors/lhcb/simulation/hit_link.h"
#include "host/detectors/lhcb/simulation/transport.h"
#include "host/detectors/lhcb/truth.h"

namespace sluice {

// Lists every collision, and the particles that have hits. A particle's key is its index in the crossing.
LhcbTruth crossing_truth(const LhcbCrossing& crossing, std::span<const HitLink> velo_links,
                         std::span<const HitLink> ut_links, std::span<const HitLink> scifi_links);

}  // namespace sluice
