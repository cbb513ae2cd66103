#pragma once

#include "host/detectors/detector.h"

namespace sluice {

std::vector<Cabling::Need> its_needs();

std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints);

}  // namespace sluice
