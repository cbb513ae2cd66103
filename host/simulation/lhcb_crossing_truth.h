// What the truth banks say about a simulated crossing.
#pragma once

#include <span>

#include "host/io/lhcb_truth.h"
#include "host/simulation/hit_link.h"
#include "host/simulation/lhcb_transport.h"

namespace sluice {

// Lists every collision, and the particles that have hits. A particle's key is its index in the crossing.
LhcbTruth crossing_truth(const LhcbCrossing& crossing, std::span<const HitLink> velo_links,
                         std::span<const HitLink> ut_links);

}  // namespace sluice
