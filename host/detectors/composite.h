// LHCb, the ITS, barrel12 and the straw tubes about one collision point.
#pragma once

#include "host/detectors/detector.h"

namespace sluice {

// It has only its built-in geometry: any other is a ConfigurationError.
std::unique_ptr<Detector> make_composite(const std::filesystem::path& geometry);

}  // namespace sluice
