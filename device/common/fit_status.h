#pragma once

#include <cstdint>

namespace sluice {

enum FitStatus : uint8_t { fit_good, fit_dropped_a_hit, fit_failed };

}  // namespace sluice
