#pragma once

#include "host/detectors/detector.h"

namespace sluice {

std::unique_ptr<Detector> make_its(const std::filesystem::path& geometry);

std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints);

}  // namespace sluice
