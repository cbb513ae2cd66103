// What the selection lines did, as rates.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "stream/decision.h"

namespace sluice {

struct LineRates {
  const Sequence& sequence;
  const LineCounts& counts;
  double input_khz;
  const RunCounts& by_run;

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json json() const;
  [[nodiscard]] std::string table_by_run() const;
  [[nodiscard]] nlohmann::ordered_json json_by_run() const;
};

}  // namespace sluice
