// What the selection lines did, as rates.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "stream/decision.h"

namespace sluice {

struct LineRates {
  const Sequence& sequence;
  const LineCounts& counts;
  double input_khz;

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json json() const;
};

}  // namespace sluice
