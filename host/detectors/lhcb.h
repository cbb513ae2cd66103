#pragma once

#include "host/detectors/detector.h"
#include "host/io/lhcb_geometry.h"

namespace sluice {

std::unique_ptr<Detector> make_lhcb(const std::filesystem::path& geometry);

// The geometry, rearranged for the kernels.
Conditions lhcb_conditions(const LhcbGeometry& geometry);

std::unique_ptr<Validation> make_lhcb_validation(const Sequence& sequence, const Complaints& complaints);

}  // namespace sluice
