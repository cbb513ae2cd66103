// Reads what a conditions entry says of the detector itself.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/detectors/adjustments.h"

namespace sluice {

inline constexpr std::array adjustment_keys{"polarity", "beam", "align", "dead", "noisy"};

// Replaces what `key` stands for by `value`, or by nothing if that is null. `place` is the value's own.
// Throws ConfigurationError.
void read_adjustment(const std::string& key, const nlohmann::json& value, const Adjustable& adjustable,
                     const std::string& place, Adjustments& to);

}  // namespace sluice
