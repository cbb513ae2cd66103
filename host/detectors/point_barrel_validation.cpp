#include "host/detectors/point_barrel.h"
#include "stream/error.h"

namespace sluice {

std::unique_ptr<Validation> make_point_barrel_validation(const Sequence& /*sequence*/,
                                                         const PointBarrel& /*geometry*/,
                                                         const Complaints& /*complaints*/) {
  throw ConfigurationError("--validate: this detector has no validation");
}

}  // namespace sluice
