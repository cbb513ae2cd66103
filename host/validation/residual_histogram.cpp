#include "host/validation/residual_histogram.h"

#include <nlohmann/json.hpp>

namespace sluice {

nlohmann::ordered_json ResidualHistogram::summary() const {
  return {{"limit", limit_}, {"counts", counts_}, {"outside", outside_}};
}

}  // namespace sluice
