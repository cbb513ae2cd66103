#pragma once

#include "device/common/barrel.h"
#include "host/detectors/detector.h"

namespace sluice {

Adjustable::Part its_part(const Barrel& barrel);
void set_its_constants(Conditions& conditions, const Barrel& barrel, const Adjustments& adjustments);

TruthReader its_truth_reader(const Sequence& sequence);
std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints);

}  // namespace sluice
