// LHCb's parts as conditions name them, and its geometry as they leave it.
#pragma once

#include "host/detectors/adjustments.h"
#include "host/detectors/lhcb/geometry.h"
#include "stream/engine.h"

namespace sluice {

Adjustable lhcb_adjustable(const LhcbGeometry& geometry);

// With the beam and the modules in their places.
LhcbGeometry lhcb_aligned(LhcbGeometry geometry, const Adjustments& adjustments);
// The muon stations and the ECAL mask a channel by leaving it unconnected.
void disconnect(LhcbGeometry& geometry, const Faulty& muon, const Faulty& ecal);

// The constants and the cabling, with all of that.
Conditions lhcb_conditions(const LhcbGeometry& geometry, const Adjustments& adjustments);

}  // namespace sluice
