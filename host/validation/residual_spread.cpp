#include "host/validation/residual_spread.h"

#include <nlohmann/json.hpp>

namespace sluice {

nlohmann::ordered_json ResidualSpread::summary() const {
  return {{"mean", as_json(mean())}, {"rms", as_json(rms())}, {"core", as_json(core())}};
}

}  // namespace sluice
